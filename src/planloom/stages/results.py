"""The steps' results as the verdict and the answer see them: as much as the model's window holds."""

from collections.abc import Callable, Mapping
from typing import Any

from planloom.agent.prompting import as_data, prompt
from planloom.agent.truncation import CUT, truncate_to_fit
from planloom.core.events import Notice
from planloom.core.steps import StepState
from planloom.models.protocol import Request, Schema

LISTED = 20  # sources of one step, or ids in a notice
STEP_TOKENS = 400  # the least that is worth showing of a step


def over_results(
    purpose: str,
    steps: Mapping[str, StepState],
    room: int,
    values: dict[str, Any],
    schema: Schema | None = None,
    evidence: Callable[[list[StepState]], list[str]] | None = None,
) -> Request:
    """The results come first and the task last, so that the verdict and the answer share a prefix."""
    shown = _most_telling(steps, max(room // STEP_TOKENS, 1))
    results = [_result(label, step) for label, step in shown.items()]
    tools = evidence(list(shown.values())) if evidence else []
    unlisted = [step.status for label, step in steps.items() if label not in shown]
    values = values | {"unlisted": len(unlisted), "unlisted_completed": unlisted.count("completed")}

    def render(texts: list[str]) -> Request:
        rows = [(label, step, texts[n], _sources(step)) for n, (label, step) in enumerate(shown.items())]
        calls = zip(shown, texts[len(shown) :], strict=False)
        messages = prompt(
            "stages/prompts/results.md", results=rows, evidence=calls, purpose=purpose, **values
        )
        return Request(messages, purpose, schema=schema, shares_prefix=bool(schema))

    return truncate_to_fit(render, results + tools, room)


def cut_notices(steps: Mapping[str, StepState], request: Request, placed: set[str]) -> list[Notice]:
    """Tells the reader which results the answer's writer saw only in part, whatever the model says."""
    shown = request.messages[-1].content
    if CUT not in shown:
        return []
    unplaced = ((label, step) for label, step in steps.items() if label not in placed)
    cut = [label for label, step in unplaced if as_data(_result(label, step)).strip() not in shown]
    message = f"The answer rests on results that were cut to fit: {_listed(cut)}."
    return [Notice(message=message)] if cut else []


def _most_telling(steps: Mapping[str, StepState], most: int) -> Mapping[str, StepState]:
    """Of too many steps: those that did not complete, then those that no other builds on."""
    if len(steps) <= most:
        return steps
    used = {need for step in steps.values() for need in step.needs}
    ranked = sorted(steps, key=lambda label: (steps[label].status == "completed", steps[label] in used))
    chosen = set(ranked[:most])
    return {label: step for label, step in steps.items() if label in chosen}


def _result(label: str, step: StepState) -> str:
    if not (step.spec.for_each and step.children):
        return step.result or ""
    return "\n".join(
        f"[{label}{item.id.removeprefix(step.id)}] {item.spec.item}\n"
        + (item.result or "" if item.status == "completed" else f"Error: {item.error}")
        for item in step.children
    )


def _sources(step: StepState) -> str:
    """Sorted, so that the prompt does not depend on which call was quickest."""
    return _listed(
        sorted([f"{s.location}{f' ({s.title})' if s.title else ''} [{s.kind}]" for s in step.sources()])
    )


def _listed(names: list[str]) -> str:
    more = [f"and {len(names) - LISTED} more"] if len(names) > LISTED else []
    return "; ".join(names[:LISTED] + more)
