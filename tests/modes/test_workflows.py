"""A step's own tools and instructions, typed results, branches, loops and a plan's output."""

import itertools
import json
from datetime import date
from typing import Literal

import jsonschema
import pytest
from pydantic import BaseModel

from planloom import Engine, Plan, PlanloomError, Step, ToolError, tool
from planloom.api.plan_file import dump_plan, parse_plan
from planloom.api.plan_schema import plan_schema
from planloom.core.decide import decide
from planloom.core.events import RunStarted
from planloom.core.options import Options
from planloom.errors import StoreError
from planloom.modes import state_from
from planloom.testing import ScriptedModel, call
from tests.agent.harness import look, offered, play, writer
from tests.helpers import in_turn, step, text_of
from tests.support import ROOT


class Ticket(BaseModel):
    kind: Literal["refund", "technical"]
    amounts: list[int] = []
    due: date | None = None


@tool(read_only=True)
def total(amounts: list[int], label: str = "") -> int:
    return sum(amounts)


@tool(read_only=True)
def broken() -> str:
    raise ToolError("It is down.")


def calling(id_, name, *needs, arguments=None, **fields):
    return step(id_, *needs, tool_hint=name, tool_arguments=arguments or {}, **fields)


def statuses(played):
    return " ".join(f"{each.id}:{each.status}" for each in played.result.steps)


async def run(steps, *tools, output=None, turns=None, **arguments):
    plan = Plan(steps=steps, output=output)
    return await play(ScriptedModel(steps=turns), look, total, broken, *tools, plan=plan, **arguments)


@pytest.mark.parametrize(
    ("written", "task", "instructions"),
    [
        ({"task": "t", "instructions": "x"}, "t", "x"),
        ({"instructions": "x"}, "x", None),
        ({"title": "t", "instructions": "x"}, "x", None),
    ],
)
def test_instructions_alone_mean_the_task(written, task, instructions):
    made = Step(id="a", **written)
    assert (made.task, made.instructions) == (task, instructions)


async def test_a_specialist_and_its_parts_have_only_their_own_tools_and_instructions():
    write, written = writer()
    steps = [step("a", tools=["lo*"], instructions="Be terse."), step("b", tools=[])]
    turns = {
        "a": [call("split_task"), call("write", text="x"), "Over."],
        "a/step": [call("write", text="y"), "No."],
    }
    played = await run(steps, write, turns=turns)
    first, part, other = (played.asked("turn", id_)[0] for id_ in ("a", "a/step", "b"))
    assert [offered(each) - {"split_task"} for each in (first, part, other)] == [{"look"}, {"look"}, set()]
    assert ["Be terse." in each.messages[0].content for each in (first, part, other)] == [True, True, False]
    assert not written and "write" not in text_of(played.asked("plan")[0]).partition("Tools:")[2]


async def test_the_planner_cannot_use_the_workflow_fields():
    played = await play(ScriptedModel([step("a", tools="none", when="always", repeat="a")]), look)
    assert statuses(played) == "a:completed" and "look" in offered(played.asked("turn")[0])


async def test_a_wrong_result_goes_back_and_the_value_keeps_its_type_into_the_output():
    good = {"kind": "refund", "amounts": [3000, 50], "due": "2026-01-02"}
    arguments = {"amounts": "${sort.amounts}", "label": "${sort.amounts.0}"}
    steps = [
        step("sort", output_type=Ticket),
        calling("sum", "total", "sort", arguments=arguments, output_type=int),
    ]
    turns = {"sort": in_turn({"kind": "other"}, f"Here:\n```json\n{json.dumps(good)}\n```")}
    played = await run(steps, output="sum", turns=turns)
    assert (played.result.status, played.result.answer, played.result.output) == ("achieved", "3050", 3050)
    assert played.step("sort").output == Ticket(**good)
    assert [request.purpose for request in played.model.requests] == ["turn", "turn"]
    assert "kind: Input should be" in played.model.requests[1].messages[-1].content
    assert played.of("step_progress")[-2].arguments == {"amounts": [3000, 50], "label": "3000"}


@pytest.mark.parametrize(
    ("kind", "said", "value"),
    [
        (Literal["refund", "other"], " Refund.\n", "refund"),
        (str, "123", "123"),
        ({"type": "boolean"}, "true", True),
    ],
)
async def test_a_plain_value_is_read_as_meant(kind, said, value):
    assert (await run([step("a", output_type=kind)], output="a", turns={"a": said})).result.output == value


async def test_a_result_that_never_fits_fails_the_step():
    played = await run([step("a", output_type=int)], output="a", turns={"a": "Many."})
    assert (played.result.status, len(played.model.requests)) == ("not_achieved", 4)
    assert "does not fit" in played.result.error


async def test_a_fan_outs_type_is_each_items():
    steps = [
        step("list"),
        {"id": "each", "task": "Count ${item.name}.", "for_each": "list", "output_type": int},
    ]
    played = await run(steps, output="each", turns={"list": '[{"name": "x"}, {"name": "y"}]', "each": "7"})
    assert played.result.output == [7, 7] and played.step("each[2]").task == "Count y."


TRIAGE = [
    step("sort", output_type=Ticket),
    step("pay", "sort", when={"sort.kind": [" REFUND", "x"]}),
    step("receipt", "pay"),
    step("fix", "sort", when={"sort.kind": "technical"}),
    calling("reply", "look", "receipt", "fix", arguments={"key": "${receipt}${fix}"}),
]


@pytest.mark.parametrize(
    ("kind", "skipped", "source"), [("refund", ["fix"], "receipt"), ("technical", ["pay", "receipt"], "fix")]
)
async def test_only_the_matching_branch_runs_and_the_join_goes_on(kind, skipped, source):
    played = await run(TRIAGE, output="reply", turns={"sort": {"kind": kind}})
    assert [each.id for each in played.result.steps if each.status == "skipped"] == skipped
    assert (played.result.status, played.result.answer) == ("achieved", f"value of Result of {source}.")


LOOP = [
    step("brief"),
    step("draft", "brief"),
    step("parts", for_each="draft"),
    step("review", "parts", repeat="draft", until={"review": "good"}, max_repeats=2),
    calling("publish", "look", "draft", arguments={"key": "${draft}"}),
]


def loop_turns(*reviews):
    return {"draft": in_turn("- a\n- b", "- c", "- d"), "review": in_turn(*reviews)}


async def test_a_loop_sees_what_sent_it_back_and_what_follows_gets_its_last_pass():
    played = await run(LOOP, output="publish", turns=loop_turns("Too long.", " Good\n"))
    assert (played.result.status, played.result.answer) == ("achieved", "value of - c")
    assert all(part in text_of(played.asked("turn", "draft")[1]) for part in ("Too long.", "- b", "pass 2"))
    assert len(played.asked("turn", "brief")) == 1
    assert [each.id for each in played.result.steps if "[" in each.id] == ["parts[1]"]


async def test_past_its_limit_a_loop_fails():
    played = await run(LOOP, output="publish", turns=loop_turns("Bad."))
    assert (played.result.status, len(played.asked("turn", "review"))) == ("not_achieved", 3)
    assert "After 2 repeats" in played.result.error and played.step("publish").status == "failed"


async def test_nested_loops_repeat_a_side_effect_and_count_afresh():
    counter = iter(range(1, 99))
    bump = tool(lambda: next(counter) % 2, name="bump")
    inner = calling("inner", "bump", repeat="inner", until={"inner": 0}, max_repeats=1)
    outer = step("outer", "inner", repeat="inner", until={"outer": "yes"})
    played = await run([inner, outer], bump, output="outer", turns={"outer": in_turn("no", "yes")})
    assert (played.result.status, played.ran()) == ("achieved", ["bump"] * 4)


@pytest.mark.parametrize("steps", [TRIAGE, LOOP], ids=["branches", "loop"])
async def test_a_log_cut_anywhere_goes_on_as_it_did(steps):
    turns = loop_turns("Bad.", "Good") | {"sort": {"kind": "technical"}}
    events = (await run(steps, output=steps[-1]["id"], turns=turns)).events
    state, stamps = state_from(), {"run_id", "seq", "time"}
    for event, following in itertools.pairwise(events):
        state.apply(event)
        decided = decide(state)
        assert decided or state.work
        if following.type == "step_planned" and following.repetition and not following.parent:
            assert decided[0].model_dump(exclude=stamps) == following.model_dump(exclude=stamps)


async def test_a_plan_of_direct_steps_with_an_output_needs_no_model():
    steps = [calling("a", "total", arguments={"amounts": [1, 2]}), calling("b", "broken", fallback=False)]
    async with Engine([total, broken], model="local:no-such-model") as engine:
        whole = await engine.run(
            "Add.", plan=Plan(steps=steps[:1], output="a"), output_type={"type": "integer"}
        )
        flawed = await engine.run("Add.", plan=Plan(steps=steps, output="a"))
    assert (whole.status, whole.output, whole.usage.calls) == ("achieved", 3, 0)
    assert (flawed.status, flawed.answer, flawed.usage.calls) == ("not_achieved", "3", 0)
    assert "'b': It is down." in flawed.error


@pytest.mark.parametrize(
    "fields",
    [
        {"tools": ["lok"]},
        {"tools": [], "tool_hint": "look"},
        {"when": {"other": "x"}},
        {"when": {"sort.sort": "x"}},
        {"when": {"sort.kind": "refnd"}},
        {"when": {"sort": {"kind": "refund"}}},
        {"when": "sort"},
        {"repeat": "sort"},
        {"until": {"bad": "x"}},
        {"repeat": "other", "until": {"bad": "x"}},
        {"repeat": "sort", "until": {"bad.field": "x"}},
        {"repeat": "sort", "until": {"bad": "x"}, "max_repeats": -1},
        {"fallback": False},
        {"output_schema": {"type": "whole number"}},
        {"output_type": "int"},
        {"task": "Use ${sort.colour}."},
    ],
    ids=str,
)
async def test_a_misuse_is_refused_with_the_step_named(fields):
    steps = [step("sort", output_type=Ticket), step("other"), step("bad", "sort") | fields]
    model = ScriptedModel()
    with pytest.raises(PlanloomError, match="'bad'"):
        await play(model, look, plan=steps)
    assert not model.requests


@pytest.mark.parametrize("steps", [TRIAGE, LOOP], ids=["branches", "loop"])
async def test_an_export_fits_the_published_schema_and_runs_alike(steps):
    def model():
        return ScriptedModel(steps=loop_turns("Bad.", "Good") | {"sort": {"kind": "refund"}})

    async with Engine([look], model=model()) as engine:
        first = await engine.run("Go.", plan=Plan(steps=steps, output=steps[-1]["id"]))
        exported = await engine.handle(first.run_id).plan()
    jsonschema.validate(json.loads(dump_plan(exported, "json")), plan_schema())
    again = (await play(model(), look, plan=parse_plan(dump_plan(exported)))).result
    assert (again.answer, again.usage.calls) == (first.answer, first.usage.calls)


def test_the_published_schema_is_current():
    """Write it again with `python -m planloom.api.plan_schema > docs/plan.schema.json`."""
    assert json.loads((ROOT / "docs/plan.schema.json").read_text()) == plan_schema()


async def test_a_run_whose_stored_content_is_missing_fails_and_does_not_hang():
    lost = Options(attachments=[{"path": "upload.pdf", "sha256": "0" * 64}])
    async with Engine([look], model=ScriptedModel()) as engine:
        await engine.log.create(RunStarted(run_id="damaged", goal="Go.", mode="dag", options=lost)).release()
        with pytest.raises(StoreError, match="is damaged"):
            await engine.resume("damaged")


@pytest.mark.parametrize("reusing", [False, True], ids=["afresh", "reusing"])
async def test_a_loop_that_is_killed_after_any_event_ends_the_same(tmp_path, reusing):
    def by_pass(*replies):
        return lambda request: replies["pass 2" in request.messages[1].content]

    def engine(home):
        turns = {"draft": by_pass("- a\n- b", "- c"), "review": by_pass("Bad.", "Good")}
        return Engine([look], model=ScriptedModel(steps=turns), settings={"PLANLOOM_HOME": tmp_path / home})

    async with engine("whole") as first:
        whole = await first.run("Go.", plan=Plan(steps=LOOP, output="publish"))
        whole = await first.run("Go.", reuse=whole.run_id) if reusing else whole
        events = await first.log.read(whole.run_id)
        kept = [await first.log.content(whole.run_id, events[0].options.reuse.recording)] if reusing else []
        kept += [
            await first.log.content(whole.run_id, chunk) for each in kept for chunk in each.decode().split()
        ]
    async with engine("cut") as second:
        for cut in range(1, len(events), 1 + reusing):
            started, *rest = (event.model_copy(update={"run_id": f"r{cut}"}) for event in events[:cut])
            writer = second.log.create(started, content=kept)
            for event in rest:
                writer.append(event)
            await writer.release()
            result = await second.resume(started.run_id)
            assert (result.answer, result.usage.calls) == (whole.answer, whole.usage.calls), cut
