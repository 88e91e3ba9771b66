"""Model middleware that serves a call from a hedge: the same request, sent before it was known to be needed.

The hedge itself goes through the rest of the middleware, so hooks and the budget see it exactly once.
"""

import asyncio
from dataclasses import replace

from planloom.agent.session import ModelCallContext, NextModel, Session
from planloom.core.events import ModelCall
from planloom.core.messages import Reply
from planloom.core.work import Work
from planloom.models.protocol import Listener, Request
from planloom.models.roles import Role
from planloom.models.tokens import request_tokens

MAX_WASTE = 0.1  # of a budget; a larger waste could leave the run too little to finish


async def use_hedge(call: ModelCallContext, inner: NextModel) -> Reply:
    for hedge in call.session.tracker.early_calls:
        if isinstance(hedge, Hedge) and hedge.serves(call):
            return await hedge.take(call.listener)
    return await inner()


def can_hedge(session: Session, role: Role, request: Request) -> bool:
    """Not if it would hold up other calls, if its step runs elsewhere, or if the budget cannot spare it."""
    if role.serial or session.remote_steps:
        return False
    budget, tokens = session.state.budget, request_tokens(request)
    wasted = ((1, budget.max_calls), (tokens, budget.max_tokens), (role.cost(tokens, 0), budget.max_cost))
    return all((amount or 0) <= limit * MAX_WASTE for amount, limit in wasted if limit)


class Hedge(Listener):
    """Sends the request at once. Nothing is shown or logged until it is taken, or closed by its owner."""

    def __init__(self, session: Session, role: Role, work: Work, name: str, request: Request) -> None:
        request = replace(request, round=work.round, step_id=work.step_id or None)
        self._session, self._request, self._text = session, request, ""
        self._listener: Listener | None = None
        self._call = ModelCallContext(session, role, work, f"{work.key}#{name}", request, self, self._record)
        self._reply = asyncio.ensure_future(session.call_model(self._call))
        session.tracker.early_calls[self] = []

    def serves(self, call: ModelCallContext) -> bool:
        return call is not self._call and (call.key, call.request) == (self._call.key, self._request)

    def text(self, piece: str) -> None:
        if self._listener:
            self._listener.text(piece)
        else:
            self._text += piece

    def restart(self) -> None:
        self._text = ""
        if self._listener:
            self._listener.restart()

    async def take(self, listener: Listener) -> Reply:
        self._listener = listener
        listener.text(self._text)
        self._session.record(*self._session.tracker.early_calls.pop(self))
        return await self._reply

    def cancel(self) -> None:
        self._reply.cancel()

    async def aclose(self) -> None:
        """If nobody took it, its cost is logged as a call that belongs to no step."""
        self.cancel()
        try:
            await asyncio.gather(self._reply, return_exceptions=True)
        finally:
            unused = {"purpose": "hedge", "reply": None, "round": 0, "step_id": None}
            attempts = self._session.tracker.early_calls.pop(self, [])
            self._session.record(*(attempt.model_copy(update=unused) for attempt in attempts))

    def _record(self, attempt: ModelCall) -> None:
        if self._listener:
            self._session.record(attempt)
        else:
            self._session.tracker.early_calls.get(self, []).append(attempt)
