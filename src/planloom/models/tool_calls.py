"""Tool calls between planloom and a model: names that providers accept, and ids that never repeat."""

import re
import secrets
import zlib
from dataclasses import replace

from planloom.core.messages import Reply, ToolCall
from planloom.models.json_text import is_cut_off
from planloom.models.protocol import Request

WIRE_NAME = re.compile(r"[a-zA-Z_][a-zA-Z0-9_-]{0,63}")


def wire_names(request: Request) -> dict[str, str]:
    """A name for the wire, for each tool or schema whose own would be rejected."""
    names = [tool.name for tool in request.tools]
    names += [call.name for message in request.messages for call in message.tool_calls]
    names += [request.schema.name] if request.schema else []
    taken = set(names)
    renamed: dict[str, str] = {}
    for name in sorted(name for name in taken if not WIRE_NAME.fullmatch(name)):
        plain = re.sub(r"[^a-zA-Z0-9_-]|^(?=[0-9-])", "_", name)
        if plain in taken or not WIRE_NAME.fullmatch(plain):
            plain = f"{plain[:55]}_{zlib.crc32(name.encode(errors='replace')):08x}"
        taken.add(plain)
        renamed[name] = plain
    return renamed


def with_names(request: Request, names: dict[str, str]) -> Request:
    if not names:
        return request

    def renamed(calls: tuple[ToolCall, ...]) -> tuple[ToolCall, ...]:
        return tuple(call.model_copy(update={"name": names.get(call.name, call.name)}) for call in calls)

    schema = request.schema
    return replace(
        request,
        messages=[
            each.model_copy(update={"tool_calls": renamed(each.tool_calls)}) for each in request.messages
        ],
        tools=[replace(tool, name=names.get(tool.name, tool.name)) for tool in request.tools],
        schema=schema and replace(schema, name=names.get(schema.name, schema.name)),
    )


def with_our_calls(reply: Reply, names: dict[str, str]) -> Reply:
    """Real names and fresh ids. Arguments that stop short mean `length`, whatever the server said."""
    if not reply.tool_calls:
        return reply
    real = {wire: name for name, wire in names.items()}
    calls = tuple(
        ToolCall(
            id=f"call_{secrets.token_hex(6)}",
            name=real.get(call.name, call.name),
            arguments=call.arguments.strip() or "{}",
            state=call.state,
        )
        for call in reply.tool_calls
    )
    cut = any(is_cut_off(call.arguments) for call in calls)
    return reply.model_copy(update={"tool_calls": calls, "finish": "length" if cut else reply.finish})
