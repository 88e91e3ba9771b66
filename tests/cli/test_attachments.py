"""`--attach` and `@file`, with a model behind HTTP."""

from pathlib import Path

import pytest

from planloom.testing import ScriptedModel
from tests.helpers import asked
from tests.pictures.samples import inline, plain

READY = "What shall I do?"


def test_run_attaches_a_picture_from_outside_the_workspace(planloom, server):
    Path("a.png").write_bytes(plain())
    Path("work").mkdir()
    server.model = ScriptedModel(route="react")
    assert planloom("run", "Look.", "--attach", "../a.png", folder=Path("work").absolute()).status == 0
    (turn,) = asked(server, "turn")  # the hedged one
    assert "uploads/a.png" in turn and inline(plain()) in turn


@pytest.mark.slow
def test_chat_attaches_a_mentioned_file_and_outlives_a_bad_one(planloom, server):
    Path("a.png").write_bytes(plain())
    Path("bad.png").write_text("x")
    server.model = ScriptedModel()
    chat = (
        planloom.terminal("chat", "--mode", "direct", cold=True)
        .see(READY)
        .type("See @bad.png")
        .see("is damaged")
    )
    chat.see(READY).type("See @a.png, @b.png").see("no file b.png").see("Achieved").see(READY)
    assert inline(plain()) in asked(server, "answer")[-1]
    chat.type("Thanks").see("Achieved", times=2)
    assert "Attached files: a.png" in asked(server, "answer")[-1]
