"""Chat messages, model replies and token usage, in the form that the log keeps."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Usage(Frozen):
    calls: int = 0
    input_tokens: int = 0  # the cached ones included
    output_tokens: int = 0
    cached_tokens: int = 0
    cost: float | None = 0.0  # US dollars; None when a price is unknown

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            calls=self.calls + other.calls,
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cached_tokens=self.cached_tokens + other.cached_tokens,
            cost=None if self.cost is None or other.cost is None else self.cost + other.cost,
        )


class ToolCall(Frozen):
    id: str
    name: str
    arguments: str  # JSON, as the model wrote it
    state: dict[str, Any] | None = None  # what the provider needs back with this call


class ImageRef(Frozen):
    """An image by its hash. The bytes are stored apart, and travel in a request's `image_data`."""

    sha256: str
    media_type: Literal["image/png", "image/jpeg", "image/webp", "image/gif"]
    width: int  # pixels
    height: int
    name: str = Field("", exclude_if=lambda name: not name)  # such as "scan.pdf, page 2"


class Message(Frozen):
    role: Literal["system", "user", "assistant", "tool"]
    content: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None
    state: dict[str, Any] | None = None  # the reply's `state`, on an assistant message
    images: tuple[ImageRef, ...] = Field((), exclude_if=lambda images: not images)  # a user's or a tool's
    # Other requests begin with the same up to this many characters of it, so a provider should cache that.
    shared: int = Field(0, exclude_if=lambda shared: not shared)


class Reply(Frozen):
    text: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    finish: Literal["stop", "length", "refusal"] = "stop"
    usage: Usage = Usage()
    state: dict[str, Any] | None = None  # reasoning that the provider needs back on the next turn

    @property
    def is_cut_text(self) -> bool:
        return self.finish == "length" and bool(self.text) and not self.tool_calls

    def continued_by(self, rest: "Reply") -> "Reply":
        """A model that starts again in place of continuing has added nothing."""
        text = rest.text if rest.text.startswith(self.text) else self.text + rest.text
        return rest.model_copy(update={"text": text, "usage": self.usage + rest.usage, "state": None})

    def as_message(self) -> Message:
        return Message(role="assistant", content=self.text, tool_calls=self.tool_calls, state=self.state)


class Source(Frozen):
    """Where a piece of a result came from."""

    kind: Literal["web", "file", "knowledge", "mcp"]
    location: str  # a URL, a path, or "server/tool"
    title: str | None = None  # a page's title, or the page or heading within a file
