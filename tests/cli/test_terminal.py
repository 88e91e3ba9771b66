"""Runs and chats on a pseudo-terminal, as a terminal emulator draws them."""

import re
import shlex
import sys
from pathlib import Path

import pytest

from planloom.testing import ScriptedModel, call
from tests.cli.scripts import HalfAnswer, sent
from tests.helpers import ThreadHold, asked, direct, step, until_sync
from tests.model_server import Refusal

RUN = "run", "Goal", "--tools", "tools.py"
CTRL_C, CTRL_D = "\x03", "\x04"
READY = "What shall I do?"


def editor(*changes):
    """An editor that makes the next of these replacements each time that it is opened."""
    Path("editor.py").write_text(
        "import sys, pathlib\n"
        "file, count = pathlib.Path(sys.argv[1]), pathlib.Path('edits')\n"
        "count.touch()\n"
        f"file.write_text(file.read_text().replace(*{changes!r}[len(count.read_text())]))\n"
        "count.write_text(count.read_text() + '.')\n"
    )
    return {"EDITOR": shlex.join([sys.executable, "editor.py"])}


def test_the_graph_is_live_then_the_answer_streams_as_markdown(planloom, server):
    held = ThreadHold("Held.")
    plan = [direct("a", "echo", text="x"), step("b"), step("c", "a", "b")]
    server.model = HalfAnswer(ScriptedModel(plan, steps={"b": held}), "It is **42**", "\n\n- one\n- two")
    terminal = planloom.terminal(*RUN, cold=True).see("1 of 3 steps")
    for row in r"✓ +a +Do a\. +echo +\d+\.\ds", r"│ [⠀-⣿] b +Do b\. +thinking +\d+\.\ds", r"○─╯ c +Do c\.":
        until_sync(lambda: re.search(row, terminal.text), lambda: terminal.text)  # noqa: B023
    held.release()
    terminal.see("It is 42")
    server.model.rest.release()
    assert terminal.wait().status == 0 and terminal.is_restored
    assert re.search(
        r"✓─╯ c.*\n\nIt is 42\n\n • one\n • two\n\n✓ Achieved · .*s · \d calls · .* tokens", terminal.text
    )
    assert [terminal.text.count(each) for each in ("Do a", "It is", "printed x", "›")] == [1, 1, 1, 0]


def test_a_long_answer_and_a_wide_graph_fit_a_small_window(planloom, server):
    plan = [
        step(f"s{number}", task=f"{number}番目の見積書を読んで、単価を一覧にする") for number in range(30)
    ]
    lines = [f"{number}行目の答えです。" for number in range(60)]
    held = ThreadHold("Held.")
    server.model = HalfAnswer(ScriptedModel(plan, steps={"s29": held}), "\n".join(lines), "")
    terminal = planloom.terminal(*RUN, size=(44, 12)).see("29 of 30").see("… and ").see(" s29 ")
    held.release()
    terminal.see("59行目")
    server.model.rest.release()
    shown = terminal.wait().text
    assert "\n".join(lines) in shown and shown.count("59行目") == 1 and "Working" not in shown


def test_a_failed_step_and_the_reason_for_another_round_stay_on_the_screen(planloom, server):
    plans = {"plan": [step("a"), step("b")], "replans": [[step("c", "a")]]}
    server.model = ScriptedModel(**plans, steps={"b": call("report_failure", reason="No such file.")})
    shown = planloom.terminal(*RUN).wait().text
    assert re.search(r"✗ +b .*\nb: .*No such file.\n\nRound 2  As scripted.  Keeps a.\n✓ c", shown), shown


@pytest.mark.slow
def test_a_wait_to_try_again_is_explained(planloom, server):
    refusals, held = [Refusal(503, "Overloaded")], ThreadHold("Held.")
    server.model = ScriptedModel(steps={"step": lambda _: refusals.pop() if refusals else held})
    terminal = planloom.terminal(*RUN, size=(160, 24)).see("Overloaded")
    held.release()
    assert "Overloaded" not in terminal.wait().text


def test_ctrl_c_cancels_and_keeps_what_was_done(planloom, server):
    held = ThreadHold("Held.")
    server.model = ScriptedModel([direct("a", "send", to="ada"), step("b", "a")], steps={"b": held})
    terminal = planloom.terminal(*RUN).see("1 of 2 steps").press(CTRL_C)
    assert terminal.wait().status == 130 and terminal.is_restored
    assert "Cancelled" in terminal.text and f"planloom resume {planloom.last_run()}" in terminal.text
    held.release()
    resumed = planloom.terminal("resume", "last").wait()
    assert (resumed.status, sent()) == (0, ["ada"]) and re.search(r"✓ a .*\n✓ b ", resumed.text)


def test_with_input_from_elsewhere_the_graph_is_drawn_and_nothing_is_asked(planloom):
    terminal = planloom.terminal(*RUN, "--approve", piped=[0]).wait()
    assert terminal.status == 4 and "○ step" in terminal.text and "›" not in terminal.text


def test_with_the_answer_piped_questions_are_still_asked(planloom):
    terminal = planloom.terminal(*RUN, "--approve", piped=[1]).see("y approve").type("y").wait()
    assert (terminal.status, terminal.out) == (0, "Done.\n") and terminal.is_restored


def test_a_plan_is_sent_back_edited_and_approved_and_so_is_the_next(planloom, server):
    server.model = ScriptedModel([direct("a", "send", to="ada")], replans=[[direct("b", "send", to="eve")]])
    slip, mended = ("tool_hint", "tool_hnit"), ("tool_hnit", "tool_hint")
    terminal = planloom.terminal(*RUN, "--approve", env=editor(slip, mended, ("ada", "bob")))
    terminal.see("y approve").see('send {"to": "ada"}').type("t").see("Type y approve")
    terminal.type("Be politer.").see("╭─ the plan of round 1", times=2)
    assert "Be politer." in asked(server, "plan")[1]
    terminal.type("e").see("Did you mean `tool_hint`?").type("e").see("Nothing was changed")
    terminal.type("e").see("Approve your edit?").see('"bob"')
    assert sent() == []
    terminal.type("y").see("Approve the plan of round 2?")
    assert sent() == ["bob"]
    assert (terminal.type("n").wait().status, sent()) == (130, ["bob"])


def test_an_editor_that_is_not_there_loses_nothing(planloom):
    terminal = planloom.terminal(*RUN, "--approve", env={"EDITOR": "./no-editor"}).see("y approve")
    assert terminal.type("e").see("Set EDITOR").type("Ｙ").wait().status == 0


@pytest.mark.slow
def test_a_question_left_with_ctrl_d_is_asked_again_on_resuming(planloom):
    terminal = planloom.terminal(*RUN, "--approve").see("Ctrl-D leaves it").press(CTRL_D)
    assert terminal.wait().status == 4
    assert planloom.terminal("resume", "last").see("y approve").type("y").wait().status == 0


@pytest.mark.parametrize("keys", [CTRL_C, "n\r"])
@pytest.mark.slow
def test_a_plan_that_was_cancelled_is_asked_about_again_on_resuming(planloom, server, keys):
    server.model = ScriptedModel([direct("a", "send", to="ada")])
    assert planloom.terminal(*RUN, "--approve").see("Ctrl-D leaves it").press(keys).wait().status == 130
    resumed = planloom.terminal("resume", "last").see("Ctrl-D leaves it")
    assert sent() == []
    assert (resumed.type("y").wait().status, sent()) == (0, ["ada"])


def test_a_follow_up_during_the_answer_withdraws_it(planloom, server):
    server.model = HalfAnswer(ScriptedModel(), "In English", ".")
    terminal = planloom.terminal(*RUN).see("In English")
    server.model = ScriptedModel(answer="En français.")
    shown = terminal.type("French, please").wait().text
    assert "En français." in shown and "In English" not in shown


def test_a_question_answered_elsewhere_goes_away(planloom):
    terminal = planloom.terminal(*RUN, "--approve").see("Ctrl-D leaves it")
    assert planloom("approve", "last").status == 0
    assert terminal.wait().status == 0 and "Done." in terminal.text


def test_calls_wait_one_by_one_while_other_steps_go_on(planloom, server):
    turns = [call("pay", to="ada"), call("pay", to="bob"), "Paid."]
    server.model = ScriptedModel([step("a"), step("b"), step("c", "b")], steps={"a": turns})
    terminal = planloom.terminal(*RUN).see('to: "ada"').see("2 of 3 steps")
    terminal.type("Not her, Bob.").see('to: "bob"')
    assert sent() == [] and "Not her, Bob." in asked(server, "turn")[-1]
    assert (terminal.type("y").wait().status, sent()) == (0, ["bob"])


def test_a_line_begun_before_a_question_does_not_answer_it(planloom, server):
    held = ThreadHold(call("pay", to="ada"))
    server.model = ScriptedModel([step("a")], steps={"a": [held, "Paid."]})
    terminal = planloom.terminal(*RUN).see("thinking").press("y").see("› y")
    held.release()
    terminal.see("needs you").type("es").see("Follow-up: yes")
    assert sent() == []


def test_plan_mode_runs_the_edited_document(planloom, server):
    server.model = ScriptedModel(steps={"plan": "# Plan\n\n## Steps\n\n- [ ] Boil\n- [ ] Stir\n"})
    terminal = planloom.terminal(*RUN, "--mode", "plan", env=editor(("- [ ] Stir", "* Pour")))
    terminal.see("- [ ] Stir").type("e").see("* Pour").type("y")
    assert terminal.wait().status == 0
    assert [each.step_id for each in server.requests if each.step_id] == ["plan", "Boil", "Pour"]
    assert next(Path("plans").glob("*/plan.md")).read_text().count("[x]") == 2


@pytest.mark.slow
def test_spec_mode_asks_about_each_document(planloom, server):
    documents = {
        "requirements": "## Acceptance criteria\n\n- AC-1: Ada has a letter\n",
        "design": "Use the post.",
        "tasks": "## Tasks\n\n- [ ] Post it (AC-1)\n",
        "Post it (AC-1)": [call("send", to="ada"), "Posted."],
    }
    verdict = {"criteria": [{"id": "AC-1", "met": True, "evidence": "send returned"}]}
    server.model = ScriptedModel(steps=documents, verdict=verdict)
    terminal = planloom.terminal(*RUN, "--mode", "spec")
    for name in "requirements", "design", "tasks":
        terminal.see(f"{name}.md?").type("y")
    assert (terminal.wait().status, sent()) == (0, ["ada"])
    assert re.search(r"AC-1.*send returned", terminal.text)


@pytest.mark.slow
def test_team_mode_shows_who_does_what_and_their_messages(planloom, server):
    tasks = [{"id": "a", "task": "Draft", "blocks": ["b"]}, {"id": "b", "task": "Check"}]
    server.model = ScriptedModel(tasks, steps={"a": [call("broadcast", content="Use tabs."), "Drafted."]})
    terminal = planloom.terminal(*RUN, "--mode", "team").see("after a").type("y").wait()
    assert terminal.status == 0 and "teammate-1 → all: Use tabs." in terminal.text
    assert re.search(r"✓ b +Check ← a +teammate-\d", terminal.text)


@pytest.mark.slow
def test_chat_takes_follow_ups_under_the_graph_and_remembers(planloom, server):
    held = ThreadHold("Held.")
    server.model = ScriptedModel([step("a"), step("b", "a")], replans=[[step("c", "a")]], steps={"a": held})
    chat = planloom.terminal("chat", "--conversation", "c", cold=True).see(READY).type("私はエイダです")
    chat.see("0 of 2 steps").see("thinking").press("In French").see("› In French")
    until_sync(lambda: re.search(r"○ b .*\n\n.*\n› In French$", chat.text), lambda: chat.text)
    chat.type(".").see("Follow-up: In French.")
    held.release()
    chat.see("Achieved").see(READY)
    assert "[User follow-up]: In French." in asked(server, "plan")[1]

    server.model = ScriptedModel()
    chat.type("Who am I?").see("Achieved", times=2).see(READY)
    assert "私はエイダです" in asked(server, "plan")[-1]
    chat.type("/help").see("/exit").type("/new").see("new conversation")
    chat.type("And now?").see("Achieved", times=3).see(READY)
    assert "エイダ" not in asked(server, "plan")[-1]
    assert chat.press(CTRL_D).wait().status == 0 and chat.is_restored
    planloom.terminal("chat", "--conversation", "c").see("Earlier: Who am I?")


def test_chat_goes_on_after_ctrl_c_and_after_a_failure(planloom, server):
    server.model = ScriptedModel(steps={"step": ThreadHold("Held.")})
    chat = planloom.terminal("chat").see(READY).type("Slow").see("thinking").press(CTRL_C).see("Cancelled")
    server.model = ScriptedModel(replies={"plan": Refusal(401)})
    chat.see(READY).type("Refused").see("Failed")
    server.model = ScriptedModel()
    chat.see(READY).type("Quick").see("Achieved").see(READY)
    assert chat.type("exit").wait().status == 0 and "planloom chat --conversation" in chat.text


HOSTILE = "\x1b]0;title\x07\x1b[8m\x9b8m\u202e[bold]kept[/oops] :smile:"


@pytest.mark.parametrize("piped", [(), (1,)])
def test_text_stays_text(planloom, server, piped):
    turns = [call("echo", text=HOSTILE), call("pay", to=HOSTILE), call("report_failure", reason=f"{HOSTILE}")]
    plan = [{"id": "\x1b[8m[/a]", "task": HOSTILE}]
    answer = f"{HOSTILE} &#x1b;[8m [link](https://example.com/)"
    server.model = ScriptedModel(plan, steps={plan[0]["id"]: turns}, answer=answer)
    ran = planloom.terminal("run", HOSTILE, "--tools", "tools.py", "--approve", piped=piped)
    ran.see("y approve").type("y").see("y allow").type("y").wait()
    assert "[bold]kept[/oops] :smile:" in ran.text
    later = [(), ("last",), ("last", "--json")]
    later += [("last", "--export", form) for form in ("markdown", "mermaid", "plan", "plan-json")]
    others = [] if piped else [planloom.terminal("runs", *words) for words in later]
    for each in ran, *others:
        assert each.wait().status == 0
        assert not re.search("\x1b]|\x1b\\[8m|[\x07\x9b\u202e]", each.raw.decode() + each.out)


def test_a_question_is_a_menu(planloom, server):
    turns = [call("ask_user", question="Which report?", choices=["march.md", "april.md"]), "Fixed."]
    server.model = ScriptedModel([step("a")], steps={"a": turns})
    assert planloom.terminal(*RUN).see("2. april.md").type("2").wait().status == 0
    assert asked(server, "turn")[-1].endswith("april.md")
