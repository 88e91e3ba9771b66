"""Tool middleware that skips a side effect that a task has already had, and detects an agent's loops."""

import json
from collections.abc import Mapping

from planloom.agent.outcomes import StepFailed
from planloom.agent.tool_call import NextTool, Outcome, ToolCallContext
from planloom.agent.transcript import Transcript
from planloom.core.effects import signature
from planloom.core.events import StepNote, StepProgress
from planloom.core.messages import ToolCall
from planloom.core.steps import StepState
from planloom.errors import ToolError
from planloom.tools.base import Tool, ToolOutput

WARNING = (
    "Not run: you have made this very call twice, with the same outcome. Use what you have or try "
    "something else. Repeating it again ends the step."
)


async def skip_repeats(call: ToolCallContext, inner: NextTool) -> Outcome:
    step = call.step
    if _used_before_correction(step, call.name):
        raise ToolError(f"Not run: {call.name} has had its effect already. Correct your text only.")
    # In team mode, another teammate may have had this task before.
    for effect in (
        call.session.state.effects.calls.values() if step.earlier and not step.spec.repetition else ()
    ):
        same_task = effect.step is not step and (effect.step.round, effect.step.id) == (step.round, step.id)
        if same_task and effect.result and effect.result.ok and effect.signature == call.signature:
            text = f"Not run again: an earlier attempt did this, and got:\n{effect.result.content}"
            return Outcome(True, ToolOutput(text))
    return await inner()


def _used_before_correction(step: StepState, tool: str) -> bool:
    """Whether the step used this tool before it was asked to correct its citations."""
    used = False
    for entry in step.journal:
        if isinstance(entry, StepNote) and entry.kind == "citations":
            return used
        used |= isinstance(entry, StepProgress) and entry.tool == tool
    return False


class Cycles:
    """Finds a step's calls that only repeat earlier ones."""

    def __init__(self, step: StepState, tools: Mapping[str, Tool]) -> None:
        self._transcript, self._tools = Transcript(step), tools
        self._turns_read = 0
        self._seen: set[str] = set()
        self._outcomes: dict[str, list[str]] = {}

    def is_cycle(self, call: ToolCall) -> bool:
        """True for a third identical call with the same outcome. Raises `StepFailed` for a fourth."""
        known = max(len(self._transcript.update().turns) - 1, 0)  # only what the model knew when it asked
        for earlier, result in self._transcript.made(self._turns_read, known):
            made = _same(earlier)
            if (
                made not in self._seen
                and earlier.name in self._tools
                and not self._tools[earlier.name].read_only
            ):
                self._outcomes.clear()  # something new has changed the world, so outcomes may differ now
            self._seen.add(made)
            pictures = "".join(image.sha256 for image in result.images)
            self._outcomes.setdefault(made, []).append(result.content + pictures)
        self._turns_read = known
        outcomes = self._outcomes.get(_same(call), []) if self._outcomes else []
        if WARNING in outcomes:
            raise StepFailed(f"It kept repeating the same call of {call.name}.")
        return len(outcomes) >= 2 and outcomes[-1] == outcomes[-2]


def _same(call: ToolCall) -> str:
    try:
        return signature(call.name, json.loads(call.arguments))
    except (ValueError, RecursionError):
        return call.name + call.arguments
