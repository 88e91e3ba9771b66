"""Routes that start, list, stream and control runs."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any, Literal

from fastapi import Header, HTTPException, Query, Response

from planloom.api.attachments import Attached
from planloom.api.plan_file import dump_plan
from planloom.api.result import RecordedRequest, read_requests, result_of
from planloom.api.reuse import as_before
from planloom.api.run import Run
from planloom.api.undo import UndoResult
from planloom.core.events import RunStatus
from planloom.core.export import plan_of
from planloom.core.options import Attachment
from planloom.core.state import RunState
from planloom.errors import RunConflict
from planloom.modes import ModeName
from planloom.server import schemas
from planloom.server.files import uploaded
from planloom.server.guard import guarded_router
from planloom.server.once import IdempotencyKey
from planloom.server.schemas import Id, PageSize
from planloom.server.service import CallerService, Service
from planloom.server.streams import STREAM, BoundRun, Stream, event_frames
from planloom.store import RunSummary

router = guarded_router("/api", "runs")
MAX_SEQ = 2**31 - 1


async def _start(
    service: Service,
    goal: str,
    mode: ModeName,
    options: schemas.RunOptions,
    *,
    outlives_server: bool = False,
    key: str | None = None,
) -> Run:
    left_out = ("goal", "q", "mode", "attachments")
    given = {name: value for name, value in options if value is not None and name not in left_out}
    given["attachments"] = uploaded(options.attachments, service.engine) if options.attachments else None
    questions = outlives_server or "approvals" in options.model_fields_set  # as in `Engine.stream`
    return await service.start(
        goal, mode=mode, outlives_server=outlives_server, questions=questions, key=key, **given
    )


@router.post("/runs", status_code=201)
async def start_run(
    service: CallerService, body: schemas.NewRun, idempotency_key: IdempotencyKey = None
) -> schemas.RunCreated:
    """Starts a run that outlives this request, its listeners and the server."""

    async def start() -> str:
        if begun := await service.turn_begun_with(idempotency_key, body.conversation_id):
            return begun
        run = await _start(service, body.goal, body.mode, body, outlives_server=True, key=idempotency_key)
        await service.engine.log.summary(run.id)  # the answer promises that the run is in the log
        return run.id

    return schemas.RunCreated(run_id=await service.once.do(idempotency_key, service.engine.owner, start))


async def _state_if_begun_here(service: Service, run_id: str, otherwise: str) -> RunState:
    state = await service.engine.handle(run_id).state()
    if state.options.workspace != str(service.engine.workspace):
        raise RunConflict(
            f"Run {run_id} began in the workspace {state.options.workspace}, not in this server's. "
            + otherwise
        )
    return state


@router.post("/runs/{run_id}/rerun", status_code=201)
async def rerun(service: CallerService, run_id: Id, body: schemas.Rerun) -> schemas.RunCreated:
    """Starts a run with the same goal, which reuses this one."""
    state = await _state_if_begun_here(service, run_id, f"Run it again with `planloom run --reuse {run_id}`.")
    given = {name: value for name, value in body if value is not None and name != "attachments"}
    arguments: dict[str, Any] = {**as_before(state), "conversation_id": state.conversation_id, **given}
    arguments["reuse"] = run_id
    if "approve" not in body.model_fields_set:  # or it might run a plan that the user never accepted
        reviews = [approval for approval in state.approvals.all.values() if approval.request.kind == "plan"]
        arguments["approve"] = state.options.approve or any(not approval.granted for approval in reviews[-1:])
    paths = body.attachments or [each.path for each in state.options.attachments if each.path]
    arguments["attachments"] = uploaded(paths, service.engine) if paths else None
    if body.allow_tools is None:  # a rerun must not gain tools that the run was denied
        arguments["deny_tools"] = [
            *body.deny_tools,
            *(await service.engine.toolbox()).keys() - state.options.tools,
        ]
    run = await service.start(outlives_server=True, **arguments)
    return schemas.RunCreated(run_id=run.id)


@router.post("/runs/{run_id}/undo")
async def undo_run(service: CallerService, run_id: Id) -> UndoResult:
    """Puts back the files that the run changed. One that has changed since is left alone."""
    await _state_if_begun_here(service, run_id, f"Undo it with `planloom undo {run_id}`.")
    return await service.engine.handle(run_id).undo()


@router.post("/runs/{run_id}/conversation")
async def go_on_from_run(service: CallerService, run_id: Id) -> schemas.ConversationCreated:
    """The conversation that continues this run. If it has none, it becomes the first turn of one."""
    return schemas.ConversationCreated(conversation_id=await service.engine.log.conversation_from(run_id))


@router.get("/runs/{run_id}/requests")
async def list_requests(
    service: CallerService, run_id: Id, step_id: str | None = None
) -> list[RecordedRequest]:
    """Each request as its model got it, with the reply."""
    return await read_requests(service.engine.log, run_id, step_id, hide_drafts=True)


def _bound_route(mode: ModeName) -> Callable[..., Awaitable[Response]]:
    async def stream_run(service: CallerService, body: schemas.Question) -> Response:
        """Starts a run and streams its events. Hanging up cancels it."""
        bound = BoundRun(await _start(service, body.q, mode, body))
        return Stream(service, event_frames(bound.events()), bound)

    return stream_run


for mode in ("dag", "react", "auto"):
    router.post(f"/{mode}", name=f"stream_{mode}", response_class=Response, responses=STREAM)(
        _bound_route(mode)
    )


@router.get("/runs")
async def list_runs(
    service: CallerService,
    limit: PageSize = 50,
    before: Id | None = None,
    conversation_id: Id | None = None,
    status: RunStatus | None = None,
) -> schemas.RunPage:
    """Newest first."""
    runs = await service.engine.log.runs(
        limit=limit + 1, before=before, conversation_id=conversation_id, status=status
    )
    return schemas.RunPage(runs=runs[:limit], next=runs[limit - 1].run_id if len(runs) > limit else None)


@router.get("/runs/{run_id}")
async def get_run(service: CallerService, run_id: Id) -> schemas.RunDetail:
    summary = await service.engine.log.summary(run_id)
    state = await service.engine.handle(run_id).state(shown=True)
    result = result_of(state, None, running=summary.status == "running")
    return schemas.RunDetail(
        **dict(summary),
        steps=result.steps,
        approvals=result.approvals if summary.status in ("running", "waiting", "interrupted") else (),
        files=result.files,
        sources=result.sources,
    )


@router.delete("/runs/{run_id}", status_code=204)
async def delete_run(service: CallerService, run_id: Id) -> None:
    """Removes a run from the log. The files that it wrote stay."""
    await service.engine.log.delete(run_id)


@router.get("/runs/{run_id}/events", response_class=Response, responses=STREAM)
async def stream_events(
    service: CallerService, run_id: Id, last_event_id: Annotated[int, Header(ge=0, le=MAX_SEQ)] = 0
) -> Response:
    """The run's events after `Last-Event-ID`, live, until its last `done`."""
    log = service.engine.log  # an unknown run must be refused before the stream begins
    await (log.owner_of(run_id) if run_id in service.engine.runner.running else log.summary(run_id))
    return Stream(service, event_frames(service.engine.handle(run_id).events(last_event_id)))


@router.get(
    "/runs/{run_id}/plan",
    response_class=Response,
    responses={200: {"content": {"application/json": {}, "application/yaml": {}}}},
)
async def export_plan(
    service: CallerService,
    run_id: Id,
    format: Literal["json", "yaml"] = "json",
    round: Annotated[int | None, Query(ge=1)] = None,
) -> Response:
    """The run's plan, or an earlier round's, as `plan` in a new run and `--plan FILE` take it."""
    state = await service.engine.handle(run_id).state()
    if not any(each.steps for each in state.rounds[:round]):
        raise HTTPException(409, f"Run {run_id} has no plan.")
    return Response(dump_plan(plan_of(state, up_to=round), format), media_type=f"application/{format}")


@router.post("/runs/{run_id}/messages")
async def send_follow_up(
    service: CallerService, run_id: Id, body: schemas.NewMessage, idempotency_key: IdempotencyKey = None
) -> RunSummary:
    async def send() -> str:
        run = await service.resumable_handle(run_id)
        if (state := await run.state()).lifecycle.cancelled:
            await run.cancel()  # waits for its end, so that the caller can start the next run
            raise RunConflict(
                f"Run {run_id} was cancelled, and takes no follow-up. Resume it, or start another."
            )
        if body.attachments and (state.mode.name == "direct" or "read_file" not in state.options.tools):
            raise HTTPException(400, f"Run {run_id} cannot read files. Attach them to the next run.")
        uploaded(body.attachments, service.engine)
        attached = Attached(tuple(Attachment(path=path) for path in body.attachments))
        await run.follow_up(attached.goal(body.content), plan=body.plan)
        return run_id

    await service.once.do(idempotency_key, (service.engine.owner, run_id), send)
    return await service.engine.log.summary(run_id)


@router.post("/runs/{run_id}/approvals/{approval_id:path}")
async def answer_approval(
    service: CallerService,
    run_id: Id,
    approval_id: Id,
    body: schemas.Decision,
    idempotency_key: IdempotencyKey = None,
) -> RunSummary:
    run = await service.resumable_handle(run_id)
    if not (approval := (await run.state()).approvals.all.get(approval_id)):
        raise HTTPException(404, f"Run {run_id} has no approval '{approval_id}'.")
    if body.granted is None and approval.request.kind not in ("in_doubt", "question"):
        raise HTTPException(400, "`granted` is missing. Give true or false.")

    async def answer() -> str:
        await run.answer(approval_id, body.granted is not False, **body.model_dump(exclude={"granted"}))
        return run_id

    await service.once.do(idempotency_key, (service.engine.owner, run_id, approval_id), answer)
    return await service.engine.log.summary(run_id)


@router.post("/runs/{run_id}/cancel")
async def cancel_run(service: CallerService, run_id: Id) -> RunSummary:
    """Answers once the run has stopped."""
    await service.engine.handle(run_id).cancel()
    return await service.engine.log.summary(run_id)


@router.post("/runs/{run_id}/resume")
async def resume_run(
    service: CallerService, run_id: Id, body: schemas.Resumption | None = None
) -> schemas.RunResuming:
    """Resumes a run that was interrupted, failed, was cancelled or spent its budget."""
    run = await service.resumable_handle(run_id)
    service.check_capacity()
    after = await run.resume(**body.model_dump(exclude_none=True) if body else {})
    return schemas.RunResuming(run_id=run_id, after=after)
