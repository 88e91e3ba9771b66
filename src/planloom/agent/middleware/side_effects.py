"""Tool middleware that logs a side effect before it starts, and asks before it repeats one in doubt."""

import asyncio
from contextlib import suppress

from planloom.agent.middleware.approval import refusal
from planloom.agent.outcomes import StepFailed
from planloom.agent.tool_call import NextTool, Outcome, ToolCallContext
from planloom.core.events import Notice
from planloom.errors import ToolError
from planloom.tools import lingering
from planloom.tools.base import OutcomeUnknown, ToolOutput

CONFIRMED = "The user confirms that this call took effect. Its output was lost."
FINISH_SECONDS = 30
FINISHING = "{} cannot be stopped, so the run waits up to {} s for its result."


async def at_most_once(call: ToolCallContext, inner: NextTool) -> Outcome:
    while True:
        tries = call.tries
        asked = call.asked("in_doubt", tries)
        running = bool(tries) and not asked and lingering.has(call.idempotency_key)
        if not running and (asked or tries or call.session.state.effects.doubted(call.signature)):
            decision = call.answer_to("in_doubt", tries).in_doubt
            if decision == "done":
                return Outcome(True, ToolOutput(CONFIRMED), {"lost": True})
            if decision in (None, "fail"):
                raise StepFailed(
                    f"The call of {call.name} may or may not have happened, and was not repeated."
                )
        with suppress(OutcomeUnknown):  # it is in doubt now
            return await _log_and_run(call, inner, running=running)


async def _log_and_run(call: ToolCallContext, inner: NextTool, *, running: bool) -> Outcome:
    """`running` means that the thread of a cancelled try is still there, and `inner` will wait for it."""
    session = call.session
    if not running:
        await call.record_start(side_effect=True)
    session.acting.add(call.step.work)
    try:
        await session.journal.flush(durable=True)  # this also reads what other processes have written
        if not running and (reason := refusal(call)):
            raise ToolError(reason)
        return await inner()
    except asyncio.CancelledError:
        if session.state.lifecycle.cancelled and lingering.has(call.idempotency_key):
            await _wait_for_result(call, inner)
        raise
    finally:
        session.acting.discard(call.step.work)


async def _wait_for_result(call: ToolCallContext, inner: NextTool) -> None:
    """A sync tool cannot be stopped, so a cancel waits for its result rather than leave it in doubt."""
    session, task = call.session, asyncio.current_task()
    assert task
    session.record(Notice(message=FINISHING.format(call.name, FINISH_SECONDS)))
    session.finishing.add(task)
    timer = asyncio.get_running_loop().call_later(FINISH_SECONDS, task.cancel)
    try:
        with suppress(OutcomeUnknown):
            outcome = await inner()
            if outcome.output.changes and not outcome.output.saved:
                outcome = Outcome(False, ToolOutput("No file was saved: the run was cancelled."))
            session.record(call.result_event(outcome))
    finally:
        timer.cancel()
        session.finishing.discard(task)
