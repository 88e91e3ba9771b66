"""Converts requests and replies to and from pydantic-ai's types."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from pydantic_ai import messages as wire
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.tools import ToolDefinition

from planloom.core.messages import Message, Reply, ToolCall, Usage
from planloom.models.caching import breakpoints
from planloom.models.chat_format import as_function, reasoning_key, replayed_arguments, wire_ids
from planloom.models.failures import finish_of
from planloom.models.features import takes_schema
from planloom.models.json_text import compact
from planloom.models.protocol import ModelError, Request, Schema
from planloom.models.schemas import strict
from planloom.models.tool_calls import portable


def parameters(request: Request, unsupported: Collection[str]) -> ModelRequestParameters:
    if schema := request.schema:
        if takes_schema(schema, unsupported) and (enforced := strict(schema.parameters)):
            shape = OutputObjectDefinition(enforced, schema.name, strict=True)
            return ModelRequestParameters(output_mode="native", output_object=shape)
        if "tools" in unsupported:
            raise ModelError("unsupported", "The endpoint takes neither a JSON schema nor a function.")
        return ModelRequestParameters(
            output_mode="tool",
            output_tools=[replace(_tool(as_function(schema)), kind="output")],
            allow_text_output="tool_choice_required" in unsupported,
        )
    if request.json_mode:
        anything = OutputObjectDefinition({"type": "object"})
        return ModelRequestParameters(
            output_mode="prompted", output_object=anything, prompted_output_template=False
        )
    return ModelRequestParameters(function_tools=[_tool(tool) for tool in request.tools])


def _tool(tool: Schema) -> ToolDefinition:
    shape = portable(tool.parameters)
    return ToolDefinition(
        name=tool.name, description=tool.description, parameters_json_schema=shape, strict=False
    )


def transcript(
    request: Request, model: str, unsupported: Collection[str], *, cache: bool = False
) -> list[wire.ModelMessage]:
    messages = request.messages
    ids = wire_ids(messages)
    names = {call.id: call.name for message in messages for call in message.tool_calls}
    written: list[wire.ModelMessage] = []
    points = breakpoints(request) if cache else {}
    for index, message in enumerate(messages):
        part: wire.ModelRequestPart
        if message.role == "assistant":
            written.append(_response(message, ids, model, unsupported))
            continue
        content = _content(message, request)
        if message.role == "tool":
            call_id = message.tool_call_id or ""
            part = wire.ToolReturnPart(names.get(call_id, ""), content, ids.get(call_id, call_id))
        elif message.role == "system":
            part = wire.SystemPromptPart(message.content)
        else:
            parts: list[Any] = [content] if isinstance(content, str) else list(content)
            if chars := points.get(index):
                shared, rest = message.content[:chars], message.content[chars:]
                parts = [*parts[1:], shared, wire.CachePoint(), *([rest] if rest.strip() else [])]
            if index - 1 in points and messages[index - 1].role == "assistant":
                parts.insert(0, wire.CachePoint())  # pydantic-ai moves it to the end of that message
            part = wire.UserPromptPart(content if parts == [content] else parts)
        if written and isinstance(last := written[-1], wire.ModelRequest):
            last.parts = [*last.parts, part]
        else:
            written.append(wire.ModelRequest([part]))
    return written


def _content(message: Message, request: Request) -> str | list[str | wire.BinaryContent]:
    """pydantic-ai puts a tool's pictures where each provider takes them."""
    if not message.images:
        return message.content
    images = [
        wire.BinaryContent(request.image_data[image.sha256], media_type=image.media_type)
        for image in message.images
    ]
    return [message.content, *images] if message.content else [*images]


def _response(
    message: Message, ids: dict[str, str], model: str, unsupported: Collection[str]
) -> wire.ModelResponse:
    calls = [
        wire.ToolCallPart(call.name, replayed_arguments(call), ids.get(call.id, call.id))
        for call in message.tool_calls
    ]
    state = message.state or {}
    if state.get("model") == model and "response" in state and state["key"] not in unsupported:
        [kept] = wire.ModelMessagesTypeAdapter.validate_python([state["response"]])
        assert isinstance(kept, wire.ModelResponse)
        if len(kept.tool_calls) == len(calls):
            for theirs, ours in zip(kept.tool_calls, calls, strict=True):
                theirs.tool_name, theirs.args = ours.tool_name, ours.args
                theirs.tool_call_id = ours.tool_call_id
            return kept
    return wire.ModelResponse([wire.TextPart(message.content), *calls] if message.content else calls)


def piece_of(event: Any, structured: bool) -> str:
    """The text that a stream event adds to the reply."""
    match event:
        case wire.PartStartEvent(part=wire.TextPart(content=text)):
            return text
        case wire.PartDeltaEvent(delta=wire.TextPartDelta(content_delta=text)):
            return text
        case wire.PartStartEvent(part=wire.ToolCallPart(args=arguments)) if structured:
            return _arguments(arguments)
        case wire.PartDeltaEvent(delta=wire.ToolCallPartDelta(args_delta=arguments)) if structured:
            return _arguments(arguments)
    return ""


def size_of(event: Any) -> int:
    """The characters that a stream event adds to the reply's text, reasoning or calls."""
    match event:
        case wire.PartStartEvent(part=wire.ThinkingPart(content=text)):
            return len(text)
        case wire.PartDeltaEvent(delta=wire.ThinkingPartDelta(content_delta=thought)):
            return len(thought or "")
    return len(piece_of(event, structured=True))


def _arguments(arguments: object) -> str:
    return arguments if isinstance(arguments, str) else compact(arguments) if arguments else ""


def reply_of(response: wire.ModelResponse, model: str, structured: bool) -> Reply:
    text = "".join(part.content for part in response.parts if isinstance(part, wire.TextPart))
    calls = tuple(
        ToolCall(
            id=call.tool_call_id,
            name=call.tool_name,
            arguments=_arguments(call.args),
            state={"id": call.tool_call_id},
        )
        for call in response.tool_calls
    )
    if structured and calls:
        text, calls = calls[0].arguments or "{}", ()
    state = None
    if any(isinstance(part, wire.ThinkingPart) or part.provider_details for part in response.parts):
        [kept] = wire.ModelMessagesTypeAdapter.dump_python([response], mode="json", exclude_none=True)
        state = {"model": model, "key": reasoning_key(), "response": kept}
    return Reply(
        text=text or (response.provider_details or {}).get("refusal", ""),
        tool_calls=calls,
        finish=finish_of(response.finish_reason or "stop"),
        usage=usage_of(response),
        state=state,
    )


def usage_of(response: wire.ModelResponse) -> Usage:
    said = response.usage
    return Usage(
        input_tokens=said.input_tokens, output_tokens=said.output_tokens, cached_tokens=said.cache_read_tokens
    )
