"""What a model is, to the rest of planloom."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from planloom.core.messages import Message, Reply
from planloom.errors import PlanloomError

Progress = Callable[[str, int, int], None]  # label, done, total; may be called from any thread


@dataclass(frozen=True, slots=True)
class Schema:
    """A tool on offer, or the shape of a structured reply."""

    name: str
    description: str
    parameters: dict[str, Any]  # JSON Schema
    exact: bool = False  # sent as it is written, bounds included, for servers that enforce them


@dataclass(frozen=True, slots=True)
class Request:
    messages: Sequence[Message]
    purpose: str = "turn"  # route, history, plan, verdict, answer, turn, selection, compaction, citations, …
    tools: Sequence[Schema] = ()
    schema: Schema | None = None  # the reply's text must be JSON of this shape
    json_mode: bool = False  # the reply's text must be JSON
    max_tokens: int | None = None
    round: int = 0  # where in its run the request is made
    step_id: str | None = None
    fixed: int = 0  # how many leading messages are the same in every run, so that a model may cache them
    pattern: str | None = None  # a regular expression for the reply, if the model can be held to one


class Model(Protocol):
    """Makes one request. Retries, budgets and the log are not its business."""

    @property
    def name(self) -> str: ...

    async def complete(self, request: Request, on_text: Callable[[str], None]) -> Reply:
        """Passes the reply's text to `on_text` as it arrives. Raises `ModelError`.

        `on_text("")` says that the model is at work on something else, so it has not stalled.
        """


Failure = Literal[
    "auth",  # the key was refused
    "billing",  # the account is empty, or a daily quota is spent
    "setup",  # no such model, a missing extra, a failed download
    "unreachable",
    "transient",  # throttled, overloaded, dropped, stalled, garbled or empty: worth another try
    "overflow",  # the prompt does not fit
    "unsupported",  # the endpoint refuses this way of asking: a schema, JSON mode or tools
    "refusal",  # the model declined
    "invalid",  # any other rejected request
]


class ModelError(PlanloomError):
    def __init__(self, kind: Failure, message: str, *, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.kind, self.retry_after = kind, retry_after

    @property
    def ends_run(self) -> bool:
        """Whether every other call would meet the same end, until the user mends the cause."""
        return self.kind in ("auth", "billing", "setup", "unreachable")


class Throttled(ModelError):
    """The endpoint is too busy, so every caller should leave it alone for a while."""

    def __init__(self, message: str, *, retry_after: float | None = None) -> None:
        super().__init__("transient", message, retry_after=retry_after)


class Adjusted(ModelError):
    """The endpoint refused a detail that the adapter will now leave out, so ask again at once."""

    def __init__(self, message: str) -> None:
        super().__init__("transient", message)


class Listener:
    """Hears a reply as it is written. This one ignores it."""

    def text(self, piece: str) -> None:
        pass

    def restart(self) -> None:
        """The text so far is void, because the request is being made again."""
