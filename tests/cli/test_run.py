"""`planloom run` with pipes."""

import os
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from planloom.testing import ScriptedModel, call
from tests.cli.scripts import HalfAnswer, sent
from tests.helpers import ThreadHold, asked, direct, step, until_sync
from tests.model_server import Refusal

PRICES = {"LLM_INPUT_PRICE": "10", "LLM_OUTPUT_PRICE": "10"}


def test_the_answer_alone_goes_to_standard_output(planloom, server):
    server.model = ScriptedModel(
        [direct("a", "echo", text="noise"), step("b", "a")], answer="**答え** is 42."
    )
    ran = planloom("run", "Add up", "--tools", "tools.py", cold=True)
    assert (ran.status, ran.out) == (0, "**答え** is 42.\n")
    for line in ("printed noise", "[b] planned (after a): Do b", "[b] completed in", "6 calls", "tokens in"):
        assert line in ran.err
    assert "\x1b" not in ran.err


def test_a_pipe_gets_no_half_answer(planloom, server):
    server.model = HalfAnswer(ScriptedModel(), "First half", " and the rest.")
    running = planloom.start("run", "Goal")
    until_sync(lambda: "First half" in planloom("runs", "last", "--json").out)
    running.signal(signal.SIGINT)
    assert (running.wait().status, running.out) == (130, "")
    assert "Answer so far\nFirst half" in planloom("runs", "last").out


def test_json_lines_come_as_they_happen_and_add_up(planloom, server):
    held = ThreadHold("Held.")
    server.model = ScriptedModel([step("a")], steps={"a": held}, answer="A long answer. " * 20)
    running = planloom.start("run", "Goal", "--json")
    until_sync(lambda: any(event.get("event") == "started" for event in running.lines))
    held.release()
    events = running.wait().lines
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert (events[0]["type"], events[-1]["type"], running.err) == ("run_started", "done", "")
    assert "".join(event["content"] for event in events if event["type"] == "answer") == events[-1]["answer"]
    assert planloom("runs", "last", "--json").lines == events


def test_a_missed_goal_gives_1_with_the_findings_and_the_reason(planloom, server):
    server.model = ScriptedModel(
        verdict={"achieved": False, "explanation": "No such city."}, answer="${step}"
    )
    ran = planloom("run", "Goal")
    assert ran.status == 1
    assert "Result of step." in ran.out
    assert "Not achieved" in ran.err and "Why: No such city." in ran.err


def test_a_refused_key_gives_3_and_the_run_resumes_once_it_is_mended(planloom, server):
    server.model = ScriptedModel(replies={"verdict": Refusal(401, "Incorrect API key")})
    ran = planloom("run", "Goal", "--mode", "dag")
    assert (ran.status, ran.err.count("Error:")) == (3, 1)
    assert "key" in ran.err and "planloom resume" in ran.err
    server.model = ScriptedModel()
    resumed = planloom("resume", "last")
    assert (resumed.status, resumed.out, len(asked(server, "turn"))) == (0, "Done.\n", 1)


@pytest.mark.parametrize(
    ("mode", "purposes"),
    [
        ("auto", ["route", "plan", "turn", "verdict", "answer"]),
        ("dag", ["plan", "turn", "verdict", "answer"]),
        ("react", ["turn"]),
        ("direct", ["answer"]),
    ],
)
def test_modes(planloom, server, mode, purposes):
    assert planloom("run", "Goal", "--mode", mode).out == "Done.\n"
    # The turn that starts beside the router may be cancelled before it reaches the server.
    kept = [request for request in server.requests if (mode, request.step_id) != ("auto", "react")]
    assert sorted(request.purpose for request in kept) == sorted(purposes)


def test_model_instructions_and_workspace(planloom, server):
    Path("there").mkdir()
    Path("there/note.txt").write_text("The code is 7151.")
    server.model = ScriptedModel([direct("a", "read_file", path="note.txt")])
    flags = "--model", "other", "--instructions", "Be brief.", "--workspace", "there", "--json"
    events = planloom("run", "Goal", *flags).lines
    assert {event["model"] for event in events if event["type"] == "model_call"} == {"other"}
    assert "7151" in asked(server, "answer")[0] and "Be brief." in asked(server, "answer")[0]


def test_tools_can_be_allowed_and_denied(planloom, server):
    planloom("run", "Goal", "--mode", "react", "--allow-tool", "python,*_file", "--deny-tool", "write_file")
    assert {tool.name for tool in server.requests[0].tools} - {"read_result", "report_failure", "today"} == {
        "python",
        "read_file",
        "edit_file",
    }


def test_a_conversation_reaches_the_planner(planloom, server):
    planloom("run", "My name is Ada.", "--conversation", "c")
    planloom("run", "Who am I?", "--conversation", "other")
    planloom("run", "Who am I?", "--conversation", "c")
    assert ["My name is Ada." in text for text in asked(server, "plan")] == [True, False, True]


@pytest.mark.parametrize(
    ("flag", "limit"),
    [("--max-calls", 3), ("--max-tool-calls", 2), ("--max-tokens", 2000), ("--max-cost", 0.02)],
)
def test_a_spent_budget_gives_1_and_resumes_with_a_larger_one(planloom, server, flag, limit):
    letters = [call("send", to=f"n{number}") for number in range(12)]
    server.model = ScriptedModel([step("a")], steps={"a": [*letters, "All sent."]})
    ran = planloom("run", "Goal", "--mode", "dag", "--tools", "tools.py", flag, limit, "--json", env=PRICES)
    done, usage = ran.lines[-1], ran.lines[-1]["usage"]
    assert (ran.status, done["status"]) == (1, "not_achieved")
    assert "budget" in done["error"] and done["answer"]
    spent = {
        "--max-calls": len(server.requests),
        "--max-tool-calls": len(sent()),
        "--max-tokens": usage["input_tokens"] + usage["output_tokens"],
        "--max-cost": usage["cost"],
    }
    assert 0 < spent[flag] <= limit
    assert planloom("resume", "last", flag, limit * 100, env=PRICES).status == 0
    assert sent() == [f"n{number}" for number in range(12)]


def test_max_seconds(planloom, server):
    server.model = ScriptedModel(steps={"step": ThreadHold("Held.")})
    ran = planloom("run", "Goal", "--max-seconds", 0.3)
    assert ran.status == 1 and "seconds" in ran.err


def test_ctrl_c_stops_model_calls_and_a_second_does_not_wait_for_a_blocking_tool(planloom, server):
    Path("stall").touch()
    held = ThreadHold("Held.")
    server.model = ScriptedModel([direct("a", "send", to="ada"), step("b")], steps={"b": held})
    running = planloom.start("run", "Goal", "--tools", "tools.py", "--json", cold=True)
    until_sync(lambda: sent() and held.arrived)
    running.signal(signal.SIGINT)
    until_sync(lambda: not server.open_requests)
    running.signal(signal.SIGINT)
    assert running.wait().status == 130
    assert "cancel_requested" in [event["type"] for event in running.lines]


def test_sigterm_leaves_the_run_to_be_resumed(planloom, server):
    held = ThreadHold("Held.")
    server.model = ScriptedModel(steps={"step": held})
    running = planloom.start("run", "Goal")
    until_sync(lambda: held.arrived)
    running.signal(signal.SIGTERM)
    assert running.wait().status == 143
    assert planloom("runs", "--json").lines[0]["status"] == "interrupted"
    held.release()
    assert planloom("resume", "last").out == "Done.\n"


@pytest.mark.parametrize(
    ("number", "status", "left"), [(signal.SIGTERM, 143, "interrupted"), (signal.SIGINT, 130, "cancelled")]
)
def test_a_signal_before_the_first_commit_loses_nothing(planloom, server, number, status, left):
    planloom("run", "Make the log")
    held = ThreadHold("Held.")
    server.model = ScriptedModel(held)
    with closing(sqlite3.connect(Path(os.environ["PLANLOOM_HOME"], "log.sqlite3"))) as busy:
        busy.execute("BEGIN IMMEDIATE")
        running = planloom.start("run", "Goal", "--mode", "dag")
        until_sync(lambda: held.arrived)
        running.signal(number)
    assert running.wait().status == status
    assert [run["status"] for run in planloom("runs", "--json").lines] == [left, "achieved"]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("stream", [1, 2])
def test_output_to_a_full_disk_is_a_failure(planloom, server, stream):
    assert planloom.start("run", "Goal", streams={stream: "/dev/full"}).wait().status == 3


def test_a_reader_that_leaves_causes_no_traceback(planloom, server):
    held = ThreadHold("Held.")
    server.model = ScriptedModel(steps={"step": held})
    os.mkfifo("pipe")
    running = planloom.start("run", "Goal", "--json", streams={1: "pipe"})
    with open("pipe") as reader:
        assert "run_started" in reader.readline()
    held.release()
    assert (running.wait().status, running.err) == (141, "")


def test_a_saved_plan_takes_parameters_and_needs_no_planner(planloom, server):
    Path("plan.yaml").write_text(
        "goal: Write to ${who}\nparameters: {who: ada, copy: bob}\nsteps:\n"
        "- {id: a, task: Send, tool_hint: send, tool_arguments: {to: '${who}+${copy}'}}\n"
    )
    ran = planloom("run", "--plan", "plan.yaml", "--param", "who=x=y", "--tools", "tools.py", "--json")
    assert (ran.status, sent(), ran.lines[0]["goal"]) == (0, ["x=y+bob"], "Write to x=y")
    assert [request.purpose for request in server.requests] == ["verdict", "answer"]
