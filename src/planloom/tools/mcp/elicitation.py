"""Turns a server's request for input into questions to the user, one for each field of its form."""

import json
from contextlib import suppress
from typing import Any

import mcp_types as types

from planloom.errors import ToolError
from planloom.tools.base import MAX_CHOICES, ToolContext
from planloom.tools.schemas import schema_validator

DECLINE, SKIP = "decline", "skip"
MAX_TRIES = 3
BOOLEANS = {"yes": True, "no": False}


class Declined(Exception):
    pass


async def elicit(asker: str, request: types.ElicitRequestParams, context: ToolContext) -> types.ElicitResult:
    """Raises `ToolError` if the user gives no usable reply."""
    question = f"{asker} asks: {request.message}"
    try:
        if isinstance(request, types.ElicitRequestURLParams):
            await _confirm(f"{question}\nOpen this address if you trust it: `{request.url}`", "done", context)
            return types.ElicitResult(action="accept")
        fields = request.requested_schema.get("properties") or {}
        if not fields:
            await _confirm(question, "yes", context)
        required = request.requested_schema.get("required") or ()
        content: dict[str, Any] = {}
        for name, field in fields.items():
            content |= await _fill(question, name, field, name in required, context)
        return types.ElicitResult(action="accept", content=content)
    except Declined:
        return types.ElicitResult(action="decline")


async def _confirm(question: str, word: str, context: ToolContext) -> None:
    if (await context.ask(question, [word, DECLINE])).strip().casefold() not in (word, "yes", "y", "ok"):
        raise Declined


async def _fill(
    question: str, name: str, field: dict[str, Any], required: bool, context: ToolContext
) -> dict[str, Any]:
    options, is_list = _options(field), field.get("type") == "array"
    label = ": ".join(filter(None, [field.get("title") or name, field.get("description")]))
    label += " (one or more, with commas)" * is_list
    choices = [*list(options)[: MAX_CHOICES - 2], *[SKIP] * (not required), DECLINE]
    by_reply = {text.casefold(): value for text, value in options.items()}
    validate = schema_validator("the form", {"type": "object", "properties": {name: field}}, lenient=True)
    problem = ""
    for _ in range(MAX_TRIES):
        reply = (await context.ask(f"{question}\n{label}\n{problem}", choices)).strip()
        if (word := reply.casefold()) not in by_reply:
            if word == DECLINE:
                raise Declined
            if word == SKIP and not required:
                return {name: field["default"]} if field.get("default") is not None else {}
        parts = [part.strip() for part in reply.split(",")] if is_list and word not in by_reply else [reply]
        values = [by_reply.get(part.casefold(), _typed(part, field)) for part in parts]
        try:
            return validate({name: values if is_list else values[0]})
        except ToolError as error:
            problem = f"“{reply}” does not fit. {error}"
    raise ToolError(problem)


def _options(field: dict[str, Any]) -> dict[str, Any]:
    """The values that a field allows, by the text that the user sees."""
    if field.get("type") == "boolean":
        return BOOLEANS
    field = field.get("items") or field
    titled = [each for each in field.get("oneOf") or field.get("anyOf") or () if "const" in each]
    values = field.get("enum") or ()
    plain = dict(zip(map(str, field.get("enumNames") or values), values, strict=False))
    return plain | {str(each.get("title", each["const"])): each["const"] for each in titled}


def _typed(text: str, field: dict[str, Any]) -> Any:
    if field.get("type") in ("integer", "number", "boolean"):
        with suppress(ValueError):
            return json.loads(text, parse_constant=str)
    return text
