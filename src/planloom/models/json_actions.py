"""Tool calls as JSON in a reply's text: for models without native tools, and for constrained turns."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from planloom.core.messages import Message, Reply, ToolCall
from planloom.models.json_text import compact, is_cut_off, is_json, json_values, string_so_far
from planloom.models.protocol import Request, Schema
from planloom.models.schemas import JsonSchema, closed_object, inlined, outline

INSTRUCTIONS = """\
You can use these tools, each given with its arguments:
{tools}

To use tools, reply with this JSON alone, and wait for the results:
{{"tool_calls":[{{"name":"TOOL","arguments":{{}}}}]}}
When you need no more tools, reply with your result as ordinary text."""
CONSTRAINED = """\
Tools:
{tools}

Reply with one JSON object: a tool call, {{"name": …, "arguments": …}}, whose result you then get, \
or your final answer, {{"answer": …}}. A list of calls runs them together."""
# A small model follows an example better than a rule. It is shown only with the tools that it uses.
EXAMPLE_TOOLS = {"read_file", "python"}
EXAMPLE = """
Never calculate in your head: give python only the numbers that the question needs.

Examples:
User: What do 3 lamps cost? See shop/prices.csv.
You: {"name": "read_file", "arguments": {"path": "shop/prices.csv"}}
Result: item,price,stock
lamp,47,6
stool,28,15
You: {"name": "python", "arguments": {"code": "3 * 47"}}
Result: 141
You: {"answer": "Three lamps cost 141."}
User: How many stools are in stock?
You: {"answer": "There are 15 stools in stock."}
User: And how many items in all?
You: {"name": "python", "arguments": {"code": "sum([6, 15])"}}
Result: 21
You: {"answer": "There are 21 items in stock."}"""
BLOCK = re.compile(r"<tool_call>((?:(?!<tool_call>).)*?)</tool_call>", re.DOTALL)
ACTION = re.compile(r"""\{\s*["']tool_calls["']""")


def as_text(request: Request, *, constrained: bool = False) -> Request:
    """The same request, with its tools, calls and results written into ordinary messages.

    A `constrained` turn has a schema, so that the server lets the model write only valid calls or an answer.
    """
    tools = "\n".join(
        f"- {tool.name} {outline(tool.parameters)}: {tool.description}" for tool in request.tools
    )
    instructions = (CONSTRAINED if constrained else INSTRUCTIONS).format(tools=tools)
    if constrained and EXAMPLE_TOOLS.issubset(tool.name for tool in request.tools):
        instructions += EXAMPLE
    turns = [message for message in request.messages if message.role == "system"]
    turns += [Message(role="system", content=instructions)] if tools else []
    called: dict[str | None, str] = {}
    for message in request.messages:
        called |= {call.id: call.name for call in message.tool_calls}
        if message.role == "tool":
            result = f"Result of {called.get(message.tool_call_id)}:\n{message.content}"
            turns.append(Message(role="user", content=result, images=message.images))
        elif message.tool_calls:
            turns.append(Message(role="assistant", content=_written(message.tool_calls, constrained)))
        elif message.role != "system":
            turns.append(message)
    messages: list[Message] = []
    for role, alike in groupby(turns, lambda turn: turn.role):  # many chat templates need roles to alternate
        joined = list(alike)
        images = tuple(image for turn in joined for image in turn.images)
        messages.append(Message(role=role, content="\n\n".join(t.content for t in joined), images=images))
    return replace(request, messages=messages, tools=(), schema=_turn(request.tools) if constrained else None)


def _written(calls: Sequence[ToolCall], constrained: bool) -> str:
    """In the very spelling that the model wrote, so that the server finds the turn in its cache."""
    listed: list[Any] = [
        {"name": call.name, "arguments": next(json_values(call.arguments), {})} for call in calls
    ]
    if not constrained:
        return compact({"tool_calls": listed})
    return json.dumps(listed if calls[1:] else listed[0], ensure_ascii=False)


def _turn(tools: Sequence[Schema]) -> Schema:
    calls = [
        closed_object({"name": {"const": tool.name}, "arguments": _arguments(tool.parameters)})
        for tool in tools
    ]
    several = {"type": "array", "items": {"anyOf": calls}, "minItems": 1}
    answer = closed_object({"answer": {"type": "string"}})
    return Schema("turn", "", {"anyOf": [*calls, answer, several]}, exact=True)


def _arguments(parameters: JsonSchema) -> JsonSchema:
    schema = inlined(parameters)
    if "'$ref'" in str(schema):  # its references would point into the turn's schema
        return {"type": "object"}
    return {"additionalProperties": False} | schema


def read_turn(reply: Reply, request: Request) -> Reply:
    """The reply to a constrained turn. A server that ignored the schema may have sent anything."""
    if (answer := string_so_far(reply.text, "answer")) is not None:
        return reply.model_copy(update={"text": answer})
    if reply.finish == "length" and is_cut_off(reply.text):
        return _unfinished(reply, reply.text)
    return read_actions(reply, request)


def _unfinished(reply: Reply, text: str) -> Reply:
    call = ToolCall(id="", name="", arguments=text)
    return reply.model_copy(update={"text": "", "tool_calls": (call,), "finish": "length"})


def read_actions(reply: Reply, request: Request) -> Reply:
    """The reply to an `as_text` request, as if the model had native tools."""
    offered = {tool.name for tool in request.tools}
    action = ACTION.search(reply.text)
    if action and is_cut_off(reply.text[action.start() :]):
        return _unfinished(reply, reply.text[action.start() :])
    if reply.finish == "length":
        return reply
    for value in json_values(reply.text):
        listed = value.get("tool_calls") if isinstance(value, dict) else None
        calls = list(_calls(next((each for each in (listed, value) if isinstance(each, list)), [value])))
        # A bare object is a call only if it names a tool, since a result may well be JSON with a name.
        if calls and (listed or calls[0].name in offered):
            return reply.model_copy(update={"text": "", "tool_calls": tuple(calls)})
    return reply


def read_leaked_calls(reply: Reply, request: Request) -> Reply:
    """Takes whole <tool_call> blocks that end the text and name tools on offer."""
    if reply.tool_calls or reply.finish == "length" or not reply.text.rstrip().endswith("</tool_call>"):
        return reply
    blocks = BLOCK.findall(reply.text)
    calls = tuple(_calls([next(json_values(block)) for block in blocks if is_json(block)]))
    offered = {tool.name for tool in request.tools}
    if len(calls) != len(blocks) or any(call.name not in offered for call in calls):
        return reply
    return reply.model_copy(update={"text": BLOCK.sub("", reply.text).strip(), "tool_calls": calls})


def _calls(values: list[Any]) -> Iterator[ToolCall]:
    for value in values:
        call = value.get("function", value) if isinstance(value, dict) else None
        if isinstance(call, dict) and isinstance(call.get("name"), str):
            arguments = call.get("arguments", call.get("parameters"))
            if arguments is not None or len(call) == 1:
                text = arguments if isinstance(arguments, str) else compact(arguments or {})
                yield ToolCall(id="", name=call["name"], arguments=text)
