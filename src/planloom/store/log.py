"""The log as the engine sees it. One `Log` serves one event loop."""

import asyncio
import secrets
from collections.abc import AsyncGenerator, Callable, Iterable
from contextlib import suppress
from functools import partial
from itertools import chain

from planloom.core.events import Event, RunStarted, RunStatus
from planloom.errors import StoreError
from planloom.store import queries
from planloom.store.codec import encode
from planloom.store.database import Database, key
from planloom.store.follower import Follower
from planloom.store.group import Batch
from planloom.store.hub import Hub
from planloom.store.lane import Lane, closed_log
from planloom.store.summaries import ConversationSummary, RunSummary, list_conversations, list_runs
from planloom.store.writer import Writer


class Log:
    def __init__(self, connect: Callable[[], Database]) -> None:
        # Two connections, so that reading a long log never holds up a commit.
        self.writing, self.reading = Lane(connect()), Lane(connect())
        self._hub = Hub(self.writing)

    def create(self, started: RunStarted) -> Writer:
        """Begins a run without waiting for the disk."""
        writer = Writer(started.run_id, secrets.token_hex(8), [], 0, self._hub.wake)
        self._hub.add_writer(writer)
        writer.append(started)
        return writer

    async def claim(self, run_id: str, scope: str = "", *, force: bool = False) -> Writer:
        """Takes over a run, or with `scope` one of its steps. Its earlier owner can no longer write."""
        await self._commit_pending(run_id)
        token, abandoned = secrets.token_hex(8), self._hub.abandoned
        try:
            head = await self.writing.write(
                lambda db: queries.claim(db, run_id, scope, token, force, abandoned)
            )
            past = await self._read(run_id, 0, head.last_seq)
        except (StoreError, asyncio.CancelledError):
            self._hub.abandoned |= {token}
            raise
        writer = Writer(run_id, token, past, head.last_seq, self._hub.wake)
        self._hub.add_writer(writer)
        return writer

    async def post(self, run_id: str, event: Event) -> None:
        """Appends the user's word to a run that has not ended, whoever drives it."""
        await self._hub.post(Batch(key(run_id), [encode(event)]))

    async def read(self, run_id: str, after: int = 0) -> list[Event]:
        return await self._read(run_id, after, (await self._head(run_id)).last_seq)

    async def follow(self, run_id: str, after: int = 0) -> AsyncGenerator[Event, None]:
        """Committed events, in order and live, up to a `done` that is last."""
        follower = Follower(max(after, 0), partial(self._read, run_id))
        self._hub.add_follower(run_id, follower)
        try:
            if not any(writer.seen == 0 for writer in self._hub.writers.get(run_id, ())):
                head = await self._head(run_id)
                follower.advance(head.last_seq, head.ended)
            while events := await follower.take():
                for event in events:
                    yield event
        finally:
            self._hub.remove_follower(run_id, follower)

    async def summary(self, run_id: str) -> RunSummary:
        await self._commit_pending(run_id)
        for summary in await self.reading.read(lambda db: list_runs(db, self._hub.abandoned, run_id=run_id)):
            return summary
        raise self._hub.failures.get(run_id) or queries.unknown_run(run_id)

    async def runs(
        self,
        *,
        limit: int = 50,
        before: str | None = None,
        conversation_id: str | None = None,
        status: RunStatus | None = None,
    ) -> list[RunSummary]:
        """Newest first; `before` is the last run of the page before."""
        await self._commit_new_runs()
        return await self.reading.read(
            lambda db: list_runs(
                db,
                self._hub.abandoned,
                limit=limit,
                before=before,
                conversation_id=conversation_id,
                status=status,
            )
        )

    async def conversations(self, *, limit: int = 50, before: str | None = None) -> list[ConversationSummary]:
        """The last one active first; `before` is the last conversation of the page before."""
        await self._commit_new_runs()
        return await self.reading.read(lambda db: list_conversations(db, limit, before))

    async def matching(self, prefix: str, limit: int = 5) -> list[str]:
        """The ids of runs that start with `prefix`."""
        await self._commit_new_runs()
        return await self.reading.read(lambda db: queries.matching(db, prefix, limit))

    async def delete(self, run_id: str) -> None:
        await self._commit_pending(run_id)
        await self.writing.write(lambda db: queries.delete(db, run_id, self._hub.abandoned))
        self._hub.failures.pop(run_id, None)

    async def aclose(self) -> None:
        """Commits what is pending and lets go of every run."""
        await asyncio.gather(*(writer.release() for writer in chain(*self._hub.writers.values())))
        self._hub.stop(closed_log())
        await self.reading.aclose()
        await self.writing.aclose()

    async def _head(self, run_id: str) -> queries.Head:
        await self._commit_pending(run_id)
        heads = await self.reading.read(lambda db: queries.read_heads(db, [key(run_id)]))
        if run_id not in heads:
            raise self._hub.failures.get(run_id) or queries.unknown_run(run_id)
        return heads[run_id]

    async def _read(self, run_id: str, after: int, last: int) -> list[Event]:
        return await self.reading.read(lambda db: queries.read_events(db, run_id, after, last))

    async def _commit_pending(self, run_id: str) -> None:
        """Lets this process read what it has just appended."""
        await _flush(self._hub.writers.get(run_id, ()))

    async def _commit_new_runs(self) -> None:
        await _flush(writer for writer in chain(*self._hub.writers.values()) if writer.seen == 0)


async def _flush(writers: Iterable[Writer]) -> None:
    for writer in list(writers):
        if writer.unsaved:
            with suppress(StoreError):  # the writer's own listener reports it
                await writer.flush()
