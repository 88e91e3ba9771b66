"""All that was made reaches the user, with a true status."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from planloom import Engine, tool
from planloom.core import events as ev
from planloom.core.endings import ResultInserter
from planloom.core.messages import Reply
from planloom.core.steps import StepState
from planloom.models.protocol import ModelError
from planloom.models.tokens import request_tokens
from planloom.modes import state_from
from planloom.testing import ScriptedModel, call
from tests.agent.harness import look, one_step, play
from tests.helpers import direct, in_turn, step, text_of

MISSED = {"achieved": False, "confidence": 1, "explanation": "The year is unknown."}


def done(id_, result):
    return StepState(ev.StepPlanned(step_id=id_, round=1, task="t"), status="completed", result=result)


@given(st.lists(st.sampled_from(["${a}", "${b}", "${c}", "\n", "\r\n", " ", "$", "{", "x"])), st.data())
def test_results_are_placed_alike_however_the_text_is_split(parts, data):
    results, text = {"a": "A\n${b}", "b": "B"}, "".join(parts)
    cuts = sorted(data.draw(st.lists(st.integers(0, len(text)))))
    placer = ResultInserter({id_: done(id_, result) for id_, result in results.items()})
    shown = "".join(placer.feed(text[a:b]) for a, b in zip([0, *cuts], [*cuts, None], strict=True))
    expected = re.sub(r"(?m)^ *\$\{([ab])\} *(?=\r?$)", lambda found: results[found[1]], text)
    assert shown + placer.finish() == expected


@pytest.mark.parametrize("window", [128_000, 8_000])
async def test_a_long_translation_arrives_whole_whatever_the_window(window):
    parts = {id_: "\n".join(f"{id_}{n}. " + "clause " * 28 for n in range(76)) for id_ in "abc"}
    model = ScriptedModel(list(map(step, parts)), steps=parts, answer="Here:\n${a}\n${b}\n${c}")
    played = await play(model, settings={"LLM_CONTEXT_SIZE": window})
    assert played.result.answer == "\n".join(["Here:", *parts.values()])
    assert "c75." in text_of(played.asked("verdict")[0]) and not played.of("notice")
    assert not any(event.status == "reset" for event in played.of("answer"))


async def test_a_fan_out_is_placed_item_by_item():
    turns = {"list": '["x", "y", "z"]', "each[2]": call("report_failure", reason="Gone.")}
    model = ScriptedModel([step("list"), step("each", for_each="list")], steps=turns, answer="${each}")
    assert (await play(model)).result.answer.startswith(
        "Result of each[1].\n\n(y: failed. Gone.)\n\nResult of each[3].\n\n> Step each: 1 of 3 items failed"
    )


@pytest.mark.parametrize("text", ["", "line\n" * 60_000], ids=["empty", "300 kB"])
async def test_a_reference_is_the_whole_file(tmp_path, text):
    (tmp_path / "in.txt").write_text(text)
    copy = direct("b", "write_file", "a", path="out.txt", content="${a}")
    async with Engine(model=ScriptedModel([direct("a", "read_file", path="in.txt"), copy])) as engine:
        await engine.run("Copy it.", mode="dag")
    assert (tmp_path / "out.txt").read_text() == text


@pytest.mark.parametrize("last", ["[Draft of the contract]", "[Only the first page]", "(no files)"])
async def test_no_line_of_a_list_is_taken_for_a_note(last):
    names = tool(lambda: f"one\ntwo\n{last}", name="names", read_only=True)
    played = await play(ScriptedModel([direct("a", "names"), step("each", for_each="a")]), names)
    assert [event.item for event in played.of("step_planned") if event.item] == ["one", "two", last]


async def test_a_result_that_quotes_a_failure_is_a_result():
    ended = (await play(one_step("FAILED: test_login […]"))).step()
    assert (ended.status, ended.result) == ("completed", "FAILED: test_login […]")


async def test_the_verdict_sees_what_was_returned_and_written():
    report = "start " * 2000 + "MIDDLE" + " end" * 2000
    save = tool(lambda text: "saved", name="save")
    played = await play(one_step(call("look", key="sum"), call("save", text=report), "Done."), look, save)
    assert all(part in text_of(played.asked("verdict")[0]) for part in ("value of sum", report))


@pytest.mark.parametrize(
    "last",
    [
        call("report_failure", reason="No spreadsheet tool.", reply="I could not make summary.xlsx."),
        Reply(
            text="I could not make summary.xlsx.",
            tool_calls=(call("report_failure", reason="No spreadsheet tool."),),
        ),
    ],
)
async def test_an_agent_says_that_it_missed_the_goal_at_no_extra_call(last):
    result = (await play(one_step(last), mode="react")).result
    assert (result.status, result.usage.calls) == ("not_achieved", 1)
    assert (result.answer, result.error) == ("I could not make summary.xlsx.", "No spreadsheet tool.")


async def test_a_failure_reported_beside_other_calls_waits_for_their_results():
    played = await play(
        one_step([call("report_failure", reason="Unsure."), call("look", key="a")], "Found."), look
    )
    assert (played.step().status, played.ran()) == ("completed", ["look"])


async def test_a_missed_goal_gets_a_written_answer():
    steps = {"b": call("report_failure", reason="Which year?")}
    played = await play(
        ScriptedModel([step("a"), step("b")], steps=steps, verdict=MISSED, answer="${a}\nYear?")
    )
    assert (played.result.status, played.result.answer) == ("not_achieved", "Result of a.\nYear?")
    assert all(part in text_of(played.asked("answer")[0]) for part in ("Which year?", "year is unknown"))


async def test_a_partial_step_runs_on_what_completed_and_is_told_what_did_not():
    plan = [step("a"), step("b"), step("after", "b"), step("total", "a", "after", partial=True)]
    played = await play(ScriptedModel(plan, steps={"b": call("report_failure", reason="Blurred.")}))
    assert [each.status for each in played.result.steps] == ["completed", "failed", "failed", "completed"]
    assert 'id="after" status="failed"' in text_of(played.asked("turn", "total")[0])


async def test_failed_items_are_named_beside_a_typed_answer():
    class Total(BaseModel):
        total: int

    turns = {"list": '["x", "y"]', "each[2]": call("report_failure", reason="Gone.")}
    model = ScriptedModel([step("list"), step("each", for_each="list")], steps=turns, answer={"total": 1})
    result = (await play(model, output_type=Total)).result
    assert (result.output, result.error) == (Total(total=1), "Step each: 1 of 2 items failed: y.")


@pytest.mark.parametrize(
    "fault", [[ModelError("unreachable", "Down.")], [Reply(text="Half", finish="length")] * 2]
)
@pytest.mark.parametrize("verdict", [{"final_answer": "In short."}, MISSED])
async def test_a_stand_in_is_marked_and_resuming_writes_the_answer_alone(engine_with, fault, verdict):
    model = ScriptedModel(verdict=verdict, answer=in_turn(*fault, "In full."))
    first = await engine_with(model).run("Go.", mode="dag")
    assert first.stand_in and "stand-in" in first.error
    again = await engine_with(model).resume(first.run_id)
    assert (again.status, again.answer, again.error, again.stand_in) == (
        first.status,
        "In full.",
        None,
        False,
    )
    assert again.usage.calls == first.usage.calls + 1


async def test_a_refused_verdict_is_an_unreadable_one():
    played = await play(ScriptedModel(replies={"verdict": Reply(finish="refusal")}, answer="${step}"))
    assert (played.result.status, played.result.answer) == ("not_achieved", "Result of step.")


async def test_the_prompts_about_many_steps_fit_and_show_the_failures():
    plan = [*(direct(f"s{n}", "look", key=str(n)) for n in range(300)), step("bad")]
    model = ScriptedModel(steps={"bad": call("report_failure", reason="It broke.")})
    played = await play(model, look, plan=plan, settings={"LLM_CONTEXT_SIZE": 8000})
    for request in played.asked("verdict") + played.asked("answer"):
        assert request_tokens(request) <= 6000 and "It broke." in text_of(request)
    assert played.result.status == "achieved" and "cut to fit" in played.of("notice")[0].message


def test_time_without_a_process_does_not_count():
    events = [ev.RunStarted(goal="g", mode="dag", time=1), ev.Notice(message="", time=3)]
    state = state_from([*events, ev.FollowUp(content="More.", time=3600), ev.RunResumed(time=3601)])
    assert state.lifecycle.elapsed == 2


async def test_the_planner_sees_a_bounded_list_of_the_workspaces_files(tmp_path):
    for name in [".env", *(f"receipt{n:03}.txt" for n in range(150))]:
        (tmp_path / name).touch()
    async with Engine(model=(model := ScriptedModel())) as engine:
        await engine.run("Total them.", mode="dag")
    asked = text_of(model.requests[0])
    assert "*.txt (150 files" in asked and "receipt149" not in asked and ".env" not in asked


async def test_steps_get_what_was_read_for_their_plan_unless_it_has_been_written_since(tmp_path):
    (tmp_path / "notes.txt").write_text("The old text.")
    turns = {
        "plan": [call("read_file", path="notes.txt"), "- [ ] Change it\n- [ ] Check it"],
        "1": [call("write_file", path="notes.txt", content="New."), "Changed."],
    }
    async with Engine(model=(model := ScriptedModel(steps=turns))) as engine:
        await engine.run("Go.", mode="plan", approvals="grant")
    first = {request.step_id: text_of(request) for request in reversed(model.requests)}
    assert "The old text." in first["1"] and "The old text." not in first["2"]


async def test_a_spec_run_stops_when_a_retry_cannot_help():
    drafts = {"requirements": "- AC-1: It flies.", "design": "Wings.", "tasks": "- [ ] Fly (AC-1)"}
    verdict = MISSED | {"criteria": [{"id": "AC-1", "met": False, "evidence": "None."}]}
    played = await play(ScriptedModel(steps=drafts, verdict=verdict), mode="spec", approvals="grant")
    assert (played.result.status, len(played.asked("verdict"))) == ("not_achieved", 1)
