"""State shared by all callers of one model server: its connections, its limiter and what is known of it."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncGenerator
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from planloom.common.concurrency import PerLoop
from planloom.models.caching import WarmUps
from planloom.models.limiter import Limiter, Slots
from planloom.models.rate_limits import RateLimit

if TYPE_CHECKING:
    import aiohttp

READS_A_SECOND = 2000  # of all streams together
MIN_PAUSE, MAX_PAUSE = 0.02, 0.1
PROMPT_READS = 2  # a reply's first text is never held up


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
    """What a server has said of one model."""

    window: int | None = None
    output: int | None = None
    images: int | None = None  # in one request


class Endpoint:
    def __init__(self, local: bool = False) -> None:
        self.sessions = {  # by whether connections are kept
            keep: PerLoop(partial(_new_session, keep), lambda session: session.close())
            for keep in (True, False)
        }
        self.pacer = Pacer()
        self.warm_ups = PerLoop(WarmUps, lambda _: asyncio.sleep(0))
        self.accepted = 0  # requests; after the first, a server that fails is taken to have an outage
        self.rate_limits: defaultdict[str, RateLimit] = defaultdict(RateLimit)  # by model
        self.limiter = PerLoop(lambda: Limiter(self.rate_limits, local), lambda _: asyncio.sleep(0))
        self.unsupported: defaultdict[str, set[str]] = defaultdict(set)  # by model; see `features.py`
        self.limits: defaultdict[str, Limits] = defaultdict(Limits)  # by model
        self._notices: list[str] = []  # for the user, until a run takes them
        self._noticed: set[str] = set()
        self._slots: PerLoop[dict[int, Slots]] = PerLoop(dict, lambda _: asyncio.sleep(0))

    def notify_once(self, topic: str, notice: str) -> None:
        if topic not in self._noticed:
            self._noticed.add(topic)
            self._notices.append(notice)

    def take_notices(self) -> list[str]:
        notices, self._notices = self._notices, []
        return notices

    def slot(self, limit: int | None, owner: str | None) -> AbstractAsyncContextManager[None]:
        """Waits for a concurrency slot. Roles with the same limit share it."""
        return self._slots.get().setdefault(limit, Slots(limit)).hold(owner) if limit else nullcontext()
