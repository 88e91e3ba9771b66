"""Hedging: sends the `react` agent's first request beside the router's, so that short tasks finish sooner.

The hedge is a cache of one request. It goes through the rest of the middleware, so hooks and the budget see
it exactly once, and the step's own call is served from it if the two are equal.
"""

import asyncio
from dataclasses import replace
from functools import partial

from planloom.agent.loop import AgentConfig, RequestBuilder
from planloom.agent.session import ModelCallContext, NextModel, Session
from planloom.core.events import ModelCall
from planloom.core.messages import Reply
from planloom.core.options import Budget
from planloom.core.work import Work
from planloom.models.protocol import Listener, Request
from planloom.models.roles import Role
from planloom.models.tokens import request_tokens
from planloom.modes.react import React
from planloom.modes.react.agent import react_messages
from planloom.stages.router import route
from planloom.steps.sub_plan import hand_over_actions

FIRST_STEP = Work("step", round=1, step_id="react")
MAX_WASTE = 0.1  # of a budget; a larger waste could leave the run too little to finish


async def route_with_hedge(session: Session, work: Work) -> None:
    state, role = session.state, session.resources.roles["general"]
    if not (request := await _first_request(session, role)):
        return await route(session, work)

    def wanted() -> bool:
        return isinstance(state.mode, React) and not state.domain

    hedge = Hedge(session, role, request)
    try:
        await route(session, work, on_route=lambda: None if wanted() else hedge.cancel())
        if wanted():  # the hedge lives only as long as this task
            await session.journal.until(
                lambda: any(s.finished and s.spec.kind == "react" for s in state.steps)
            )
    finally:
        await hedge.aclose()


async def _first_request(session: Session, role: Role) -> Request | None:
    """None if it would hold up the router, could not be used, or is more than the budget can spare."""
    config = AgentConfig(partial(react_messages, session, None), session.resources.tools, max_turns=1)
    config.actions = await hand_over_actions(session, role, None)
    builder = RequestBuilder(session, role, config)
    if role.serial or session.remote_steps or builder.first_tools is None:
        return None
    request = replace(await builder.build(), round=FIRST_STEP.round, step_id=FIRST_STEP.step_id)
    return request if _can_spare(session.state.budget, role, request_tokens(request)) else None


def _can_spare(budget: Budget, role: Role, tokens: int) -> bool:
    if budget.max_cost and (role.cost(tokens, 0) or 0) > budget.max_cost * MAX_WASTE:
        return False
    wasted = ((1, budget.max_calls), (tokens, budget.max_tokens))
    return all(amount <= limit * MAX_WASTE for amount, limit in wasted if limit)


class Hedge(Listener):
    """Sends the request at once. Nothing is shown or logged until a step takes it, or it is closed."""

    def __init__(self, session: Session, role: Role, request: Request) -> None:
        self._session, self._request, self._text = session, request, ""
        self._listener: Listener | None = None
        key = f"{FIRST_STEP.key}#turn"
        self._call = ModelCallContext(session, role, FIRST_STEP, key, request, self, self._record)
        self._reply = asyncio.ensure_future(session.call_model(self._call))
        session.tracker.early_calls[self] = []
        session.mode_middleware.append(self._serve)

    async def _serve(self, call: ModelCallContext, inner: NextModel) -> Reply:
        if call is self._call or (call.key, call.request) != (self._call.key, self._request):
            return await inner()
        self._listener = call.listener
        call.listener.text(self._text)
        self._session.mode_middleware.remove(self._serve)
        self._session.record(*self._session.tracker.early_calls.pop(self))
        return await self._reply

    def text(self, piece: str) -> None:
        if self._listener:
            self._listener.text(piece)
        else:
            self._text += piece

    def restart(self) -> None:
        self._text = ""
        if self._listener:
            self._listener.restart()

    def cancel(self) -> None:
        self._reply.cancel()
        if self._serve in self._session.mode_middleware:  # from now on the step makes its own call
            self._session.mode_middleware.remove(self._serve)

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
