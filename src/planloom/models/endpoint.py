"""State shared by all callers of one model server: connections, concurrency limits and back-off."""

import asyncio
import random
import time
from collections import Counter, defaultdict, deque
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from planloom.common.concurrency import PerLoop

if TYPE_CHECKING:
    import aiohttp

Owner = str | None
READS_A_SECOND = 2000  # of all streams together
MIN_PAUSE, MAX_PAUSE = 0.02, 0.1
PROMPT_READS = 2  # a reply's first text is never held up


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
            await turn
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


class Pacer:
    """Under load, reads streams several chunks at a time: waking for every chunk costs most of the CPU."""

    def __init__(self) -> None:
        self._streams = 0

    @property
    def pause(self) -> float:
        """The seconds between two reads of a stream, or 0 while there are few streams."""
        seconds = min(self._streams / READS_A_SECOND, MAX_PAUSE)
        return seconds if seconds >= MIN_PAUSE else 0

    async def reads(self, body: "aiohttp.StreamReader") -> AsyncGenerator[bytes, None]:
        """The body's bytes, and last an empty piece. A pause ends early if the body does."""
        loop = asyncio.get_running_loop()
        paused: asyncio.Future[None] | None = None

        def wake() -> None:
            if paused and not paused.done():
                paused.set_result(None)

        body.on_eof(wake)
        self._streams += 1
        try:
            count = 0
            while data := await body.readany():
                yield data
                count += 1
                if (pause := self.pause) and count >= PROMPT_READS and not body.is_eof():
                    paused = loop.create_future()
                    loop.call_later(pause, wake)
                    await paused
            yield b""
        finally:
            self._streams -= 1


def _new_session(keep_alive: bool) -> "aiohttp.ClientSession":
    import aiohttp

    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, force_close=not keep_alive),
        cookie_jar=aiohttp.DummyCookieJar(),
        headers={"User-Agent": "planloom"},
    )


@dataclass
class Limits:
    """What a server has said of one model, in tokens."""

    window: int | None = None
    output: int | None = None


class Endpoint:
    def __init__(self) -> None:
        self.sessions = {  # by whether connections are kept
            keep: PerLoop(partial(_new_session, keep), lambda session: session.close())
            for keep in (True, False)
        }
        self.pacer = Pacer()
        self.answered = False  # once it has, a refused connection is taken for a restart
        self.unsupported: defaultdict[str, set[str]] = defaultdict(set)  # by model; see `features.py`
        self.limits: defaultdict[str, Limits] = defaultdict(Limits)  # by model
        self._notices: list[str] = []  # for the user, until a run takes them
        self._noticed: set[str] = set()
        self._quiet_until = 0.0
        self._slots: PerLoop[dict[int, Slots]] = PerLoop(dict, lambda _: asyncio.sleep(0))

    def notify_once(self, topic: str, notice: str) -> None:
        if topic not in self._noticed:
            self._noticed.add(topic)
            self._notices.append(notice)

    def take_notices(self) -> list[str]:
        notices, self._notices = self._notices, []
        return notices

    def cool_down(self, seconds: float) -> None:
        self._quiet_until = max(self._quiet_until, time.monotonic() + seconds)

    async def cooled(self) -> None:
        while (left := self._quiet_until - time.monotonic()) > 0:
            await asyncio.sleep(left * random.uniform(1, 1.2))  # so that the callers do not return as one

    def slot(self, limit: int | None, owner: str | None) -> AbstractAsyncContextManager[None]:
        """Waits for a concurrency slot. Roles with the same limit share it."""
        return self._slots.get().setdefault(limit, Slots(limit)).hold(owner) if limit else nullcontext()
