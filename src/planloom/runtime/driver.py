"""The main loop of one run: records the events that the core decides on, and runs its work as tasks."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from planloom.agent.budget import BudgetTracker
from planloom.agent.journal import Journal
from planloom.agent.middleware.chains import call_model
from planloom.agent.outcomes import RunFailed
from planloom.agent.session import Resources, Session
from planloom.core import endings
from planloom.core.budget import spent_message
from planloom.core.decide import decide
from planloom.core.events import Answer, Done, Halt, RunWaiting
from planloom.core.state import RunState
from planloom.core.work import Begin, Command, Work
from planloom.errors import BudgetSpent, PlanloomError, StoreError
from planloom.runtime.documents import DocumentFiles
from planloom.runtime.output import output_of
from planloom.runtime.tracing import tracer_for
from planloom.store import Writer

CLEAN_UP_SECONDS = 3.0  # then a tool that ignores its cancellation is left behind
Stage = Callable[[Session, Work], Awaitable[None]]
logger = logging.getLogger("planloom")


class Driver:
    def __init__(
        self,
        writer: Writer,
        state: RunState,
        resources: Resources,
        *,
        tracker: BudgetTracker | None = None,
        dispatch_step: Stage | None = None,  # runs a step elsewhere; its events come through the log
    ) -> None:
        self.state, self.journal = state, Journal(writer, state)
        self.session = Session(
            resources,
            self.journal,
            tracker or BudgetTracker(state),
            call_model,
            remote_steps=bool(dispatch_step),
        )
        self._dispatch_step = dispatch_step
        self.journal.held = [] if resources.hooks.has("before_answer") else None
        self._documents = DocumentFiles(self.session)
        self._current: dict[Work, asyncio.Task[None]] = {}
        self._tasks: set[asyncio.Task[None]] = set()  # those that are still cleaning up too
        self._only: Work | None = None
        self._stopping = False
        self.finished = False  # it has committed the run's `done`

    async def drive(self) -> Done | RunWaiting | None:
        """None if `suspend` was called. That, or cancelling this, leaves the run interrupted."""
        self.journal.open(self._execute, tracer_for(self.state))
        self._documents.write_changed()
        limit, loop = self.state.budget.max_seconds, asyncio.get_running_loop()
        timer = loop.call_later(limit - self.state.lifecycle.elapsed, self._out_of_time) if limit else None
        try:
            while await self._work_until_ending():
                await self._stop_tasks()
                await self._documents.finish()
                if turns := self.session.memory.turns:  # its requests quote them, and one may be gone by now
                    await self.journal.log.forget_deleted(self.state.run_id, turns)
                if ending := self._decide():  # again, now that the stopped calls' usage is in
                    stamped = self.journal.stamped(await self._apply_answer_hooks(ending))
                    assert isinstance(stamped, Done | RunWaiting)
                    if await self.journal.writer.finish(stamped):  # refused if a follow-up has just come
                        self.journal.apply(stamped)
                        self.finished = isinstance(stamped, Done)
                        return stamped
            return None
        finally:
            if timer:
                timer.cancel()
            try:
                await self._stop_tasks()
            finally:
                await self.journal.writer.release()

    async def drive_step(self, work: Work) -> None:
        """Does one step of a run that is driven elsewhere, until that step ends or pauses."""
        self._only = work
        self.journal.open(self._execute)  # the run's own driver traces these events
        try:
            self._begin_open_work()
            while work in self._current and self._tasks and not self.state.lifecycle.must_stop:
                await self._next_change()
        finally:
            try:
                await self._stop_tasks()
            finally:
                await self.journal.writer.release()
        if self.journal.writer.error:
            raise self.journal.writer.error

    def suspend(self, *, finish_calls: bool = False) -> None:
        """Stops for now. Side effects that are under way may finish, so that they are not left in doubt."""
        self.session.closing = True
        for task in self._tasks - set(self._current.values()):
            if not task.cancelling() or task in self.session.finishing:
                task.cancel()
        for work, task in self._current.items():
            elsewhere = self._dispatch_step and work.kind == "step"
            if elsewhere or not (finish_calls or work in self.session.acting):
                task.cancel()
        self.journal.changed.set()

    async def _work_until_ending(self) -> bool:
        self._begin_open_work()
        while not self.session.closing:
            if self._decide():
                return True
            await self._next_change()
        while self._tasks and not self.state.lifecycle.must_stop:
            await self._next_change()
        return False

    def _decide(self) -> Done | RunWaiting | None:
        while events := decide(self.state):
            if isinstance(events[0], Done | RunWaiting):
                return events[0]
            self.journal.record(*events)
            self._documents.write_changed()
        return None

    async def _apply_answer_hooks(self, ending: Done | RunWaiting) -> Done | RunWaiting:
        """Passes the answer through the hooks, whoever wrote it."""
        if not isinstance(ending, Done) or self.journal.held is None:
            return ending
        resources = self.session.resources
        try:
            answer = ending.answer and await resources.hooks.apply(
                "before_answer", ending.answer, run=self.session.context()
            )
            if answer != ending.answer:
                self._check_type(answer, ending)
        except RunFailed as error:
            cause = resources.settings.redact(str(error))
            self.journal.record(Answer(status="reset"), Halt(cause="error", error=cause))
            return endings.done(self.state, "failed", cause)
        self.journal.release(answer)
        return ending.model_copy(update={"answer": answer})

    def _check_type(self, answer: str, ending: Done) -> None:
        resources = self.session.resources
        try:
            output_of(self.state, answer, ending.status, resources.output_type, resources.step_types)
        except ValueError:
            raise RunFailed(
                "A before_answer hook gave an answer that does not fit the output type."
            ) from None

    async def _next_change(self) -> None:
        self.journal.changed.clear()
        if not self.journal.failure:
            await self.journal.changed.wait()
        if self.journal.failure:
            raise self.journal.failure

    def _begin_open_work(self) -> None:
        self._stopping = False
        for work in list(self.state.work):
            if work not in self._current and work.key not in self.state.lifecycle.stalled:
                self._execute(Begin(work))

    def _execute(self, command: Command) -> None:
        work = command.work
        if not isinstance(command, Begin):
            task = self._current.pop(work, None)
            if task and task is not asyncio.current_task():
                task.cancel()
        elif not (
            self._stopping or self.session.closing or self.state.lifecycle.must_stop
        ) and self._only in (
            None,
            work,
        ):
            remote = self._dispatch_step if work.kind == "step" else None
            task = asyncio.create_task(
                self._run(remote or self.state.mode.work[work.kind], work), name=work.key
            )
            task.add_done_callback(self._task_done)
            self._current[work] = task
            self._tasks.add(task)
            self._stopping = self._only is not None  # after a pause, the run's driver dispatches it again

    async def _run(self, stage: Stage, work: Work) -> None:
        """Does one piece of work, and turns any exception into a `halt` event."""
        try:
            await stage(self.session, work)
        except StoreError as error:
            self.journal.fail(self.journal.failure or error)  # which ends the drive
        except BudgetSpent as error:
            self.journal.record(Halt(cause="budget", error=str(error), work=work.key))
        except Exception as error:
            logger.debug("%s failed", work.key, exc_info=True)
            expected = isinstance(error, PlanloomError | RunFailed)
            cause = self.session.resources.settings.redact(
                str(error) if expected else f"Unexpected error: {error!r}"
            )
            self.journal.record(Halt(cause="error", error=cause, work=work.key))

    def _task_done(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if self.session.closing or self._only:
            self.journal.changed.set()

    async def _stop_tasks(self) -> None:
        self._stopping = True
        for task in self._tasks:
            if not task.cancelling():  # a second cancellation would cut its clean-up short
                task.cancel()
        self._current.clear()
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=CLEAN_UP_SECONDS)
            if self.session.finishing and not self.session.closing:
                await asyncio.wait(self.session.finishing)
            self._tasks.clear()

    def _out_of_time(self) -> None:
        self.journal.record(Halt(cause="time", error=spent_message(self.state.budget, "max_seconds")))
