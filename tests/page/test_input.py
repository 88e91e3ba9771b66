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


def test_the_graph_follows_the_edits_of_a_plan(page, visit, look):
    _, gate = reviewing(page, visit, ScriptedModel([step("a"), step("b", "a"), step("c", "b")]))
    graph = region(page, "Round 1")

    def expect_edges(*names):
        edges = graph.locator(".react-flow__edge")
        expect(edges).to_have_count(len(names))
        assert sorted(each.get_attribute("aria-label") for each in edges.all()) == list(names)

    expect_edges("a before b", "b before c")
    button(gate, "Remove b").click()
    expect_edges("a before c")
    button(gate, "Add a step").click()
    page.keyboard.type("Bind it")
    expect(node(graph, "step_3")).to_contain_text("Bind it")
    gate.get_by_role("listitem", name="a", exact=True).get_by_label("After").click()
    page.get_by_role("option", name="c", exact=True).click()
    page.keyboard.press("Escape")
    expect_edges("a before c", "c before a")
    expect(gate.get_by_role("alert")).to_contain_text("they wait in a circle: a, c.")
    look("edited")
    node(graph, "step_3").click()
    expect(region(page.get_by_role("dialog"), "Task")).to_contain_text("Bind it")
    page.keyboard.press("Escape")
    button(gate, "Undo edits").click()
    expect_edges("a before b", "b before c")


def test_a_failed_step_is_edited_and_not_a_later_one_with_its_id(page, visit, look):
    def work(request):
        return ModelError("refusal", "No.") if "Try one way." in request.messages[1].content else "Found."

    model = ScriptedModel(
        [step("a", task="Try one way."), step("b")],
        replans=[[step("a", task="Try another way.")]],
        steps={"a": work},
        verdict=lambda request: {
            "achieved": len(asked(model, "verdict")) > 1,
            "confidence": 0.1,
            "reasoning": "So it is.",
        },
    )
    visit(model)
    send(page, "Find it", mode="Graph")
    expect_status(page, "Achieved")
    expect(region(region(page, "Round 2"), "Kept results").locator(".step-row")).to_contain_text(["b"])
    look("kept")
    task = page.get_by_role("dialog").get_by_role("textbox", name="Task")
    for name, text in ("Round 2", "Try another way."), ("Round 1", "Try one way."):
        page.keyboard.press("Escape")
        node(region(page, name), "a").click()
        button(page, "Edit and run from here").click()
        expect(task).to_have_value(text)
    task.fill("Try a third way.")
    turns = len(asked(model, "turn"))
    button(page, "Run from here").click()
    expect(page.locator("article")).to_have_count(2)
    expect_status(page, "Achieved")
    [turn] = asked(model, "turn")[turns:]
    assert "Try a third way." in turn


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
    visit(ScriptedModel(answer="There is not much, but the old *Café* du\nNord is open."))
    attach(page, "map.txt")
    expect(button(page, "Remove map.txt")).to_be_visible()
    send(page, "Where to eat?", mode="Direct")
    expect_status(page, "Achieved")
    side, found = page.get_by_role("navigation"), "Where to eat?… but the old *Café* du Nord is open."
    for words, entries in ("cafe", [found]), ('"cafe nord"', []), ('"CAFE du nord" eat', [found]):
        side.get_by_role("searchbox").fill(words)
        expect(side.locator(".entry")).to_have_text(entries)
    look("found")
    button(side, "Delete Where to eat?").click()
    button(page, "Keep").click()
    expect(button(side, "Delete Where to eat?")).to_be_focused()


def test_a_search_result_opens_at_the_match(page, visit, look):
    filler = "\n\n".join(["Nothing of note."] * 60)
    answers = iter([f"{filler}\n\nTry the **old** Café du Nord.\n\n{filler}", filler])
    visit(ScriptedModel(answer=lambda request: next(answers)))
    for count, goal in enumerate(["Where to eat?", "And to sleep?"], 1):
        send(page, goal, mode="Direct")
        expect(page.locator("article")).to_have_count(count)
        expect_status(page, "Achieved")
    side, match = page.get_by_role("navigation"), page.get_by_role("main").get_by_text("Café du Nord")
    for from_elsewhere in (False, True):
        if from_elsewhere:
            side.get_by_role("link", name="New conversation").click()
        expect(match).not_to_be_in_viewport()
        page.keyboard.press("Control+k")
        expect(side.get_by_role("searchbox")).to_be_focused()
        side.get_by_role("searchbox").fill('"old cafe"' if from_elsewhere else "cafe")
        side.get_by_role("link", name="Café du Nord").click()
        expect(match).to_be_in_viewport()
        page.wait_for_timeout(500)  # the thread must not go back to its end
        expect(match).to_be_in_viewport()
        look("match")


def test_the_side_bars_entries_are_one_stop_for_tab(page, visit):
    address = visit(ScriptedModel())
    for goal in ("One", "Two", "Three"):
        page.request.post(f"{address}/api/runs", data={"goal": goal, "mode": "direct"}, headers=HEADERS)
    page.reload()
    side = page.get_by_role("navigation")
    links = side.locator(".entry > a")
    expect(links).to_have_count(3)
    side.get_by_role("searchbox").focus()
    for key, at in ("Tab", 0), ("ArrowDown", 1), ("End", 2), ("ArrowUp", 1):
        page.keyboard.press(key)
        expect(links.nth(at)).to_be_focused()
    page.keyboard.press("Shift+Tab")
    expect(side.get_by_role("searchbox")).to_be_focused()
    expect(side.locator(".entries [tabindex='0']")).to_have_count(2)  # a link and its bin


def test_a_file_that_cannot_be_read_is_said_to_be_so(page, visit):
    visit(ScriptedModel())
    attach(page, "IMG_1.HEIC")
    advice = "IMG_1.HEIC is in a format that cannot be read. Save it as .jpg"
    expect(page.get_by_role("alert")).to_contain_text(advice)
    send(page, "What is this?")
    expect_status(page, "Achieved")
    expect(page.locator(".aside-line")).to_contain_text(advice)


@pytest.mark.parametrize("page", ["phone"], indirect=True)
def test_send_fits_the_narrowest_phone_and_a_finger(page, visit, look):
    page.set_viewport_size({"width": 320, "height": 640})
    visit(ScriptedModel())
    box, composer = button(page, "Send").bounding_box(), page.locator(".composer").bounding_box()
    assert box["x"] + box["width"] < composer["x"] + composer["width"] and box["height"] >= 40
    look("narrow")
