"""Plans as people keep and edit them: JSON or YAML with the planner's own fields."""

import difflib
import json
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from planloom.core.plan import REFERENCE, SYNONYMS, Plan, Step, plain_key, written_steps
from planloom.core.steps import StepState
from planloom.core.team import read_task_list
from planloom.core.wiring import wire
from planloom.errors import InvalidPlan
from planloom.tools.base import Tool

VERSION = 1
MAX_BYTES = 20_000_000
MAX_VALUES = 2_000_000  # once YAML's aliases are expanded
FIELDS = {name for names in SYNONYMS.values() for name in names} | {"blocks"}
PlanLike = Plan | Mapping[str, Any] | Sequence[Any]


def load_plan(path: str | PathLike[str]) -> Plan:
    from charset_normalizer import from_bytes

    try:
        with Path(path).expanduser().open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise InvalidPlan(f"It is larger than {MAX_BYTES // 1_000_000} MB, the limit for a plan.")
        return parse_plan(str(from_bytes(data).best() or ""))
    except OSError as error:
        raise InvalidPlan(f"The plan file {path} cannot be read: {error.strerror}.") from None
    except InvalidPlan as error:
        raise InvalidPlan(f"{path}: {error}") from None


def parse_plan(written: PlanLike | str) -> Plan:
    """Stricter than the reading of a model's plan: a person's slip is named, not passed over."""
    if isinstance(written, Plan):
        return written
    document = _parse(written) if isinstance(written, str) else written
    top = {plain_key(key): value for key, value in document.items()} if isinstance(document, Mapping) else {}
    if str(top.get("version", VERSION)) != str(VERSION):
        raise InvalidPlan(f"The plan has format version {top['version']}. Upgrade planloom to read it.")
    plan = read_task_list(document)
    ids = {step.id for step in plan.steps}
    for fields, step in zip(written_steps(document), plan.steps, strict=True):
        _check_fields(dict(fields), step, ids)
    defaults = top.get("parameters") or {}
    if not isinstance(defaults, Mapping):
        raise InvalidPlan("`parameters` must map each name to its default value.")
    parameters = {str(name): str(value) for name, value in defaults.items() if value is not None}
    return Plan(steps=plan.steps, goal=str(top.get("goal") or "") or None, parameters=parameters)


def dump_plan(plan: Plan, form: Literal["yaml", "json"] = "yaml") -> str:
    document = {"version": VERSION, **plan.model_dump(mode="json", exclude_defaults=True)}
    document["steps"] = document.pop("steps")
    for step in document["steps"]:
        with suppress(KeyError, ValueError):  # an object is easier to edit than JSON in a string
            step["tool_arguments"] = json.loads(step["tool_arguments"])
    if form == "json":
        return json.dumps(document, ensure_ascii=False, indent=2) + "\n"
    import yaml

    return yaml.safe_dump(document, allow_unicode=True, sort_keys=False, width=100)


def check_graph(plan: Plan, round_: int = 1, earlier: Sequence[StepState] = ()) -> None:
    _, warnings = wire(plan.steps, round_, earlier)
    if warnings:
        raise InvalidPlan(f"{warnings[0]} Its steps are: {', '.join(step.id for step in plan.steps[:50])}.")


def runnable(plan: Plan, parameters: Mapping[str, str], tools: Mapping[str, Tool]) -> Plan:
    """The plan with its parameters in its tasks. Those in tool arguments are put in as each call is made."""
    check_graph(plan)
    for step in plan.steps:
        _check_call(step, tools)
        known = {*parameters, *step.dependencies, *(["item"] if step.for_each else [])}
        for name in REFERENCE.findall(f"{step.task} {step.tool_arguments}"):
            if name not in known:
                raise InvalidPlan(
                    f"Step '{step.id}' uses ${{{name}}}, which is neither a dependency nor a parameter. "
                    f"Give it a value (--param {name}=…), or list it under `dependencies`."
                )

    def filled(step: Step) -> Step:
        task = REFERENCE.sub(lambda found: parameters.get(found[1], found[0]), step.task)
        return step if task == step.task else step.model_copy(update={"task": task})

    return Plan(steps=tuple(map(filled, plan.steps)))


def _check_call(step: Step, tools: Collection[str]) -> None:
    if step.tool_arguments is None:
        return
    if step.tool_hint not in tools:
        raise InvalidPlan(
            f"Step '{step.id}' has arguments, so its tool_hint must be one of: {', '.join(tools)}."
        )
    with suppress(ValueError, RecursionError):
        if isinstance(json.loads(step.tool_arguments, strict=False), dict):
            return
    raise InvalidPlan(f"The tool_arguments of step '{step.id}' are not a JSON object.")


def _check_fields(fields: Mapping[Any, Any], step: Step, ids: Collection[str]) -> None:
    for name, value in fields.items():
        if plain_key(name) not in FIELDS:
            near = difflib.get_close_matches(str(name), SYNONYMS, 1)
            hint = f"Did you mean `{near[0]}`?" if near else f"The fields are: {', '.join(SYNONYMS)}."
            raise InvalidPlan(f"Step '{step.id}' has an unknown field `{name}`. {hint}")
        for blocked in (value if isinstance(value, list) else [value]) if plain_key(name) == "blocks" else ():
            if blocked and str(blocked) not in ids:
                raise InvalidPlan(f"Step '{step.id}' blocks '{blocked}', which this plan lacks.")


def _parse(text: str) -> Any:
    text = text.removeprefix("\ufeff")
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    import yaml

    @cache
    def size(node: yaml.Node) -> int:
        inner = node.value if isinstance(node.value, list) else ()
        return 1 + sum(size(part) for each in inner for part in (each if isinstance(each, tuple) else [each]))

    try:
        if (root := yaml.compose(text, yaml.SafeLoader)) and size(root) > MAX_VALUES:
            raise InvalidPlan(f"It has more than {MAX_VALUES:,} values, the limit for a plan.")
        return yaml.safe_load(text)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InvalidPlan(f"Line {line} is not valid JSON or YAML: {error.problem}.") from None
    except InvalidPlan:
        raise
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InvalidPlan(f"It is not valid JSON or YAML: {error}") from None
