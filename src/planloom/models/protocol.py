"""What a model is, to the rest of planloom."""

from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal, Protocol, runtime_checkable

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema

from planloom.core.messages import ImageRef, Message, Reply, Usage
from planloom.errors import PlanloomError
from planloom.models.schemas import inlined

MAX_CHARS_PER_TOKEN = 8  # a reply with more for each token of its limit has ignored the limit
Progress = Callable[[str, int, int], None]  # label, done, total; may be called from any thread


@dataclass(frozen=True, slots=True)
class Schema:
    """A tool on offer, or the shape of a structured reply."""

    name: str
    description: str
    parameters: dict[str, Any]  # JSON Schema
    exact: bool = False  # sent as it is written, bounds included, for servers that enforce them

    @staticmethod
    @cache
    def of(model: type[BaseModel], name: str = "", *, without: str = "") -> "Schema":
        """The shape of a structured reply. It asks for every field: a default only forgives an omission."""
        parameters = inlined(model.model_json_schema(schema_generator=_AllRequired))
        fields = {key: value for key, value in parameters["properties"].items() if key != without}
        shape = {"type": "object", "properties": fields, "required": list(fields)}
        return Schema(name or model.__name__.lower(), "", shape)


class _AllRequired(GenerateJsonSchema):
    def default_schema(self, schema: Any) -> dict[str, Any]:
        return self.generate_inner(schema["schema"])

    def field_is_required(self, field: Any, total: bool) -> bool:
        return True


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
    grows: bool = True  # if it has tools, a later request will begin with all of this one
    bulk: bool = False  # one of very many that no step limit bounds, so only the limiter does
    shares_prefix: bool = False  # a request with no schema will begin with the same messages
    image_data: Mapping[str, bytes] = field(default_factory=dict, repr=False)  # of `images`, by hash

    @property
    def images(self) -> list[ImageRef]:
        return [image for message in self.messages for image in message.images]


# An adapter calls this as a request ends, even in failure: with the usage that the server has stated so far,
# and the characters that it has sent, reasoning included.
report_spent: ContextVar[Callable[[Usage, int], None]] = ContextVar("report_spent", default=lambda *_: None)


class Model(Protocol):
    """Makes one request. Retries, budgets and the log are not its business."""

    @property
    def name(self) -> str: ...

    async def complete(self, request: Request, on_text: Callable[[str], None]) -> Reply:
        """Passes the reply's text to `on_text` as it arrives. Raises `ModelError`.

        `on_text("")` says that the model is at work on something else, so it has not stalled.
        """


@runtime_checkable
class PydanticAIModel(Protocol):
    """A `pydantic_ai.models.Model`, known by its shape since that package is optional."""

    @property
    def model_name(self) -> str: ...

    @property
    def system(self) -> str: ...

    @property
    def base_url(self) -> str | None: ...

    def request_stream(self, messages: Any, model_settings: Any, model_request_parameters: Any) -> Any: ...


ModelLike = str | Model | PydanticAIModel

Failure = Literal[
    "auth",  # the key was refused
    "billing",  # the account is empty, or a daily quota is spent
    "setup",  # no such model, a missing extra, a failed download
    "unreachable",
    "transient",  # throttled, overloaded, dropped, stalled, garbled or empty: worth another try
    "overflow",  # the prompt does not fit
    "unsupported",  # the endpoint refuses this way of asking: a schema, JSON mode or tools
    "vision",  # the request has pictures, and the model takes none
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

    @property
    def by_provider(self) -> bool:
        """Whether the provider failed, and not the model, so that the call is worth making again later."""
        return self.kind == "transient" and not isinstance(self, BadReply)


class Unavailable(ModelError):
    """The server failed or dropped the connection. If all requests do, it has an outage."""

    def __init__(self, message: str, *, retry_after: float | None = None) -> None:
        super().__init__("transient", message, retry_after=retry_after)


class Throttled(Unavailable):
    """A rate limit was passed, so every caller should slow down."""


class BadReply(ModelError):
    """The model's own reply was empty or malformed, so the provider is not at fault."""

    def __init__(self, message: str) -> None:
        super().__init__("transient", message)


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
