"""The cards on which changes to files are reviewed."""

import subprocess

import pytest
from playwright.sync_api import expect

from planloom.testing import ScriptedModel, call
from tests.page.rig import button, region, send
from tests.tools.support import with_shell, write

COMMAND = "uniq rows.csv >t; mv t rows.csv; sed -i 1d q.sql; sed -i 's/\\r//' dos.txt; git checkout -qb x"


@pytest.mark.parametrize("page", ["desktop", "phone"], indirect=True)
def test_the_files_come_first_with_counts_and_words(page, visit, workspace, look):
    rows = "".join(f"{n},Tea\n" * 3 for n in range(2000))
    write(workspace, {"rows.csv": rows, "q.sql": "-- a/comment\nSELECT 1;\n", "dos.txt": "a\r\n"})
    subprocess.run(["git", "init", "-q", workspace], check=True)
    visit(ScriptedModel(steps={"step": [call("shell", command=COMMAND), "Done."]}), **with_shell())
    send(page, "Tidy up")
    gate = region(page, "Keep these changes?")
    expect(gate.get_by_role("listitem")).to_contain_text(
        ["line ends change from CRLF to LF", "+0 −1", "+0 −4,000", "switches to branch x"]
    )
    expect(gate.locator(".removed").first).to_have_text("--- a/comment")
    expect(gate).not_to_contain_text(".git/HEAD")
    look("card")


def test_an_edit_is_a_diff_and_the_thread_says_when_nothing_was_saved(page, visit, workspace, look):
    write(workspace, {"a.txt": 'one\n"two"\nthree\n'})
    edit = call("edit_file", path="a.txt", old_text='"two"', new_text='"2"\n"2b"')
    visit(ScriptedModel(steps={"step": [edit, "Done."]}))
    send(page, "Edit it")
    gate = region(page, "Allow edit_file?")
    expect(gate.locator(".context, .removed, .added")).to_have_text(
        ["one", '-"two"', '+"2"', '+"2b"', "three"]
    )
    expect(gate).not_to_contain_text("old_text")
    look("card")
    write(workspace, {"a.txt": 'mine\n"two"\n'})
    button(gate, "Allow").click()
    expect(gate).to_contain_text("Nothing was saved, as the file has changed")
    expect(gate.locator(".context")).to_have_text(["mine"])
    look("again")
    write(workspace, {"a.txt": "later"})
    button(gate, "Allow").click()
    expect(page.locator(".aside-line").last).to_contain_text("No file was saved: a.txt changed")
    look("unsaved")
