"""The verdict and the answer, with their fallbacks."""

import pytest
from pydantic import BaseModel

from planloom import tool
from planloom.core.messages import Reply, Source
from planloom.models.protocol import ModelError
from planloom.testing import ScriptedModel, call
from planloom.tools.base import ToolOutput
from tests.engine.stagehands import Dribbling
from tests.helpers import Hold, asked, direct, events_of, first_event, in_turn, shown, step

LOST = ModelError("transient", "Lost.")


async def test_the_answer_streams_while_the_verdict_is_still_arriving(engine_with):
    hold = Hold()
    pieces = '{"explanation": "All there.", "achieved": true,', hold, '"confidence": 0.9}'
    model = Dribbling(ScriptedModel(answer="Lyon."), "verdict", *pieces)
    run = await engine_with(model).start("Go.", mode="dag")
    assert (await first_event(run, type="answer")).content == "Lyon."
    assert "All there." in asked(model, "answer")[0]
    hold.release()
    assert (await run.result()).status == "achieved"


async def test_the_analyzer_sees_statuses_whole_results_and_the_tools_that_ran(engine_with):
    steps = {
        "a": [call("look", key="k"), "y" * 10_000 + "BEYOND"],
        "b": call("report_failure", reason="no access"),
        "c": "I mailed it.",
    }
    model = ScriptedModel([step("a"), step("b"), step("c")], steps=steps)
    await engine_with(model).run("Go.", mode="dag")
    [judged], [answered] = asked(model, "verdict"), asked(model, "answer")
    assert all(part in judged for part in ('look {"key": "k"}', "ran no tool: c.", 'id="b" status="failed"'))
    for prompt in (judged, answered):
        assert "y" * 10_000 in prompt
        assert "BEYOND" in prompt


@pytest.mark.parametrize("pieces", [("Half an ans", LOST), (LOST,)], ids=["in the middle", "at once"])
async def test_a_failed_answer_gives_way_to_the_verdicts(engine_with, pieces):
    model = Dribbling(ScriptedModel(verdict={"final_answer": "In short."}), "answer", *pieces)
    events = await events_of(await engine_with(model).start("Go.", mode="dag"))
    assert (events[-1].status, events[-1].answer, shown(events)) == ("achieved", "In short.", "In short.")


async def test_a_retried_answer_is_not_doubled(engine_with):
    model = Dribbling(ScriptedModel(answer="A whole answer."), "answer", "A whole", LOST)
    events = await events_of(await engine_with(model, LLM_MAX_RETRIES=1).start("Go.", mode="dag"))
    assert shown(events) == events[-1].answer == "A whole answer."


async def test_with_no_answer_of_either_kind_the_results_stand_in(engine_with):
    result = await engine_with(ScriptedModel([step("a")], answer=Reply())).run("Go.", mode="dag")
    assert result.answer == "### a\n\nResult of a."


async def test_an_unreadable_verdict_is_not_achieved_with_no_confidence(engine_with):
    model = ScriptedModel(replies={"verdict": "Who knows?"})
    run = await engine_with(model, DAG_MAX_REPLAN_ROUNDS=1).start("Go.", mode="dag")
    verdict = await first_event(run, type="verdict")
    assert (verdict.achieved, verdict.confidence, (await run.result()).status) == (False, 0, "not_achieved")


async def test_the_language_can_be_set(engine_with):
    model = ScriptedModel()
    await engine_with(model, PLANLOOM_LANGUAGE="Japanese").run("Go.", mode="dag")
    assert "in Japanese" in asked(model, "answer")[0]


@pytest.mark.parametrize("achieved", [True, False])
async def test_an_eager_answer_is_held_back_until_the_verdict(engine_with, achieved):
    verdict = Hold({"explanation": "So.", "achieved": achieved, "confidence": 0.9})
    model = ScriptedModel(replies={"verdict": verdict}, answer=in_turn("The draft.", "It was missed."))
    run = await engine_with(model, DAG_EAGER_ANSWER=True).start("Go.", mode="dag")
    await first_event(run, type="model_call", purpose="answer")
    assert (await run.state()).answer.text == ""
    verdict.release()
    events = await events_of(run)
    assert any("The draft." in event.content for event in events if event.type == "answer") == achieved
    assert (events[-1].status == "achieved", len(asked(model, "answer"))) == (achieved, 2 - achieved)


class City(BaseModel):
    name: str
    people: int


@pytest.mark.parametrize("mode", ["dag", "react", "direct"])
async def test_an_output_type_is_asked_for_again_until_it_fits(engine_with, mode):
    replies = iter([{"name": "Lyon", "people": "many"}, {"name": "Lyon", "people": 520_000}])
    model = ScriptedModel(steps={"react": "Found."}, replies={"answer": lambda _: next(replies)})
    result = await engine_with(model).run("Go.", mode=mode, output_type=City)
    assert result.output == City(name="Lyon", people=520_000)


async def test_the_verdict_is_asked_for_in_the_order_that_lets_the_answer_start_early(engine_with):
    model = ScriptedModel()
    await engine_with(model).run("Go.", mode="dag")
    [shape] = [request.schema.parameters for request in model.requests if request.purpose == "verdict"]
    assert list(shape["properties"]) == [
        "explanation",
        "achieved",
        "confidence",
        "retry_could_help",
        "final_answer",
    ]
    assert all(
        rule in asked(model, "verdict")[0] for rule in ("only if the goal is fully met", "not how much")
    )


async def test_the_analyzer_and_the_answer_are_shown_the_sources_and_asked_to_compare_them(engine_with):
    kinds = ("web", "knowledge", "file")

    def find(kind: str):
        return ToolOutput("A figure.", (Source(kind=kind, location=f"place-{kind}"),))

    model = ScriptedModel([direct(kind, "find", kind=kind) for kind in kinds])
    await engine_with(model, [tool(find, read_only=True)]).run("Go.", mode="dag")
    [judged], [answered] = asked(model, "verdict"), asked(model, "answer")
    assert all(f"place-{kind} [{kind}]" in prompt for kind in kinds for prompt in (judged, answered))
    assert "If sources conflict, say which to trust, and be less sure" in judged
    wishes = (
        "compare those that differ",
        "no word of results",
        "in the user's language",
    )
    assert all(wish in answered for wish in wishes)


async def test_an_answer_that_is_cut_off_for_good_keeps_its_text(engine_with):
    model = ScriptedModel(verdict={"final_answer": "In short."}, answer=Reply(text="Half", finish="length"))
    events = await events_of(await engine_with(model).start("Go.", mode="dag"))
    assert (shown(events), events[-1].stand_in) == ("Half", True)
    assert "output limit" in events[-1].error


OPTIONAL_NAME = {"type": "object", "properties": {"name": {"type": "string"}}}


@pytest.mark.parametrize(
    ("schema", "replies", "output"),
    [
        (OPTIONAL_NAME, ["[1]", "42", {"name": "Lyon"}], {"name": "Lyon"}),
        (OPTIONAL_NAME, [{"name": None}], {}),
        ({"type": "object", "required": ["name"]}, [{}, {"name": None}], {"name": None}),
    ],
    ids=["no object", "null for a field that is left out", "no properties"],
)
async def test_an_answer_is_held_to_a_plain_json_schema(engine_with, schema, replies, output):
    left = iter(replies)
    model = ScriptedModel(replies={"answer": lambda _: next(left)})
    result = await engine_with(model).run("Go.", mode="direct", output_type=schema)
    assert (result.error, result.output) == (None, output)
