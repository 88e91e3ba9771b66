"""Approvals, follow-ups and cancels without a terminal, from other processes."""

import signal
from pathlib import Path

from planloom.testing import ScriptedModel
from tests.cli.scripts import sent
from tests.helpers import ThreadHold, asked, direct, step, until_sync

RUN = "run", "Goal", "--mode", "dag", "--tools", "tools.py"


def test_with_no_terminal_a_plan_waits_and_can_be_sent_back_and_edited(planloom, server):
    server.model = ScriptedModel([direct("a", "send", to="ada")])
    waiting = planloom(*RUN, "--approve")
    assert (waiting.status, waiting.out, sent()) == (4, "", [])
    assert 'send {"to": "ada"}' in waiting.err and f"planloom approve {planloom.last_run()}" in waiting.err
    assert planloom("deny", "last", "--comment", "Be politer.").status == 4
    assert "Be politer." in asked(server, "plan")[-1]
    Path("plan.yaml").write_text(planloom("runs", "last", "--export", "plan").out.replace("ada", "bob"))
    approved = planloom("approve", "last", "--edited", "plan.yaml")
    assert (approved.status, approved.out, sent()) == (0, "Done.\n", ["bob"])
    assert planloom("approve", "last").status == 2


def test_the_router_cannot_lead_past_an_approval(planloom, server):
    server.model = ScriptedModel(route="react")
    assert (planloom("run", "Goal", "--approve").status, asked(server, "turn")) == (4, [])


def test_yes_grants_plans_and_calls(planloom, server):
    server.model = ScriptedModel([direct("a", "pay", to="ada")])
    assert (planloom(*RUN, "--approve", "-y").status, sent()) == (0, ["ada"])


def test_two_calls_are_answered_apart(planloom, server):
    server.model = ScriptedModel([direct("a", "pay", to="ada"), direct("b", "pay", to="bob")])
    waiting = planloom(*RUN, "--json")
    ids = {each["step_id"]: each["approval_id"] for each in waiting.lines if each["type"] == "approval"}
    unclear = planloom("approve", "last")
    assert (waiting.status, unclear.status) == (4, 2) and ids["a"] in unclear.err
    assert planloom("deny", "last", ids["a"]).status == 4
    assert (planloom("approve", "last", ids["b"]).status, sent()) == (0, ["bob"])


def test_a_follow_up_reaches_a_live_run_from_a_shell_without_its_settings(planloom, server):
    held = ThreadHold("Held.")
    server.model = ScriptedModel([step("a"), step("b", "a")], replans=[[step("c", "a")]], steps={"a": held})
    running = planloom.start(*RUN)
    until_sync(lambda: held.arrived)
    assert planloom("follow-up", "last", "In French.", env={"LLM_MODEL": "", "LLM_BASE_URL": ""}).status == 0
    until_sync(lambda: "Follow-up: In French." in running.err)
    held.release()
    assert running.wait().status == 0 and "[b] skipped" in running.err
    assert "[User follow-up]: In French." in asked(server, "plan")[1]


def test_a_run_is_cancelled_from_elsewhere_and_resumed(planloom, server):
    held = ThreadHold("Held.")
    server.model = ScriptedModel([direct("a", "send", to="ada"), step("b", "a")], steps={"b": held})
    running = planloom.start(*RUN)
    until_sync(lambda: held.arrived)
    assert (planloom("cancel", "last").status, running.wait().status) == (0, 130)
    held.release()
    assert (planloom("resume", "last").status, sent()) == (0, ["ada"])


def test_a_terminal_stops_watching_once_the_process_that_took_over_is_killed(planloom, server):
    held = ThreadHold("Held.")
    server.model = ScriptedModel([step("a")], steps={"a": held})
    terminal = planloom.terminal(*RUN, "--approve").see("Approve the plan")
    terminal.signal(signal.SIGSTOP)  # or it might be the one to go on
    other = planloom.start("approve", "last")
    until_sync(lambda: held.arrived)
    terminal.signal(signal.SIGCONT)
    other.signal(signal.SIGKILL)
    assert terminal.wait().status == 3 and "planloom resume" in terminal.text


def test_a_question_waits_for_a_reply(planloom, server):
    server.model = ScriptedModel(
        [direct("a", "ask_user", question="To whom?"), direct("b", "send", "a", to="${a}")]
    )
    waiting = planloom(*RUN)
    assert waiting.status == 4 and f"planloom resume {planloom.last_run()} --reply TEXT" in waiting.err
    assert (planloom("resume", "last", "--reply", "ada").status, sent()) == (0, ["ada"])
    assert planloom("resume", "last", "--reply", "bob").status == 2
