"""Fan-out (map): a step that runs once for each item of a dependency's result."""

import ast
import json
import re
from collections.abc import Sequence
from contextlib import suppress

from planloom.core.events import StepPlanned
from planloom.core.steps import StepState
from planloom.core.values import fill

BULLET = re.compile(r"\s*(?:[-*+•]|\d+[.)])\s+(.*\S)")
FENCE = re.compile(r"```\w*\n(.*?)```", re.DOTALL)
LONGEST_LINE = 500  # longer ones are paragraphs
FAILURES_NAMED = 10


def is_source(step: StepState) -> bool:
    """Whether another step runs over this one's result."""
    return not step.spec.parent and any(other.spec.for_each == step.id for other in step.node.dependents)


def printed_items(printed: str) -> list[str] | None:
    """A program's JSON array, or else its lines as they are. None for paragraphs or another JSON value."""
    if printed.lstrip().startswith(("[", "{")) and _value(printed) is not None:
        return read_items(printed, from_tool=True)
    lines = [line for line in re.split(r"\r?\n", printed) if line.strip()]
    return None if _has_paragraphs(printed, lines) else lines


def read_items(result: str, *, from_tool: bool) -> list[str] | None:
    """A JSON array, a bare list, or a tool's lines. None for prose, whose items a model must pick out."""
    fenced = FENCE.findall(result)
    value = _value(fenced[0] if len(fenced) == 1 else result)
    if isinstance(value, dict) and len(value) == 1:
        (value,) = value.values()
    if isinstance(value, list):
        return [each if isinstance(each, str) else json.dumps(each, ensure_ascii=False) for each in value]
    lines = [line.rstrip() for line in result.splitlines() if line.strip()]
    bullets = [bullet[1] for line in lines if not line[0].isspace() and (bullet := BULLET.match(line))]
    if len(bullets) == len(lines):
        return bullets
    is_object = value is not None and result.lstrip().startswith("{")
    return lines if from_tool and not is_object and not _is_prose(result, lines) else None


def _is_prose(result: str, lines: list[str]) -> bool:
    enumerates = len(lines) == 1 and re.search(r"[,;] |、", lines[0]) is not None
    return _has_paragraphs(result, lines) or enumerates or max(map(len, lines)) > LONGEST_LINE


def _has_paragraphs(result: str, lines: list[str]) -> bool:
    return "\n\n" in result.strip() and any(line.endswith((".", "。")) for line in lines)


def _value(text: str) -> object:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        if text.startswith("['"):  # as the python tool prints a list
            return json.loads(json.dumps(ast.literal_eval(text)))
    return None


def item_steps(step: StepState, items: Sequence[str]) -> list[StepPlanned]:
    needs = [need for need in step.needs if need.id != step.spec.for_each]
    shared = {
        "parent": step.id,
        **dict.fromkeys(("for_each", "when", "repeat", "until")),
        "dependencies": tuple(need.id for need in needs),
        "dependency_rounds": tuple(need.round for need in needs),
    }
    return [
        step.spec.model_copy(
            update=shared
            | {
                "step_id": f"{step.id}[{number}]",
                "item": item,
                "task": fill(step.task, {"item": item}),
            }
        )
        for number, item in enumerate(items, 1)
    ]


def entries(step: StepState, *, with_failures: bool = True) -> list[str]:
    """A line of JSON for each item."""
    outcomes = (
        {"item": child.spec.item, "result": json.loads(child.data) if child.data else child.result}
        if child.status == "completed"
        else {"item": child.spec.item, "error": child.error}
        for child in step.children
        if with_failures or child.status == "completed"
    )
    return [json.dumps(outcome, ensure_ascii=False) for outcome in outcomes]


def losses(step: StepState) -> str | None:
    """Names the items that did not complete."""
    if not (lost := [child for child in step.children if child.status != "completed"]):
        return None
    named = ", ".join((child.spec.item or "")[:80] for child in lost[:FAILURES_NAMED])
    fate = "failed" if all(child.status == "failed" for child in lost) else "were not done"
    return f"{len(lost)} of {len(step.children)} items {fate}: {named}{', …' * (len(lost) > FAILURES_NAMED)}."
