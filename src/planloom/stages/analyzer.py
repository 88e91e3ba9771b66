"""Judges a round, and says `achieved` as soon as the model does."""

import re
from functools import partial
from typing import Any

from planloom.agent.session import NO_LISTENER, Session
from planloom.core import gaps
from planloom.core.events import Verdict
from planloom.core.work import Work
from planloom.errors import PlanloomError
from planloom.models.json_text import partial_json
from planloom.models.protocol import Listener, ModelError, Request, Schema
from planloom.models.structured import Unreadable
from planloom.stages.context import StageContext, record_gaps
from planloom.stages.evidence import evidence
from planloom.stages.history import history_text
from planloom.stages.results import over_results
from planloom.stages.verdicts import VerdictReply, read_verdict, search_verdict

SAYS_ACHIEVED = re.compile(r'"achieved"\s*:\s*true')
UNREADABLE = "The analyzer's verdict could not be read."


async def analyze(session: Session, work: Work) -> None:
    session.record(await judge(session, work))


async def judge(session: Session, work: Work, **added: Any) -> Verdict:
    """`added` is what a mode adds to the `StageContext`."""
    state = session.state
    round_ = state.rounds[work.round - 1]
    verdict = Verdict(round=work.round, reasoning=UNREADABLE)
    try:
        # After a crash between `achieved` and the verdict's end, the answer is under way, so that stands.
        if not round_.verdict or f"{work.key}#verdict" in state.replies:
            verdict = await _ask(StageContext(session, round_, await history_text(session), **added), work)
        else:
            verdict = round_.verdict
    except PlanloomError as error:
        refused = isinstance(error, ModelError) and error.kind == "refusal"
        if not (round_.verdict or refused or isinstance(error, Unreadable)):
            raise
        verdict = round_.verdict or verdict
    return verdict.model_copy(update={"complete": True})


async def _ask(context: StageContext, work: Work) -> Verdict:
    session = context.session
    role = session.resources.roles["smart"]
    await record_gaps(session, context.round)
    early = not context.criteria  # where there are criteria, they decide
    return await session.value(
        role,
        work,
        "verdict",
        partial(_request, context),
        partial(read_verdict, round_=work.round),
        listener=VerdictStream(context) if early else NO_LISTENER,
        fallback=partial(search_verdict, round_=work.round),
    )


def _request(context: StageContext, room: int) -> Request:
    facts = [gaps.describe(gap) for gap in context.round.gaps]
    if idle := gaps.toolless([each for step in context.results().values() for each in step.family()]):
        facts.append(f"Steps that ran no tool: {gaps.listed([step.id for step in idle])}.")
    values = context.about() | {"criteria": context.criteria, "messages": context.messages, "facts": facts}
    schema = Schema.of(VerdictReply, "verdict", without="" if context.criteria else "criteria")
    tools = partial(evidence, whole_outputs=bool(context.criteria))  # criteria are judged on those alone
    return context.with_pictures(
        lambda left: over_results("verdict", context.results(), left, values, schema, tools), room
    )


class VerdictStream(Listener):
    def __init__(self, context: StageContext) -> None:
        self._context, self._text = context, ""

    def restart(self) -> None:
        self._text = ""

    def text(self, piece: str) -> None:
        round_ = self._context.round
        if round_.verdict:
            return
        self._text += piece
        if found := SAYS_ACHIEVED.search(self._text, max(len(self._text) - len(piece) - 40, 0)):
            written = partial_json(self._text[: found.end()] + ",")  # the same however the text was split
            if isinstance(written, dict) and written.get("achieved") is True:
                reasoning = VerdictReply.model_validate(written).explanation
                early = Verdict(round=round_.number, complete=False, achieved=True, reasoning=reasoning)
                self._context.session.record(early)
