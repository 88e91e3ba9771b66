"""Validates a plan's workflow fields, such as `when`, `repeat` and `tools`, before anything runs."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from planloom.common.settings import Settings
from planloom.core.loops import waiting_for_loops
from planloom.core.plan import Condition, Plan, Step, allowed_tools, check_table
from planloom.core.values import filled, same, split_path
from planloom.errors import InvalidPlan, PlanloomError
from planloom.tables.reading import checked_listing
from planloom.tools.files.workspace import Workspace


def check_fields(plan: Plan) -> None:
    steps = {step.id: step for step in plan.steps}
    if plan.output is not None and plan.output not in steps:
        raise InvalidPlan(f"The plan's output is '{plan.output}', but it has no such step.")
    for step in plan.steps:
        if (step.repeat is None) != (step.until is None):
            raise InvalidPlan(f"Step '{step.id}' needs both `repeat` and `until`, or neither.")
        if step.max_repeats != Step.model_fields["max_repeats"].default and not step.repeat:
            raise InvalidPlan(f"Step '{step.id}' has `max_repeats`, but no `repeat`.")
        if step.repeat and step.repeat not in steps:
            raise InvalidPlan(f"Step '{step.id}' repeats '{step.repeat}', which this plan lacks.")
        if not step.fallback and step.tool_arguments is None:
            raise InvalidPlan(f"Step '{step.id}' has `fallback: false`, which needs `tool_arguments`.")
        _check_schema(step)
        check_table(step)
    for step in plan.steps:
        _check_condition(step, "when", step.when, step.dependencies, steps)
        _check_condition(step, "until", step.until, (step.id, *step.dependencies), steps)
    waiting_for_loops(plan.steps)


def check_tools(step: Step, tools: Mapping[str, Any]) -> None:
    for pattern in step.tools or ():
        if not allowed_tools([pattern], tools):
            names = ", ".join(tools) or "none"
            raise InvalidPlan(f"Step '{step.id}' lists the tool '{pattern}', but the tools are: {names}.")
    if step.tool_hint in tools and step.tool_hint not in allowed_tools(step.tools, tools):
        raise InvalidPlan(f"Step '{step.id}' is to call {step.tool_hint}, which its `tools` leave out.")


async def check_sources(
    plan: Plan, values: Mapping[str, str], tools: Mapping[str, Any], root: Path, settings: Settings
) -> None:
    """Those of steps with no dependencies, since another step may make the files that a later one reads."""
    for step in plan.steps:
        if step.source and not step.dependencies:
            try:
                workspace = Workspace(root, settings)
                await checked_listing(workspace, filled(step, values), allowed_tools(step.tools, tools))
            except PlanloomError as error:
                raise InvalidPlan(f"Step '{step.id}': {error}") from None


def check_path(step: Step, reference: str, source: Step, fields: list[str]) -> dict[str, Any]:
    """The schema of what a reference reaches, as far as that is known."""
    root = schema = source.output_schema or {}
    if fields and not root and source.tool_arguments is None and not source.for_each:
        raise InvalidPlan(
            f"Step '{step.id}' uses {reference}, but the result of '{source.id}' is text. "
            "Give it an output type."
        )
    for field in () if source.for_each else fields:
        schema = _resolved(schema, root)
        known = schema.get("properties")
        if known and field not in known and not schema.get("additionalProperties"):
            raise InvalidPlan(
                f"Step '{step.id}' uses {reference}, but the fields there are: {', '.join(known)}."
            )
        if schema.get("type") in ("string", "integer", "number", "boolean"):
            raise InvalidPlan(f"Step '{step.id}' uses {reference}, but a {schema['type']} has no fields.")
        schema = (known or {}).get(field) or schema.get("items") or {}
    return {} if source.for_each else _resolved(schema, root)


def _resolved(schema: Any, root: dict[str, Any]) -> dict[str, Any]:
    if isinstance(schema, dict) and "$ref" in schema:
        schema = root.get("$defs", {}).get(str(schema["$ref"]).rpartition("/")[2])
    return schema if isinstance(schema, dict) else {}


def _check_condition(
    step: Step, name: str, condition: Condition | None, known: Collection[str], steps: Mapping[str, Step]
) -> None:
    if condition == {}:
        raise InvalidPlan(f"The `{name}` of step '{step.id}' is empty. Write it like {{sort: refund}}.")
    for reference, wanted in (condition or {}).items():
        if not (found := split_path(reference, known)):
            raise InvalidPlan(
                f"The `{name}` of step '{step.id}' names '{reference}', which is not in its `dependencies`."
            )
        values = wanted if isinstance(wanted, list) else [wanted]
        if not values or any(isinstance(value, dict | list) for value in values):
            raise InvalidPlan(
                f"The `{name}` of step '{step.id}' needs a value or a list of values for '{reference}'. "
                f"To look at a field, write {reference}.FIELD."
            )
        choices = (
            check_path(step, reference, steps[found[0]], found[1]).get("enum") if found[0] in steps else ()
        )
        if choices and not any(same(choice, value) for choice in choices for value in values):
            raise InvalidPlan(
                f"The `{name}` of step '{step.id}' can never hold: {reference} is one of {choices}."
            )


def _check_schema(step: Step) -> None:
    if step.output_schema is None or (
        step.output_type is not None and not isinstance(step.output_type, Mapping)
    ):
        return
    from jsonschema import Draft202012Validator, SchemaError

    try:
        Draft202012Validator.check_schema(step.output_schema)
    except SchemaError as error:
        raise InvalidPlan(f"The output_schema of step '{step.id}' is not valid: {error.message}.") from None
