"""Records a run's events: applies each one to the state, and appends it to the log."""

import asyncio
import time
from collections.abc import Callable

from planloom.core import drafts
from planloom.core.events import Answer, Event, ModelCall, Phase
from planloom.core.state import RunState
from planloom.core.work import Command
from planloom.errors import StoreError
from planloom.store import Log, Writer


class Journal:
    """Applies its own events at once, so no decision waits for the disk, and other writers' as they come."""

    def __init__(self, writer: Writer, state: RunState) -> None:
        self.writer, self.state = writer, state
        self.put_content, self.content, self.flush = writer.put_content, writer.content, writer.flush
        self.failure: StoreError | None = None
        self.changed = asyncio.Event()
        self.on_command: Callable[[Command], None] = lambda command: None
        self._trace: Callable[[Event], None] | None = None
        # For `before_answer` hooks: answer events that are in the state, but not yet in the log
        self.held: list[Event] | None = None
        self._waiters: list[asyncio.Future[None]] = []

    @property
    def log(self) -> Log:
        return self.writer.log.of(self.state.options.owner)

    def open(
        self, on_command: Callable[[Command], None], trace: Callable[[Event], None] | None = None
    ) -> None:
        self.on_command, self._trace = on_command, trace
        self.writer.listen(self.apply, self.fail)

    def stamped(self, event: Event) -> Event:
        return event.model_copy(update={"run_id": self.state.run_id, "time": time.time()})

    def record(self, *events: Event) -> None:
        for event in map(self.stamped, events):
            if self.held is not None and _is_answer_event(event):
                self.held.append(event)
            else:
                self.writer.append(event if self.held is None else drafts.marked(event))
            self.apply(event)

    def release(self, answer: str) -> None:
        """Logs this answer in place of the one that was held back."""
        held, self.held = self.held or [], None
        delta = [Answer(status="delta", content=answer)] if answer else []
        self.record(Answer(status="reset"), *delta)
        for event in held:
            if isinstance(event, Phase):
                self.writer.append(self.stamped(event))
        self.held = []

    def apply(self, event: Event) -> None:
        for command in self.state.apply(event):
            self.on_command(command)
        if self._trace:
            self._trace(event)
        if not isinstance(event, Answer | ModelCall):  # those decide nothing
            self.changed.set()
            waiters, self._waiters = self._waiters, []
            for waiter in waiters:
                if not waiter.done():
                    waiter.set_result(None)

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            self._waiters.append(asyncio.get_running_loop().create_future())
            await self._waiters[-1]

    def fail(self, error: StoreError) -> None:
        self.failure = error
        self.changed.set()


def _is_answer_event(event: Event) -> bool:
    return isinstance(event, Answer) or (
        isinstance(event, Phase) and (event.name, event.status) == ("answering", "done")
    )
