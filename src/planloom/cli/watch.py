"""Displays a run until it ends or waits for approval, handles signals, and returns the exit status."""

import asyncio
import signal
import sys
from collections.abc import Coroutine, Iterator, Sequence
from contextlib import aclosing, contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING, Any, TextIO

from planloom.api.report import Report
from planloom.cli import Exit
from planloom.cli.display.terminal import can_ask, can_draw, reserved_stdout, say
from planloom.cli.display.views import JsonView, View
from planloom.core.events import Event, RunWaiting
from planloom.errors import RunConflict
from planloom.tools.watchdog import interrupt_running_tool

if TYPE_CHECKING:
    from planloom.api.run import Run
    from planloom.cli.display.screen import Screen
    from planloom.cli.keyboard import Keyboard


@contextmanager
def watching(json: bool = False) -> Iterator["Watcher"]:
    with reserved_stdout() as out:
        yield (watcher := Watcher(out, json))
        if watcher.screen and (text := watcher.screen.take_unsent()):
            say(f"The run stopped before this was sent: {text}")


class Watcher:
    """Make it before the run starts: on a terminal it imports a good deal, which would hold the run up."""

    def __init__(self, out: TextIO, json: bool) -> None:
        self.out, self.json = out, json
        self.live = not json and out.isatty() and can_draw()
        self.screen: Screen | None = None
        if self.live or can_ask():
            from planloom.cli.display import screen

            self.screen = screen.Screen()

    @contextmanager
    def starting(self) -> Iterator[None]:
        """A sign of life while a model loads or MCP servers start. Whatever comes next overwrites it."""
        if self.live:
            print("\x1b[2mStarting…\x1b[0m", end="\r", file=sys.stderr, flush=True)
        try:
            yield
        finally:
            if self.live:
                print("\x1b[K", end="", file=sys.stderr, flush=True)

    async def watch(self, run: "Run", past: Sequence[Event] = ()) -> Exit:
        """`past` is the part of the log that is not to be shown again."""
        report = Report(past)
        view = self._view(report)
        keyboard = None
        if self.screen:
            from planloom.cli.display.live import LiveView
            from planloom.cli.keyboard import Keyboard

            keyboard = Keyboard(
                run, report.state, self.screen, view.frame if isinstance(view, LiveView) else None
            )
        status = await _Session(run, view, keyboard).wait(after=past[-1].seq if past else 0)
        view.end()
        return status

    def show_end(self, past: Sequence[Event]) -> Exit:
        """Gives the end of a run that has already finished."""
        view = self._view(Report(past))
        view.show(past[-1])
        view.end()
        return Exit[view.status.upper()]

    def _view(self, report: Report) -> View:
        if self.screen and self.live:
            from planloom.cli.display.live import LiveView

            return LiveView(report, self.out, self.screen)
        return (JsonView if self.json else View)(report, self.out)


class _Session:
    """Events, keys and signals side by side. The first to have an exit status ends it."""

    def __init__(self, run: "Run", view: View, keyboard: "Keyboard | None") -> None:
        self.run, self.view, self.keyboard = run, view, keyboard
        self._status = asyncio.get_running_loop().create_future()
        self._tasks: dict[str, asyncio.Task[Any]] = {}

    async def wait(self, after: int) -> Exit:
        with self._signals(), self.keyboard.screen.catching_prints() if self.keyboard else nullcontext():
            self._tasks["events"] = self._start(self._follow(after))
            self._tasks["owner"] = self._start(self._watch_owner())
            self._wake_keyboard()
            try:
                status: Exit = await self._status
            finally:
                for task in self._tasks.values():
                    task.cancel()
                await asyncio.wait(self._tasks.values())
        return status

    async def _follow(self, after: int) -> Exit:
        present = can_ask()
        async with aclosing(self.run.events(after)) as events:
            async for event in events:
                self.view.report.apply(event)
                self.view.show(event)
                if isinstance(event, RunWaiting) and not present and "cancel" not in self._tasks:
                    return Exit.WAITING
                self._wake_keyboard()
        return Exit[self.view.status.upper()]

    async def _watch_owner(self) -> Exit:
        await self.run.orphaned()
        say("The process that was driving this run has gone.")
        return Exit.FAILED

    def _wake_keyboard(self) -> None:
        listening = "keys" in self._tasks and not self._tasks["keys"].done()
        if self.keyboard and not listening and (self.keyboard.frame or self.view.state.approvals.open):
            self._tasks["keys"] = self._start(self._listen(self.keyboard))

    async def _listen(self, keyboard: "Keyboard") -> Exit | None:
        return Exit.WAITING if await keyboard.listen(self._interrupt) else None

    def _interrupt(self) -> None:
        """The first Ctrl-C cancels the run, and the second does not wait for it."""
        if "cancel" in self._tasks:
            self._end(Exit.CANCELLED)
        elif not self._status.done():
            self._tasks["cancel"] = self._start(self._cancel())

    async def _cancel(self) -> None:
        with suppress(RunConflict):  # it has just ended
            await self.run.cancel()

    def _start(self, work: Coroutine[Any, Any, Exit | None]) -> asyncio.Task[Exit | None]:
        task = asyncio.create_task(work)
        task.add_done_callback(self._finished)
        return task

    def _finished(self, task: asyncio.Task[Exit | None]) -> None:
        if not task.cancelled():
            self._end(task.exception() or task.result())

    def _end(self, outcome: Exit | BaseException | None) -> None:
        if outcome is None or self._status.done():
            return
        if isinstance(outcome, BaseException):
            self._status.set_exception(outcome)
        else:
            self._status.set_result(outcome)

    @contextmanager
    def _signals(self) -> Iterator[None]:
        soon = asyncio.get_running_loop().call_soon_threadsafe

        def handle(number: int, _: object) -> None:
            soon(self._interrupt if number == signal.SIGINT else lambda: self._end(Exit.TERMINATED))
            interrupt_running_tool()

        earlier = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield
        finally:
            for number, handler in earlier.items():
                signal.signal(number, handler)
