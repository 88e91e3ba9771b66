"""What a user types or clicks goes where they meant it to, once, or they are told."""

import pytest
from playwright.sync_api import expect

from planloom import Engine, tool
from planloom.models.protocol import ModelError
from planloom.server import create_app
from planloom.testing import ScriptedModel, call
from tests.helpers import ThreadHold, asked, step
from tests.page.rig import TOKEN, button, downloaded, expect_status, node, region, send, serving

HEADERS = {"Authorization": f"Bearer {TOKEN}"}


@tool(approval=True)
def mail(body: str) -> str:
    """Sends a mail."""
    return "Sent."


def message_box(page):
    return page.get_by_label("Message", exact=True)


def attach(page, name):
    page.locator("input[type=file]").first.set_input_files(
        {"name": name, "mimeType": "text/plain", "buffer": b"x"}
    )


def runs_on(page, address):
    return page.request.get(f"{address}/api/runs", headers=HEADERS).json()["runs"]


def approve_elsewhere(page, address):
    run = f"{address}/api/runs/{runs_on(page, address)[0]['run_id']}"
    [approval] = page.request.get(run, headers=HEADERS).json()["approvals"]
    assert page.request.post(
        f"{run}/approvals/{approval['approval_id']}", data={"granted": True}, headers=HEADERS
    ).ok


def reviewing(page, visit, model, *tools):
    address = visit(model, *tools)
    page.get_by_role("switch", name="Approve plan").click()
    send(page, "Write the guide")
    button(page, "Edit").click()
    return address, region(page, "Review the plan")


@pytest.mark.parametrize("pointer_on_it", [True, False])
def test_an_open_card_stays_still_when_another_comes(page, visit, pointer_on_it):
    later, long = ThreadHold(), call("mail", body="A line\n" * 40)
    visit(
        ScriptedModel([step("a"), step("b")], steps={"a": [long, "A."], "b": [later.then(long), "B."]}), mail
    )
    page.set_viewport_size({"width": 1440, "height": 600})
    send(page, "Send both")
    allow = button(page, "Allow")
    expect(allow).to_be_enabled()
    while page.locator(".thread-scroll").evaluate(
        "(box) => box.scrollHeight - box.scrollTop - box.clientHeight > 2"
    ):
        page.wait_for_timeout(50)
    if pointer_on_it:
        allow.hover()
    before = allow.bounding_box()["y"]
    later.release()
    expect(allow.nth(1)).to_be_enabled()
    assert allow.first.bounding_box()["y"] == pytest.approx(before, abs=2)


def test_the_next_user_sees_no_draft_and_no_title(page, servers, workspace):
    engine = Engine([], model=ScriptedModel(), workspace=workspace)

    def authenticate(request):
        name = request.headers.get("authorization", "").removeprefix("Bearer ")
        return name and engine.scoped(owner=name)

    address = servers.enter_context(serving(create_app(engine, authenticate=authenticate)))
    page.goto(f"{address}/#token=ada")
    message_box(page).fill("My salary")
    attach(page, "payslip.txt")
    expect(button(page, "Remove payslip.txt")).to_be_visible()
    for name, draft, files in ("bob", "", 0), ("ada", "My salary", 1):
        page.goto(f"{address}/#token={name}")
        expect(page.get_by_role("navigation")).to_contain_text(f"Signed in as {name}")
        expect(message_box(page)).to_have_value(draft)
        expect(button(page, "Remove payslip.txt")).to_have_count(files)
    send(page, "My salary", mode="Direct")
    expect_status(page, "Achieved")
    button(page, "Sign out").click()
    expect(page).to_have_title("planloom")


def test_a_send_whose_reply_is_lost_makes_one_run(page, visit):
    address = visit(ScriptedModel())
    page.route(
        "**/api/runs",
        lambda route: (route.fetch(), route.abort()) if route.request.method == "POST" else route.continue_(),
    )
    send(page, "Pay the rent")
    expect(page.get_by_role("link", name="Pay the rent")).to_be_visible()
    page.unroute_all(behavior="wait")
    page.reload()
    button(page, "Send").click()
    expect_status(page, "Achieved")
    assert len(runs_on(page, address)) == 1


def test_a_slow_send_leaves_the_user_where_they_went(page, visit):
    address, held = visit(ScriptedModel()), []
    page.route("**/api/conversations", lambda route: held.append(route))
    with page.expect_request("**/api/conversations"):
        send(page, "Pay the rent")
    page.goto(f"{address}/#conversation=other")
    expect(page.get_by_text("There is no such conversation.")).to_be_visible()
    held[0].continue_()
    expect(page.get_by_role("link", name="Pay the rent")).to_be_visible()
    assert page.url.endswith("#conversation=other")


def test_send_waits_for_an_upload_that_began_before_the_user_left(page, visit):
    address, held = visit(ScriptedModel()), []
    page.route("**/api/files", lambda route: held.append(route))
    message_box(page).fill("Read it")
    with page.expect_request("**/api/files"):
        attach(page, "slow.txt")
    page.goto(f"{address}/#conversation=other")
    expect(message_box(page)).to_have_value("")
    page.go_back()
    expect(message_box(page)).to_have_value("Read it")
    expect(button(page, "Send")).to_be_disabled()
    held[0].continue_()
    expect(button(page, "Remove slow.txt")).to_be_visible()
    expect(button(page, "Send")).to_be_enabled()


def test_a_removed_attachment_is_deleted(page, visit, workspace):
    visit(ScriptedModel())
    attach(page, "wrong.txt")
    with page.expect_response(lambda response: response.request.method == "DELETE"):
        button(page, "Remove wrong.txt").click()
    expect(button(page, "Remove wrong.txt")).to_have_count(0)
    assert list((workspace / "uploads").iterdir()) == []


def test_what_was_typed_on_a_card_is_shown_when_it_is_settled_otherwise(page, visit, look):
    address, gate = reviewing(page, visit, ScriptedModel([step("a")]))
    gate.get_by_label("Task").fill("Draw the maps")
    gate.get_by_label("Comment").fill("Be brief")
    send(page, "In ink")
    unsent = region(page, "Not sent")
    expect(unsent.locator("pre")).to_have_text("Be brief")  # the edit went along
    button(unsent, "Dismiss").click()

    button(gate, "Edit").click()
    gate.get_by_label("Task").fill("Bind it")
    approve_elsewhere(page, address)
    expect(unsent).to_contain_text("a: Bind it")
    look("unsent")


def test_a_deny_that_loses_a_race_says_so(page, visit):
    address, held = visit(ScriptedModel(steps={"step": [call("mail", body="Hi"), "Sent."]}), mail), []
    send(page, "Mail it")
    page.route("**/approvals/*", lambda route: held.append(route))
    button(page, "Deny").click()
    approve_elsewhere(page, address)
    expect_status(page, "Achieved")
    held[0].continue_()
    expect(region(page, "Not sent")).to_contain_text("Your answer was not taken.")


def test_the_plan_editor_warns_of_what_an_edit_does(page, visit, look):
    direct = step("c", tool_hint="mail", tool_arguments='{"body": "Hi"}')
    _, gate = reviewing(page, visit, ScriptedModel([step("a"), step("b", "a", for_each="a"), direct]), mail)
    gate.get_by_role("listitem", name="c", exact=True).get_by_label("Task").fill("Say goodbye")
    button(gate, "Remove a").click()
    button(gate, "Add a step").click()
    for view in ("Preview", "Edit"):
        expect(gate.get_by_role("alert")).to_contain_text(
            ["now runs once", "the old arguments", "has no task"]
        )
        expect(button(gate, "Approve with edits")).to_be_disabled()
        look(view)
        button(gate, view).click()


def test_a_failed_step_is_not_taken_for_a_later_one_with_its_id(page, visit):
    replies = iter([ModelError("refusal", "No."), "Two."])
    model = ScriptedModel(
        [step("a")],
        replans=[[{"id": "a", "task": "Try another way."}]],
        steps={"a": lambda request: next(replies)},
        verdict=lambda request: {"achieved": request.round > 1, "confidence": 0.1, "reasoning": "So it is."},
    )
    visit(model)
    send(page, "Find it", mode="Graph")
    expect_status(page, "Achieved")
    node(region(page, "Round 1"), "a").click()
    button(page, "Edit and run from here").click()
    expect(page.get_by_role("dialog")).to_contain_text("A later plan replaced this step.")
    page.keyboard.press("Escape")
    node(region(page, "Round 2"), "a").click()
    button(page, "Edit and run from here").click()
    expect(page.get_by_role("dialog").get_by_role("textbox", name="Task")).to_have_value("Try another way.")


def test_a_link_to_a_written_file_downloads_it_however_it_is_spelt(page, visit, workspace):
    links = {
        "plain": "my notes.md",
        "boxed": "sandbox:/mnt/data/my%20notes.md",
        "whole": workspace / "my notes.md",
    }
    answer = " ".join(f"[{name}]({address})" for name, address in links.items())
    visit(
        ScriptedModel(
            steps={"step": [call("write_file", path="my notes.md", content="Hi"), answer]}, answer=answer
        )
    )
    send(page, "Take notes")
    expect_status(page, "Achieved")
    for name in links:
        assert downloaded(page, button(region(page, "Answer"), name)) == ("my notes.md", "Hi")


def test_a_message_replies_to_the_open_question(page, visit):
    visit(model := ScriptedModel(steps={"step": [call("ask_user", question="Which **report**?"), "Fixed."]}))
    send(page, "Correct the report")
    expect(region(page, "A question for you").locator("strong")).to_have_text("report")
    send(page, "The one for April")
    expect(page.locator(".aside-line")).to_contain_text("Replied")
    expect_status(page, "Achieved")
    assert len(asked(model, "plan")) == 1 and "The one for April" in asked(model, "turn")[-1]


def test_a_follow_up_takes_attachments(page, visit):
    reviewing(page, visit, model := ScriptedModel())
    attach(page, "style.txt")
    expect(button(page, "Remove style.txt")).to_be_visible()
    send(page, "Follow this")
    expect(button(page, "Remove style.txt")).to_have_count(0)
    expect(button(page, "Edit")).to_be_visible()
    assert "Follow this\n\nAttached files: uploads/style.txt" in asked(model, "plan")[-1]


def test_search_takes_phrases_and_any_accents_and_a_dialog_gives_the_focus_back(page, visit, look):
    visit(ScriptedModel(answer="There is not much, but the old Café du\nNord is open."))
    attach(page, "map.txt")
    expect(button(page, "Remove map.txt")).to_be_visible()
    send(page, "Where to eat?", mode="Direct")
    expect_status(page, "Achieved")
    side, found = page.get_by_role("navigation"), "Where to eat?… but the old Café du Nord is open."
    for words, entries in ("cafe", [found]), ('"cafe nord"', []), ('"CAFE du nord" eat', [found]):
        side.get_by_role("searchbox").fill(words)
        expect(side.locator(".entry")).to_have_text(entries)
    look("found")
    button(side, "Delete Where to eat?").click()
    button(page, "Keep").click()
    expect(button(side, "Delete Where to eat?")).to_be_focused()


@pytest.mark.parametrize("page", ["phone"], indirect=True)
def test_send_fits_the_narrowest_phone_and_a_finger(page, visit, look):
    page.set_viewport_size({"width": 320, "height": 640})
    visit(ScriptedModel())
    box, composer = button(page, "Send").bounding_box(), page.locator(".composer").bounding_box()
    assert box["x"] + box["width"] < composer["x"] + composer["width"] and box["height"] >= 40
    look("narrow")
