"""Plans, and how what a model or a person wrote is read as one."""

import json
import re
from collections.abc import Mapping
from typing import Any, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from planloom.core.messages import Frozen
from planloom.errors import InvalidPlan

MAX_STEPS = 100_000
REFERENCE = re.compile(r"\$\{([^{}]+)\}")
SYNONYMS = {
    "id": ("id", "stepid", "taskid", "step", "name"),
    "task": ("task", "description", "instruction", "instructions", "goal", "title", "action"),
    "dependencies": (
        "dependencies",
        "dependson",
        "depends",
        "deps",
        "needs",
        "requires",
        "after",
        "blockedby",
    ),
    "tool_hint": ("toolhint", "tool"),
    "model_hint": ("modelhint", "model", "role"),
    "tool_arguments": ("toolarguments", "toolargs", "arguments", "args"),
    "for_each": ("foreach",),
}


def plain_key(key: object) -> str:
    """`dependsOn`, `depends_on` and `Depends-On` are the same key."""
    return re.sub(r"[\s_-]", "", str(key)).lower()


class Step(Frozen):
    """One step of a plan. With `tool_hint` and `tool_arguments`, the tool runs with no model call."""

    id: str
    task: str
    dependencies: tuple[str, ...] = ()
    tool_hint: str | None = None
    model_hint: str | None = None
    tool_arguments: str | None = None  # a JSON object in a string; a dict is accepted too
    for_each: str | None = None  # a dependency: the step runs once for each item of its result

    def __new__(cls, **fields: Any) -> Self:
        """Only a step built by hand has its fields here. A misspelt one would silently lose its meaning."""
        for name in fields:
            if not any(plain_key(name) in names for names in SYNONYMS.values()):
                raise InvalidPlan(f"A step has no field `{name}`. The fields are: {', '.join(SYNONYMS)}.")
        return super().__new__(cls)

    @model_validator(mode="before")
    @classmethod
    def _read_as_meant(cls, written: Any) -> Any:
        if not isinstance(written, Mapping):
            return written
        given = {plain_key(key): value for key, value in written.items() if value is not None}
        fields = {
            field: given[name]
            for field, names in SYNONYMS.items()
            for name in reversed(names)
            if name in given
        }
        needs = fields.get("dependencies", ())
        if isinstance(needs, str | int | float):
            needs = str(needs).split(",")
        if isinstance(needs, list | tuple):
            names = (_name(need) for need in (*needs, fields.get("for_each")))
            fields["dependencies"] = tuple(dict.fromkeys(name for name in names if name))
        return fields

    @field_validator("id", "task", mode="before")
    @classmethod
    def _text(cls, value: Any) -> Any:
        if isinstance(value, str | int | float) and not (value := str(value).strip()):
            raise ValueError("it is empty")
        return value

    @field_validator("tool_hint", "model_hint", "for_each", mode="before")
    @classmethod
    def _optional_name(cls, value: Any) -> Any:
        return _name(value[0] if isinstance(value, list) and value else value or None)

    @field_validator("tool_arguments", mode="before")
    @classmethod
    def _json_text(cls, value: Any) -> Any:
        if isinstance(value, str):
            return None if value.strip().lower() in ("", "null", "none") else value
        return None if value is None else json.dumps(value, ensure_ascii=False, default=str)


class Plan(Frozen):
    steps: tuple[Step, ...]
    goal: str | None = None  # of a saved plan
    parameters: dict[str, str] = Field(default_factory=dict)  # the default values of its `${name}`s


def _name(value: object) -> str | None:
    text = str(value).strip()
    return None if text.lower() in ("", "null", "none") else text


def written_steps(document: object) -> list[Any]:
    """The step objects in a plan, a bare list of steps or a lone step."""
    if isinstance(document, Mapping):
        keyed = {plain_key(key): value for key, value in document.items()}
        inner = next((keyed[key] for key in ("steps", "plan", "tasks") if key in keyed), None)
        if inner is not None:
            return written_steps(inner)
        if keyed.keys() & SYNONYMS["task"]:
            return [document]
    if isinstance(document, list | tuple):
        return list(document)
    raise InvalidPlan('The plan has no list of steps. Its form is {"steps": [{"id": …, "task": …}, …]}.')


def read_step(written: object, position: int) -> Step:
    """Reads the step at `position`, counted from 1, which is also its id if it has none."""
    if isinstance(written, Step):
        return written
    if not isinstance(written, Mapping):
        raise InvalidPlan(f"Step {position} is not an object with an id and a task.")
    if not any(plain_key(key) in SYNONYMS["id"] for key in written):
        written = {**written, "id": position}
    try:
        return Step.model_validate(written)
    except ValidationError as error:
        problem = error.errors()[0]
        name = written.get("id", position)
        raise InvalidPlan(f"Step '{name}' has no valid `{problem['loc'][0]}`: {problem['msg']}.") from None


def read_plan(document: object) -> Plan:
    return Plan(steps=tuple(read_step(step, n) for n, step in enumerate(written_steps(document), 1)))
