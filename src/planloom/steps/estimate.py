"""Asks the user before a table or a fan-out spends more than `confirm_tokens`."""

from itertools import count
from statistics import fmean

from planloom.agent.outcomes import Paused
from planloom.agent.session import Session
from planloom.core.effects import short_hash
from planloom.core.events import Approval, FollowUp, ModelCall
from planloom.core.messages import Usage
from planloom.core.reducers import ApprovalState
from planloom.core.steps import StepState
from planloom.core.table import Estimate


def unconfirmed_limit(session: Session, step: StepState) -> int | None:
    """The tokens above which the step must still ask. Acts on the answer, if it has asked already."""
    state, asked = session.state, _asked(session, step)
    if not asked:
        return state.options.confirm_tokens
    last = asked[-1]
    if last.granted:
        return None
    if not last.answer:
        raise Paused("approval", last.request.approval_id)
    if last.sent_back and not state.unread(step):
        session.record(FollowUp(content=last.answer.comment or ""))
    if state.unread(step):
        raise Paused("plan")  # the step is skipped, and the planner is asked again
    assert last.request.estimate
    raise confirm(session, step, last.request.estimate)  # the denial ended the run, and it has been resumed


def confirm(session: Session, step: StepState, estimate: Estimate) -> Paused:
    cost = "" if estimate.cost is None else f" (${estimate.cost:,.2f})"
    subject = (
        f"Step {step.id} would take about {estimate.tokens:,} tokens{cost} for {estimate.items:,} items."
    )
    id_ = _approval_id(session, step, len(_asked(session, step)))
    about = {"round": step.round, "step_id": step.id, "subject": subject, "estimate": estimate}
    session.record(
        Approval.model_validate(about | {"approval_id": id_, "status": "requested", "kind": "estimate"})
    )
    return Paused("approval", id_)


def of_fan_out(step: StepState, items: int, concurrency: int) -> Estimate:
    """From the items that have run."""
    ran = step.children
    calls = (each for member in step.family() for each in member.journal if isinstance(each, ModelCall))
    used, times = sum((call.usage for call in calls), Usage()), items / len(ran)
    seconds = fmean(
        (child.timer.ended or 0) - (child.timer.started or child.timer.ended or 0) for child in ran
    )
    return Estimate(
        items=items,
        sample=tuple(
            {"item": child.spec.item, "result": child.result, "error": child.error} for child in ran
        ),
        tokens=round((used.input_tokens + used.output_tokens) * times),
        cost=None if used.cost is None else used.cost * times,
        seconds=round(seconds * items / min(concurrency, items), 1),
    )


def _asked(session: Session, step: StepState) -> list[ApprovalState]:
    asked = []
    for number in count():
        if not (approval := session.state.approvals.all.get(_approval_id(session, step, number))):
            break
        asked.append(approval)
    return asked


def _approval_id(session: Session, step: StepState, number: int) -> str:
    return short_hash(session.state.run_id, step.work.key, "estimate", number)[:12]
