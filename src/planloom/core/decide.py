"""The run's policy: what happens next. `decide` reads only the state, so a log can be cut anywhere."""

from planloom.core import endings
from planloom.core.effects import signature
from planloom.core.events import Event, Halt, RunWaiting
from planloom.core.gaps import listed
from planloom.core.phases import new_round, replan, schedule
from planloom.core.reducers import ApprovalState
from planloom.core.rounds import Round
from planloom.core.state import RunState
from planloom.core.steps import StepState

CHANGED = "user changed requirements"
STUCK = "nothing that it waits for can finish"


def decide(state: RunState) -> list[Event]:
    """The events to record now. Call it again after them, until it gives none, `done` or `run_waiting`."""
    if updates := state.mode.updates(state):
        return updates
    if state.lifecycle.cancelled or state.lifecycle.halt:
        return endings.cut_short(state)
    if state.answer.stale:
        return endings.show(state, "")
    events = _standing_answers(state) or _advance(state)
    if events or state.work:
        return events
    if state.approvals.open:
        return [RunWaiting(approval_ids=tuple(state.approvals.open))]
    if lost := state.rounds[-1].lost:  # nothing is built on work that is only missing, and nothing is judged
        return [Halt(cause="error", error=_lost_message(lost))]
    return [step.ending("failed", error=STUCK) for step in state.rounds[-1].graph.unfinished]


def _lost_message(lost: list[StepState]) -> str:
    names, cause = listed([step.id for step in lost]), lost[0].pause and lost[0].pause.error
    return (
        f"The provider failed on {len(lost):,} of the steps ({names}). Resume the run to retry them. {cause}"
    )


def _standing_answers(state: RunState) -> list[Event]:
    """Answers the approvals that need no person: by the run's options, or because their step has ended."""
    answers: list[Event] = []
    for approval in state.approvals.open.values():
        asked, step = approval.request, approval.step
        if approval.on_call and (not step or step.finished):
            answers.append(approval.withdrawn("The step has ended.", in_doubt="fail"))
        elif asked.kind == "in_doubt":
            decision = state.effects.decision_on(signature(asked.tool, asked.arguments))
            if decision := decision or ("fail" if state.approvals.policy in ("deny", "unattended") else None):
                answers.append(approval.answered(decision != "fail", in_doubt=decision))
        elif overtaken(state, approval):
            answers.append(approval.withdrawn("A follow-up has changed the request."))
        elif state.approvals.covers(asked.grant):
            answers.append(approval.answered(True, always=True))
        elif asked.kind == "question":
            answers += [] if state.approvals.policy == "ask" else [approval.answered(False)]
        elif state.approvals.policy == "unattended":
            answers.append(approval.answered(asked.kind != "tool"))
        elif state.approvals.policy != "ask":
            answers.append(approval.answered(state.approvals.policy == "grant"))
    return answers


def overtaken(state: RunState, approval: ApprovalState) -> bool:
    """Whether a follow-up has come that withdraws the request. A call in doubt stays in doubt."""
    if approval.step:
        return approval.request.kind != "in_doubt" and bool(state.unread(approval.step))
    return state.outdated(state.rounds[approval.request.round - 1])


def _advance(state: RunState) -> list[Event]:
    if not state.rounds:
        return [new_round(state)] if state.mode.ready(state) else []
    round_ = state.rounds[-1]
    if round_.replanning.running:
        return [round_.phase("replanning", "done", round_.reasoning)]
    return _wind_down(state, round_) if state.outdated(round_) else state.mode.decide(state)


def _wind_down(state: RunState, round_: Round) -> list[Event]:
    """After a follow-up: skips what has not started, lets the rest finish, and plans again."""
    skipped: list[Event] = []
    for step in round_.graph.unfinished:
        if step.pause and step.pause.error is not None:  # it failed, and was to be tried again
            skipped.append(step.ending("failed", error=step.pause.error, result=step.pause.result))
        elif step.status == "pending" or (step.pause and step.pause.waits_for in ("plan", "repeat")):
            skipped.append(step.ending("skipped", error=CHANGED))
    if skipped or round_.graph.unfinished:
        return skipped or schedule(state, round_)
    return replan(state, round_, "The user sent a follow-up: " + state.follow_ups[-1])
