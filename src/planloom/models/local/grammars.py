"""What a reply may be, in the language of llguidance, which llama.cpp holds the model to."""

import json
import re
from collections.abc import Sequence

from planloom.models.protocol import Schema
from planloom.models.schemas import JsonSchema, inlined, strict

# JSON on one line, as in the prompts' examples: a small model that may write blank space gets lost in it.
STYLE = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": ", "lenient": True}
MOST_CALLS = 4


def of_json(schema: Schema | None) -> str:
    if schema is None:
        return _start(_json({"type": "object"}))
    return _start(_json(schema.parameters if schema.exact else _closed(schema.parameters)))


def of_calls_or_text(tools: Sequence[Schema], eos: str) -> str:
    """Valid calls in the form that `json_actions` reads, or text that cannot be taken for a call."""
    calls = [object_of(name={"const": tool.name}, arguments=arguments_of(tool.parameters)) for tool in tools]
    listed = {"type": "array", "items": {"anyOf": calls}, "minItems": 1, "maxItems": MOST_CALLS}
    return _start(f"calls | /[^{{`\\s](.|\\n)*/{_ending(eos)}\ncalls: {_json(object_of(tool_calls=listed))}")


def object_of(**fields: JsonSchema) -> JsonSchema:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def arguments_of(parameters: JsonSchema) -> JsonSchema:
    """A tool's parameters, closed to others and fit to stand inside a larger schema."""
    schema = inlined(parameters)
    if "'$ref'" in str(schema):  # its references would point into the larger schema
        return {"type": "object"}
    return {"additionalProperties": False} | schema


def _closed(schema: JsonSchema) -> JsonSchema:
    return strict(schema) or inlined(schema)


def _json(schema: JsonSchema) -> str:
    return "%json " + json.dumps(schema | {"x-guidance": STYLE})


def _ending(eos: str) -> str:
    """llguidance knows one closing token, which may not be the chat's. Then the model could never stop."""
    return f" {eos}?" if re.fullmatch(r"<[^<>\s]+>", eos) else ""


def _start(rule: str) -> str:
    return f"%llguidance {{}}\nstart: {rule}\n"
