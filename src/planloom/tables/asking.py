"""Asks a model about pieces until each has an answer or an error."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from planloom.agent.session import NO_LISTENER, Session
from planloom.common.concurrency import Deadline, together
from planloom.core.effects import short_hash
from planloom.core.messages import Reply, Usage
from planloom.core.steps import StepState
from planloom.models.protocol import Listener, ModelError, Request
from planloom.models.roles import Role
from planloom.models.structured import TooLong, Unreadable, structured
from planloom.models.tokens import request_tokens
from planloom.tables.packing import Piece, split_text
from planloom.tables.requests import Brief, Question, SaidRow, read_reply, request_for

SHORTEST_SPLIT = 100  # tokens; a shorter piece did not fail because of its length


@dataclass(frozen=True)
class Failure:
    error: str
    lost: bool = False  # the provider failed, so it is worth asking again later
    too_long: bool = False


Answer = list[list[SaidRow]] | Failure  # a piece's rows; in several lists if it had to be split further


class Asker:
    def __init__(self, session: Session, step: StepState, brief: Brief) -> None:
        self._session, self._step, self._brief = session, step, brief
        self.usage = Usage()  # of the replies that it got
        self.counted_tokens = 0  # what `request_tokens` gave for their requests

    def request(self, role: Role, question: Question, pieces: Sequence[Piece]) -> Request:
        how = {"sees_schema": not role.hides_schema, "bounded": role.constrains_turns}
        return request_for(self._brief, question, pieces, **how)

    async def answers(self, role: Role, question: Question, pieces: Sequence[Piece]) -> list[Answer]:
        return await self.complete(role, question, pieces, await self.first(role, question, pieces))

    async def first(
        self, role: Role, question: Question, pieces: Sequence[Piece], name: str = "table"
    ) -> list[Answer]:
        """What one request gives."""
        try:
            given = await self._send(role, question, pieces, name)
        except (ModelError, Unreadable, TimeoutError) as error:
            return [self._failure(error)] * len(pieces)
        skipped = Failure(f"{role.model.name} gave no row for it, or several.")
        return [skipped if rows is None else [rows] for rows in given]

    async def complete(
        self, role: Role, question: Question, pieces: Sequence[Piece], answers: list[Answer]
    ) -> list[Answer]:
        """Asks again for the pieces that failed, in halves, so that one bad piece holds up no other."""
        failed = [n for n, each in enumerate(answers) if isinstance(each, Failure) and not each.lost]
        if len(pieces) == 1 and isinstance(failure := answers[0], Failure) and failed:
            return [await self._alone(role, question, pieces[0], failure)]
        halves = [half for half in (failed[::2], failed[1::2]) if half]
        again = await together(self.answers(role, question, [pieces[n] for n in half]) for half in halves)
        new = {
            n: each
            for half, got in zip(halves, again, strict=True)
            for n, each in zip(half, got, strict=True)
        }
        return [new.get(n, answer) for n, answer in enumerate(answers)]

    async def _alone(self, role: Role, question: Question, piece: Piece, failure: Failure) -> Answer:
        if not failure.too_long or piece.images or piece.tokens < SHORTEST_SPLIT:
            return (await self.first(role, question, [piece], "again"))[0]
        texts = split_text(piece.text, piece.tokens * 2 // 3)
        got = await together(self.answers(role, question, [Piece(text)]) for text in texts)
        return combined([answer for [answer] in got])

    async def _send(
        self, role: Role, question: Question, pieces: Sequence[Piece], name: str
    ) -> list[list[SaidRow] | None]:
        session, request = self._session, self.request(role, question, pieces)
        # Named by its content, so that a resumed run finds the replies for an unfinished long item.
        content = [each.content for each in request.messages], [image.sha256 for image in request.images]
        send = session.asker(role, self._step.work, f"{name}/{short_hash(role.name, content)}")

        async def counted(sent: Request, _: Listener) -> Reply:
            reply = await send(sent, NO_LISTENER)
            self.usage += reply.usage
            self.counted_tokens += request_tokens(sent)
            return reply

        parse = partial(read_reply, question=question, count=len(pieces), many=self._brief.many)
        async with asyncio.timeout(None) as timeout:
            with Deadline(session.state.rules.dag_step_timeout, lambda: timeout.reschedule(0)):
                return (await structured(counted, role, request, parse)).value

    def _failure(self, error: Exception) -> Failure:
        if isinstance(error, TimeoutError):
            seconds = self._session.state.rules.dag_step_timeout
            return Failure(f"Its request timed out after {seconds:g} s (DAG_STEP_TIMEOUT).")
        if not isinstance(error, ModelError):
            return Failure(str(error), too_long=isinstance(error, TooLong))
        if error.ends_run:
            raise error
        return Failure(str(error), lost=error.by_provider, too_long=error.kind == "overflow")


def combined(answers: Sequence[Answer]) -> Answer:
    """The answer for an item from those for its pieces. If one piece failed, the item has."""
    if failures := [answer for answer in answers if isinstance(answer, Failure)]:
        return max(failures, key=lambda failure: failure.lost)
    return [rows for answer in answers if not isinstance(answer, Failure) for rows in answer]
