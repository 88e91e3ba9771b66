"""OpenAI's chat-completions format without a transport: the request's body, and the reply from its chunks."""

import secrets
from base64 import b64encode
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from planloom.core.messages import ImageRef, Message, Reply, ToolCall, Usage
from planloom.models.caching import breakpoints, caches_whole
from planloom.models.failures import failure, finish_of
from planloom.models.features import takes_schema
from planloom.models.json_text import compact, is_json
from planloom.models.protocol import MAX_CHARS_PER_TOKEN, ModelError, Request, Schema
from planloom.models.schemas import inlined, strict
from planloom.models.thinking import ThinkingFilter, after_lone_close
from planloom.models.tool_calls import portable

REASONING_FIELDS = ("reasoning_content", "reasoning")
FOREIGN_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}


def chat_body(
    request: Request, model: str, unsupported: Collection[str] = (), *, cache: bool = False
) -> dict[str, Any]:
    """A streaming request that does without what is `unsupported` (see `features.py`)."""
    body: dict[str, Any] = {"model": model, "messages": _messages(request, model, unsupported, cache)}
    body["stream"] = True
    if "stream_options" not in unsupported:
        body["stream_options"] = {"include_usage": True}
    limit = next((name for name in ("max_tokens", "max_completion_tokens") if name not in unsupported), None)
    if request.max_tokens and limit:
        body[limit] = request.max_tokens
    if request.schema:
        return body | _structured(request.schema, unsupported)
    if request.json_mode:
        body["response_format"] = {"type": "json_object"}
    if request.tools:
        body["tools"] = [_function(tool) for tool in request.tools]
    return body


def _structured(schema: Schema, unsupported: Collection[str]) -> dict[str, Any]:
    if takes_schema(schema, unsupported):
        enforced = schema.parameters if schema.exact else strict(schema.parameters)
        shape = {"name": schema.name, "schema": enforced or inlined(schema.parameters)}
        return {"response_format": {"type": "json_schema", "json_schema": shape | {"strict": bool(enforced)}}}
    if "tools" in unsupported:
        raise ModelError("unsupported", "The endpoint takes neither a JSON schema nor a function.")
    fields: dict[str, Any] = {"tools": [_function(as_function(schema))]}
    if "tool_choice_named" not in unsupported:
        fields["tool_choice"] = {"type": "function", "function": {"name": schema.name}}
    elif "tool_choice_required" not in unsupported:
        fields["tool_choice"] = "required"
    return fields


def as_function(schema: Schema) -> Schema:
    """Where a call cannot be forced, only its description asks for it."""
    return replace(schema, description=f"{schema.description} Always reply by calling this.".lstrip())


def _function(tool: Schema) -> dict[str, Any]:
    function = {"name": tool.name, "description": tool.description, "parameters": portable(tool.parameters)}
    return {"type": "function", "function": function}


def reasoning_key() -> str:
    """A name for one reply's reasoning, under which a provider's refusal of it is remembered."""
    return f"reasoning:{secrets.token_hex(6)}"


def wire_ids(messages: Sequence[Message]) -> dict[str, str]:
    """The provider's own id for each of our call ids, wherever it gave one and did not repeat it."""
    ours_by_theirs: dict[str, str] = {}
    for message in messages:
        for call in message.tool_calls:
            ours_by_theirs.setdefault((call.state or {}).get("id") or call.id, call.id)
    return {ours: theirs for theirs, ours in ours_by_theirs.items()}


def replayed_arguments(call: ToolCall) -> str:
    """Servers parse the calls in a transcript, and reject all of it over one that is broken."""
    return call.arguments if call.arguments.lstrip().startswith("{") and is_json(call.arguments) else "{}"


def _messages(
    request: Request, model: str, unsupported: Collection[str], cache: bool
) -> list[dict[str, Any]]:
    ids = wire_ids(request.messages)
    written: list[dict[str, Any]] = []
    # A tool's message holds only text, and nothing may come between the results of one turn.
    from_tools: list[dict[str, Any]] = []
    points = breakpoints(request) if cache else {}
    for index, message in enumerate(request.messages):
        if from_tools and message.role != "tool":
            written.append({"role": "user", "content": from_tools})
            from_tools = []
        entry: dict[str, Any] = {"role": message.role, "content": message.content}
        if message.tool_call_id:
            entry["tool_call_id"] = ids.get(message.tool_call_id, message.tool_call_id)
        if message.images and message.role == "tool":
            label = f"The pictures that the call {entry.get('tool_call_id')} returned:"
            from_tools += _parts(label, message.images, request)
        elif message.images:
            entry["content"] = _parts(message.content, message.images, request)
        if message.tool_calls:
            entry["tool_calls"] = [_call(call, ids, model) for call in message.tool_calls]
            if "missing_reasoning" in unsupported:
                entry["reasoning_content"] = ""
        if index in points or (cache and index == 0 and message.role == "system"):
            entry["content"] = _marked(entry["content"], points.get(index))
        if (
            message.state
            and message.state.get("model") == model
            and message.state.get("key") not in unsupported
        ):
            echo = message.state.get("echo", {})
            entry |= {name: value for name, value in echo.items() if name not in unsupported}
        written.append(entry)
    written += [{"role": "user", "content": from_tools}] if from_tools else []
    if cache and caches_whole(request):
        written[-1]["content"] = _marked(written[-1]["content"])
    return written


def _parts(text: str, images: Sequence[ImageRef], request: Request) -> list[dict[str, Any]]:
    parts: list[dict[str, Any]] = [{"type": "text", "text": text}] if text else []
    for image in images:
        url = f"data:{image.media_type};base64,{b64encode(request.image_data[image.sha256]).decode()}"
        parts.append({"type": "image_url", "image_url": {"url": url}})
    return parts


def _marked(content: str | list[dict[str, Any]], chars: int | None = None) -> str | list[dict[str, Any]]:
    """The content with a cache breakpoint at its end, or after its images and so many characters."""
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    if not content:
        return content
    rest = []
    if chars and parts[0]["type"] == "text":
        text = parts[0]["text"]
        rest = [{"type": "text", "text": text[chars:]}] if text[chars:].strip() else []
        parts = [*parts[1:], {"type": "text", "text": text[:chars]}]
    return [*parts[:-1], parts[-1] | {"cache_control": {"type": "ephemeral"}}, *rest]


def _call(call: ToolCall, ids: dict[str, str], model: str) -> dict[str, Any]:
    function = {"name": call.name, "arguments": replayed_arguments(call)}
    entry = {"id": ids.get(call.id, call.id), "type": "function", "function": function}
    state = call.state or {}
    if state.get("model") != model:
        return entry | {"extra_content": FOREIGN_SIGNATURE} if model.startswith("gemini") else entry
    return entry | {"extra_content": state["extra_content"]} if "extra_content" in state else entry


@dataclass(slots=True)
class _Call:
    id: str
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    extra_content: Any = None

    def is_followed_by(self, id_: str, name: str, has_arguments: bool) -> bool:
        """Whether a delta opens another call. Some servers send no ids, or repeat id and name each time."""
        if not (name and self.name):
            return False
        if id_ and id_ != self.id:
            return True
        mere_echo = id_ and name == self.name and not has_arguments
        return not mere_echo and is_json("".join(self.arguments))


class ChatStream:
    """Puts a reply together from chunks. A whole, unstreamed completion counts as one chunk."""

    def __init__(self, request: Request, model: str, on_text: Callable[[str], None]) -> None:
        self._model, self._on_text = model, on_text
        self._structured = request.schema is not None
        self._most_chars = self._chars_left = (request.max_tokens or 2**32) * MAX_CHARS_PER_TOKEN
        self._filter = ThinkingFilter()
        self._text: list[str] = []
        self._reasoning: dict[str, list[Any]] = {}
        self._calls: list[_Call] = []
        self._by_index: dict[int | None, _Call] = {}
        self._usage: dict[str, Any] = {}
        self._refused = self._empty_reasoning = False
        self.finish_reason: str | None = None

    @property
    def overran(self) -> bool:
        """Whether the server has ignored the output limit, so that the caller should hang up."""
        return self._chars_left < 0

    @property
    def chars(self) -> int:
        """Of the text, reasoning and calls so far."""
        return self._most_chars - self._chars_left

    @property
    def usage(self) -> Usage:
        said = self._usage
        cached = (said.get("prompt_tokens_details") or {}).get("cached_tokens")
        cost = said.get("cost")  # OpenRouter's
        return Usage(
            input_tokens=said.get("prompt_tokens") or 0,
            output_tokens=said.get("completion_tokens") or 0,
            cached_tokens=cached or said.get("prompt_cache_hit_tokens") or 0,
            cost=cost if isinstance(cost, int | float) and cost > 0 else 0.0,
        )

    @property
    def cache_writes(self) -> int:
        return (self._usage.get("prompt_tokens_details") or {}).get("cache_write_tokens") or 0

    def feed(self, chunk: dict[str, Any]) -> None:
        if chunk.get("error"):
            raise failure(None, chunk)
        if usage := chunk.get("usage"):
            self._usage = usage
        if not (choices := chunk.get("choices")):
            return
        choice = choices[0]
        if choice.get("error") or choice.get("finish_reason") == "error":
            raise failure(None, choice)
        if reason := choice.get("finish_reason"):
            self.finish_reason = str(reason)
        delta = choice.get("delta") or choice.get("message") or {}
        if content := delta.get("content"):
            self._content(content)
            if len(delta) == 1:  # nearly every chunk
                return
        for position, part in enumerate(delta.get("tool_calls") or ()):
            self._call(part, part.get("index", position if "message" in choice else None))
        if refusal := delta.get("refusal"):
            self._refused = True
            self._text.append(refusal)
        self._empty_reasoning |= delta.get("reasoning_content") == ""
        for name in REASONING_FIELDS:
            if thought := delta.get(name):
                self._reasoning.setdefault(name, []).append(thought)
                self._chars_left -= len(thought)
                self._on_text("")
                break
        if details := delta.get("reasoning_details"):
            self._reasoning.setdefault("reasoning_details", []).extend(details)

    def _content(self, content: str | list[dict[str, Any]]) -> None:
        if not isinstance(content, str):
            content = "".join(part.get("text", "") for part in content)
        self._chars_left -= len(content)
        if not self._filter.passing:
            content = self._filter.feed(content)
        self._text.append(content)
        self._on_text(content)

    def _call(self, part: dict[str, Any], index: int | None) -> None:
        function, id_ = part.get("function") or {}, part.get("id") or ""
        call = self._by_index.get(index) or (self._calls[-1] if index is None and self._calls else None)
        name, arguments = function.get("name") or "", function.get("arguments") or ""
        if call is None or call.is_followed_by(id_, name, bool(arguments)):
            call = self._by_index[index] = _Call(id_)
            self._calls.append(call)
        call.id, call.name = call.id or id_, call.name or name
        call.extra_content = part.get("extra_content") or call.extra_content
        piece = arguments if isinstance(arguments, str) else compact(arguments)
        call.arguments.append(piece)
        self._chars_left -= len(piece)
        self._on_text(piece if self._structured and call is self._calls[0] else "")

    def reply(self, *, done: bool = True) -> Reply:
        """`done` says whether the stream was closed in good order, with `[DONE]`."""
        text = after_lone_close("".join(self._text) + self._filter.rest())
        calls = tuple(self._finished(call) for call in self._calls)
        sound = done and all(is_json(call.arguments) for call in calls)
        if not (self.finish_reason or sound or self.overran):
            raise ModelError("transient", "The reply broke off before its end.")
        if self._structured and calls:
            text, calls = calls[0].arguments, ()
        reason = "length" if self.overran else "refusal" if self._refused else self.finish_reason
        echo = {
            name: _joined_details(parts) if name == "reasoning_details" else "".join(parts)
            for name, parts in self._reasoning.items()
        }
        if calls and self._empty_reasoning and not echo:  # DeepSeek wants even that back
            echo = {"reasoning_content": ""}
        return Reply(
            text=text,
            tool_calls=calls,
            finish=finish_of(reason or "stop"),
            usage=self.usage,
            state={"model": self._model, "key": reasoning_key(), "echo": echo} if echo else None,
        )

    def _finished(self, call: _Call) -> ToolCall:
        state = {"model": self._model, "id": call.id}
        if call.extra_content:
            state["extra_content"] = call.extra_content
        arguments = "".join(call.arguments).strip() or "{}"
        return ToolCall(id=call.id, name=call.name, arguments=arguments, state=state)


def _joined_details(parts: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """OpenRouter streams a reasoning block in pieces, and needs it back whole, with its signature."""
    blocks: list[dict[str, Any]] = []
    for part in parts:
        key = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(part.get("type", ""))
        if key and blocks and all(blocks[-1].get(same) == part.get(same) for same in ("type", "index")):
            whole = (blocks[-1].get(key) or "") + (part.get(key) or "")
            blocks[-1] |= {name: value for name, value in part.items() if value} | {key: whole}
        else:
            blocks.append(dict(part))
    return blocks
