"""One reader's place in a live run."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence

from planloom.core.events import Event
from planloom.errors import PlanloomError

PAGE = 500  # events held for a reader; one that falls further behind catches up from the database


class Follower:
    def __init__(self, after: int, read: Callable[[int, int], Awaitable[list[Event]]]) -> None:
        self._given, self._read = after, read
        self.last_seq = 0
        self._ended = False
        self._error: PlanloomError | None = None
        self._recent: deque[Event] = deque(maxlen=PAGE)
        self._news = asyncio.Event()

    def advance(self, last_seq: int, ended: bool, events: Sequence[Event] = ()) -> None:
        self._recent.extend(events)
        if last_seq > self.last_seq:
            self.last_seq, self._ended = last_seq, ended
            self._news.set()

    def fail(self, error: PlanloomError) -> None:
        self._error = error
        self._news.set()

    async def take(self) -> list[Event]:
        """Waits for the next events. There are none once the run has ended."""
        while True:
            if self._recent and self._recent[0].seq <= self._given + 1:
                event = self._recent.popleft()
                if event.seq > self._given:
                    self._given = event.seq
                    return [event]
            elif self._given < self.last_seq:
                after, self._given = self._given, min(self.last_seq, self._given + PAGE)
                if events := await self._read(after, self._given):
                    return events
            elif self._ended:
                return []
            elif self._error:
                raise self._error
            else:
                self._news.clear()
                await self._news.wait()
