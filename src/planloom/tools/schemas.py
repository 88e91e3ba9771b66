"""Normalizes the JSON Schemas of tools, and validates arguments against them."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import Any

from pydantic import ValidationError

from planloom.errors import ToolError

Schema = dict[str, Any]
Validate = Callable[[dict[str, Any]], dict[str, Any]]

TYPE_ALIASES = {
    "dict": "object",
    "list": "array",
    "tuple": "array",
    "float": "number",
    "double": "number",
    "int": "integer",
    "long": "integer",
    "str": "string",
    "bool": "boolean",
    "none": "null",
}
SUBSCHEMA_KEYWORDS = {
    *("items", "prefixItems", "contains", "additionalProperties", "propertyNames"),
    *("not", "anyOf", "oneOf", "allOf", "if", "then", "else"),
}
SCHEMA_MAP_KEYWORDS = {"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}
MAX_PROBLEMS = 5
MAX_INLINED = 200  # references to references multiply, so a schema's size needs a bound


def normalize_schema(schema: Mapping[str, Any]) -> Schema:
    """An object schema of draft 2020-12, with no titles, and references inlined unless they recur."""
    tables = {key: schema[key] for key in ("$defs", "definitions") if key in schema}
    targets = {f"#/{key}/{name}": target for key, table in tables.items() for name, target in table.items()}
    inlined = 0
    references_remain = False

    def visit(node: Any, within: tuple[str, ...] = ()) -> Any:
        nonlocal inlined, references_remain
        if isinstance(node, list):
            return [visit(each, within) for each in node]
        if not isinstance(node, Mapping):
            return node
        if reference := node.get("$ref"):
            if reference in targets and reference not in within and inlined < MAX_INLINED:
                inlined += 1
                return visit({**targets[reference], **_without(node, "$ref")}, (*within, reference))
            references_remain = True
        result = _upgraded(_without(node, "title", "$schema", "discriminator", "type"))
        for key, value in result.items():
            if key in SUBSCHEMA_KEYWORDS:
                result[key] = visit(value, within)
            elif key in SCHEMA_MAP_KEYWORDS:
                result[key] = {name: visit(each, within) for name, each in value.items()}
        return _standard_type(node.get("type")) | result

    result: Schema = {"type": "object", "properties": {}} | visit(_without(schema, *tables))
    return result | visit(tables) if references_remain else result


def _upgraded(node: Schema) -> Schema:
    """Earlier drafts' keywords are told by their form, since many schemas name no draft or the wrong one."""
    if isinstance(node.get("items"), list):
        node["prefixItems"] = node.pop("items")
        if "additionalItems" in node:
            node["items"] = node.pop("additionalItems")
    for flag, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(node.get(flag), bool) and node.pop(flag) and bound in node:
            node[flag] = node.pop(bound)
    if isinstance(node.get("required"), bool):
        del node["required"]
    if isinstance(node.get("dependencies"), Mapping):
        for name, needs in node.pop("dependencies").items():
            node.setdefault("dependentRequired" if isinstance(needs, list) else "dependentSchemas", {})[
                name
            ] = needs
    return node


def _without(node: Mapping[str, Any], *keys: str) -> Schema:
    return {key: value for key, value in node.items() if key not in keys}


def _standard_type(given: str | list[str] | None) -> Schema:
    names = [given] if isinstance(given, str) else given or []
    names = [TYPE_ALIASES.get(name.lower(), name.lower()) for name in names]
    if not names or "any" in names:
        return {}
    return {"type": names[0] if len(names) == 1 else names}


def schema_validator(name: str, schema: Schema, *, lenient: bool = False) -> Validate:
    """A tool's `validate` for a raw schema. With `lenient`, what cannot be checked is left to the tool."""

    @cache
    def checker() -> Any:
        from jsonschema import Draft202012Validator, validators
        from referencing import Registry

        def pattern(*arguments: Any) -> Iterator[Any]:
            with suppress(re.error):  # JavaScript's patterns have more than Python's, such as \p{L}
                yield from Draft202012Validator.VALIDATORS["pattern"](*arguments)

        extend: Any = validators.extend
        # With a registry of its own, a `$ref` to a URL is never fetched.
        return extend(Draft202012Validator, {"pattern": pattern})(schema, registry=Registry())

    def validate(arguments: dict[str, Any]) -> dict[str, Any]:
        if isinstance(arguments, dict):  # a typed answer may be any JSON
            arguments = _without_unset(arguments, schema)
        try:
            errors = list(islice(checker().iter_errors(arguments), MAX_PROBLEMS))
        except Exception as error:  # a faulty schema fails in many ways
            if lenient:
                return arguments
            raise ToolError(f"The schema of {name} is faulty, so it cannot be called: {error}") from None
        if errors:
            raise _invalid(name, schema, [(list(error.path), error.message) for error in errors])
        return arguments

    return validate


def pydantic_validator(name: str, schema: Schema, parse: Validate) -> Validate:
    """A tool's `validate`, for a `parse` that raises pydantic's errors."""

    def validate(arguments: dict[str, Any]) -> dict[str, Any]:
        try:
            return parse(_without_unset(arguments, schema))
        except ValidationError as error:
            raise _invalid(name, schema, [(each["loc"], each["msg"]) for each in error.errors()]) from None
        except Exception as error:  # the user's own validators may raise anything
            raise ToolError(f"Invalid arguments for {name}. {type(error).__name__}: {error}") from None

    return validate


def _without_unset(arguments: dict[str, Any], schema: Schema) -> dict[str, Any]:
    """Models send null for an optional argument that they mean to leave out."""

    def is_unset(name: str) -> bool:
        declared = schema.get("properties", {}).get(name)
        if not isinstance(declared, dict) or name in schema.get("required", ()):
            return False
        options = (each for each in declared.get("anyOf", [declared]) if isinstance(each, dict))
        return not any("null" in option.get("type", "null") for option in options)

    return {name: value for name, value in arguments.items() if value is not None or not is_unset(name)}


def _invalid(name: str, schema: Schema, problems: Iterable[tuple[Sequence[str | int], str]]) -> ToolError:
    lines = [
        f"{'.'.join(map(str, path))}: {message}"[:300].removeprefix(": ")
        for path, message in islice(problems, MAX_PROBLEMS)
    ]
    required, names = schema.get("required", ()), schema.get("properties", ())
    takes = ", ".join(each if each in required else f"{each} (optional)" for each in names)
    return ToolError(f"Invalid arguments for {name}. {'; '.join(lines)}. It takes: {takes or 'nothing'}.")
