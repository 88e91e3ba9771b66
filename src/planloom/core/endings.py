"""How a run ends, and what its answer is when no model writes one."""

from collections import Counter

from planloom.core.events import Answer, Done, EndStatus, Event
from planloom.core.fan_out import FAILURES_NAMED
from planloom.core.gaps import describe
from planloom.core.placing import readable
from planloom.core.state import RunState
from planloom.core.steps import StepState

NOTHING_FOUND = "(goal not achieved)"


def show(state: RunState, text: str) -> list[Event]:
    """The events that turn the answer as shown into `text`, never doubling any of it."""
    shown = state.answer.text
    if text.startswith(shown):
        return [Answer(status="delta", content=text[len(shown) :])] if text != shown else []
    return (
        [Answer(status="reset"), Answer(status="delta", content=text)] if text else [Answer(status="reset")]
    )


def done(state: RunState, status: EndStatus, error: str | None = None) -> Done:
    return Done(
        status=status,
        answer=state.answer.text,
        error=error,
        usage=state.usage.total,
        partial=status in ("cancelled", "failed") and bool(state.answer.pieces),
        files=tuple(state.outputs.files),
        sources=tuple(state.outputs.sources),
    )


def findings(state: RunState) -> str:
    """The completed steps' results, each under its id."""
    steps = [step for round_ in state.rounds for step in round_.steps if step.status == "completed"]
    uses = Counter(step.id for step in steps)

    def heading(step: StepState) -> str:
        return f"{step.id} (round {step.round})" if uses[step.id] > 1 else step.id

    sections = (f"### {state.mode.heading(step) or heading(step)}\n\n{readable(step)}" for step in steps)
    return "\n\n---\n\n".join(sections) or NOTHING_FOUND


def doubts(state: RunState) -> list[str]:
    steps = (step for step in state.steps if step.status == "completed" and step.doubts)
    return [f"Step {step.id}: {' '.join((step.doubts or '').split())}" for step in steps]


def postscript(state: RunState) -> str:
    """What the reader must be told, whatever the model wrote."""
    gaps = map(describe, state.rounds[-1].gaps if state.rounds else ())
    notes = [f"> {note}" for note in [*gaps, *doubts(state)]]
    return "".join(f"\n\n{note}" for note in notes + state.mode.postscript(state))


def missed(state: RunState, error: str | None = None, found: str | None = None) -> list[Event]:
    answer = (found or findings(state)) + postscript(state)
    return show(state, answer) or [done(state, "not_achieved", error)]


def with_output(state: RunState, output: StepState) -> list[Event]:
    failed = [step for step in state.steps if step.status == "failed"]
    error = None
    if failed:
        first = next((step for step in failed if step.timer.started is not None), failed[0])
        error = f"{len(failed):,} of the steps failed: {', '.join(s.id for s in failed[:FAILURES_NAMED])}. "
        error += f"'{first.id}': {first.error}"
    elif output.status != "completed":
        error = f"The output step '{output.id}' was skipped, because {output.reason or output.error}."
    text = output.result or "" if output.status == "completed" else findings(state)
    return show(state, text) or [done(state, "not_achieved" if error else "achieved", error)]


def cut_short(state: RunState) -> list[Event]:
    """Ends a run that was cancelled, met an error or spent its budget."""
    if state.lifecycle.cancelled or not state.lifecycle.halt:
        return [done(state, "cancelled")]
    if state.lifecycle.halt.cause == "error":
        return [done(state, "failed", state.lifecycle.halt.error)]
    round_ = state.rounds[-1] if state.rounds else None
    answering = round_ is not None and round_.answering.started
    under_way = (work for work in state.work if work.kind != "answer" or answering)
    if state.lifecycle.halt.cause == "budget" and any(
        work.key not in state.lifecycle.stalled for work in under_way
    ):
        return []  # those calls are paid for, so they may finish
    return missed(
        state, state.lifecycle.halt.error, round_.verdict.final_answer if round_ and round_.verdict else None
    )
