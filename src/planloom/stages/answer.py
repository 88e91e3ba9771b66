"""Writes the answer, and falls back on what is at hand if that fails."""

import asyncio
import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

from pydantic import TypeAdapter

from planloom.agent.schemas import record
from planloom.agent.session import Build, Session
from planloom.core import endings
from planloom.core.endings import ResultInserter
from planloom.core.events import Answer, Notice
from planloom.core.rounds import Round
from planloom.core.steps import StepState
from planloom.core.work import Work
from planloom.errors import ToolError
from planloom.models.protocol import Listener, ModelError, Request, Schema
from planloom.stages.context import StageContext
from planloom.stages.history import history_text
from planloom.stages.results import cut_notices, over_results
from planloom.tools.schemas import schema_validator

CUT_OFF = "The answer was cut off at the model's output limit. Raise LLM_MAX_OUTPUT_TOKENS, or ask for less."
STAND_IN = "This is only a stand-in for the answer, which resuming the run writes. {cause}"


class AnswerStream(Listener):
    """Shows text as the answer, once `may_show` agrees with what has been written so far."""

    def __init__(
        self, session: Session, may_show: Callable[[str], bool], results: Mapping[str, StepState] = {}
    ) -> None:
        self._session, self._may_show, self._results = session, may_show, results
        self.restart()

    def restart(self) -> None:
        self._held, self._showing, self._placer = "", False, ResultInserter(self._results)
        self._session.record(*endings.show(self._session.state, ""))

    def text(self, piece: str) -> None:
        self._held += self._placer.feed(piece) if self._results else piece
        if self._held and (self._showing or self._may_show(self._held)):
            self._session.record(Answer(status="delta", content=self._held))
            self._held, self._showing = "", True


async def answer(session: Session, work: Work) -> None:
    state = session.state
    round_ = state.rounds[work.round - 1]
    context = StageContext(session, round_, await history_text(session))
    if state.options.output_schema and not round_.missed:
        text = await typed_answer(session, work, partial(_request, context))
        return await deliver(session, round_, text)
    try:
        text, problem = await _from_results(context, work)
    except ModelError as error:
        await session.journal.until(lambda: not round_.verdict or round_.verdict.complete)
        text = (round_.verdict and round_.verdict.final_answer) or endings.findings(state)
        problem = STAND_IN.format(cause=error)
    await session.journal.until(lambda: round_.answering.started)  # the gaps are known by then
    return await deliver(session, round_, text + endings.postscript(state), stand_in=problem)


async def deliver(
    session: Session, round_: Round, text: str, flaw: str | None = None, *, stand_in: str | None = None
) -> None:
    """Ends the work on an answer. With a `flaw`, the goal is not achieved."""
    await session.journal.until(lambda: round_.answering.started)
    ending = round_.phase("answering", "done", flaw).model_copy(update={"stand_in": stand_in})
    notices = [Notice(message=stand_in)] if stand_in else []
    session.record(*notices, *endings.show(session.state, text), ending)


async def _from_results(context: StageContext, work: Work) -> tuple[str, str | None]:
    """The answer, and what is wrong with it if it is not whole."""
    session, round_, results = context.session, context.round, context.results()
    role = session.resources.roles["smart"]
    build = cache(partial(_request, context))
    # With DAG_EAGER_ANSWER this begins beside the verdict, and is held back until that says `achieved`.
    stream = AnswerStream(session, lambda _: round_.answering.started, results)
    release = asyncio.create_task(session.journal.until(lambda: round_.answering.started))
    release.add_done_callback(lambda task: None if task.cancelled() else stream.text(""))
    try:
        reply = await session.text(role, work, "missed" if round_.missed else "answer", build, stream)
    finally:
        release.cancel()
        await asyncio.wait([release])
    if not reply.text.strip():
        raise ModelError("invalid", CUT_OFF)
    placer = ResultInserter(results)
    text = placer.feed(reply.text) + placer.finish()
    session.record(*cut_notices(results, build(session.token_budget(role)), placer.placed))
    return text, STAND_IN.format(cause=CUT_OFF) if reply.finish == "length" else None


def _request(context: StageContext, room: int) -> Request:
    missed = context.round.missed
    values = context.about() | {
        "reasoning": context.round.explanation,
        "schema": None if missed else context.session.state.options.output_schema,
        "missed": missed,
        "items": any(step.spec.for_each and step.children for step in context.results().values()),
    }
    return context.with_pictures(lambda left: over_results("answer", context.results(), left, values), room)


async def typed_answer(session: Session, work: Work, ask: Build) -> str:
    """With `output_type`, the answer is that type's JSON."""
    schema, output_type = session.state.options.output_schema or {}, session.resources.output_type
    # Providers hold a reply only to an object's schema, so any other value is asked for inside one.
    wraps = schema.get("type") != "object" and "properties" not in schema and "$ref" not in schema
    inner = {key: value for key, value in schema.items() if key != "$defs"}
    asked = record(value=inner) | {key: schema[key] for key in schema.keys() & {"$defs"}} if wraps else schema

    def build(room: int) -> Request:
        return replace(ask(room), schema=Schema("output", "", asked))

    def parse(written: Any) -> str:
        value = (
            written["value"]
            if wraps and isinstance(written, dict) and list(written) == ["value"]
            else written
        )
        if output_type is not None:
            TypeAdapter(output_type).validate_json(text := json.dumps(value, ensure_ascii=False))
            return text
        try:
            return json.dumps(schema_validator("the answer", schema)(value), ensure_ascii=False)
        except ToolError as error:
            raise ValueError(str(error)) from None

    return await session.value(session.resources.roles["smart"], work, "answer", build, parse)
