"""Adapts tools to what every provider accepts: their names, schemas and call ids."""

import re
import secrets
import zlib
from dataclasses import replace
from typing import Any

from planloom.core.messages import Reply, ToolCall
from planloom.models.json_text import compact, is_cut_off
from planloom.models.protocol import Request
from planloom.models.schemas import JsonSchema, allows, cached, inlined

WIRE_NAME = re.compile(r"[a-zA-Z_][a-zA-Z0-9_-]{0,63}")
COMBINATORS = ("allOf", "anyOf", "oneOf")
MAPS_OF_SCHEMAS = ("properties", "patternProperties", "$defs", "definitions")
SUBSCHEMAS = (*COMBINATORS, "prefixItems", "items", "additionalItems", "additionalProperties", "not")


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


@cached
def portable(schema: JsonSchema) -> JsonSchema:
    """The schema in the subset that every provider takes. What the subset lacks goes into descriptions."""
    root: JsonSchema = _converted(inlined(schema))
    return _one_object(root) if "type" not in root or allows(root, "object") else root


def _converted(node: Any) -> Any:
    if isinstance(node, list):
        return [_converted(each) for each in node]
    if not isinstance(node, dict):
        return node
    result = {key: value for key, value in node.items() if key != "$schema"}
    for key, value in result.items():
        if key in MAPS_OF_SCHEMAS and isinstance(value, dict):
            result[key] = {name: _converted(inner) for name, inner in value.items()}
        elif key in SUBSCHEMAS:
            result[key] = _converted(value)
    for flag, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(result.get(flag), bool) and result.pop(flag) and bound in result:  # as in draft 4
            result[flag] = result.pop(bound)
    if allows(result, "array"):
        _give_items(result)
    return result


def _give_items(array: JsonSchema) -> None:
    """OpenAI wants one schema as `items`, and Anthropic refuses draft 7's list of them."""
    positional, rest = array.pop("prefixItems", []), array.get("items")
    if isinstance(rest, list):
        positional, rest = rest, array.pop("additionalItems", None)
    if positional:
        _describe(array, f"The items, in order: {compact(positional)}")
    array["items"] = _any_of([each for each in (*positional, rest) if isinstance(each, dict)])


def _one_object(root: JsonSchema) -> JsonSchema:
    """Both refuse a choice between schemas at the top, so the options' properties are offered together."""
    result = {key: value for key, value in root.items() if key not in (*COMBINATORS, "not", "enum")}
    forms = {name: [inner] for name, inner in root.get("properties", {}).items()}
    required = list(root.get("required", ()))
    for combinator in COMBINATORS:
        options = [_one_object(each) for each in root.get(combinator, ()) if isinstance(each, dict)]
        for option in options:
            for name, inner in option["properties"].items():
                forms.setdefault(name, []).append(inner)
        needs = [option.get("required", []) for option in options]
        holds = any if combinator == "allOf" else all
        required += [name for need in needs for name in need if holds(name in other for other in needs)]
        if options and combinator != "allOf":
            _describe(result, f"The arguments must fit one of: {compact(root[combinator])}")
    for key in ("not", "enum"):
        if key in root:
            _describe(result, f"The arguments must also fit: {compact({key: root[key]})}")
    result |= {"type": "object", "properties": {name: _any_of(each) for name, each in forms.items()}}
    return result | {"required": list(dict.fromkeys(required))} if required else result


def _any_of(options: list[Any]) -> Any:
    distinct = list({compact(option): option for option in options}.values())
    return {"anyOf": distinct} if len(distinct) > 1 else next(iter(distinct), {})


def _describe(node: JsonSchema, text: str) -> None:
    node["description"] = f"{node.get('description', '')} {text}".lstrip()
