"""`auto` mode: one call picks `dag` or `react`, and a domain."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, get_args

from planloom.agent.outcomes import dispensable
from planloom.agent.prompting import prompt
from planloom.agent.schemas import TEXT, explanation_of, field_of, schema_of
from planloom.agent.session import Session
from planloom.agent.truncation import tail
from planloom.core.events import Domain, Routing
from planloom.core.work import Work
from planloom.errors import PlanloomError
from planloom.models.json_text import partial_json
from planloom.models.protocol import Listener, Request
from planloom.models.tokens import estimate_tokens
from planloom.stages.context import about
from planloom.stages.history import history_text

ROUTE = schema_of(
    "route",
    mode={"type": "string", "enum": ["dag", "react"]},
    domain_hint={"anyOf": [{"type": "string", "enum": list(get_args(Domain))}, {"type": "null"}]},
    explanation=TEXT,
)


async def route(session: Session, work: Work, on_route: Callable[[], None] = lambda: None) -> None:
    """`on_route` is called once the route is recorded, which may be before the model has finished."""
    history = await history_text(session)

    def build(room: int) -> Request:
        recent = tail(history, room - estimate_tokens(session.state.request()) - 400)
        return Request(
            prompt("stages/prompts/route.md", **about(session, None, recent)), "route", schema=ROUTE
        )

    role, stream = session.resources.roles["fast"], RouteStream(session, work, on_route)
    routing = Routing(mode="react", reasoning="Routing failed, so one agent takes the whole goal.")
    try:
        with dispensable():
            routing = await session.value(role, work, "route", build, _read, listener=stream)
    except PlanloomError:
        if work in session.state.work:
            raise
    return stream.settle(routing)


class RouteStream(Listener):
    """Acts on the route as soon as its fields are there. The call goes on, so that its usage is known."""

    def __init__(self, session: Session, work: Work, on_route: Callable[[], None]) -> None:
        self._session, self._work, self._on_route, self._text = session, work, on_route, ""

    def restart(self) -> None:
        self._text = ""

    def text(self, piece: str) -> None:
        self._text += piece
        if isinstance(written := partial_json(self._text), dict) and "domain_hint" in written:
            with suppress(ValueError):
                self.settle(_read(written))

    def settle(self, routing: Routing) -> None:
        if self._work in self._session.state.work:
            self._session.record(routing)
            self._on_route()


def _read(written: Any) -> Routing:
    mode = field_of(written, "mode", str).strip().lower()
    if mode not in ("dag", "react"):
        raise ValueError('`mode` must be "dag" or "react"')
    domain = str(written.get("domain_hint")).strip().lower()
    return Routing.model_validate(
        {
            "mode": mode,
            "domain_hint": domain if domain in get_args(Domain) else None,
            "reasoning": explanation_of(written),
        }
    )
