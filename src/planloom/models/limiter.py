"""Decides when a request to a model server may be sent, and whose: by its rate limits and its latency."""

import asyncio
import math
from collections import Counter, defaultdict, deque
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import NamedTuple

from planloom.common.concurrency import off_the_clock
from planloom.core.messages import Usage
from planloom.models.rate_limits import RateLimit, Sent

Owner = str | None
FIRST_WINDOW, FIRST_LOCAL_WINDOW, MAX_WINDOW = 16, 2, 256  # requests in flight
PER_RUN = 8  # requests of steps that a run may have in flight whatever the window, so small runs never wait
RAMP_SECONDS = 0.2  # a 429 comes back within this, so steps' requests may then pass the window
SLOW = 2.5  # times the best latency: the server is queueing
# An adapter calls this with a response's status and headers as soon as it has them.
on_response: ContextVar[Callable[[int, Mapping[str, str]], None]] = ContextVar(
    "on_response", default=lambda status, headers: None
)


@dataclass(frozen=True)
class Caller:
    owner: Owner = None
    run_id: str = ""
    waits_out_outages: bool = True
    notify: Callable[[str], None] = lambda message: None  # tells the run's user, once for each message


class Slots:
    """A fair semaphore: a free slot goes to the waiting owner who holds the fewest, round-robin.

    A request cannot be paused once it is sent, so the last free slot is kept for an owner who holds
    none. Otherwise each call of a short question would wait for one of somebody's long calls to end.
    """

    def __init__(self, limit: int) -> None:
        self._free = limit
        self._held: Counter[Owner] = Counter()
        self._waiting: dict[Owner, deque[asyncio.Future[None]]] = {}
        self._shared = False  # until an owner comes, there is nobody to keep a slot for

    @asynccontextmanager
    async def hold(self, owner: Owner) -> AsyncIterator[None]:
        self._shared |= owner is not None
        turn = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(owner, deque()).append(turn)
        self._hand_out()
        try:
            await _wait_for(turn)
            yield
        finally:
            if not turn.cancel() and not turn.cancelled():
                self._free += 1
                self._held -= Counter([owner])
                if owner in self._waiting:  # behind those who came while this request ran
                    self._waiting[owner] = self._waiting.pop(owner)
                self._hand_out()

    def _hand_out(self) -> None:
        while self._free and self._waiting:
            owner = min(self._waiting, key=self._held.__getitem__)
            if self._shared and self._free == 1 and self._held[owner]:
                return
            turn = self._waiting[owner].popleft()
            if not self._waiting[owner]:
                del self._waiting[owner]
            if not turn.cancelled():
                self._free -= 1
                self._held[owner] += 1
                turn.set_result(None)


class Queue(NamedTuple):
    """Requests that wait in order."""

    owner: Owner
    run_id: str
    model: str
    bulk: bool


class Limiter:
    """One event loop's requests to one server. Owners take turns, and within an owner, runs do.

    The window of requests in flight grows by one with each prompt reply, and shrinks with each slow one.
    """

    def __init__(self, limits: defaultdict[str, RateLimit], local: bool) -> None:
        self._limits, self._loop = limits, asyncio.get_running_loop()
        self.window = FIRST_LOCAL_WINDOW if local else FIRST_WINDOW
        self._waiting: dict[Owner, dict[Queue, deque[tuple[int, asyncio.Future[Sent]]]]] = {}
        self.in_flight = 0
        self._of_run: Counter[str] = Counter()
        self._best_latency: dict[str, float] = {}  # by model
        self._last_sent = self._paused_until = -math.inf
        self._seen_slow = False
        self._timer: asyncio.TimerHandle | None = None

    async def acquire(self, queue: Queue, tokens: int, *, again: bool) -> Sent:
        """Waits for a request's turn. One that is sent `again` keeps its place. Call `release` after it."""
        if not self._waiting and max(self._window_delay(queue), self._rate_delay(queue, tokens)) <= 0:
            return self._send(queue, tokens)
        turn: asyncio.Future[Sent] = self._loop.create_future()
        waiting = self._waiting.setdefault(queue.owner, {}).setdefault(queue, deque())
        (waiting.appendleft if again else waiting.append)((tokens, turn))
        self.dispatch()
        try:
            await _wait_for(turn)
        except asyncio.CancelledError:
            if turn.done() and not turn.cancelled():
                self.release(queue)
            raise
        return turn.result()

    def release(self, queue: Queue) -> None:
        self.in_flight -= 1
        self._of_run[queue.run_id] -= 1
        if not self._of_run[queue.run_id]:
            del self._of_run[queue.run_id]
        self.dispatch()

    def observe(self, model: str, seconds: float, usage: Usage, in_flight: int) -> None:
        """Takes a reply's latency for its size: writing is far slower than reading, and a part is fixed.

        `in_flight` is how many requests there were when it was sent.
        """
        latency = seconds / (40 + usage.output_tokens + (usage.input_tokens - usage.cached_tokens) / 100)
        best = self._best_latency.setdefault(model, latency)
        if latency < best or in_flight <= FIRST_LOCAL_WINDOW:  # with so few, none can have queued long
            self._best_latency[model] = 0.8 * best + 0.2 * latency
        if latency > SLOW * best and seconds > 0.25 and in_flight > FIRST_LOCAL_WINDOW:
            self._seen_slow = True
            self.window = max(min(self.window, in_flight - 1), FIRST_LOCAL_WINDOW)
        elif self.window / 2 <= in_flight and self.window < MAX_WINDOW:
            self.window += 1

    def widen(self) -> None:
        """The server states its limits and has taken a request, so there is no need to wait for the reply."""
        self.window += self.in_flight >= self.window / 2 and self.window < MAX_WINDOW and not self._seen_slow

    def pause(self, seconds: float) -> None:
        self._paused_until = max(self._paused_until, self._loop.time() + seconds)

    def dispatch(self) -> None:
        """Sends all that may go now, and looks again when the next may."""
        if self._timer:
            self._timer.cancel()
        soonest = 0.0
        while self._waiting and (soonest := self._send_next()) <= 0:
            pass
        waits = self._waiting and soonest < math.inf
        self._timer = self._loop.call_later(soonest + 0.001, self.dispatch) if waits else None

    def _send_next(self) -> float:
        """0 if a request has left a queue, and otherwise the seconds until one may."""
        soonest, held = math.inf, set()
        for owner, queues in self._waiting.items():
            for queue, waiting in queues.items():
                tokens, turn = waiting[0]
                if not turn.cancelled():
                    if queue.model in held:  # small requests must not starve a large one
                        continue
                    if (delay := self._window_delay(queue)) <= 0 < (delay := self._rate_delay(queue, tokens)):
                        held.add(queue.model)
                    if delay > 0:
                        soonest = min(soonest, delay)
                        continue
                    turn.set_result(self._send(queue, tokens))
                waiting.popleft()
                del queues[queue], self._waiting[owner]  # both go to the back
                queues |= {queue: waiting} if waiting else {}
                self._waiting |= {owner: queues} if queues else {}
                return 0
        return soonest

    def _window_delay(self, queue: Queue) -> float:
        if self.in_flight < self.window or self._of_run[queue.run_id] < (1 if queue.bulk else PER_RUN):
            return 0
        if queue.bulk or self._seen_slow:
            return math.inf
        return self._last_sent + RAMP_SECONDS - self._loop.time()

    def _rate_delay(self, queue: Queue, tokens: int) -> float:
        now = self._loop.time()
        return max(self._paused_until - now, self._limits[queue.model].delay(tokens, now))

    def _send(self, queue: Queue, tokens: int) -> Sent:
        if self.in_flight >= self.window and self._of_run[queue.run_id] >= PER_RUN:
            self.window = self.in_flight + FIRST_WINDOW
        self.in_flight, self._last_sent = self.in_flight + 1, self._loop.time()
        self._of_run[queue.run_id] += 1
        return self._limits[queue.model].send(tokens, self._loop.time())


async def _wait_for(turn: asyncio.Future[None] | asyncio.Future[Sent]) -> None:
    if not turn.done():
        with off_the_clock():
            await turn
