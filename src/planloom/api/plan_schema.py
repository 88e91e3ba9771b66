"""The JSON Schema of plan files, for editors. `python -m planloom.api.plan_schema` prints it."""

import json
from typing import Any

from planloom.api.plan_file import VERSION
from planloom.core.columns import TYPES, ItemSource
from planloom.core.plan import MAX_STEPS, WRITTEN, Step

NAME = {"type": ["string", "number"]}
NAMES = {"anyOf": [NAME, {"type": "array", "items": NAME}]}
SOURCE = {
    "type": "object",
    "properties": dict.fromkeys(ItemSource.model_fields, NAME),
    "additionalProperties": False,
}
DESCRIPTION = {"type": ["string", "array", "null"]}  # or the choices
COLUMN = {
    "type": "object",
    "properties": {
        "type": {"anyOf": [{"enum": list(TYPES)}, {"type": "array"}]},
        "description": {"type": "string"},
        "evidence": {"type": "boolean"},
    },
    "additionalProperties": False,
}
# What a file may hold beyond the fields' own types
LENIENT: dict[str, dict[str, Any]] = {
    "id": NAME,
    "dependencies": NAMES,
    "tools": NAMES,
    "for_each": {"anyOf": [NAME, SOURCE]},
    "columns": {"type": ["object", "array"], "additionalProperties": {"anyOf": [DESCRIPTION, COLUMN]}},
    "repeat": NAME,
    "tool_arguments": {"type": ["object", "string"]},
}


def plan_schema() -> dict[str, Any]:
    fields = {
        spelling: LENIENT.get(name, schema) | {"title": name, "description": WRITTEN[name].meaning}
        for name, schema in Step.model_json_schema()["properties"].items()
        for spelling in (name, *WRITTEN[name].synonyms)
    }
    step = {
        "type": "object",
        "properties": fields | {"blocks": NAMES | {"description": "The steps that wait for this one"}},
        "anyOf": [{"required": [name]} for name in ("task", *WRITTEN["task"].synonyms)],
        "additionalProperties": False,
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "A planloom plan",
        "type": "object",
        "properties": {
            "version": {"enum": list(range(1, VERSION + 1))},
            **{name: {"type": "string"} for name in ("$schema", "name", "description", "goal")},
            "parameters": {"type": "object", "description": "The default value of each ${name}"},
            "documents": {
                "type": "object",
                "additionalProperties": {"type": "string"},
                "description": "Texts that every step sees, by name",
            },
            "output": NAME | {"description": "The step whose result is the answer"},
            "steps": {"type": "array", "items": step, "minItems": 1, "maxItems": MAX_STEPS},
        },
        "required": ["steps"],
        "additionalProperties": False,
    }


if __name__ == "__main__":
    print(json.dumps(plan_schema(), indent=1))
