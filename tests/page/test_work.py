"""The work's views agree with the engine: times, kept results, criteria, workflows and reuse."""

import re
import time

from playwright.sync_api import expect

from planloom import tool
from planloom.models.protocol import ModelError
from planloom.testing import ScriptedModel, call
from tests.helpers import ThreadHold, asked, step
from tests.page.rig import (
    TOKEN,
    after,
    button,
    details_of,
    expect_states,
    expect_status,
    node,
    region,
    send,
    show,
)

BROKEN = ModelError("refusal", "The model would not do this.")


def seconds(element):
    figure, unit = re.search(r"([\d.]+) (m?s)$", element.inner_text()).groups()
    return float(figure) / (1000 if unit == "ms" else 1)


def stat(timeline, label):
    return seconds(timeline.locator(".stats > div", has_text=label))


def start(page, address, goal, **body):
    """Starts a run as another client would, and opens it."""
    headers = {"Authorization": f"Bearer {TOKEN}"}
    made = page.request.post(f"{address}/api/runs", data={"goal": goal, **body}, headers=headers)
    assert made.ok, made.text()
    page.goto(f"{address}/#run={made.json()['run_id']}")


def test_the_timeline_tells_work_from_waiting(page, visit, look):
    @tool(approval=True)
    def pay(amount: int) -> str:
        """Pays an invoice."""
        return "Paid."

    def plan(request):
        if any(each.step_id == "survey" for each in model.requests):
            return {"steps": [step("north")]}
        return {
            "steps": [
                step("pay"),
                step("hold"),
                *(step(shop, "hold") for shop in shops),
                step("survey", *shops),
            ]
        }

    hold, shops = ThreadHold(), [f"summarise_the_quarterly_report_{number}" for number in range(1, 13)]
    turns = dict.fromkeys(shops, after(0.4, "Read.")) | {
        "pay": [call("pay", amount="lots"), call("pay", amount=9), "Paid."],
        "hold": hold.then("Held."),
        "survey": [after(0.8, call("split_task")), "Surveyed."],
    }
    model = ScriptedModel(plan, steps=turns)
    page.clock.set_system_time(time.time() + 120)
    visit(model, pay)
    send(page, "Survey the shops")
    expect_states(page, pay="paused", hold="running")
    clock, stopped = (node(page, id_).locator(".elapsed") for id_ in ("hold", "pay"))
    before = stopped.inner_text()
    expect(clock).to_have_text(re.compile(r"^([2-9]|\d\d)\.\d s$"))  # by the server's clock
    expect(stopped).to_have_text(before)
    button(page, "Allow").click()
    expect_states(page, pay="completed")
    hold.release()
    expect_status(page, "Achieved")

    name = node(page, shops[-1]).locator(".step-id")
    end, whole = name.locator("span").last.bounding_box(), name.bounding_box()
    assert end["x"] + end["width"] <= whole["x"] + whole["width"] + 1
    expect(name.locator("span").last).to_contain_text("_12")
    look("graph")
    calls = region(details_of(page, "pay"), "Tool calls")
    expect(calls.get_by_role("button").first).to_contain_text('"lots"')  # refused, with its arguments
    page.keyboard.press("Escape")

    timeline = show(page, "Timeline")
    expect(timeline.get_by_role("button", name="survey/north")).to_be_visible()
    look("timeline")
    expect(button(timeline, "pay, Completed").locator("[data-kind=approval]")).to_be_visible()
    expect(timeline.locator(".time-row [data-kind=slot]")).to_have_count(7)
    expect(timeline.get_by_role("button", name=re.compile("summarise.*critical"))).to_have_count(3)
    held = seconds(timeline.get_by_role("button", name="hold"))
    assert stat(timeline, "Critical path") >= held + 3 * 0.4 + 0.8 - 0.11  # both figures are rounded
    assert stat(timeline, "Work in steps") >= held + 12 * 0.4 + 0.8 - 0.11


def test_the_slow_and_the_failed_items_of_a_fan_out_are_found(page, visit, look):
    slow = ThreadHold()
    model = ScriptedModel(
        [step("find"), step("note"), step("read", "find", for_each="find")],
        replans=[[step("sum", "read")]],
        steps={
            "find": "\n".join(f"- {n}.pdf" for n in range(1, 41)),
            "read[7]": BROKEN,
            "read[31]": slow.then("Late."),
        },
    )
    visit(model)
    send(page, "Total the invoices")
    expect(node(page, "read")).to_contain_text("38/40 items")
    details = details_of(page, "read")
    items = region(details, "Items")
    items.get_by_text("Running 1").click()
    slow.release()
    expect(items).to_contain_text("None of the 40 is running.")
    items.get_by_text("Failed 1").click()
    items.locator(".step-row").click()
    button(details, "Back to read").click()
    expect(items.locator(".step-row")).to_have_text([re.compile("7.pdf")])
    items.get_by_text("All 40").click()
    items.get_by_text("Slowest first").click()
    expect(items.locator(".step-row").first).to_contain_text("31.pdf")
    look("slowest")
    page.keyboard.press("Escape")

    expect(region(page, "Round 2")).to_contain_text("keeps 3 results")
    timeline = show(page, "Timeline")
    expect(timeline.locator("[data-part=true]").first).to_contain_text("31.pdf")
    expect(timeline.get_by_role("button", name="read[7], Failed")).to_be_visible()
    expect(timeline.locator(".packed [data-state=failed]")).to_be_visible()
    look("timeline")


def test_criteria_and_documents_follow_a_follow_up(page, visit, workspace, look):
    def requirements(request):
        return f"- AC-1: It exports {'CSV' if request.round < 3 else 'JSON'}.\n"

    def verdict(request):
        return {
            "achieved": False,
            "confidence": 0.1,
            "criteria": [{"id": "AC-1", "met": False, "evidence": "No CSV."}],
        }

    def tasks(request):
        return f"- [ ] Write exporter {request.round} (AC-1)\n"

    def approve(name):
        button(region(page, f"Review {name}.md"), "Approve").click()

    model = ScriptedModel(
        steps={"requirements": requirements, "design": "One function.", "tasks": tasks}, verdict=verdict
    )
    page.set_viewport_size({"width": 1280, "height": 800})
    visit(model)
    send(page, "Add an export", mode="Spec")
    row = show(page, "Criteria").locator("tbody tr")
    expect(row).to_contain_text("AC-1 It exports CSV.")
    for name in ("requirements", "design", "tasks"):
        approve(name)
    expect(row).to_contain_text("No CSV.")

    gate = region(page, "Review tasks-2.md")
    button(gate, "Edit").click()
    gate.get_by_label("Markdown").fill("- [ ] Use the standard library (AC-1)")
    send(page, "Make it JSON")
    expect(row).to_have_text("AC-1 It exports JSON.")
    assert "Use the standard library" in asked(model, "turn", "requirements")[-1]
    approve("requirements-3")
    approve("design-3")

    gate = region(page, "Review tasks-3.md")
    expect(gate).to_contain_text("Write exporter 3")
    next(workspace.rglob("tasks-3.md")).write_text("- [ ] Written on disk (AC-1)\n")
    expect(gate).to_contain_text("Written on disk")
    documents = show(page, "Documents")
    expect(documents).to_contain_text("Written on disk")
    choices = documents.locator("label")
    expect(choices).to_have_count(7)
    for choice in choices.all():
        expect(choice).to_be_in_viewport(ratio=1)
    look("documents")
    button(gate, "Approve with edits").click()
    expect(show(page, "Criteria").get_by_role("button")).to_have_text([re.compile("Written on disk")])
    look("criteria")


def test_edits_of_a_plan_keep_its_order_and_are_never_lost(page, visit, look):
    def note(name: str) -> str:
        """Notes a name."""
        return f"Noted {name}."

    plan = [step("a"), step("b", "a"), step("c", "b", tool_hint="note", tool_arguments='{"name": "Alice"}')]
    model = ScriptedModel(plan)
    visit(model, note)
    page.get_by_role("switch", name="Approve plan").click()
    send(page, "Take notes")
    gate = region(page, "Review the plan")

    def edit(step_id, label, text):
        gate.get_by_role("listitem", name=step_id, exact=True).get_by_label(label).fill(text)

    button(gate, "Edit").click()
    edit("a", "Task", "Sharpen the pencil")
    gate.get_by_label("Comment").fill("Be brief")
    button(gate, "Send back").click()
    button(gate, "Edit").click()
    assert "Sharpen the pencil" in asked(model, "plan")[-1]
    edit("a", "Task", "Find the notebook")
    send(page, "In ink")
    button(gate, "Edit").click()
    assert all(text in asked(model, "plan")[-1] for text in ("Find the notebook", "[User follow-up]: In ink"))

    button(gate, "Remove b").dblclick()
    expect(gate.get_by_role("listitem")).to_have_count(2)
    expect(gate).to_contain_text("The tool gets these, whatever the task says.")
    edit("c", "Arguments", '{"name": "Bob"}')
    look("edited")
    button(gate, "Approve with edits").click()
    expect_status(page, "Achieved")
    node(region(page, "Round 2"), "c").click()
    details = page.get_by_role("dialog")
    expect(region(details, "Inputs")).to_contain_text("Do a.")
    expect(region(details, "Result")).to_contain_text("Noted Bob.")


def test_a_team_shows_every_reassignment_and_what_never_ran(page, visit, look):
    visit(ScriptedModel([step("load"), step("docs", "load")], steps={"load": BROKEN}))
    send(page, "Build it", mode="Team")
    button(region(page, "Review the plan"), "Approve").click()
    expect_states(page, load="failed", docs="failed")
    team = show(page, "Team")
    expect(team.get_by_text("load was reassigned to")).to_have_count(2)
    expect(region(team, "Never ran")).to_contain_text("docs")
    expect(region(team, "Not taken yet")).to_have_count(0)


def test_branches_and_loops_are_drawn_and_outlive_an_edit(page, visit, look):
    lists, reviews = iter(["- x\n- y\n- z", "- x"]), iter(["Shorter.", "good"])
    turns = {"sort": "refund", "list": lambda request: next(lists), "review": lambda request: next(reviews)}
    model = ScriptedModel(steps=turns | {"reply": "pkg/__init__.py\n2*3*4"})
    steps = [
        step("sort", tools=[]),
        step("help", "sort", when={"sort": "technical"}),
        step("list", "sort", when={"sort": "refund"}),
        step("each", "list", for_each="list"),
        step("review", "each", repeat="list", until={"review": "good"}, instructions="Be strict."),
        step("reply", "review"),
    ]
    start(page, visit(model), "Answer the ticket", plan={"steps": steps, "output": "reply"}, approve=True)
    gate = region(page, "Review the plan")
    expect(gate).to_contain_text('Only if sort is "technical"')
    button(gate, "Edit").click()
    gate.get_by_role("listitem", name="review").get_by_label("Task").fill("Check it")
    gate.get_by_role("listitem", name="review").scroll_into_view_if_needed()
    look("editor")
    button(gate, "Approve with edits").click()
    expect_status(page, "Achieved")
    assert asked(model, "verdict") == []  # the plan kept its output

    expect(node(page, "help")).to_contain_text("not taken")
    expect(page.locator(".react-flow__edge.not-taken")).to_have_count(1)
    expect(node(page, "each")).to_contain_text(re.compile("pass 2.*1/1 items"))
    look("graph")
    details = details_of(page, "review")
    expect(region(details, "Rules")).to_contain_text('Repeats from list until review is "good"')
    expect(region(details, "Rules")).to_contain_text("Instructions: Be strict.")
    expect(region(details, "Pass 1")).to_contain_text("Shorter.")
    look("details")
    page.keyboard.press("Escape")
    assert region(details_of(page, "reply"), "Result").locator("p").inner_text() == "pkg/__init__.py\n2*3*4"

    lists, reviews = iter(["- x"] * 9), iter(["good"] * 9)
    button(details, "Edit and run from here").click()
    with page.expect_request("**/rerun") as rerun:
        button(details, "Run from here").click()
    assert rerun.value.post_data_json["plan"]["output"] == "reply"
    button(gate, "Approve").click()  # it is reviewed, as the first was
    expect(node(page, "sort")).to_contain_text("reused")
    expect(node(page, "help")).to_contain_text("not taken")


def test_a_run_is_resumed_retried_and_run_from_a_step(page, visit, look):
    answers, tries = iter([BROKEN]), iter([BROKEN])
    model = ScriptedModel(
        [step("a"), step("b"), step("c", "a")],
        steps={"b": lambda request: next(tries, "Two.")},
        answer=lambda request: next(answers, "Done."),
    )
    visit(model)
    send(page, "Write the guide")
    expect_status(page, "Answer not written")
    expect(page.get_by_text("only a stand-in")).to_have_count(1)
    look("stand-in")
    button(page, "Resume").click()
    expect_status(page, "Achieved")
    expect(page.get_by_text("only a stand-in")).to_have_count(0)

    button(page, "Retry failed").dblclick()
    runs = page.get_by_role("article")
    expect(runs.nth(1)).to_contain_text(re.compile("Reused 2 of 3 steps · Saved 2 model calls"))
    expect(node(page, "a")).to_contain_text("reused")
    expect_states(page, b="completed")
    look("retried")

    details = details_of(page, "c")
    button(details, "Show 1 request").click()
    details.get_by_role("button", name="Request 1").click()
    expect(region(details, "Requests")).to_contain_text(re.compile("reused.*Result of a.", re.DOTALL))
    button(details, "Edit and run from here").click()
    details.get_by_role("textbox", name="Task").fill("Draw the maps")
    look("editing")
    button(details, "Run from here").click()
    expect(runs.nth(2)).to_contain_text("Reused 2 of 3 steps")
    assert "Draw the maps" in asked(model, "turn", "c")[-1]
    button(runs.nth(2), "Run again").click()
    expect(runs.nth(3)).to_contain_text("Reused 3 of 3 steps")
    expect(runs).to_have_count(4)
    assert [len(asked(model, "turn", id_)) for id_ in "abc"] == [1, 2, 2]
