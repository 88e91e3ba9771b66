"""A value of a given shape from any model: natively, else in JSON mode, else out of plain text."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any, Generic, Literal, TypeVar

from pydantic import ValidationError

from planloom.core.messages import Message, Reply, Usage
from planloom.errors import InvalidPlan, PlanloomError
from planloom.models.failures import ModelBug
from planloom.models.json_text import compact, json_values
from planloom.models.protocol import Listener, ModelError, Request
from planloom.models.roles import Role
from planloom.models.schemas import inlined, outline
from planloom.models.tokens import request_tokens

T = TypeVar("T")
Ask = Callable[[Request, Listener], Awaitable[Reply]]
Level = Literal["prompt", "native", "json", "text"]

# Each level by its name in `role.unsupported`.
LEVELS: dict[Level, str] = {"native": "native", "json": "json_object", "text": "text"}
SHAPE = "Reply with one JSON object and nothing else. It must fit this JSON Schema:\n{schema}"
REFORMAT = "That reply cannot be used: {problem}. Write it again, as JSON alone that fits the schema."
CUT_OFF = "it was cut off at the output limit, so it must be shorter"
DESCRIBED = re.compile(r"""'description': ['"]""")  # and not a field of that name
MAX_QUOTED_REPLY = 4000
MAX_CUT_REPLIES = 2
LEAST_CACHED = 1500  # tokens; providers cache from 1,024, and the end of the prompt is not shared


class Unreadable(PlanloomError):
    """No level gave a reply of the right shape."""


class TooLong(Unreadable):
    """The reply kept passing the output limit."""


@dataclass
class Structured(Generic[T]):
    value: T
    level: Level
    usage: Usage


async def structured(
    ask: Ask,
    role: Role,
    request: Request,
    parse: Callable[[Any], T],
    *,
    listener: Listener = Listener(),  # noqa: B008 (it has no state)
    fallback: Callable[[str], T | None] | None = None,
) -> Structured[T]:
    """`parse` raises ValueError for a wrong shape. `fallback` searches a reply that has no good JSON."""
    usage, problem = Usage(), ""
    replies: list[Reply] = []
    rejected: list[str] = []  # remembered only once a plainer request shows that the level was the cause
    for level, feature in _levels(role, request).items():
        if feature in role.unsupported:
            continue
        asked = _at_level(role, request, level)
        for _ in range(1 if level in ("prompt", "native") else 2):
            try:
                reply = await ask(asked, listener)
            except ModelError as error:
                if (
                    level == "text"
                    or isinstance(error, ModelBug)
                    or error.kind not in ("unsupported", "invalid")
                ):
                    raise
                if error.kind == "unsupported":
                    role.unsupported.add(feature)
                else:
                    rejected.append(feature)
                break
            role.unsupported.update(rejected)
            usage += reply.usage
            replies.append(reply)
            try:
                return Structured(_value(reply, parse), level, usage)
            except InvalidPlan:
                raise
            except ValueError as error:
                problem = problem_of(error)
            if level == "text" and fallback and (found := _search(reply, fallback)) is not None:
                return Structured(found, level, usage)
            if sum(each.finish == "length" for each in replies) >= MAX_CUT_REPLIES:  # as it would be again
                advice = f"Raise {role.config.setting('max_output_tokens')}"
                raise TooLong(f"{role.model.name}'s {request.purpose} passed the output limit. {advice}.")
            listener.restart()
            asked = _reformat(asked, reply, problem)
    for reply in reversed(replies):
        if fallback and (found := _search(reply, fallback)) is not None:
            return Structured(found, "text", usage)
    raise Unreadable(f"{role.model.name} gave no usable {request.purpose}: {problem}.")


def _shown(request: Request) -> Request:
    """Adds the schema to the prompt, unless that already says all that the schema does."""
    assert request.schema
    shape, said = inlined(request.schema.parameters), "\n".join(each.content for each in request.messages)
    if not DESCRIBED.search(str(shape)) and all(name in said for name in shape.get("properties", ())):
        return request
    *before, last = request.messages
    content = f"{last.content}\n\nReply as JSON: {outline(request.schema.parameters)}"
    return replace(request, messages=[*before, last.model_copy(update={"content": content})])


def _levels(role: Role, request: Request) -> dict[Level, str]:
    """A prompt that names its fields is first sent with no schema, if that lets the next find it cached."""
    splits_cache = request.shares_prefix and role.config.provider.schema_first
    return (
        {"prompt": "prompt", **LEVELS} if splits_cache and request_tokens(request) > LEAST_CACHED else LEVELS
    )


def _at_level(role: Role, request: Request, level: Level) -> Request:
    assert request.schema
    if level == "prompt":
        return replace(request, schema=None)
    if level == "native":
        return _shown(request) if role.hides_schema else request
    shape = SHAPE.format(schema=compact(inlined(request.schema.parameters)))
    first, *rest = request.messages
    if first.role == "system":
        messages = [Message(role="system", content=f"{first.content}\n\n{shape}"), *rest]
    else:
        messages = [Message(role="system", content=shape), first, *rest]
    return replace(request, messages=messages, schema=None, json_mode=level == "json")


def _reformat(request: Request, reply: Reply, problem: str) -> Request:
    previous = Message(role="assistant", content=reply.text[:MAX_QUOTED_REPLY] or "(nothing)")
    again = Message(role="user", content=REFORMAT.format(problem=problem))
    return replace(request, messages=[*request.messages, previous, again])


def _value(reply: Reply, parse: Callable[[Any], T]) -> T:
    if reply.finish == "length":
        raise ValueError(CUT_OFF)
    errors: list[ValueError] = []
    for value in json_values(reply.tool_calls[0].arguments if reply.tool_calls else reply.text):
        try:
            return parse(value)
        except ValueError as error:
            errors.append(error)
    raise errors[0] if errors else ValueError("it holds no complete JSON object")


def _search(reply: Reply, fallback: Callable[[str], T | None]) -> T | None:
    return None if reply.finish == "length" else fallback(reply.text)


def problem_of(error: ValueError) -> str:
    if isinstance(error, ValidationError):
        found = (
            f"{'.'.join(map(str, each['loc'])) or 'the value'}: {each['msg']}" for each in error.errors()[:5]
        )
        return "; ".join(found)
    return str(error).rstrip(".")
