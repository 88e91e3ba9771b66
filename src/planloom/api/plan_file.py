"""Loads, validates and writes plan files: JSON or YAML with the planner's own fields."""

import difflib
import json
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from planloom.api.plan_checks import check_fields, check_path, check_tools
from planloom.core.plan import (
    SPELLINGS,
    SYNONYMS,
    Plan,
    Step,
    blocked_by_it,
    plain_key,
    read_task_list,
    written_steps,
)
from planloom.core.revision import resolve
from planloom.core.steps import StepState
from planloom.core.values import TODAY, inputs, references, split_path
from planloom.errors import InvalidPlan, ToolError
from planloom.tools.base import Tool
from planloom.tools.files.documents import read_text

VERSION = 3  # earlier versions only lack fields, such as `columns`, and read the same
MAX_BYTES = 20_000_000
MAX_PASTED_CHARS = 200_000_000  # of parameters, into the goal and all tasks
PLAN_FIELDS = (
    "version",
    "goal",
    "parameters",
    "documents",
    "steps",
    "output",
    "name",
    "description",
    "$schema",
)
STEP_FIELDS = SPELLINGS | {"blocks"}
PlanLike = Plan | Mapping[str, Any] | Sequence[Any]


def load_plan(path: str | PathLike[str]) -> Plan:
    try:
        return parse_plan(read_text(Path(path).expanduser(), MAX_BYTES)[0])
    except ToolError as error:
        raise InvalidPlan(f"The plan file {error}") from None
    except InvalidPlan as error:
        raise InvalidPlan(f"{path}: {error}") from None


def parse_plan(written: PlanLike | str) -> Plan:
    """Stricter than the reading of a model's plan: a person's mistake is named, not passed over."""
    if isinstance(written, Plan):
        written_steps(written.steps)  # checks their number
        return written
    from planloom.api.plan_text import read_values

    document = read_values(written) if isinstance(written, str) else written
    top = {plain_key(key): value for key, value in document.items()} if isinstance(document, Mapping) else {}
    if str(top.get("version", VERSION)).removesuffix(".0") not in map(str, range(1, VERSION + 1)):
        raise InvalidPlan(
            f"The plan has format version {top['version']}, and this planloom reads up to {VERSION}."
        )
    if "steps" in top:
        _check_names("The plan", document, PLAN_FIELDS, PLAN_FIELDS)
    try:
        plan = read_task_list(document)
    except (RecursionError, TypeError):
        raise InvalidPlan("It is nested too deeply, or has keys that are not text.") from None
    ids = {step.id for step in plan.steps}
    for fields, step in zip(map(dict, written_steps(document)), plan.steps, strict=True):
        _check_names(f"Step '{step.id}'", fields, STEP_FIELDS, SYNONYMS)
        if unknown := [blocked for blocked in blocked_by_it(fields) if blocked not in ids]:
            raise InvalidPlan(f"Step '{step.id}' blocks '{unknown[0]}', which this plan lacks.")
    defaults = top.get("parameters") or {}
    if not isinstance(defaults, Mapping):
        raise InvalidPlan("`parameters` must map each name to its default value.")
    values = {str(name): as_parameter(value) for name, value in defaults.items() if value is not None}
    documents = top.get("documents") or {}
    if not isinstance(documents, Mapping) or not all(isinstance(text, str) for text in documents.values()):
        raise InvalidPlan("`documents` must map each name to a text.")
    return Plan(
        steps=plan.steps,
        goal=str(top.get("goal") or "") or None,
        parameters=values,
        documents={str(name): text for name, text in documents.items()},
        output=str(top["output"]) if top.get("output") is not None else None,
    )


def as_parameter(value: object) -> str:
    is_structured = isinstance(value, list | tuple | dict | bool)
    return json.dumps(value, ensure_ascii=False, default=str) if is_structured else str(value)


def dump_plan(plan: Plan, form: Literal["yaml", "json"] = "yaml") -> str:
    from planloom.api.plan_text import write_yaml

    document = {"version": VERSION, **plan.model_dump(mode="json", exclude_defaults=True)}
    document["steps"] = document.pop("steps")
    for step in document["steps"]:
        if (arguments := _arguments(step.get("tool_arguments"))) is not None:
            step["tool_arguments"] = arguments  # an object is easier to edit than JSON in a string
    return (
        json.dumps(document, ensure_ascii=False, indent=2) + "\n" if form == "json" else write_yaml(document)
    )


def check_graph(plan: Plan, round_: int = 1, earlier: Sequence[StepState] = ()) -> None:
    _, warnings = resolve(plan.steps, round_, earlier)
    if warnings:
        raise InvalidPlan(f"{warnings[0]} Its steps are: {', '.join(step.id for step in plan.steps[:50])}.")
    check_fields(plan)


def check_runnable(goal: str, plan: Plan, values: Mapping[str, str], tools: Mapping[str, Tool]) -> None:
    """Finds what would go wrong in the middle of a run, before any of it has run."""
    check_graph(plan)
    pasted_in = (references(text) for text in [goal, *(step.task for step in plan.steps)])
    if sum(len(values.get(name, "")) for names in pasted_in for name in names) > MAX_PASTED_CHARS:
        raise InvalidPlan(
            f"The parameters would add over {MAX_PASTED_CHARS:,} characters to the tasks. "
            "Put long material in a file."
        )
    unused = values.keys() - {*plan.parameters, *references(plan.goal)}
    steps = {step.id: step for step in plan.steps}
    for step in plan.steps:
        check_tools(step, tools)
        texts, code = _check_call(step, tools)
        known = {TODAY, *values, *inputs(step)}
        if pasted := known.intersection(references(code)):
            raise InvalidPlan(f"Step '{step.id}' pastes a value into code. Write inputs[\"{min(pasted)}\"].")
        paths = references(f"{step.source.model_dump() if step.source else ''} {step.save}")
        if missing := [name for name in paths if not split_path(name, values)]:
            raise InvalidPlan(
                f"Step '{step.id}' has ${{{missing[0]}}} in a path. Give that parameter a value."
            )
        for name in references(step.task) + paths + [name for text in texts for name in references(text)]:
            if found := split_path(name, known):
                if found[0] in step.dependencies:
                    check_path(step, f"${{{name}}}", steps[found[0]], found[1])
                name = found[0]
            unused.discard(name)
            if name == step.for_each and name not in references(step.task):
                raise InvalidPlan(f"Step '{step.id}' runs for each item of '{name}', so write ${{item}}.")
            if name not in known and name != step.for_each:
                raise InvalidPlan(
                    f"Step '{step.id}' uses ${{{name}}}, which is neither a dependency nor a parameter. "
                    f"Give it a value (--param {name}=…), or list it under `dependencies`."
                )
        unused = {name for name in unused if f'"{name}"' not in code and f"'{name}'" not in code}
    if unused:
        defaults = f" Its defaults are for: {', '.join(plan.parameters)}." if plan.parameters else ""
        raise InvalidPlan(f"The plan has no parameter '{min(unused)}'. Check the spelling.{defaults}")


def _check_call(step: Step, tools: Mapping[str, Tool]) -> tuple[list[str], str]:
    """Returns the texts in a direct step's arguments that may hold `${name}`, and its code, which may not."""
    if step.tool_arguments is None:
        return [], ""
    if not (tool := tools.get(step.tool_hint or "")):
        names = ", ".join(tools) or "none in this run"
        raise InvalidPlan(f"Step '{step.id}' has arguments, so its tool_hint must name a tool: {names}.")
    if (arguments := _arguments(step.tool_arguments)) is None:
        raise InvalidPlan(f"The tool_arguments of step '{step.id}' are not a JSON object.")
    code = str(arguments.get(tool.code_parameter or "", ""))
    texts = _texts([value for name, value in arguments.items() if name != tool.code_parameter])
    try:
        if not any(map(references, texts)):  # otherwise the values are not known yet
            tool.validate(arguments)
    except ToolError as error:
        raise InvalidPlan(f"Step '{step.id}': {error}") from None
    return texts, code


def _texts(values: list[Any]) -> list[str]:
    for value in values:
        values += value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [value for value in values if isinstance(value, str)]


def _arguments(written: str | None) -> dict[str, Any] | None:
    with suppress(ValueError, RecursionError):
        if isinstance(arguments := json.loads(written or "", strict=False), dict):
            return arguments
    return None


def _check_names(owner: str, fields: Any, allowed: Collection[str], usual: Collection[str]) -> None:
    for name in fields:
        if plain_key(name) not in allowed:
            near = difflib.get_close_matches(str(name), usual, 1)
            hint = f"Did you mean `{near[0]}`?" if near else f"The fields are: {', '.join(usual)}."
            raise InvalidPlan(f"{owner} has an unknown field `{name}`. {hint}")
