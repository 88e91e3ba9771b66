"""How changes to files are shown for approval in a terminal."""

from pathlib import Path

import pytest

from planloom.cli.display import questions
from planloom.core.events import Approval, ToolResult
from planloom.core.review import DiffLine, FileDiff, Hunk, Review
from planloom.testing import ScriptedModel, call

HELD = ToolResult(step_id="a", round=1, call_id="1", tool="shell", ok=True, content="")
ABOUT = {"approval_id": "1", "status": "requested", "subject": "", "kind": "tool", "tool": "shell"}


def test_the_files_come_first_and_a_line_is_drawn_by_its_kind():
    hunk = Hunk(old_start=7, new_start=7, lines=[DiffLine(kind="removed", text="-- a/b\x1b[2K")])
    files = [
        FileDiff(path="q.sql", status="changed", removed=4000, hunks=[hunk]),
        FileDiff(path="dos.txt", status="changed", notes=["line ends change from CRLF to LF"]),
    ]
    review = Review(files=files, git=["creates branch x"])
    asked = Approval(**ABOUT, held=HELD, review=review, arguments={"command": "tidy", "diff": review.text})
    drawn = questions.details(asked)
    assert drawn.plain.splitlines() == [
        'command: "tidy"',
        "",
        "changed q.sql  +0 -4,000",
        "changed dos.txt",
        "        line ends change from CRLF to LF",
        "git creates branch x",
        "",
        "q.sql, line 7",
        "│ --- a/b\\x1b[2K",
    ]
    assert drawn.spans[-1].style == "red"
    assert questions.question(asked).endswith("(2 files and git, +0 -4,000 lines)")


def test_an_approval_of_an_earlier_release_shows_its_diff():
    asked = Approval(**ABOUT, held=HELD, arguments={"command": "tidy", "diff": "-old\n+new\n"})
    assert "│ -old\n  │ +new" in questions.details(asked).plain


@pytest.mark.slow
def test_an_edit_is_a_diff_and_the_user_is_told_when_nothing_was_saved(planloom, server):
    Path("a.txt").write_text("one\ntwo\nthree\n")
    edit = call("edit_file", path="a.txt", old_text="two", new_text="2")
    server.model = ScriptedModel(steps={"step": [edit, "Done."]})
    waiting = planloom("run", "Change it")
    assert "│  one\n    │ -two\n    │ +2\n    │  three" in waiting.err and "old_text" not in waiting.err
    Path("a.txt").write_text("mine\n")
    told = planloom("approve", "last").err
    assert "Approved: edit_file a.txt\n" in told and "No file was saved: old_text is not in a.txt" in told
