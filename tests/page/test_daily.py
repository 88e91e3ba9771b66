"""Grants, the network, undo and the memory."""

import os

from playwright.sync_api import expect

from planloom import Engine
from planloom.server import create_app
from planloom.testing import ScriptedModel, call
from planloom.tools.memory import MemoryFile
from tests.page.rig import TOKEN, button, expect_status, region, send, serving
from tests.tools.support import with_shell, write


def test_edits_are_allowed_once_and_undone_together(page, visit, workspace, look):
    write(workspace, {"a.txt": "old", "b.txt": "old"})
    edits = [call("edit_file", path=path, old_text="old", new_text="new") for path in ("a.txt", "b.txt")]
    visit(ScriptedModel(steps={"step": [*edits, call("write_file", path="c.txt", content="new"), "Done."]}))
    send(page, "Renew them")
    expect(button(page, "Always allow file edits")).to_be_enabled()
    look("card")
    button(page, "Always allow file edits").click()
    expect_status(page, "Achieved")
    expect(page.locator(".aside-line").first).to_contain_text("Always allowed: edit_file")
    assert (workspace / "b.txt").read_text() == "new"

    write(workspace, {"b.txt": "mine"})
    button(page, "Undo").click()
    button(page, "Undo the changes").click()
    for line in ("Restored a.txt", "Left b.txt as it is", "Removed c.txt"):
        expect(region(page, "Undone")).to_contain_text(line)
    assert {file.name: file.read_text() for file in workspace.glob("*.txt")} == {
        "a.txt": "old",
        "b.txt": "mine",
    }
    look("undone")


def test_a_command_with_the_network_says_so_and_has_no_always(page, visit):
    visit(ScriptedModel(steps={"step": [call("shell", command="true", network=True), "No."]}), **with_shell())
    send(page, "Install it")
    gate = region(page, "Allow shell?")
    expect(gate).to_contain_text("This command gets the network.")
    expect(gate.get_by_role("button")).to_have_text(["Allow", "Deny"])
    button(gate, "Deny").click()
    expect(button(page, "Run again")).to_be_visible()
    expect(button(page, "Undo")).to_have_count(0)


def test_the_memory_is_edited_and_a_newer_line_is_not_lost_unseen(page, servers, workspace, look):
    settings = {"PLANLOOM_HOME": os.environ["PLANLOOM_HOME"]}
    engine = Engine(model=ScriptedModel(), workspace=workspace, settings=settings, memory=True)
    (memory := MemoryFile(engine.settings)).remember("I like tea.")
    page.goto(f"{servers.enter_context(serving(create_app(engine, TOKEN)))}/#token={TOKEN}")
    button(page, "Memory").click()
    box = page.get_by_label("What to remember")
    expect(box).to_have_value("- I like tea.\n")
    box.fill("- I like coffee.")
    memory.remember("I live in Lyon.")
    button(page, "Save").click()
    expect(page.get_by_role("dialog")).to_contain_text("I live in Lyon.")
    assert "Lyon" in memory.read()
    look("changed")
    button(page, "Save").click()
    expect(box).to_have_count(0)
    assert memory.read() == "- I like coffee."
