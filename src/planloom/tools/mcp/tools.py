"""Converts an MCP server's tools and results to planloom's types."""

import base64
import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import mcp_types as types
from mcp import Client

from planloom.core.messages import Source
from planloom.errors import ToolError
from planloom.tools.base import Image, Tool, ToolContext, ToolOutput
from planloom.tools.mcp.calls import Calls
from planloom.tools.mcp.config import ServerConfig
from planloom.tools.mcp.resources import READ_RESOURCE, read_resource
from planloom.tools.schemas import normalize_schema, schema_validator

IMAGE_TYPES = ("image/png", "image/jpeg", "image/jpg", "image/webp", "image/gif")


def as_tool(server: str, config: ServerConfig, offered: types.Tool, calls: Callable[[], Calls]) -> Tool:
    hints = offered.annotations or types.ToolAnnotations()
    trusted = config.trusts(offered.name)
    # A hint spares the user a question. Running a call early, or twice, takes the user's trust as well.
    repeatable = trusted and bool(hints.read_only_hint or hints.idempotent_hint)
    reads_resource = offered is READ_RESOURCE

    async def call(arguments: dict[str, Any], context: ToolContext) -> ToolOutput:
        async def send(client: Client, **options: Any) -> Any:
            if reads_resource:
                return await read_resource(client, arguments, **options)
            return await client.session.call_tool(offered.name, arguments, **options)

        result, note = await calls().run(offered.name, send, context, repeatable=repeatable or reads_resource)
        text = calls().connection.config.redact(_text(result))
        if result.is_error:
            raise ToolError(f"{text}\n{note}".strip())
        what = arguments.get("uri") if reads_resource else None
        source = Source(kind="mcp", location=f"{server}/{what or offered.name}")
        return ToolOutput(text, (source,), note=note, images=tuple(filter(None, map(_image, result.content))))

    name, schema = (
        re.sub(r"[^\w.-]+", "_", f"{server}__{offered.name}"),
        normalize_schema(offered.input_schema),
    )
    return Tool(
        name=name,
        description=offered.description or offered.title or offered.name,
        parameters=schema,
        validate=schema_validator(name, schema, lenient=True),
        run=call,
        takes_context=False,
        read_only=trusted and bool(hints.read_only_hint),
        approval=not (trusted or hints.read_only_hint),
    )


def _text(result: types.CallToolResult) -> str:
    blocks = [_block(block) for block in result.content if not _image(block)]
    structured = result.structured_content
    if structured is not None and not any(_repeats(block, structured) for block in blocks):
        blocks.append(json.dumps(structured, ensure_ascii=False))
    return "\n".join(blocks) or ("The tool failed, and gave no reason." if result.is_error else "")


def _image(block: types.ContentBlock) -> Image | None:
    match block:
        case types.ImageContent(data=data, mime_type=kind):
            pass
        case types.EmbeddedResource(resource=types.BlobResourceContents(blob=data, mime_type=str(kind))):
            pass
        case _:
            return None
    with suppress(ValueError):
        return Image(base64.b64decode(data), kind) if kind in IMAGE_TYPES else None
    return None


def _block(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent():
            return block.text
        case types.ResourceLink():
            return f"[{block.name}]({block.uri}) {block.description or ''}".rstrip()
        case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
            return f"{resource.uri}:\n{resource.text}"
        case types.EmbeddedResource():
            return f"[{block.resource.uri} is binary, and is not shown]"
        case _:
            return f"[{block.mime_type} content is not shown]"


def _repeats(text: str, structured: Any) -> bool:
    """Most servers give the same value twice. Python's SDK wraps a plain one as `result`."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = text
    return structured in (value, {"result": value}, {"result": text})
