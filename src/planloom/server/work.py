"""Routes for a run's timeline report and its draft documents."""

import asyncio

from planloom.api.report import Report
from planloom.core.drafts import shown
from planloom.core.events import Event
from planloom.core.steps import StepState
from planloom.modes.spec.criteria import criteria_states
from planloom.runtime.documents import as_on_disk
from planloom.server import schemas
from planloom.server.guard import guarded_router
from planloom.server.schemas import Id
from planloom.server.service import CallerService

router = guarded_router("/api", "runs")


@router.get("/runs/{run_id}/report")
async def get_report(service: CallerService, run_id: Id) -> schemas.RunReport:
    """Where the run's time went, what each round kept, and how a spec's criteria stand."""
    return await asyncio.to_thread(_report, await service.engine.log.read(run_id))


@router.get("/runs/{run_id}/drafts")
async def get_drafts(service: CallerService, run_id: Id) -> dict[str, str]:
    """By approval id, each document that awaits review, with any edits made to its file."""
    state, drafts = await service.engine.handle(run_id).state(), {}
    for approval_id, approval in state.approvals.open.items():
        if approval.request.document is not None:
            workspace = service.engine.workspace_of(state.options)
            text = await asyncio.to_thread(
                as_on_disk, workspace, service.engine.settings, approval.request.subject
            )
            drafts[approval_id] = approval.request.document if text is None else text
    return drafts


def _report(events: list[Event]) -> schemas.RunReport:
    report = Report(list(map(shown, events)))
    state, timeline = report.state, report.timeline
    critical = set(timeline.critical())
    intervals = [
        schemas.Interval(
            step=_reference(step), kind=each.kind, start=each.start, end=each.end, critical=each in critical
        )
        for step in state.steps
        for each in timeline.intervals(step)
    ]
    criteria = [
        schemas.CriterionState(
            id=each.id, text=each.text, steps=list(map(_reference, each.steps)), judged=each.judged
        )
        for each in criteria_states(state)
    ]
    return schemas.RunReport(
        seq=state.lifecycle.seq,
        intervals=intervals,
        most_at_once=timeline.most_at_once,
        kept=[list(map(_reference, state.kept(round_))) for round_ in state.rounds],
        criteria=criteria,
    )


def _reference(step: StepState) -> schemas.StepReference:
    return step.round, step.id
