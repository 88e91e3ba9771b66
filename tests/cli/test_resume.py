"""Runs that outlive their process, and processes that share a log."""

import asyncio
import random
import signal
import time
from pathlib import Path

import pytest

from planloom.testing import ScriptedModel, call
from tests.cli.scripts import sent
from tests.helpers import ThreadHold, asked, direct, step, until_sync
from tests.support import slow_except

RUN = "run", "Goal", "--mode", "dag", "--tools", "tools.py"


def test_a_live_owner_is_refused_and_a_dead_one_is_not(planloom, server, tmp_path_factory):
    held = ThreadHold(call("send", to="bob"))
    server.model = ScriptedModel(
        [direct("a", "send", to="ada"), step("b", "a")], steps={"b": [held, "Sent."]}
    )
    running = planloom.start(*RUN, "--model", "chosen")
    until_sync(lambda: held.arrived)
    refused = planloom("resume", "last")
    assert refused.status == 2 and "process" in refused.err
    assert planloom("runs", "last", "--delete").status == 2
    running.signal(signal.SIGKILL)
    running.wait()
    held.release()
    # From another folder, and with no word of its tools or its model
    resumed = planloom("resume", planloom.last_run()[:4], "--json", folder=tmp_path_factory.mktemp("other"))
    assert (resumed.status, resumed.lines[0]["type"], sent()) == (0, "run_resumed", ["ada", "bob"])
    assert {event["model"] for event in resumed.lines if event["type"] == "model_call"} == {"chosen"}
    assert len(asked(server, "plan")) == 1


def test_a_finished_run_gives_its_answer_again_with_no_call(planloom, server):
    planloom(*RUN)
    server.requests.clear()
    again = planloom("resume", "last")
    assert (again.status, again.out, server.requests) == (0, "Done.\n", [])


def test_a_run_does_not_go_on_with_another_model_or_fewer_tools_unasked(planloom):
    planloom(*RUN, "--approve")
    unset = planloom("resume", "last", "--yes", env={"LLM_MODEL": "", "LLM_BASE_URL": ""})
    assert unset.status == 2 and "LLM_MODEL=scripted" in unset.err
    Path("tools.py").rename("moved.py")
    moved = planloom("resume", "last", "--yes")
    assert moved.status == 2 and "tools.py" in moved.err and "--tools" in moved.err
    assert planloom("resume", "last", "--yes", "--tools", "moved.py").status == 0


@pytest.fixture
def in_doubt(planloom, server):
    server.model = ScriptedModel([direct("a", "send", to="ada")])
    Path("stall").touch()
    running = planloom.start(*RUN)
    until_sync(sent)
    running.signal(signal.SIGKILL)
    running.wait()
    Path("stall").unlink()


@pytest.mark.parametrize(
    ("word", "letters", "status"),
    [("rerun", 2, "completed"), ("done", 1, "completed"), ("fail", 1, "failed")],
)
def test_a_call_in_doubt_takes_the_users_word_and_never_yes(planloom, in_doubt, word, letters, status):
    waiting = planloom("resume", "last", "--yes")
    assert (waiting.status, sent()) == (4, ["ada"])
    assert "--in-doubt" in waiting.err and 'to: "ada"' in waiting.err
    events = planloom("resume", "last", "--in-doubt", word, "--json").lines
    assert [event["status"] for event in events if event.get("event") == "completed"] == [status]
    assert len(sent()) == letters


def test_a_call_in_doubt_is_asked_on_a_terminal(planloom, in_doubt):
    terminal = planloom.terminal("resume", "last", "--yes").see("may or may not")
    terminal.type("y").see("Type r, d or f").type("d")
    assert (terminal.wait().status, sent()) == (0, ["ada"])


@pytest.mark.parametrize("wanted", slow_except([3, 50], 3))
def test_kill_9_at_seeded_moments_repeats_no_side_effect(planloom, server, wanted):
    """Each run is killed again and again as it is resumed, some milliseconds after one of its events."""
    chance, kills, number = random.Random(4), 0, 0

    async def pause(reply):
        await asyncio.sleep(0.02)
        return reply

    while kills < wanted:
        number += 1
        a, b, c, d, e = letters = [f"{name}{number}" for name in "abcde"]
        turns = [call("send", to=b), call("send", to=c), "Sent both."]
        server.model = ScriptedModel(
            [direct("a", "send", to=a), step("b"), direct("d", "send", "a", "b", to=d)],
            replans=[[direct("e", "send", "d", to=e)]],
            steps={"b": [lambda _, turn=turn: pause(turn) for turn in turns]},
            answer=lambda _: pause("All five were sent."),
        )
        process = planloom.start(*RUN, "--json")
        for _ in range(10):
            events = chance.randint(1, 14)
            until_sync(lambda: process.out.count("\n") >= events or process.status is not None)  # noqa: B023
            time.sleep(chance.random() * 0.01)
            process.signal(signal.SIGKILL)
            if process.wait().status != -signal.SIGKILL:
                break
            kills += '"type":"done"' not in process.out
            process = planloom.start("resume", "last", "--in-doubt", "done", "--json")
        assert (process.wait().status, process.lines[-1]["answer"]) == (0, "All five were sent."), process.err
        log = planloom("runs", "last", "--json").lines
        # A call in doubt was treated as done, so it alone may be missing.
        doubted = {event["arguments"]["to"] for event in log if event.get("kind") == "in_doubt"}
        assert set(letters) - doubted <= set(sent())
        assert len(sent()) == len(set(sent()))
        assert sum(event.get("purpose") == "turn" and bool(event["reply"]) for event in log) == len(turns)


def test_many_processes_share_a_new_home(planloom, server):
    held = ThreadHold("Held.")
    server.model = ScriptedModel([step("a"), step("b")], steps={"a": held})
    processes = [planloom.start("run", f"Goal {number}", "--mode", "dag", "--json") for number in range(10)]
    until_sync(lambda: len(asked(server, "turn")) == 20, lambda: [process.err for process in processes])
    assert [run["status"] for run in planloom("runs", "--json").lines] == ["running"] * 10
    held.release()
    assert [process.wait().status for process in processes] == [0] * 10
    assert [run["status"] for run in planloom("runs", "--json").lines] == ["achieved"] * 10


def test_of_several_who_resume_at_once_one_goes_on(planloom, server):
    held = ThreadHold("Held.")
    server.model = ScriptedModel([direct("a", "send", to="ada"), step("b")], steps={"b": held})
    assert planloom(*RUN, "--approve").status == 4
    processes = [planloom.start("resume", "last", "--yes") for _ in range(4)]
    until_sync(lambda: [process.status for process in processes].count(2) == 3)
    held.release()
    assert (sorted(process.wait().status for process in processes), sent()) == ([0, 2, 2, 2], ["ada"])
