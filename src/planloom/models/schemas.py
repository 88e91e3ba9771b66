"""JSON Schemas in the forms that providers accept."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from planloom.models.json_text import compact

T = TypeVar("T")
JsonSchema = dict[str, Any]

SUBSCHEMAS = ("anyOf", "oneOf", "allOf", "prefixItems", "items", "additionalProperties")
STRICT_KEYWORDS = {"type", "description", "enum", "const", "properties", "items", "anyOf", "$ref", "$defs"}
# Providers differ on these, so they move into the description, and the reply is validated here.
BOUNDS = (
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "pattern", "format", "minItems", "maxItems", "uniqueItems", "default"),
)
MAX_INLINED = 200  # shared definitions can multiply when written out
MAX_CACHED = 1000


class _NotStrict(Exception):
    pass


def cached(convert: Callable[[JsonSchema], T]) -> Callable[[JsonSchema], T]:
    """The same schema objects go out with every request, so neither they nor the results may be changed."""
    known: dict[int, tuple[JsonSchema, T]] = {}  # holding a schema keeps its id from being reused

    @wraps(convert)
    def once(schema: JsonSchema) -> T:
        if not (entry := known.get(id(schema))):
            if len(known) >= MAX_CACHED:
                known.clear()
            entry = known[id(schema)] = schema, convert(schema)
        return entry[1]

    return once


@cached
def inlined(schema: JsonSchema) -> JsonSchema:
    """Without titles, and with references written out, except for those that refer to themselves."""
    home = "definitions" if "definitions" in schema else "$defs"
    definitions = schema.get(home) or {}
    kept: set[str] = set()
    remaining = MAX_INLINED

    def visit(node: Any, within: tuple[str, ...]) -> Any:
        nonlocal remaining
        if isinstance(node, list):
            return [visit(inner, within) for inner in node]
        if not isinstance(node, dict):
            return node
        name = str(node.get("$ref", "")).removeprefix(f"#/{home}/")
        if name in definitions:
            remaining -= 1
            if name not in within and remaining >= 0 and isinstance(definitions[name], dict):
                siblings = {key: value for key, value in node.items() if key != "$ref"}
                return visit(definitions[name] | siblings, (*within, name))
            kept.add(name)
        elif name.startswith("#") and home in schema:
            kept.update(definitions)  # a pointer into a definition
        result = {key: value for key, value in node.items() if key not in ("title", home, "discriminator")}
        for key, value in result.items():
            if key == "properties" and isinstance(value, dict):
                result[key] = {field: visit(inner, within) for field, inner in value.items()}
            elif key in SUBSCHEMAS:
                result[key] = visit(value, within)
            elif key != "$ref" and isinstance(value, dict | list) and "'$ref'" in str(value):
                kept.update(definitions)  # under a keyword that is not walked
        return result

    root: JsonSchema = visit(schema, ())
    remaining = 0
    while waiting := sorted(kept - root.get(home, {}).keys()):
        root.setdefault(home, {}).update({name: visit(definitions[name], ()) for name in waiting})
    return root


@cached
def strict(schema: JsonSchema) -> JsonSchema | None:
    """The form that OpenAI and Anthropic enforce. None if it has none, as with a free-form dict."""
    try:
        return _strict(inlined(schema)) if schema.get("type") == "object" or "$ref" in schema else None
    except _NotStrict:
        return None


def _strict(node: Any) -> JsonSchema:
    if not isinstance(node, dict) or "prefixItems" in node or "allOf" in node:
        raise _NotStrict
    if "$ref" in node:
        return {"$ref": node["$ref"]}
    result = {key: value for key, value in node.items() if key in STRICT_KEYWORDS}
    if bounds := [f"{key}: {node[key]}" for key in BOUNDS if node.get(key) not in (None, [], "")]:
        result["description"] = f"{node.get('description', '')} ({', '.join(bounds)})".lstrip()
    if options := node.get("anyOf") or node.get("oneOf"):
        result["anyOf"] = [_strict(option) for option in options]
    elif not result.keys() & {"type", "enum", "const"}:
        raise _NotStrict
    if allows(node, "array"):
        result["items"] = _strict(node.get("items"))
    if allows(node, "object"):
        if "properties" not in node or node.get("additionalProperties"):
            raise _NotStrict
        # A field with a default is required too: the model writes the default, which the description gives.
        result["properties"] = {name: _strict(inner) for name, inner in node["properties"].items()}
        result |= {"required": list(node["properties"]), "additionalProperties": False}
    if "$defs" in node:
        result["$defs"] = {name: _strict(inner) for name, inner in node["$defs"].items()}
    return result


def allows(node: JsonSchema, kind: str) -> bool:
    kinds = node.get("type")
    return kind in kinds if isinstance(kinds, list) else kind == kinds


def closed_object(fields: JsonSchema) -> JsonSchema:
    """An object with all of these fields, and no others."""
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


@cached
def outline(schema: JsonSchema) -> str:
    """The schema as a prompt shows it, in a third of the tokens: `{path: string, chunk?: integer}`."""
    schema = inlined(schema)
    return compact(schema) if "'$ref'" in str(schema) else _outline(schema)


def _outline(node: Any) -> str:
    if not isinstance(node, dict):
        return "any"
    kinds = node.get("type", [])
    if "enum" in node or "const" in node:
        shapes = [compact(value) for value in node.get("enum", [node.get("const")])]
    elif options := node.get("anyOf") or node.get("oneOf"):
        shapes = [_outline(option) for option in options]
    elif node.keys() & {"allOf", "prefixItems", "patternProperties"}:
        return compact(node)
    else:
        kinds = [kinds] if isinstance(kinds, str) else kinds or ["object"] * ("properties" in node)
        shapes = [_outline_of_type(node, kind) for kind in kinds]
    notes = [" ".join(str(node.get("description") or "").split())]
    notes += [f"{key}: {node[key]}" for key in BOUNDS if node.get(key) not in (None, [], "")]
    note = "; ".join(filter(None, notes))
    return (" | ".join(shapes) or "any") + (f" ({note})" if note else "")


def _outline_of_type(node: JsonSchema, kind: str) -> str:
    if kind == "array":
        return f"[{_outline(node.get('items'))}]"
    if kind != "object":
        return kind
    if "properties" not in node:
        return f"{{any key: {_outline(node.get('additionalProperties'))}}}"
    required = node.get("required") or ()
    fields = (
        f"{name}{'?' * (name not in required)}: {_outline(v)}" for name, v in node["properties"].items()
    )
    return f"{{{', '.join(fields)}}}"
