"""`auto` mode: one call picks `dag` or `react`, and a domain."""

from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator

from planloom.agent.outcomes import optional_call
from planloom.agent.prompting import prompt
from planloom.agent.schemas import Text
from planloom.agent.session import Session
from planloom.agent.truncation import clip
from planloom.core.events import Domain, Routing
from planloom.core.messages import Frozen
from planloom.core.work import Work
from planloom.errors import PlanloomError
from planloom.models.json_text import partial_json
from planloom.models.protocol import Listener, Request, Schema
from planloom.stages.context import about
from planloom.stages.history import as_text, history
from planloom.stages.shape import first_shape

RECENT_MESSAGES, RECENT_CHARS = 6, 400
LISTED_FOLDERS = 8


def _lowered(said: object) -> str:
    return str(said).strip().lower()


def _domain(said: object) -> str | None:
    return _lowered(said) if _lowered(said) in get_args(Domain) else None


class Route(Frozen):
    mode: Annotated[Literal["dag", "react"], BeforeValidator(_lowered)]
    domain_hint: Annotated[Domain | None, BeforeValidator(_domain)] = None
    explanation: Text = ""


async def route(session: Session, work: Work, on_route: Callable[[], None] = lambda: None) -> None:
    """`on_route` is called once the route is recorded, which may be before the model has finished."""
    # The route depends on the gist of the last turns, and reading them all would double a chat's cost.
    turns = (await history(session))[-RECENT_MESSAGES:]
    recent = as_text(
        [each.model_copy(update={"content": clip(each.content, RECENT_CHARS)}) for each in turns]
    )

    role, stream = session.resources.roles["fast"], RouteStream(session, work, on_route)
    # A local model would write its explanation while the work waits for the only slot.
    schema = Schema.of(Route, without="explanation" if role.small else "")

    wide = (await first_shape(session)).wide[:LISTED_FOLDERS]

    def build(token_budget: int) -> Request:
        values = about(session, None, recent) | {"small": role.small, "wide": wide}
        messages = prompt("stages/prompts/route.md", **values)
        return Request(messages, "route", schema=schema)

    routing = Routing(mode="react", reasoning="Routing failed, so one agent takes the whole goal.")
    try:
        with optional_call():
            routing = await session.value(role, work, "route", build, _read, listener=stream)
    except PlanloomError:
        if work in session.state.work:
            raise
    return stream.settle(routing)


class RouteStream(Listener):
    """Acts on the route as soon as its fields are there. The call continues, so that its usage is known."""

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
    route = Route.model_validate(written)
    return Routing(mode=route.mode, domain_hint=route.domain_hint, reasoning=route.explanation)
