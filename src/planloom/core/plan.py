"""The `Plan` and `Step` models, and a lenient parser for plans that a model or a person wrote."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Any, Self, TypeVar

from pydantic import (
    Field,
    PydanticUserError,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema
from pydantic_core import to_jsonable_python

from planloom.core.columns import FORMATS, Column, ItemSource, read_columns
from planloom.core.messages import Frozen
from planloom.errors import InvalidPlan

MAX_STEPS = 100_000
TOO_MANY_STEPS = f"A plan may have at most {MAX_STEPS:,} steps."
MAX_REPEATS = 1000
Condition = dict[str, Any]  # by `id` or `id.field`, the value, or the list of values, that matches
REFERENCE = re.compile(r"\$\{([^{}]+)\}")
T = TypeVar("T")


@lru_cache(maxsize=256, typed=True)
def plain_key(key: object) -> str:
    """`dependsOn`, `depends_on` and `Depends-On` are the same key."""
    return _plain(str(key))


@lru_cache(256)
def _plain(key: str) -> str:
    return re.sub(r"[\s_-]", "", key).lower()


class Written:
    """What a step's field means, its other names, and whether the planner is offered it."""

    def __init__(self, meaning: str = "", *synonyms: str, by_planner: bool = False) -> None:
        self.meaning, self.synonyms, self.by_planner = meaning, synonyms, by_planner


class StepFields(Frozen):
    """Declared here alone. Plan files, the planner's schema, events, exports and web UI derive from it."""

    task: Annotated[
        str,
        Written(
            "What to do, in words",
            *("description", "instruction", "instructions", "goal", "title", "action"),
            by_planner=True,
        ),
    ]
    dependencies: Annotated[
        tuple[str, ...],
        Written(
            "The steps whose results it needs",
            *("depends_on", "depends", "deps", "needs", "requires", "after", "blocked_by"),
            by_planner=True,
        ),
    ] = ()
    tool_hint: Annotated[str | None, Written("The tool that it mainly needs", "tool", by_planner=True)] = None
    model_hint: Annotated[str | None, Written("A model's role", "model", "role", by_planner=True)] = None
    tool_arguments: Annotated[  # a JSON object in a string; a dict is accepted too
        str | None, Written("Calls the tool with no model", "tool_args", "arguments", "args", by_planner=True)
    ] = None
    for_each: Annotated[
        str | ItemSource | None,
        Written("Runs once for each item of this step, or each file, row or page", by_planner=True),
    ] = None
    partial: Annotated[bool, Written("Runs even if some dependencies failed", by_planner=True)] = False
    offered_tools: Annotated[  # the planner calls it `tools`
        tuple[str, ...] | None, Written("The tools that its agent starts with; it can ask for the others")
    ] = None
    instructions: Annotated[str | None, Written("This step's own standing instructions")] = None
    tools: Annotated[tuple[str, ...] | None, Written("The names or patterns that it may call")] = None
    output_schema: Annotated[dict[str, Any] | None, Written("The JSON Schema of its result")] = None
    when: Annotated[Condition | None, Written("Runs only if these dependencies' results match")] = None
    repeat: Annotated[str | None, Written("The step to go back to while `until` does not hold")] = None
    until: Annotated[Condition | None, Written("The results that end the loop")] = None
    max_repeats: Annotated[int, Field(ge=0, le=MAX_REPEATS), Written("Past this, the step fails")] = 3
    fallback: Annotated[bool, Written("Whether an agent takes over if the direct call fails")] = True
    columns: Annotated[
        dict[str, Column] | None,
        Field(exclude_if=lambda columns: columns is None),
        Written("Makes it a table: the values to give for each item", by_planner=True),
    ] = None
    many: Annotated[
        bool,
        Field(exclude_if=lambda many: not many),
        Written("An item may give any number of rows", by_planner=True),
    ] = False
    save: Annotated[
        str | None,
        Field(exclude_if=lambda path: path is None),
        Written("The .xlsx, .csv or .jsonl file that the table is written to", by_planner=True),
    ] = None

    @property
    def source(self) -> ItemSource | None:
        return self.for_each if isinstance(self.for_each, ItemSource) else None

    @property
    def lister(self) -> str | None:
        """The id of the step that lists its items."""
        return self.for_each if isinstance(self.for_each, str) else None


class _Identified(Frozen):
    id: Annotated[str, Written("The step's name", "step_id", "task_id", "step", "name", by_planner=True)]


class Step(StepFields, _Identified):
    """One step of a plan. With `tool_hint` and `tool_arguments`, the tool runs with no model call."""

    # Any type that pydantic takes. The log keeps only its `output_schema`.
    output_type: SkipJsonSchema[Any] = Field(None, exclude=True)

    if TYPE_CHECKING:  # it takes more than the fields' own types

        def __init__(
            self,
            *,
            id: str | int = ...,
            task: str = ...,
            dependencies: Sequence[str] = (),
            tool_arguments: Mapping[str, Any] | str | None = None,
            tools: Sequence[str] | None = None,
            **fields: Any,
        ) -> None: ...

    def __new__(cls, **fields: Any) -> Self:
        """Only a step built by hand has its fields here. A misspelt one would silently lose its meaning."""
        _check_step_fields(fields)
        return super().__new__(cls)

    @model_validator(mode="before")
    @classmethod
    def _read_as_meant(cls, written: Any, info: ValidationInfo) -> Any:
        if not isinstance(written, Mapping):
            return written
        if not (info.field_name or info.context):
            _check_step_fields(written)
        given = {plain_key(key): value for key, value in written.items() if value is not None}
        fields = {
            field: given[name]
            for field, names in SYNONYMS.items()
            for name in reversed(names)
            if name in given
        }
        if next((name for name in SYNONYMS["task"] if name in given), None) == "instructions":
            del fields["instructions"]  # alone, it means `task`
        if "output_type" in fields:
            fields["output_schema"] = json_schema_of(fields["output_type"])
        for field in ("tools", "offered_tools"):
            if isinstance(tools := fields.get(field), str):
                fields[field] = [name.strip() for name in tools.split(",") if name.strip()]
        needs = fields.get("dependencies", ())
        if isinstance(needs, str | int | float):
            needs = str(needs).split(",")
        if isinstance(needs, list | tuple):
            if len(needs) > MAX_STEPS:
                raise InvalidPlan(f"A step may have at most {MAX_STEPS:,} dependencies.")
            lister = None if isinstance(each := fields.get("for_each"), Mapping | ItemSource) else each
            names = (_name(need) for need in (*needs, lister))
            fields["dependencies"] = tuple(dict.fromkeys(name for name in names if name))
        return fields

    @field_validator("id", "task", mode="before")
    @classmethod
    def _text(cls, value: Any) -> Any:
        if isinstance(value, str | int | float) and not (value := str(value).strip()):
            raise ValueError("it is empty")
        return value

    @field_validator("tool_hint", "model_hint", "repeat", "save", mode="before")
    @classmethod
    def _optional_name(cls, value: Any) -> Any:
        return _name(value[0] if isinstance(value, list) and value else value or None)

    @field_validator("for_each", mode="before")
    @classmethod
    def _items(cls, value: Any) -> Any:
        is_source = isinstance(value, Mapping | ItemSource)
        return ItemSource.model_validate(value) if is_source else cls._optional_name(value)

    @field_validator("columns", mode="before")
    @classmethod
    def _columns(cls, value: Any) -> Any:
        return None if value == [] else read_columns(value)

    @field_validator("when", "until", mode="before")
    @classmethod
    def _json_condition(cls, value: Any) -> Any:
        return to_jsonable_python(value, fallback=str) if isinstance(value, Mapping) else value

    @field_validator("tool_arguments", mode="before")
    @classmethod
    def _json_text(cls, value: Any) -> Any:
        if isinstance(value, str):
            return None if value.strip().lower() in ("", "null", "none") else value
        return None if value is None else json.dumps(value, ensure_ascii=False, default=str)


WRITTEN = {
    name: next((each for each in field.metadata if isinstance(each, Written)), Written())
    for name, field in Step.model_fields.items()
}
SYNONYMS = {name: tuple(map(plain_key, (name, *how.synonyms))) for name, how in WRITTEN.items()}
SPELLINGS = {name for names in SYNONYMS.values() for name in names}
NOT_OFFERED = {plain_key(name) for name, how in WRITTEN.items() if not how.by_planner} - {"instructions"}
TOOLS_KEYS = ("tools", "offeredtools")
PLAN_LABELS = ("version", "name", "description", "$schema")  # a plan file may have these too


def _check_step_fields(names: Iterable[object]) -> None:
    for name in names:
        if plain_key(name) not in SPELLINGS:
            raise InvalidPlan(f"A step has no field `{name}`. The fields are: {', '.join(SYNONYMS)}.")


class Plan(Frozen):
    steps: tuple[Step, ...]
    goal: str | None = None  # of a saved plan
    parameters: dict[str, str] = Field(default_factory=dict)  # the default values of its `${name}`s
    # Texts that every step sees, by name
    documents: dict[str, str] = Field(default_factory=dict, exclude_if=lambda documents: not documents)
    output: str | None = None  # the step whose result is the answer, with no verdict and no answer call

    if TYPE_CHECKING:

        def __init__(
            self,
            *,
            steps: Sequence[Step | Mapping[str, Any]],
            goal: str | None = None,
            parameters: Mapping[str, str] = ...,
            documents: Mapping[str, str] = ...,
            output: str | None = None,
        ) -> None: ...

    def __new__(cls, /, **fields: Any) -> Self:
        _check_plan_fields(fields)  # here, pydantic does not wrap the error
        return super().__new__(cls)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_fields(cls, written: Any, info: ValidationInfo) -> Any:
        """A plan inside an event is exempt, since a later release may have added fields to it."""
        if isinstance(written, Mapping) and not info.field_name:
            if isinstance(written.get("steps"), Iterator):
                written = {**written, "steps": list(written["steps"])}
            _check_plan_fields(written)
        return written

    @property
    def needs_model(self) -> bool:
        return not self.output or any(step.tool_arguments is None for step in self.steps)


def _check_plan_fields(fields: Mapping[str, Any]) -> None:
    for name in fields:
        if name not in Plan.model_fields and name not in PLAN_LABELS:
            raise InvalidPlan(
                f"A plan has no field `{name}`. The fields are: {', '.join(Plan.model_fields)}."
            )
    steps = fields.get("steps")
    for step in steps if isinstance(steps, Collection) else ():
        _check_step_fields(step if isinstance(step, Mapping) else ())


def check_table(step: Step) -> None:
    if not step.columns:
        if step.many or step.save:
            raise InvalidPlan(f"Step '{step.id}' has `{'many' if step.many else 'save'}`, but no `columns`.")
        return
    if not step.source:
        raise InvalidPlan(
            f"Step '{step.id}' has `columns`, so its `for_each` must name files, rows or pages, "
            'as in {"files": "in/*.pdf"}.'
        )
    if step.tool_arguments is not None or step.output_schema is not None:
        raise InvalidPlan(f"Step '{step.id}' has `columns`. Remove its `tool_arguments` or its output type.")
    if step.save and not step.save.lower().endswith(FORMATS) and not step.save.endswith("}"):
        raise InvalidPlan(f"Step '{step.id}' saves to {step.save}. End the name in {', '.join(FORMATS)}.")


def json_schema_of(kind: Any) -> dict[str, Any]:
    if isinstance(kind, Mapping):
        return dict(kind)
    with suppress(PydanticUserError, NameError, TypeError):
        if not isinstance(kind, str):
            return TypeAdapter(kind).json_schema()
    raise ValueError(f"pydantic cannot check {kind!r}. Give a type or a JSON Schema")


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
        if len(document) > MAX_STEPS:
            raise InvalidPlan(TOO_MANY_STEPS)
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
        return Step.model_validate(written, context={"ignore_unknown": True})
    except ValidationError as error:
        problem = error.errors()[0]
        name = written.get("id", position)
        field = problem["loc"][0] if problem["loc"] else "output_type"  # which is read before the fields
        reason = problem["msg"].removeprefix("Value error, ")
        raise InvalidPlan(f"Step '{name}' has no valid `{field}`: {reason}.") from None


def as_offered(written: object) -> object:
    """A step that a model wrote, with only the planner's fields. Its `tools` are a start, and no limit."""
    if not isinstance(written, Mapping):
        return written
    tools = next((value for key, value in written.items() if plain_key(key) in TOOLS_KEYS), None)
    offered = {key: value for key, value in written.items() if plain_key(key) not in NOT_OFFERED}
    return offered | {"offered_tools": tools if isinstance(tools, list) else None}


def read_plan(document: object) -> Plan:
    return Plan(steps=tuple(read_step(step, n) for n, step in enumerate(written_steps(document), 1)))


def read_task_list(document: object) -> Plan:
    """Reads `a blocks b` as `b is blocked by a`."""
    written, plan = written_steps(document), read_plan(document)
    blockers: dict[str, list[str]] = {}
    for fields, step in zip(written, plan.steps, strict=True):
        for blocked in blocked_by_it(dict(fields)):
            blockers.setdefault(blocked, []).append(step.id)
    return Plan(
        steps=tuple(
            Step.model_validate(
                dict(step) | {"dependencies": [*step.dependencies, *blockers.get(step.id, ())]}
            )
            if step.id in blockers
            else step
            for step in plan.steps
        )
    )


def blocked_by_it(fields: Mapping[Any, Any]) -> list[str]:
    blocks = next((value for key, value in fields.items() if plain_key(key) == "blocks"), None) or []
    names = blocks if isinstance(blocks, list | tuple) else str(blocks).split(",")
    return [name for each in names if (name := str(each).strip())]


def allowed_tools(patterns: Iterable[str] | None, tools: Mapping[str, T]) -> Mapping[str, T]:
    """The tools that match a name or pattern. With no patterns, all of them."""
    if patterns is None:
        return tools
    return {name: tool for name, tool in tools.items() if any(fnmatchcase(name, each) for each in patterns)}
