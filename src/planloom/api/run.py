"""A handle on one run: watch it, steer it, or resume it."""

import asyncio
import time
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from planloom.agent.session import Resources
from planloom.api import arguments as check
from planloom.api.arguments import ResumeArguments
from planloom.api.backend import Backend
from planloom.api.plan_checks import check_tools
from planloom.api.plan_file import PlanLike, check_graph, parse_plan
from planloom.api.result import RecordedRequest, RunResult, read_requests, result_of
from planloom.api.reuse import check_not_superseded
from planloom.api.undo import UndoResult, undo
from planloom.api.unstored import MissingContext, with_output_type
from planloom.common.concurrency import run_sync
from planloom.core import drafts
from planloom.core.budget import renewed
from planloom.core.decide import overtaken
from planloom.core.events import (
    Approval,
    CancelRequested,
    Event,
    FollowUp,
    InDoubt,
    Notice,
    RunResumed,
    RunWaiting,
)
from planloom.core.export import plan_of
from planloom.core.plan import Plan
from planloom.core.reducers import ApprovalState
from planloom.core.revision import earlier_steps
from planloom.core.state import RunState
from planloom.errors import RunConflict, UsageError
from planloom.modes import state_from
from planloom.runtime.documents import as_on_disk
from planloom.runtime.runner import LocalRunner
from planloom.tools.files.workspace import Workspace

OWNER_CHECK_SECONDS = 1
MOVED = "The run began in the workspace {}, and continues in {}."


class Run:
    def __init__(self, backend: Backend, run_id: str) -> None:
        self.id = run_id
        self._backend = backend
        self._resources: Resources | None = None  # set once this process has driven the run

    async def events(self, after: int = 0) -> AsyncGenerator[Event, None]:
        """The events after a `seq`, live, up to the last `done`. Leaving the loop cancels nothing."""
        waiting = False
        async with aclosing(self._backend.log.follow(self.id, after)) as events:
            async for event in events:
                waiting = isinstance(event, RunWaiting) or (waiting and _is_user_input(event))
                if waiting and self._resources and _is_user_input(event) and await self._is_last(event):
                    # The user answered from a process that could not resume it.
                    await self._wake(self._resources)
                yield drafts.shown(event)

    async def result(self) -> RunResult:
        """Waits until the run is done, waits for the user itself, or has lost its process."""
        await self._backend.log.owner_of(self.id)  # another owner's run is not waited for
        state = await self._backend.runner.settled(self.id)
        state = state or await self.state((await self._backend.log.stopped(self.id)).last_seq)
        known = self._resources or self._backend.bare_resources()
        output_type = known.output_type or self._backend.output_types.find(state.options)
        return result_of(state, output_type, self._backend.output_types.of_steps(self.id))

    async def follow_up(self, content: str, *, plan: PlanLike | str | None = None) -> None:
        """Changes the request. Steps that have not started are skipped, and the engine plans again.

        `plan` is an edit of the plan or document that awaits review, which the planner then sees.
        """
        said = FollowUp(content=self._backend.settings.mask(check.checked_text(content, "follow-up")))
        if plan is None:
            return await self._send(said)
        state = await self.state()
        if not (
            approval := next(
                (approval for approval in state.approvals.open.values() if not approval.on_call), None
            )
        ):
            raise UsageError("No plan or document awaits review. Send the follow-up without an edit.")
        edit = await asyncio.to_thread(parse_plan, plan) if approval.request.kind == "plan" else plan
        denial = self._answer_to(state, approval, False, content, edit)
        return await self._send(denial, said, seen=state.lifecycle.seq)

    async def answer(
        self,
        approval_id: str,
        granted: bool = True,
        *,
        comment: str | None = None,
        plan: PlanLike | str | None = None,
        in_doubt: InDoubt | None = None,
        always: bool = False,
    ) -> None:
        """Answers an `approval` event. `plan` is the edited plan or document; a comment sends one back.

        The reply to a question is the comment. `always` also grants what the request's `grant` names, if it
        names anything, for the rest of the conversation.
        """
        check.check_arguments({"in_doubt": in_doubt}, ["in_doubt"])
        state = await self.state()
        if not (approval := state.approvals.open.get(approval_id)):
            if approval_id in state.approvals.all:
                raise RunConflict(f"The approval {approval_id} has been answered already.")
            asked = ", ".join(state.approvals.open) or "none"
            raise UsageError(f"The run has no approval '{approval_id}'. It is waiting for: {asked}.")
        if overtaken(state, approval):
            raise RunConflict(f"A follow-up has withdrawn the approval {approval_id}.")
        if always and not granted:
            raise UsageError("`always` goes with a grant. To bar a tool, use `deny_tools`.")
        if plan is not None and approval.request.kind == "plan" and (granted or comment):
            plan = await asyncio.to_thread(parse_plan, plan)
        answer = self._answer_to(state, approval, granted, comment, plan, in_doubt)
        answer = answer.model_copy(update={"always": always and bool(approval.request.grant)})
        await self._send(answer, seen=state.lifecycle.seq)

    def answer_sync(
        self,
        approval_id: str,
        granted: bool = True,
        *,
        comment: str | None = None,
        plan: PlanLike | str | None = None,
        in_doubt: InDoubt | None = None,
        always: bool = False,
    ) -> RunResult:
        """Answers, and gives the run's next result, since nothing would drive it after this returns."""

        async def answer_and_wait() -> RunResult:
            await self.answer(
                approval_id, granted, comment=comment, plan=plan, in_doubt=in_doubt, always=always
            )
            return await self.result()

        return run_sync("run.answer", answer_and_wait)

    def result_sync(self) -> RunResult:
        return run_sync("run.result", self.result)

    async def cancel(self) -> None:
        """Stops every model call and tool, keeps what was done, and returns once the run has ended."""
        await self._post(CancelRequested())
        while True:  # again if the process that drives it dies first
            await self._wake(self._backend.bare_resources())
            await self._backend.runner.settled(self.id)
            status = (await self._backend.log.stopped(self.id)).status
            if status not in ("waiting", "interrupted") or not (await self.state()).lifecycle.cancelled:
                return
            await asyncio.sleep(0.05)

    async def resume(self, **arguments: Unpack[ResumeArguments]) -> int:
        """Resumes from the log, and returns the `seq` after which the new events come."""
        check.check_arguments(arguments, ResumeArguments.__annotations__)
        state = await self.state()
        if not state.lifecycle.resumable:
            raise RunConflict(f"The run {self.id} is over. Start a new one.")
        await check_not_superseded(self._backend.log, self.id)
        spent = state.lifecycle.halt is not None and state.lifecycle.halt.cause != "error"
        budget = check.read_budget(arguments, renewed(state) if spent else state.budget)
        replies = self._reply(state, arguments.get("reply"))
        resources = await self._load_resources(state, arguments)
        self._backend.check_prices(budget)
        approvals, in_doubt = arguments.get("approvals"), arguments.get("in_doubt")
        resumed = RunResumed(
            budget=budget, approvals=approvals, in_doubt=in_doubt, models=self._backend.model_names()
        )
        # Granting everything must not pass over what the user has edited in a document's file.
        reviews = [
            approval for approval in state.approvals.open.values() if approval.request.kind == "document"
        ]
        edits = [self._answer_to(state, approval, True) for approval in reviews if approvals == "grant"]
        first: list[Event] = [resumed, *edits]
        if state.options.workspace not in (None, str(resources.workspace)):
            first.append(Notice(message=MOVED.format(state.options.workspace, resources.workspace)))
        if state.done or not replies:
            async with self._backend.admission():
                return await self._backend.runner.wake(self.id, resources, [*first, *replies])
        await self._post(replies[0], state.lifecycle.seq)
        with suppress(RunConflict):  # whoever drives it has the reply
            await self._backend.runner.wake(self.id, resources, first)
        return state.lifecycle.seq

    async def plan(self) -> Plan:
        """The run's plan, to be given to another run as `plan=`."""
        return plan_of(await self.state())

    async def undo(self) -> UndoResult:
        """Puts back the files that the run changed. One that has changed since is refused, and left alone."""
        log = self._backend.log
        if (await log.summary(self.id)).status == "running":
            raise RunConflict(f"The run {self.id} is still at work. Wait for it, or cancel it first.")
        events = await log.read(self.id)
        folder = Path(state_from(events).options.workspace or self._backend.workspace)
        if not folder.is_dir():
            raise UsageError(f"The run's workspace, {folder}, is gone. Move it back to undo the run.")
        return await undo(events, Workspace(folder, self._backend.settings), partial(log.content, self.id))

    async def requests(self, step_id: str | None = None) -> list[RecordedRequest]:
        """Each request exactly as its model got it, with the reply: all of the run's, or one step's."""
        return await read_requests(self._backend.log, self.id, step_id)

    # The rest is for planloom's own front ends, and may change.

    async def state(self, last_seq: int | None = None, *, shown: bool = False) -> RunState:
        """With `shown`, it is built from the events as front ends get them."""
        state = state_from()
        async for events in self._backend.log.pages(self.id, last_seq):
            for event in events:
                state.apply(drafts.shown(event) if shown else event)
        return state

    @property
    def driven_here(self) -> bool:
        return self.id in self._backend.runner.running

    async def orphaned(self) -> None:
        """Returns once the run has lost its process, and no other has taken it up."""
        misses = 0
        while misses < 2:  # between the user's input and the claim, a run has no owner for a moment
            await asyncio.sleep(OWNER_CHECK_SECONDS)
            lost = not self.driven_here and (await self._backend.log.summary(self.id)).status == "interrupted"
            misses = misses + 1 if lost else 0

    def with_arguments(self, resources: Resources, arguments: Mapping[str, Any]) -> Resources:
        """Keeps what the log cannot hold, for when the run resumes after a wait."""
        known, wanted = self._resources or resources, arguments.get("output_type")
        output_type = known.output_type if isinstance(wanted, Mapping | None) else wanted
        context = arguments.get("context") if resources.context is None else resources.context
        types = self._backend.output_types.of_steps(self.id)
        self._resources = replace(resources, context=context, output_type=output_type, step_types=types)
        return self._resources

    async def _load_resources(self, state: RunState, arguments: Mapping[str, Any]) -> Resources:
        backend, context = self._backend, arguments.get("context")
        if context is None and self._resources:
            context = self._resources.context
        resources = await backend.resources_for(self.id, state.options, context)
        if not isinstance(backend.runner, LocalRunner):  # workers bring their own
            resources = replace(resources, context=context)
        elif context is not None:
            backend.contexts.keep(self.id, context)
        return self.with_arguments(resources, arguments)

    def _reply(self, state: RunState, reply: str | None) -> list[Approval]:
        if reply is None:
            return []
        if not reply.strip():
            raise UsageError("The reply is empty.")
        if asked := state.approvals.questions:
            return [self._answer_to(state, asked[0], True, reply)]
        raise RunConflict(f"The run {self.id} has no open question to reply to.")

    def _answer_to(
        self,
        state: RunState,
        approval: ApprovalState,
        granted: bool,
        comment: str | None = None,
        edit: PlanLike | str | None = None,
        in_doubt: InDoubt | None = None,
    ) -> Approval:
        asked, round_ = approval.request, state.rounds[approval.request.round - 1]
        said = check.checked_text(comment, "comment") if comment and comment.strip() else ""
        comment = self._backend.settings.mask(said) or None
        if approval.on_call and edit is not None:
            raise UsageError("Only a plan or a document can be edited. Say what should differ in a comment.")
        if asked.kind == "in_doubt":
            if not in_doubt:
                raise UsageError(f"{asked.tool} may have run already. Say what to do: rerun, done or fail.")
            return approval.answered(in_doubt != "fail", in_doubt=in_doubt, comment=comment)
        if asked.kind == "plan" and edit is not None and (granted or comment):
            plan = parse_plan(edit)
            if granted:
                check_graph(plan, round_.number, earlier_steps(state, round_))
                for step in plan.steps:
                    check_tools(step, dict.fromkeys(state.options.tools))
                if not plan.output and (output := state.output_step):
                    kept = any(step.id == output.id for step in plan.steps)
                    plan = plan.model_copy(update={"output": output.id if kept else None})
                plan = with_output_type(plan, state.options.output_schema) or plan
            return approval.answered(granted, comment=comment, plan=plan)
        if asked.kind == "document":
            if edit is None:
                edit = as_on_disk(
                    self._backend.workspace_of(state.options), self._backend.settings, asked.subject
                )
            if edit is not None and not isinstance(edit, str):
                raise UsageError("This approval is for a document, so the edit must be its Markdown text.")
            text = (
                asked.document
                if edit is None
                else state.mode.read_edit(state, approval, edit, granted=granted)
            )
            if text != asked.document:
                return approval.answered(granted, comment=comment, document=text)
        return approval.answered(granted, comment=comment)

    async def _post(self, event: Event, seen: int = 0) -> None:
        await self._backend.log.post(
            self.id, event.model_copy(update={"run_id": self.id, "time": time.time()}), seen=seen
        )

    async def _send(self, *events: Event, seen: int = 0) -> None:
        """Puts the user's input in the log, and resumes the run unless someone is driving it."""
        await check_not_superseded(self._backend.log, self.id)
        try:
            await self._load_resources_if_stopped()
        except MissingContext:
            raise  # before anything is recorded, so that the approval stays open
        except UsageError:
            pass  # a process that has the tools may be listening
        for event in events:
            await self._post(event, seen)
        try:
            await self._load_resources_if_stopped()
        except UsageError as error:
            raise UsageError(
                f"That is recorded, but the run cannot continue in this process. {error}"
            ) from None
        if self._resources or not isinstance(self._backend.runner, LocalRunner):  # workers bring their own
            await self._wake(self._resources or self._backend.bare_resources())

    async def _load_resources_if_stopped(self) -> None:
        if self._resources or not isinstance(self._backend.runner, LocalRunner):
            return
        if (await self._backend.log.summary(self.id)).status in ("waiting", "interrupted"):
            await self._load_resources(await self.state(), {})

    async def _is_last(self, event: Event) -> bool:
        return (await self._backend.log.summary(self.id)).last_seq == event.seq

    async def _wake(self, resources: Resources) -> None:
        with suppress(RunConflict):
            await self._backend.runner.wake(self.id, resources)


def _is_user_input(event: Event) -> bool:
    return isinstance(event, FollowUp) or (isinstance(event, Approval) and event.status != "requested")
