"""Signing in, conversations, the composer, and what survives a reload or a restart."""

import os
import re
import subprocess
import sys
from urllib.parse import urlsplit

from fastapi import FastAPI
from playwright.sync_api import expect

from planloom import Engine
from planloom.errors import StoreError
from planloom.server import create_app
from planloom.store.log import Log
from planloom.testing import ScriptedModel, call
from tests.helpers import ThreadHold, asked, step
from tests.model_server import ModelServer
from tests.page.rig import (
    TOKEN,
    button,
    details_of,
    expect_states,
    expect_status,
    region,
    send,
    serving,
    stalling,
)


def message_box(page):
    return page.get_by_label("Message", exact=True)


def test_the_link_signs_in_and_leaves_no_token_in_the_address(page, visit, look):
    address = visit(ScriptedModel())
    expect(message_box(page)).to_be_focused()
    assert page.url == f"{address}/"
    page.reload()
    button(page, "Sign out").click()

    page.get_by_label("Token").fill("a-wrong-token")
    button(page, "Sign in").click()
    expect(page.get_by_text("The server refused the token.")).to_be_visible()
    look("refused")
    page.get_by_label("Token").fill(f" {address}/#token={TOKEN} ")
    page.keyboard.press("Enter")
    send(page, "Hello", mode="Direct")
    expect_status(page, "Achieved")


def test_tabs_sign_in_and_out_together(page, visit):
    address = visit(ScriptedModel())
    message_box(page).fill("half a thought")
    page.evaluate("() => { location.hash = 'token=from-before-a-restart' }")
    expect(page.get_by_text("The server refused the token.")).to_be_visible()
    late = []
    page.route("**/api/info", lambda route: late.append(route), times=1)
    with page.expect_request("**/api/info"):
        page.reload()

    second = page.context.new_page()
    second.goto(f"{address}/#token={TOKEN}")
    expect(message_box(second)).to_be_visible()
    with page.expect_response(lambda response: response.status == 401):
        late[0].continue_()
    second.reload()
    expect(message_box(second)).to_be_visible()
    expect(message_box(page)).to_have_value("half a thought")

    button(second, "Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()
    assert "half a thought" not in page.evaluate("JSON.stringify(sessionStorage)")


def test_each_person_sees_their_name_what_waits_and_what_they_search_for(page, servers, workspace, look):
    engine = Engine([], model=ScriptedModel(answer="The Rhône."), workspace=workspace)

    def authenticate(request):
        name = request.headers.get("authorization", "").removeprefix("Bearer ") or request.cookies.get("user")
        return name and engine.scoped(owner=name)

    address = servers.enter_context(serving(create_app(engine, authenticate=authenticate)))
    for name, run in [
        ("ada", {"goal": "Refund order 7", "conversation_id": "a", "approve": True}),
        ("ada", {"goal": "Which river is in Lyon?", "conversation_id": "b"}),
        ("ada", {"goal": "Write a haiku"}),
        ("bob", {"goal": "Refund order 8", "approve": True}),
    ]:
        headers = {"Authorization": f"Bearer {name}"}
        assert page.request.post(f"{address}/api/runs", data={**run, "mode": "dag"}, headers=headers).ok
    page.context.add_cookies([{"name": "user", "value": "ada", "url": address}])
    page.goto(address)
    side = page.get_by_role("navigation")
    waiting = region(side, "Waiting for you").get_by_role("link")
    expect(side).to_contain_text("Signed in as ada")
    expect(button(side, "Sign out")).to_have_count(0)  # the cookie is not the page's to remove
    expect(waiting).to_have_text(["Refund order 7"])
    look("waiting")

    for words, found in (
        ("RHÔNE lyon", ["Which river is in Lyon?The Rhône."]),
        ("haiku", ["Write a haiku"]),
        ("8", []),
    ):
        side.get_by_role("searchbox").fill(words)
        expect(side.locator(".entry")).to_have_text(found)
    expect(side).to_contain_text("No conversation has these words.")
    side.get_by_role("searchbox").clear()
    waiting.click()
    button(page, "Approve").click()
    expect(waiting).to_have_count(0)

    page.goto(f"{address}/#token=bob")
    expect(side).to_contain_text("Signed in as bob")
    expect(side.locator(".entry")).to_have_text(["Refund order 8"])


def test_the_page_works_mounted_under_a_prefix(page, servers):
    agent = create_app(Engine([], model=ScriptedModel()), TOKEN)
    app = FastAPI(lifespan=lambda _: agent.router.lifespan_context(agent))
    app.mount("/tools/agent", agent)
    page.goto(f"{servers.enter_context(serving(app))}/tools/agent#token={TOKEN}")
    send(page, "Hello")
    expect(region(page, "Answer")).to_have_text("Done.")


def test_conversations_remember_are_listed_and_can_be_deleted(page, visit, look):
    model = ScriptedModel(lambda request: {"steps": [step(f"plan_{len(asked(model, 'plan'))}")]})
    visit(model)
    send(page, "How large is Lyon?")
    expect_status(page, "Achieved")
    send(page, "And Graz?")
    expect(region(page, "Answer")).to_have_count(2)
    assert "How large is Lyon?" in asked(model, "plan")[1]
    expect_states(page, plan_2="completed")
    page.locator(".progress").first.click()
    expect_states(page, plan_1="completed")
    look("two-runs")

    side = page.get_by_role("navigation")
    side.get_by_role("link", name="New conversation").click()
    expect(page.get_by_role("heading", name="What should get done?")).to_be_visible()
    expect(message_box(page)).to_have_value("")
    send(page, "Write a haiku")
    expect_status(page, "Achieved")
    assert "Lyon" not in asked(model, "plan")[2]
    expect(side.locator(".entry")).to_have_text(["Write a haiku", "How large is Lyon?"])

    side.get_by_role("link", name="How large is Lyon?").click()
    expect(page.get_by_role("article")).to_have_count(2)
    button(side, "Delete How large is Lyon?").click()
    look("deleting")
    button(page.get_by_role("dialog"), "Delete").click()
    expect(side.locator(".entry")).to_have_text(["Write a haiku"])
    expect(page.get_by_role("article")).to_have_count(0)

    page.clock.install()
    with page.expect_response(lambda response: response.status == 404):
        page.go_back()
    expect(page.get_by_text("There is no such conversation.")).to_be_visible()
    expect(page.get_by_role("article")).to_have_count(0)
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    with page.expect_response("**/api/runs"):
        page.clock.run_for(6000)
    assert not [url for url in requested if re.search("/conversations/|/events", url)]


def test_a_run_from_elsewhere_resumes_once_and_a_question_goes_on_from_it(page, visit):
    model = ScriptedModel([step("first"), step("second", "first")], answer="There are 4711.")
    address = visit(model)
    run = {"goal": "Count the stock", "mode": "dag", "max_calls": 3}
    page.request.post(f"{address}/api/runs", data=run, headers={"Authorization": f"Bearer {TOKEN}"})
    page.get_by_role("link", name="Count the stock").click()
    expect(page.get_by_role("alert")).to_contain_text("budget")
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    button(page, "Resume").dblclick()
    expect_status(page, "Achieved")
    expect(page.get_by_role("alert")).to_have_count(0)
    assert sum(url.endswith("/resume") for url in requested) == 1

    send(page, "Is that enough?")
    expect(region(page, "Answer")).to_have_count(2)
    assert "There are 4711." in asked(model, "plan")[-1]
    expect(page.locator(".entry")).to_have_text(["Count the stock"])


def test_a_stream_that_breaks_off_says_why_until_it_goes_on(page, visit, monkeypatch, look):
    async def full_disk(*_):
        raise StoreError("The disk is full.")
        yield

    visit(ScriptedModel())
    with monkeypatch.context() as patch:
        patch.setattr(Log, "follow", full_disk)
        send(page, "Hello")
        expect(page.get_by_role("alert")).to_have_text("The disk is full.")
        look("halted")
    expect_status(page, "Achieved")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_attachments_reach_the_workspace_and_the_goal(page, visit, workspace, look):
    model = ScriptedModel(steps={"step": [call("read_file", path="uploads/売上 2026.csv"), "Read."]})
    visit(model, PLANLOOM_MAX_UPLOAD_MB=1)

    files = {"売上 2026.csv": b"month,total\nMay,4711\n", "huge.txt": b"x" * 3_000_000, "last.txt": b"text"}
    with page.expect_file_chooser() as choosing:
        button(page, "Attach files").click()
    choosing.value.set_files([{"name": n, "mimeType": "text/plain", "buffer": b} for n, b in files.items()])
    expect(page.get_by_role("alert")).to_contain_text(re.compile("^huge.txt .*PLANLOOM_MAX_UPLOAD_MB"))
    look("refused")
    button(page, "Remove last.txt").click()
    button(page, "Dismiss").click()
    expect(page.get_by_role("alert")).to_have_count(0)
    for name, kind, field in (
        ("dropped.txt", "Drag", "dataTransfer"),
        ("pasted.txt", "Clipboard", "clipboardData"),
    ):
        message_box(page).evaluate(f"""(box) => {{
            const files = new DataTransfer();
            files.items.add(new File(["text"], "{name}"));
            const type = "{kind}" === "Drag" ? "drop" : "paste";
            box.dispatchEvent(new {kind}Event(type, {{ {field}: files, bubbles: true, cancelable: true }}));
        }}""")
        expect(button(page, f"Remove {name}")).to_be_visible()
    button(page, "Remove dropped.txt").click()
    page.reload()
    expect(button(page, "Remove pasted.txt")).to_be_visible()
    look("attached")

    send(page, "Total the sales")
    expect_status(page, "Achieved")
    assert "Attached files: uploads/売上 2026.csv, uploads/pasted.txt" in asked(model, "plan")[0]
    assert "4711" in asked(model, "turn")[-1]
    expect(button(page, "Remove pasted.txt")).to_have_count(0)


def test_enter_that_confirms_a_conversion_does_not_send(page, visit):
    visit(ScriptedModel())
    box = message_box(page)
    expect(box).to_be_focused()
    devtools = page.context.new_cdp_session(page)

    def enter(key_code):
        for kind in ("rawKeyDown", "keyUp"):
            key = {"type": kind, "key": "Enter", "code": "Enter", "windowsVirtualKeyCode": key_code}
            devtools.send("Input.dispatchKeyEvent", key)

    devtools.send("Input.imeSetComposition", {"text": "とうきょう", "selectionStart": 5, "selectionEnd": 5})
    enter(13)  # while composing
    devtools.send("Input.insertText", {"text": "東京"})
    enter(229)  # just after, which is Safari's order
    page.keyboard.press("Shift+Enter")
    page.keyboard.insert_text("の人口は？")
    expect(box).to_have_value("東京\nの人口は？")

    page.keyboard.press("Enter")
    expect_status(page, "Achieved")
    expect(page.locator(".said")).to_have_text(["東京\nの人口は？"])
    expect(box).to_have_value("")


def test_a_reload_in_mid_run_loses_nothing(page, visit):
    slow, rest = ThreadHold(), ThreadHold()
    answer = " ".join(f"word{number}" for number in range(60))
    model = ScriptedModel([step("quick"), step("slow")], steps={"slow": slow.then("Late.")}, answer=answer)
    visit(stalling(model, rest, "answer", once_written="word30 "))
    send(page, "Count to sixty")
    expect_states(page, quick="completed", slow="running")
    message_box(page).fill("half a thought")
    details = details_of(page, "slow")

    page.reload()
    expect_states(page, quick="completed", slow="running")
    expect(message_box(page)).to_have_value("half a thought")
    slow.release()
    expect(region(details, "Result")).to_contain_text("Late.")
    button(details, "Close").click()
    expect(region(page, "Answer")).to_contain_text("word30")
    before = region(page, "Answer").inner_text()

    page.reload()
    expect(region(page, "Answer")).to_contain_text(before)
    assert answer.startswith(region(page, "Answer").inner_text())
    rest.release()
    expect(region(page, "Answer")).to_have_text(answer)
    assert len(asked(model, "answer")) == 1


def test_the_page_rejoins_a_server_that_was_killed(page, servers, look):
    slow = ThreadHold()
    model = ScriptedModel([step("quick"), step("slow")], steps={"slow": slow.then("Late.")})
    models = servers.enter_context(ModelServer(model))

    def serve(port):
        command = [sys.executable, "-m", "planloom", "serve", "--port", str(port)]
        env = os.environ | models.env | {"PLANLOOM_TOKEN": TOKEN}
        server = servers.enter_context(subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True))
        servers.callback(server.kill)
        return server, next(word for line in server.stdout for word in line.split() if "#token=" in word)

    server, link = serve(0)
    page.goto(link)
    send(page, "Do both")
    expect_states(page, quick="completed", slow="running")
    server.kill()
    expect(page.get_by_role("alert")).to_contain_text("The server cannot be reached.")
    send(page, "Hurry")
    expect(page.get_by_role("alert")).to_have_count(2)
    look("away")

    slow.release()
    serve(urlsplit(link).port)
    expect_status(page, "Achieved")
    expect(page.get_by_role("alert")).to_have_count(0)
    assert len(asked(model, "turn", "quick")) == 1
