"""Runs a turn's tool calls: neighbouring read-only ones in parallel, the others one by one."""

import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from planloom.agent.middleware.chains import call_tool, check_tool_call
from planloom.agent.outcomes import Paused, RunFailed, StepFailed
from planloom.agent.session import Session
from planloom.agent.tool_call import Outcome, ToolCallContext
from planloom.agent.transcript import REPORT_FAILURE, Transcript
from planloom.common.concurrency import together
from planloom.core.effects import signature
from planloom.core.messages import ToolCall
from planloom.core.steps import StepState
from planloom.errors import SignInNeeded, ToolError
from planloom.models.protocol import Schema
from planloom.tools.base import Tool, ToolOutput
from planloom.tools.schemas import schema_validator

MAX_CALLS_A_TURN = 100
NOT_ALONE = "Not taken: read the results of this turn's other calls. If the task still fails, call it alone."
NOT_SIGNED_IN = "Not run: the server refused the sign-in. Once the run has been resumed, make the call again."
REPEATED = (
    "Not run: you have made this very call twice, with the same outcome. Use what you have or try "
    "something else. Repeating it again ends the step."
)


@dataclass(frozen=True)
class Action:
    """A tool of the engine's own. It only affects the run and is safe to repeat, so has no middleware."""

    schema: Schema
    run: Callable[[dict[str, Any], str], Awaitable[str]]  # the arguments and the call's id
    optional: bool = False  # it is not offered to a step whose planner listed the tools that it needs


class Calls:
    def __init__(
        self, session: Session, step: StepState, tools: Mapping[str, Tool], *, direct: bool = False
    ) -> None:
        self._session, self._step, self._tools, self._direct = session, step, tools, direct
        self.actions: dict[str, Action] = {}
        self._loops = LoopDetector(step, tools)

    async def run(self, calls: Sequence[ToolCall]) -> None:
        """Every call gets a result in the log, unless the step pauses or ends."""
        turn: list[ToolCallContext] = []
        for number, written in enumerate(calls):
            call = ToolCallContext(self._session, self._step, written.id, written.name, self._direct, turn)
            try:
                if number >= MAX_CALLS_A_TURN:
                    raise ToolError(f"Not run: a turn may make at most {MAX_CALLS_A_TURN} calls.")
                await self._check(call, written)
                turn.append(call)
            except ToolError as error:
                self._session.record(call.result_event(self._refused(error)))
        for parallel, group in groupby(turn, lambda call: call.name not in self.actions and call.parallel):
            if len(batch := list(group)) > 1 and parallel:
                await together(map(self._run, batch))
            else:
                for call in batch:
                    await self._run(call)
        if self._direct and self._session.state.unread(self._step) and not self._step.tool_results()[-1].ok:
            raise Paused("plan")  # the next plan, and no agent, decides what becomes of it

    async def _check(self, call: ToolCallContext, written: ToolCall) -> None:
        if self._loops.is_loop(written):
            raise ToolError(REPEATED)
        if call.name == REPORT_FAILURE and call.name not in self._tools:
            raise ToolError(NOT_ALONE)
        if action := self.actions.get(call.name):
            call.arguments = schema_validator(call.name, action.schema.parameters)(_arguments(written))
        elif tool := self._tools.get(call.name):
            call.tool, call.arguments = tool, _arguments(written)
            await check_tool_call(call)
        else:
            raise ToolError(f"There is no tool '{call.name}'. Use one of those on offer.")

    async def _run(self, call: ToolCallContext) -> None:
        try:
            if action := self.actions.get(call.name):
                if not call.starts:
                    await call.record_start(side_effect=False)
                outcome = Outcome(True, ToolOutput(await action.run(call.arguments, call.id)))
            else:
                outcome = await call_tool(call)
        except ToolError as error:
            outcome = self._refused(error)
        except SignInNeeded as error:
            if not call.tool.read_only:  # or else it would be in doubt
                self._session.record(call.result_event(Outcome(False, ToolOutput(NOT_SIGNED_IN))))
            raise RunFailed(str(error)) from None
        self._session.record(call.result_event(outcome))

    def _refused(self, error: ToolError) -> Outcome:
        return Outcome(False, ToolOutput(self._session.resources.settings.redact(str(error))))


class LoopDetector:
    """Finds a step's calls that only repeat earlier ones."""

    def __init__(self, step: StepState, tools: Mapping[str, Tool]) -> None:
        self._transcript, self._tools = Transcript(step), tools
        self._turns_read = 0
        self._seen: set[str] = set()
        self._outcomes: dict[str, list[str]] = {}

    def is_loop(self, call: ToolCall) -> bool:
        """True for a third identical call with the same outcome. Raises `StepFailed` for a fourth."""
        tool = self._tools.get(call.name)
        if tool and tool.read_only and (not tool.builtin or tool.name == "web_fetch"):
            return False  # it may be polling, which only the turn limit ends
        known = max(len(self._transcript.update().turns) - 1, 0)  # only what the model knew when it asked
        for earlier, result in self._transcript.made(self._turns_read, known):
            made = _signature(earlier)
            if (
                made not in self._seen
                and earlier.name in self._tools
                and not self._tools[earlier.name].read_only
            ):
                self._outcomes.clear()  # something new has changed the world, so outcomes may differ now
            self._seen.add(made)
            images = "".join(image.sha256 for image in result.images)
            self._outcomes.setdefault(made, []).append(result.content + images)
        self._turns_read = known
        outcomes = self._outcomes.get(_signature(call), []) if self._outcomes else []
        if REPEATED in outcomes:
            raise StepFailed(f"It kept repeating the same call of {call.name}.")
        return len(outcomes) >= 2 and outcomes[-1] == outcomes[-2]


def _signature(call: ToolCall) -> str:
    try:
        return signature(call.name, json.loads(call.arguments))
    except (ValueError, RecursionError):
        return call.name + call.arguments


def _arguments(call: ToolCall) -> dict[str, Any]:
    try:
        arguments = json.loads(call.arguments or "{}", strict=False)
    except (ValueError, RecursionError) as error:
        raise ToolError(f"The arguments are not valid JSON ({error}).") from None
    if not isinstance(arguments, dict):
        raise ToolError("The arguments must be a JSON object.")
    return arguments
