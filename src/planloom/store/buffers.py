"""The queues on either side of a commit: events that wait to be written, and events that wait to be read."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby

from planloom.core.events import Done, Event, RunWaiting
from planloom.errors import PlanloomError, StoreError
from planloom.store.content import Packer
from planloom.store.group import Batch, Outcome
from planloom.store.rows import encode

# A process that was frozen just after a commit may have lost the run since, so it asks again.
STALE_PROOF_SECONDS = 2
MAX_RELAXED_BATCH = 1000  # events in a commit that nobody waits for; a huge plan is not encoded all at once
FOLLOWER_BUFFER = 500  # events held for a reader; one that falls further behind catches up from the database


class WriteBuffer:
    """One run's events that are not committed yet, under the fencing token that allows them."""

    def __init__(
        self, run_id: str, token: str, seen: int, wake: Callable[["WriteBuffer", bool], None]
    ) -> None:
        self.run_id, self.token = run_id, token
        self.seen = seen  # every event up to here is this writer's own, or was handed over
        self.error: StoreError | None = None
        self.closed = self.placed = False
        self._wake = wake  # asks for a place in the next group, urgently or not
        self._packer = Packer()
        self.altered = False  # an event had to be altered to be stored
        self._on_error: Callable[[StoreError], None] | None = None
        self._undelivered: list[Event] = []
        self._on_event: Callable[[Event], None] = self._undelivered.append
        self._answering = False
        self._pending: list[Event] = []
        self._settled: list[str] = []
        self._final_event: Done | RunWaiting | None = None
        self._durable = self._releasing = self._finished = self._in_group = False
        self._waiting: list[asyncio.Future[None]] = []  # for the next group
        self._committing: list[asyncio.Future[None]] = []

    def listen(self, on_event: Callable[[Event], None], on_error: Callable[[StoreError], None]) -> None:
        """Hands over the events that others append after the claim, and the error that ends this writer."""
        self._on_event, self._on_error = on_event, on_error
        while self._undelivered:
            on_event(self._undelivered.pop(0))
        if self.error:
            on_error(self.error)

    def append(self, event: Event) -> None:
        if self.closed:
            return
        first_token = event.type == "answer" and not self._answering
        self._answering |= first_token
        self._pending.append(event)
        self._wake(self, first_token)

    def put_content(self, data: bytes) -> str:
        """Returns the hash of `data`, which is committed no later than the next event that is appended."""
        sha256 = self._packer.put(data)
        if not self.closed:
            self._wake(self, False)
        return sha256

    def free(self, reservation: str) -> None:
        """Gives a reservation up, in the commit that holds whatever is appended before the next `await`."""
        if not self.closed:
            self._settled.append(reservation)
            self._wake(self, False)

    async def flush(self, *, durable: bool = False) -> None:
        """Returns once everything appended is committed. A durable flush also proves the token good."""
        began = time.monotonic()
        await self._next_group(durable)
        if durable and time.monotonic() - began > STALE_PROOF_SECONDS:
            await self._next_group(durable)
        if durable and self.closed and not self.error:
            raise StoreError(f"This process has let go of run {self.run_id}.")
        if self.error:
            raise self.error

    async def finish(self, event: Done | RunWaiting) -> bool:
        """Appends the event and lets go of the run, unless others' events came first and were handed over."""
        self._final_event = event
        await self.flush()
        return self._finished

    async def release(self) -> None:
        """Commits what is pending and lets go."""
        self._releasing = True
        with suppress(StoreError):
            await self.flush()

    # The rest is for the committer.

    @property
    def unsaved(self) -> bool:
        return bool(self._pending or self._settled or self._waiting or self._packer.new) or self._in_group

    def take(self) -> Batch:
        self._in_group = True
        size = len(self._pending) if self._waiting or self._settled else MAX_RELAXED_BATCH
        pending, self._pending = self._pending[:size], self._pending[size:]
        if self._pending:
            self._wake(self, True)
        settled, self._settled = self._settled, []
        final_event, self._final_event = self._final_event, None
        durable, self._durable = self._durable, False
        self._committing, self._waiting = self._waiting, []
        events = list(_merge_deltas(pending))
        encoded = [encode(event, self._packer) for event in events]
        self.altered |= any(stored is not event for (stored, _), event in zip(encoded, events, strict=True))
        return Batch(
            self.run_id,
            encoded,
            self.token,
            self.seen,
            encode(final_event, self._packer) if final_event else None,
            self._releasing,
            durable,
            self.placed,
            settled,
            self._packer.take(),  # last, since encoding adds to it
        )

    def settle(self, batch: Batch, outcome: Outcome) -> None:
        self.seen, self._finished = outcome.last_seq, outcome.finished
        self.closed |= outcome.finished or batch.release
        self._wake_waiters()
        for event in outcome.missed:
            self._final_event = None  # it was decided without this event
            self._on_event(event)

    def fail(self, error: StoreError) -> None:
        self.error, self.closed = error, True
        self._wake_waiters()
        if self._on_error:
            self._on_error(error)

    async def _next_group(self, durable: bool) -> None:
        if not self.closed:
            self._durable |= durable
            waiter = asyncio.get_running_loop().create_future()
            self._waiting.append(waiter)
            self._wake(self, True)
            await waiter

    def _wake_waiters(self) -> None:
        for waiter in self._committing + (self._waiting if self.closed else []):
            if not waiter.done():
                waiter.set_result(None)
        self._committing, self._in_group = [], False


def _merge_deltas(events: list[Event]) -> Iterator[Event]:
    for are_deltas, run in groupby(events, lambda event: event.type == "answer" and event.status == "delta"):
        neighbours = list(run)
        if are_deltas and len(neighbours) > 1:
            content = "".join(event.content for event in neighbours if event.type == "answer")
            yield neighbours[0].model_copy(update={"content": content})
        else:
            yield from neighbours


class Follower:
    """One subscriber's position in a live run."""

    def __init__(self, after: int, read: Callable[[int, int], Awaitable[list[Event]]]) -> None:
        self._given, self._read = after, read
        self.last_seq = 0
        self._ended = False
        self._error: PlanloomError | None = None
        self._recent: deque[Event] = deque(maxlen=FOLLOWER_BUFFER)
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
                after, self._given = self._given, min(self.last_seq, self._given + FOLLOWER_BUFFER)
                if events := await self._read(after, self._given):
                    return events
            elif self._ended:
                return []
            elif self._error:
                raise self._error
            else:
                self._news.clear()
                await self._news.wait()
