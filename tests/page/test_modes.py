"""What the page shows of each mode."""

import re

from playwright.sync_api import expect

from planloom.models.protocol import ModelError
from planloom.testing import ScriptedModel, call
from tests.helpers import ThreadHold, asked, step
from tests.page.rig import button, downloaded, expect_states, expect_status, node, region, send, show


def test_one_agent_shows_its_tool_calls(page, visit, workspace, look):
    (workspace / "notes.txt").write_text("The gate code is 4711.")
    model = ScriptedModel(
        route="react", steps={"react": [call("read_file", path="notes.txt"), "It is 4711."]}
    )
    visit(model)
    send(page, "What is the gate code?")
    expect_status(page, "Achieved")
    expect(page.locator(".progress")).to_contain_text("Agent")
    expect(region(page, "Answer")).to_have_text("It is 4711.")
    page.get_by_role("button", name="read_file").click()
    expect(region(page, "Tool calls")).to_contain_text("The gate code is 4711.")


def test_a_plan_is_reviewed_edited_and_ticked_off(page, visit, look):
    last = ThreadHold()
    draft = "# Moving day\n\nThe van comes at nine.\n\n- [ ] Pack the books\n- [ ] Load the van\n"
    turns = {"plan": draft, "plan-2": f"{draft}- [ ] Clean up\n", "3": last.then("Handed in.")}
    model = ScriptedModel(steps=turns)
    visit(model)
    send(page, "Move the office", mode="Plan")
    gate = region(page, "Review plan.md")
    gate.get_by_label("Comment").fill("Add the cleaning")
    look("drafted")
    button(gate, "Send back").click()
    expect(gate).to_contain_text("Clean up")

    button(gate, "Edit").click()
    gate.get_by_label("Markdown").fill("No items at all.")
    button(gate, "Approve with edits").click()
    expect(gate.get_by_role("alert")).to_contain_text("open items")
    gate.get_by_label("Markdown").fill(f"{draft}- [ ] Hand in the keys\n")
    button(gate, "Approve with edits").click()

    document = page.get_by_role("tabpanel", name="Documents")
    expect(document.get_by_role("img", name="Done")).to_have_count(2)
    expect(document.get_by_role("img", name="To do")).to_have_count(1)
    look("ticking")
    last.release()
    expect_status(page, "Achieved")
    assert "Hand in the keys" in asked(model, "turn", "3")[0]
    assert downloaded(page, document.get_by_role("button", name="Download"))[1].count("[x]") == 3
    expect_states(show(page, "Graph"), **dict.fromkeys("123", "completed"))


def test_a_spec_has_three_reviews_and_a_verdict_on_each_criterion(page, visit, look):
    documents = {
        "requirements": "# Requirements\n\n- AC-1: It exports CSV.\n- AC-2: It has a header row.\n",
        "design": "# Design\n\nOne function, `export`.\n",
        "tasks": "- [ ] Write the exporter (AC-1)\n- [ ] Add the header (AC-1, AC-2)\n",
    }
    criteria = [
        {"id": "AC-1", "met": True, "evidence": "write_file made export.py."},
        {"id": "AC-2", "met": False, "evidence": "No tool wrote a header."},
    ]
    visit(ScriptedModel(steps=documents, verdict={"criteria": criteria}), DAG_MAX_REPLAN_ROUNDS=1)
    send(page, "Add an export", mode="Spec")
    for name in documents:
        button(region(page, f"Review {name}.md"), "Approve").click()
    expect_status(page, "Not achieved")
    expect(region(page, "Answer").get_by_role("table")).to_contain_text("AC-2: It has a header row.")
    look("graph")

    rows = show(page, "Criteria").locator("tbody tr")
    expect(rows).to_contain_text(["write_file made export.py.", "No tool wrote a header."])
    expect(rows.first.get_by_role("button")).to_contain_text(["Write the exporter", "Add the header"])
    expect(rows.last.get_by_role("img")).to_have_accessible_name("Not achieved")
    look("criteria")
    shown = show(page, "Documents")
    shown.get_by_text("Design", exact=True).click()
    expect(shown).to_contain_text("One function, export.")


def test_a_team_shows_who_does_what_and_the_messages(page, visit, look):
    loaders, docs = ThreadHold(), ThreadHold()
    tasks = [step("store"), step("loaders"), step("docs", "store", "loaders"), step("release", "docs")]
    tries = iter([ModelError("refusal", "The format is unknown."), "Loaded."])
    turns = {
        "store": [
            call("broadcast", content="Vectors have 384 dimensions."),
            call("send_message", to="docs", content="Mention the index file."),
            call("add_task", id="bench", task="Time the store", blocked_by=["store"], blocks=["release"]),
            "Stored.",
        ],
        "loaders": loaders.then(lambda request: next(tries)),
        "docs": docs.then("Written."),
    }
    visit(ScriptedModel(tasks, steps=turns))
    send(page, "Build a retrieval library", mode="Team")
    button(region(page, "Review the plan"), "Approve").click()
    expect_states(page, store="completed", bench="completed", loaders="running")
    look("graph")

    storer, loader = (
        re.search(r"teammate-\d", node(page, id_).inner_text())[0] for id_ in ("store", "loaders")
    )
    team = show(page, "Team")
    expect(region(team, storer).locator(".step-row")).to_contain_text(["store", "bench"])
    expect(region(team, loader)).to_contain_text("working")
    expect(region(team, "Not taken yet").locator(".step-row")).to_contain_text(["docs", "release"])
    expect(team.locator(".message")).to_have_text(
        [f"{storer} to everyoneVectors have 384 dimensions.", f"{storer} to docsMention the index file."]
    )
    loaders.release()
    expect(region(team, loader)).to_contain_text(f"loaders was reassigned to {storer}.")
    look("reassigned")
    docs.release()
    expect_status(page, "Achieved")
