"""Runs one step within its time limit, and records how it ended."""

import asyncio
import math

from planloom.agent.outcomes import Paused, StepFailed
from planloom.agent.session import Session
from planloom.agent.transcript import Transcript
from planloom.common.concurrency import Deadline
from planloom.core.events import Event, StepPaused
from planloom.core.options import USUAL_TURNS
from planloom.core.state import RunState
from planloom.core.steps import StepState
from planloom.core.work import Work
from planloom.models.protocol import ModelError
from planloom.models.structured import Unreadable
from planloom.steps.attachments import restore_attachments
from planloom.steps.chain import run_chain
from planloom.steps.context import Wrapper
from planloom.steps.repeat import Repeat


async def run_step(session: Session, work: Work, own: Wrapper | None = None) -> None:
    state = session.state
    step = state.step(work.round, work.step_id)
    limit = _time_limit(state, step)
    task = asyncio.current_task()
    assert task

    def time_out() -> None:
        """Recording the failure is what cancels the task, so a tool that ignores that holds nothing up."""
        if not task.cancelling():
            session.record(_timed_out(state, step))

    try:
        with Deadline(limit - step.timer.worked, time_out):
            await restore_attachments(session)
            output = await run_chain(session, step, own)
        ending: Event = step.ending(
            "completed", result=output.text, doubts=output.doubts, data=output.data, reused=output.reused
        )
    except Repeat as again:
        ending = step.event(StepPaused, waits_for="repeat", result=again.result)
    except Paused as pause:
        ending = step.event(StepPaused, waits_for=pause.waits_for, approval_id=pause.approval_id)
    except (StepFailed, Unreadable, ModelError) as error:
        if isinstance(error, ModelError) and _ends_run(step, error):
            raise
        findings = (error.findings if isinstance(error, StepFailed) else None) or Transcript(step).findings()
        if isinstance(error, ModelError) and error.by_provider:
            ending = step.event(StepPaused, waits_for="provider", error=str(error), result=findings)
        else:
            ending = state.mode.failure(step, str(error), findings)
    if not task.cancelling():
        session.record(ending)


def _time_limit(state: RunState, step: StepState) -> float:
    if step.spec.columns:  # a table's limit is for each request
        return math.inf
    if step.spec.kind != "react":
        return state.rules.dag_step_timeout
    transcript = Transcript(step)  # the time grows with the turns that it may take
    turns = len(transcript.turns) + transcript.turns_left(state.rules.react_max_iterations)
    return state.rules.dag_step_timeout * max(turns / USUAL_TURNS, 1)


def _ends_run(step: StepState, error: ModelError) -> bool:
    """Nothing continues without a mode's own step, such as a draft, and only a failed run can be resumed."""
    return error.ends_run or (step.spec.kind != "task" and error.kind != "refusal")


def _timed_out(state: RunState, step: StepState) -> Event:
    unknown = [effect for effect in state.effects.calls.values() if effect.step is step and effect.unknown]
    doubt = f" Its call of {unknown[0].call.tool} may or may not have taken effect." if unknown else ""
    error = f"It timed out after {_time_limit(state, step):g} s (DAG_STEP_TIMEOUT).{doubt}"
    return state.mode.failure(step, error, Transcript(step).findings())
