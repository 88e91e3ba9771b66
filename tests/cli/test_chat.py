"""`planloom chat` from day to day: "always", commands, `--continue`, history and completion."""

from pathlib import Path

import pytest

from planloom.cli.conversation import is_command
from planloom.testing import ScriptedModel, call
from tests.helpers import asked, in_turn

READY, UP, CTRL_C, CTRL_D = "What shall I do?", "\x1b[A", "\x03", "\x04"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("/model x", True),
        ("/modle x", True),
        ("/", True),
        ("/tmp/x is what?", False),
        ("/tmp is full", False),
    ],
)
def test_a_path_is_no_command(line, expected):
    assert is_command(line) == expected


def test_always_commands_and_continue(planloom, server):
    for name in "ab":
        Path(f"{name}.txt").write_text("old")
    edits = [call("edit_file", path=f"{name}.txt", old_text="old", new_text="new") for name in "ab"]
    server.model = ScriptedModel(
        replies={"turn": in_turn(*edits, call("remember", text="Tea"), "Both are new.")}
    )
    chat = planloom.terminal("chat", "--mode", "react").see(READY).type("Renew them")
    chat.see("a always allow file edits").type("a").see("call remember?").type("a").see("asks every time")
    chat.type("y").see("Achieved").see(READY)
    assert Path("b.txt").read_text() == "new"
    chat.type("/memory").see("- Tea").type("/cost").see("1 turn, 4 model calls")
    chat.type("/modle").see("no command /modle").type("/undo").see("Restored b.txt")
    chat.type("/undo").see("nothing to undo").type("/model other").see("The model is other")
    chat.type("Thanks").see("Achieved", times=2).see(READY).type("/conversations").see("continues one")
    assert chat.press(CTRL_D).wait().status == 0
    assert Path("a.txt").read_text() == "old" and len(asked(server.model)) == 5

    Path("elsewhere").mkdir()
    planloom.terminal("chat", "--continue", "--workspace", "elsewhere").see("no conversation yet")
    chat = planloom.terminal("chat", "--continue").see("Earlier: Renew them").see("Both are new.").see(READY)
    chat.press(UP).see("› /conversations").press(CTRL_C).see(READY)
    chat.press("/mem\t").see("› /memory").press(CTRL_C).see(READY).press("See @else\t").see("@elsewhere/")
    assert "+a\n" not in Path(planloom.env["PLANLOOM_HOME"], "chat-history").read_text()


def test_prune_deletes_only_old_runs_that_have_ended(planloom, server):
    server.model = ScriptedModel()
    planloom("run", "Ended", "--mode", "direct")
    planloom("run", "Waiting", "--mode", "dag", "--approve")
    assert "Deleted 0 runs" in planloom("runs", "--prune", "30d").err
    assert "such as 12h" in planloom("runs", "--prune", "30").err
    assert "Deleted 1 run." in planloom("runs", "--prune", "0h").err
    assert [run["goal"] for run in planloom("runs", "--json").lines] == ["Waiting"]
