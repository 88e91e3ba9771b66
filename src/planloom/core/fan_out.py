"""A step that runs once for each item of a dependency's result."""

import json
import re
from collections.abc import Sequence

from planloom.core.events import StepPlanned, StepProgress
from planloom.core.steps import StepState

BULLET = re.compile(r"\s*(?:[-*+•]|\d+[.)])\s+(.*\S)")
FENCE = re.compile(r"```\w*\n(.*?)```", re.DOTALL)
FAILURES_NAMED = 10


def read_items(result: str, *, from_tool: bool) -> list[str] | None:
    """A JSON array, a bare list, or a tool's lines. None for prose, whose items a model must pick out."""
    fenced = FENCE.search(result)
    try:
        value = json.loads(fenced[1] if fenced else result)
    except (ValueError, RecursionError):
        value = None
    if isinstance(value, dict) and len(value) == 1:
        (value,) = value.values()
    if isinstance(value, list):
        return [item if isinstance(item, str) else json.dumps(item, ensure_ascii=False) for item in value]
    lines = [line.rstrip() for line in result.splitlines() if line.strip()]
    bullets = [bullet[1] for line in lines if not line[0].isspace() and (bullet := BULLET.match(line))]
    if len(bullets) == len(lines):
        return bullets
    return lines if from_tool and value is None and len(lines) > 1 else None


def item_steps(step: StepState, items: Sequence[str]) -> list[StepPlanned]:
    needs = [need for need in step.needs if need.id != step.spec.for_each]
    shared = {
        "parent": step.id,
        "for_each": None,
        "dependencies": tuple(need.id for need in needs),
        "dependency_rounds": tuple(need.round for need in needs),
    }
    return [
        step.spec.model_copy(
            update=shared
            | {"step_id": f"{step.id}[{number}]", "item": item, "task": step.task.replace("${item}", item)}
        )
        for number, item in enumerate(items, 1)
    ]


def entries(step: StepState) -> list[str]:
    """A line of JSON for each item."""
    outcomes = (
        {"item": child.spec.item, "result": child.result}
        if child.status == "completed"
        else {"item": child.spec.item, "error": child.error}
        for child in step.children
    )
    return [json.dumps(outcome, ensure_ascii=False) for outcome in outcomes]


def gathered(step: StepState) -> StepProgress:
    """Failed items are reported, and fail the step only if no item completed."""
    result = "[\n" + ",\n".join(entries(step)) + "\n]"
    lost = [child for child in step.children if child.status != "completed"]
    if not lost:
        return step.ending("completed", result=result)
    named = ", ".join((child.spec.item or "")[:80] for child in lost[:FAILURES_NAMED])
    report = (
        f"{len(lost)} of {len(step.children)} items failed: {named}{', …' * (len(lost) > FAILURES_NAMED)}."
    )
    if len(lost) == len(step.children):
        return step.ending("failed", result=result, error=f"{report} The first error: {lost[0].error}")
    return step.ending("completed", result=result, doubts=report)
