"""Commands that act on an existing run: resume, approve, deny, follow-up, cancel and undo.

If the run is waiting or was interrupted, it continues in this process.
"""

import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from planloom.api.arguments import checked_text
from planloom.api.engine import Engine
from planloom.api.run import Run
from planloom.cli import Exit, launch
from planloom.cli.display.questions import chosen, question
from planloom.cli.display.terminal import say
from planloom.cli.display.undone import say_undone
from planloom.cli.editor import read_text
from planloom.cli.lookup import find_run, read_run, stored_runs
from planloom.cli.options import DEFAULTS, NO_BUDGET, BudgetOptions, EngineOptions, InDoubtChoice, RunId, Yes
from planloom.cli.watch import watching
from planloom.common.settings import Settings
from planloom.core.drafts import shown
from planloom.core.events import Approval, FollowUp
from planloom.core.state import RunState
from planloom.errors import RunConflict, UsageError
from planloom.modes import state_from

SENT = "Sent. The run {} continues in another process."
IN_DOUBT = "Answer with: planloom approve RUN_ID --in-doubt rerun|done|fail"
ApprovalId = Annotated[str | None, Parameter(help="Needed only when the run has several questions open.")]
Json = Annotated[bool, Parameter(help="If the run continues here, print its new events as lines of JSON.")]


async def resume(
    run_id: str,
    /,
    *,
    yes: Yes = False,
    in_doubt: InDoubtChoice = None,
    reply: str | None = None,
    json: bool = False,
    options: EngineOptions = DEFAULTS,
    budget: BudgetOptions = NO_BUDGET,
) -> int:
    """Resume a run.

    Args:
        run_id: The run's id, the start of it, or `last`. It keeps its model and tools unless you give others.
        reply: Your reply to the question that the run asks.
        json: Print every new event as a line of JSON, and nothing else.
    """
    limits = budget.arguments()
    past = await read_run(run_id)
    state = state_from(past)
    asked = state.approvals.questions
    reply = chosen(asked[0].request, reply) if reply and asked else reply
    with watching(json) as watcher:
        if not state.lifecycle.resumable and reply is None:
            return watcher.show_end(past)
        async with launch.restore(state.options.launch, options) as engine:
            run = engine.handle(state.run_id)
            with watcher.starting():
                after = await run.resume(
                    approvals="grant" if yes else None, in_doubt=in_doubt, reply=reply, **limits
                )
            past += (
                shown(event) for event in await engine.log.read(run.id, past[-1].seq) if event.seq <= after
            )
            return await watcher.watch(run, past)


async def approve(
    run_id: RunId,
    approval_id: ApprovalId = None,
    /,
    *,
    edited: Path | None = None,
    comment: str | None = None,
    always: bool = False,
    in_doubt: InDoubtChoice = None,
    json: Json = False,
) -> int:
    """Grant an approval.

    Args:
        edited: A file with the plan or document to run in place of the one proposed.
        comment: What the model is told. To a question, it is the reply.
        always: Also grant this tool, or file edits, for the rest of the conversation.
    """
    text = read_text(edited) if edited else None

    async def grant(run: Run, state: RunState) -> None:
        asked = _open_question(state, approval_id)
        if edited and asked.kind not in ("plan", "document"):
            raise UsageError(
                "--edited is for a plan or a document. A tool call is allowed as it is, or denied."
            )
        if bool(in_doubt) != (asked.kind == "in_doubt"):
            raise UsageError(f"{question(asked)} " + ("Leave --in-doubt out." if in_doubt else IN_DOUBT))
        if asked.kind == "question" and not comment:
            raise UsageError(f"{question(asked)} Reply with: planloom resume {state.run_id} --reply TEXT")
        await run.answer(
            asked.approval_id,
            comment=comment and chosen(asked, comment),
            plan=text,
            in_doubt=in_doubt,
            always=always,
        )

    return await _act_on_run(run_id, grant, json)


async def deny(
    run_id: RunId, approval_id: ApprovalId = None, /, *, comment: str | None = None, json: Json = False
) -> int:
    """Deny an approval.

    Args:
        comment: What the model is told. A plan or document is written again; with no comment, its run is
            cancelled.
    """

    async def refuse(run: Run, state: RunState) -> None:
        asked = _open_question(state, approval_id)
        if asked.kind == "in_doubt":
            raise UsageError(f"{question(asked)} {IN_DOUBT}")
        await run.answer(asked.approval_id, False, comment=comment)

    return await _act_on_run(run_id, refuse, json)


async def follow_up(run_id: RunId, text: str, /, *, json: Json = False) -> int:
    """Send a follow-up.

    Args:
        text: What to add or change. Steps that have not started are skipped, and the run plans again.
    """
    async with stored_runs() as log:
        run_id = await find_run(log, run_id)
        if (await log.summary(run_id)).status == "running":  # so this shell needs no model and no tools
            content = Settings().redact(checked_text(text, "follow-up"))
            await log.post(run_id, FollowUp(run_id=run_id, time=time.time(), content=content))
            say(SENT.format(run_id))
            return 0
    return await _act_on_run(run_id, lambda run, _: run.follow_up(text), json)


async def cancel(run_id: RunId, /) -> None:
    """Cancel a run."""
    async with DEFAULTS.engine() as engine:
        run_id = await find_run(engine.log, run_id)
        await engine.handle(run_id).cancel()
        status = (await engine.log.summary(run_id)).status
    if status != "cancelled":
        raise RunConflict(f"The run {run_id} ended first ({status}).")
    say(f"Cancelled. What was done is kept. To continue: planloom resume {run_id}")


async def _act_on_run(run_id: str, act: Callable[[Run, RunState], Awaitable[None]], json: bool) -> int:
    past = await read_run(run_id)
    state = state_from(past)
    if state.done:
        advice = f"First: planloom resume {state.run_id}" if state.lifecycle.resumable else "Start a new one."
        raise RunConflict(f"The run {state.run_id} has ended ({state.done.status}). {advice}")
    with watching(json) as watcher:
        async with launch.restore(state.options.launch, DEFAULTS) as engine:
            run = engine.handle(state.run_id)
            await act(run, state)
            if run.driven_here:
                return await watcher.watch(run, past)
    say(SENT.format(state.run_id))
    return 0


def _open_question(state: RunState, approval_id: str | None) -> Approval:
    matching = [
        approval.request for id_, approval in state.approvals.open.items() if approval_id in (None, id_)
    ]
    if len(matching) == 1:
        return matching[0]
    if not state.approvals.open:
        raise RunConflict(f"The run {state.run_id} is not waiting for an approval.")
    listed = (f"\n  {id_}  {approval.request.subject}" for id_, approval in state.approvals.open.items())
    raise UsageError("Name one of the run's open approvals, after its id:" + "".join(listed))


async def undo(run_id: RunId, /) -> int:
    """Put back the files that a run changed. One that has changed since is left alone."""
    async with Engine(tools=[]) as engine:
        result = await engine.handle(await find_run(engine.log, run_id)).undo()
    say_undone(result, print)
    return Exit.NOT_ACHIEVED if result.refused else 0
