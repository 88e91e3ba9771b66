"""What the steps' tools did and returned, so that the verdict need not take an agent's word."""

import json
from collections.abc import Sequence

from planloom.agent.truncation import clip, shares
from planloom.core.events import StepProgress, ToolResult
from planloom.core.steps import StepState

LISTED = 20  # calls of one step
ARGUMENT_CHARS = 2000  # of a call that only read; what a call wrote is limited by the window alone
# The agents have read the outputs once already, and reading all of them again would double a run's cost.
OUTPUT_CHARS, LEAST_OUTPUT_CHARS = 2000, 120
Call = tuple[StepProgress, ToolResult | None]


def evidence(steps: Sequence[StepState], *, whole_outputs: bool) -> list[str]:
    """A text for each step."""
    made = [_calls(step) for step in steps]
    listed = [_most_telling(calls) for calls in made]
    sizes = [len(result.content) if result else 0 for calls in listed for _, result in calls]
    allowed = iter(sizes if whole_outputs else shares(sizes, OUTPUT_CHARS))
    texts = []
    for step, calls, shown in zip(steps, made, listed, strict=True):
        lines = [_line(step, *call, max(next(allowed), LEAST_OUTPUT_CHARS)) for call in shown]
        lines += [f"… and {len(calls) - LISTED} more calls"] if calls[LISTED:] else []
        texts.append("\n".join(lines))
    return texts


def _calls(step: StepState) -> list[Call]:
    results = {(result.step_id, result.call_id): result for result in step.tool_results()}
    return [
        (entry, results.get((member.id, entry.call_id or "")))
        for member in step.family()
        for entry in member.journal
        if isinstance(entry, StepProgress)
    ]


def _most_telling(calls: list[Call]) -> list[Call]:
    """Side effects before look-ups, and late ones before early ones, but in the order they were made."""
    ranked = sorted(range(len(calls)), key=lambda index: (bool(calls[index][0].side_effect), index))
    return [calls[index] for index in sorted(ranked[-LISTED:])]


def _line(step: StepState, call: StepProgress, result: ToolResult | None, chars: int) -> str:
    arguments = json.dumps(call.arguments, ensure_ascii=False)
    made = f"{call.tool} {arguments if call.side_effect else clip(arguments, ARGUMENT_CHARS)}"
    if not result:
        return f"{made} (no result)"
    if result.content == step.result:
        return f"{made} returned the step's result"
    return f"{made} {'returned' if result.ok else 'failed'}: {clip(result.content, chars)}"
