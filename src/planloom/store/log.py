"""The event store's async API: append, read, subscribe to and list runs. One `Log` serves one event loop."""

import asyncio
import secrets
from collections.abc import AsyncGenerator, Callable, Iterable, Sequence
from contextlib import aclosing, nullcontext, suppress
from functools import partial
from itertools import chain
from typing import Any

from planloom.core.events import Event, RunStarted, RunStatus, RunWaiting
from planloom.errors import StoreError, UnknownRun
from planloom.store import claims, conversation, deletion, owners, rows
from planloom.store.buffers import Follower, WriteBuffer
from planloom.store.claims import Spending, reserve
from planloom.store.committer import Committer
from planloom.store.content import Packer, load
from planloom.store.conversation import Turn
from planloom.store.database import Database, DatabaseThread, closed_log, key
from planloom.store.group import Batch
from planloom.store.owners import NO_OWNER
from planloom.store.rows import encode
from planloom.store.summaries import (
    ConversationSummary,
    RunSummary,
    list_conversations,
    list_runs,
    mentioning,
)

REMEMBERED_CONVERSATIONS = 200
REMEMBERED_OWNERS = 10_000  # of runs
SEARCHED_AT_ONCE = 100  # conversations; others get to read in between
PAGE = 1000  # events
OWNER_CHECK_SECONDS = 1.0  # between looks at whether a run's owner is still alive


class Writer(WriteBuffer):
    """The right to append to one run."""

    def __init__(
        self, log: "Log", run_id: str, token: str, past: list[Event], seen: int, placed: bool
    ) -> None:
        super().__init__(run_id, token, seen, log._committer.wake)
        self.log, self.past, self.placed = log, past, placed
        log._committer.add_writer(self)

    async def content(self, sha256: str) -> bytes:
        data = await self.log.content(self.run_id, sha256)
        if data is None:
            raise self.error or StoreError(f"Run {self.run_id} is damaged: its content {sha256} is missing.")
        return data

    def report_failure(self, error: StoreError) -> None:
        """Tells the run's listeners in this process why it has stopped. A failed write has done so."""
        if not self.error:
            self.log._committer.report_failure(self.run_id, error)


class Log:
    def __init__(self, connect: Callable[[], Database]) -> None:
        # Two connections, so that reading a long log never holds up a commit.
        self.writing, self.reading = DatabaseThread(connect()), DatabaseThread(connect())
        self._committer = Committer(self.writing)
        # By owner and conversation, so that each turn is read once, not by every later one
        self._turns: dict[tuple[str, str], list[Turn]] = {}
        self._owners: dict[str, str] = {}

    def of(self, owner: str | None) -> "Log":
        """A view with only this owner's runs, or with None those that have no owner."""
        return ScopedLog(self, owner)

    async def owner_of(self, run_id: str) -> str:
        if run_id not in self._owners:
            self._remember_owner(run_id, (await self._head(run_id)).owner)
        return self._owners[run_id]

    async def used_today(self, *, owner: str = NO_OWNER) -> tuple[int, float]:
        return await self.reading.read(lambda db: owners.used_today(db, owner))

    def create(self, started: RunStarted, *, placed: bool = False, content: Iterable[bytes] = ()) -> Writer:
        """Begins a run without waiting for the disk. A placed one is for the cluster's workers."""
        writer = Writer(self, started.run_id, secrets.token_hex(8), [], 0, placed)
        self._remember_owner(started.run_id, started.options.owner or NO_OWNER)
        for data in content:
            writer.put_content(data)
        writer.append(started)
        return writer

    async def claim(self, run_id: str, *, placed: bool = False) -> Writer:
        """Takes over a run that no live process drives, and says whether it is the cluster's from now on."""
        await self.commit_pending(run_id)
        abandoned = self._committer.abandoned
        return await self._take(
            run_id, 0, lambda db, token: claims.claim(db, run_id, token, placed, abandoned)
        )

    async def claim_as_worker(self, run_id: str, scope: str, rank: float, after: int = 0) -> Writer:
        """Takes over a placed run, or with `scope` one of its steps. Its earlier owner can no longer write.

        `RunConflict` if the run needs no worker, and `Fenced` if the present owner has a higher rank.
        """
        return await self._take(
            run_id, after, lambda db, token: claims.claim_as_worker(db, run_id, scope, token, rank)
        )

    async def is_driven(self, run_id: str, scope: str = "") -> bool:
        return await self.reading.read(
            lambda db: claims.is_driven(db, run_id, scope, self._committer.abandoned)
        )

    async def unclaimed(self, quiet_since: float, limit: int) -> list[str]:
        return await self.reading.read(lambda db: claims.unclaimed(db, quiet_since, limit))

    async def reserve(
        self, writer: Writer, wanted: Spending, check: Callable[[Spending], object]
    ) -> tuple[str, Spending]:
        """Holds part of a run's budget until `Writer.free`. Returns the reservation, and the run's total."""
        if writer.unsaved:
            await writer.flush()
        id_ = secrets.token_hex(8)
        try:
            return id_, await self.writing.write(
                lambda db: reserve(db, writer.run_id, writer.token, id_, wanted, check)
            )
        except StoreError as error:
            self._committer.fail_writer(writer, error)
            raise
        except asyncio.CancelledError:
            writer.free(id_)
            raise

    async def post(self, run_id: str, event: Event, *, content: Iterable[bytes] = (), seen: int = 0) -> None:
        """Appends a follow-up, an approval or a cancel to a run that has not ended, whoever drives it.

        An answer is refused if another, or a follow-up that withdraws the request, has come since `seen`.
        """
        packer = Packer()
        for data in content:
            packer.put(data)
        await self._committer.post(
            Batch(key(run_id), [encode(event, packer)], seen=seen, content=packer.take())
        )
        for writer in list(self._committer.writers.get(run_id, ())):  # a driver here gets it first
            with suppress(StoreError):
                await writer.flush()

    async def read(self, run_id: str, after: int = 0) -> list[Event]:
        return await self._read(run_id, after, (await self._head(run_id)).last_seq)

    async def pages(self, run_id: str, last_seq: int | None = None) -> AsyncGenerator[list[Event], None]:
        """A log in parts, for a reader that need not hold all of it."""
        last_seq = last_seq or (await self._head(run_id)).last_seq
        for after in range(0, last_seq, PAGE):
            yield await self._read(run_id, after, min(after + PAGE, last_seq))

    async def content(self, run_id: str, sha256: str) -> bytes | None:
        """None unless this run refers to it."""
        await self.commit_pending(run_id)
        return (await self.reading.read(lambda db: load(db, run_id, [sha256]))).get(sha256)

    async def newest_started_with(self, run_id: str, pattern: str) -> str | None:
        """The last of the owner's runs since this one whose first event matches a LIKE pattern."""
        await self._commit_new_runs()
        query = """SELECT later.run_id FROM runs own
            JOIN runs later ON later.owner = own.owner AND later.created >= own.created
            JOIN events ON events.run_id = later.run_id AND seq = 1
            WHERE own.run_id = ? AND body LIKE ? ORDER BY later.created DESC LIMIT 1"""
        found = await self.reading.read(lambda db: db.execute(query, [key(run_id), pattern]))
        return found[0][0] if found else None

    async def first_event(self, run_id: str) -> Event | None:
        """None if it cannot be read."""
        with suppress(StoreError, IndexError):
            return (await self._read(run_id, 0, 1))[0]
        return None

    async def follow(self, run_id: str, after: int = 0) -> AsyncGenerator[Event, None]:
        """Committed events, in order and live, up to a `done` that is last."""
        follower = Follower(max(after, 0), partial(self._read, run_id))
        self._committer.add_follower(run_id, follower)
        try:
            if not any(writer.seen == 0 for writer in self._committer.writers.get(run_id, ())):
                head = await self._head(run_id)
                follower.advance(head.last_seq, head.ended)
            while events := await follower.take():
                for event in events:
                    yield event
        finally:
            self._committer.remove_follower(run_id, follower)

    async def summary(self, run_id: str) -> RunSummary:
        await self.commit_pending(run_id)
        for summary in await self._list(run_id=run_id):
            return summary
        raise self._committer.failures.get(run_id) or rows.unknown_run(run_id)

    async def stopped(self, run_id: str) -> RunSummary:
        """Waits until the run has ended, waits for the user, or has lost its process."""
        seen_running = False
        while (summary := await self.summary(run_id)).status == "running" or seen_running:
            if summary.status not in ("running", "interrupted"):
                break
            seen_running = summary.status == "running"  # after Postgres restarts, owners look dead at first
            with suppress(TimeoutError):
                async with (
                    asyncio.timeout(OWNER_CHECK_SECONDS),
                    aclosing(self.follow(run_id, summary.last_seq)) as events,
                ):
                    async for event in events:
                        if isinstance(event, RunWaiting):
                            break
        if summary.status == "interrupted" and (failure := self._committer.failures.get(run_id)):
            raise failure
        return summary

    async def runs(
        self,
        *,
        limit: int = 50,
        before: str | None = None,
        conversation_id: str | None = None,
        status: RunStatus | None = None,
        owner: str | None = None,
    ) -> list[RunSummary]:
        """Newest first; `before` is the last run of the page before."""
        await self._commit_new_runs()
        return await self._list(
            limit=limit, before=before, conversation_id=conversation_id, status=status, owner=owner
        )

    async def conversations(
        self, *, limit: int = 50, before: str | None = None, text: str = "", owner: str = NO_OWNER
    ) -> list[ConversationSummary]:
        """The last one active first; `before` is the last conversation of the page before."""
        await self._commit_new_runs()
        listing = partial(list_conversations, owner=owner)
        if not text.strip():
            return await self.reading.read(partial(listing, limit=limit, before=before))
        found: list[ConversationSummary] = []
        while len(found) < limit and (
            page := await self.reading.read(partial(listing, limit=SEARCHED_AT_ONCE, before=before))
        ):
            found += await self.reading.read(partial(mentioning, owner=owner, conversations=page, text=text))
            before = page[-1].conversation_id
        return found[:limit]

    async def turns_before(
        self, run_id: str, conversation_id: str, created: float, *, owner: str = NO_OWNER
    ) -> list[Turn]:
        """The earlier turns of a run's conversation, oldest first."""
        known = self._turns.get((owner, conversation_id), [])
        turns = await self.reading.read(
            lambda db: conversation.read_turns(
                db, conversation.earlier_runs(db, owner, conversation_id, created, run_id), known
            )
        )
        self._turns.pop((owner, conversation_id), None)
        self._turns[owner, conversation_id] = turns
        if len(self._turns) > REMEMBERED_CONVERSATIONS:
            del self._turns[next(iter(self._turns))]
        return turns

    async def conversation_from(self, run_id: str) -> str:
        """A run's conversation. One that has none becomes the first turn of a new one, which gets its id."""
        if known := (await self.summary(run_id)).conversation_id:
            return known
        await self.writing.write(lambda db: conversation.begin_with(db, run_id))
        return run_id

    async def step_result(self, run_id: str, step_id: str) -> str | None:
        return await self.reading.read(lambda db: conversation.step_result(db, run_id, step_id))

    async def forget_deleted(self, run_id: str, turns: Sequence[Turn]) -> None:
        """Removes what a run has just recorded of those turns that were deleted since it read them."""
        await self.commit_pending(run_id)
        ids = {turn.run_id for turn in turns}
        for gone in ids - (await self.reading.read(lambda db: rows.read_heads(db, ids))).keys():
            await self.writing.write(partial(deletion.forget_in, run_id=run_id, deleted=gone))
            await self.writing.read(lambda db: db.erase_traces())

    async def matching(self, prefix: str, limit: int = 5) -> list[str]:
        """The ids of runs that start with `prefix`."""
        await self._commit_new_runs()
        return await self.reading.read(lambda db: rows.matching(db, prefix, limit))

    async def delete(self, run_id: str) -> None:
        await self.commit_pending(run_id)
        await self.writing.write(lambda db: deletion.delete(db, run_id, self._committer.abandoned))
        await self.writing.read(lambda db: db.erase_traces())
        self._turns = {
            name: turns for name, turns in self._turns.items() if all(t.run_id != run_id for t in turns)
        }
        self._committer.failures.pop(run_id, None)
        self._owners.pop(run_id, None)

    async def aclose(self) -> None:
        """Commits what is pending and lets go of every run."""
        await asyncio.gather(*(writer.release() for writer in chain(*self._committer.writers.values())))
        self._committer.stop(closed_log())
        await self.reading.aclose()
        await self.writing.aclose()

    def _remember_owner(self, run_id: str, owner: str) -> None:
        self._owners.setdefault(run_id, owner)
        if len(self._owners) > REMEMBERED_OWNERS:
            del self._owners[next(iter(self._owners))]

    async def _take(self, run_id: str, after: int, claim: Callable[[Database, str], rows.Head]) -> Writer:
        token = secrets.token_hex(8)
        try:
            head = await self.writing.write(lambda db: claim(db, token))
            past = await self._read(run_id, after, head.last_seq)
        except (StoreError, asyncio.CancelledError):
            self._committer.abandoned |= {token}
            raise
        return Writer(self, run_id, token, past, head.last_seq, head.placed)

    async def _list(self, **filters: Any) -> list[RunSummary]:
        return await self.reading.read(lambda db: list_runs(db, self._committer.abandoned, **filters))

    async def _head(self, run_id: str) -> rows.Head:
        await self.commit_pending(run_id)
        heads = await self.reading.read(lambda db: rows.read_heads(db, [key(run_id)]))
        if run_id not in heads:
            raise self._committer.failures.get(run_id) or rows.unknown_run(run_id)
        return heads[run_id]

    async def _read(self, run_id: str, after: int, last: int) -> list[Event]:
        return await self.reading.read(lambda db: rows.read_events(db, run_id, after, last))

    async def commit_pending(self, run_id: str) -> None:
        """Lets this process read what it has just appended."""
        await _flush(self._committer.writers.get(run_id, ()))

    async def _commit_new_runs(self) -> None:
        await _flush(writer for writer in chain(*self._committer.writers.values()) if writer.seen == 0)


def _if_owned(name: str, *, else_none: bool = False) -> Any:
    """A method of `ScopedLog` that calls the whole log's, once the run has proved to be the owner's."""

    async def scoped(self: "ScopedLog", run_id: str, *arguments: Any, **named: Any) -> Any:
        with suppress(UnknownRun) if else_none else nullcontext():
            await self.owner_of(run_id)
            return await getattr(self._whole, name)(run_id, *arguments, **named)
        return None

    return scoped


class ScopedLog(Log):
    """A tenant's view, in which another owner's run does not exist.

    It has no connections, so a method of `Log` that is not scoped here fails, and cannot leak.
    """

    post = _if_owned("post")
    read = _if_owned("read")
    summary = _if_owned("summary")
    stopped = _if_owned("stopped")
    delete = _if_owned("delete")
    forget_deleted = _if_owned("forget_deleted")
    commit_pending = _if_owned("commit_pending")
    conversation_from = _if_owned("conversation_from")
    content = _if_owned("content", else_none=True)
    step_result = _if_owned("step_result", else_none=True)
    newest_started_with = _if_owned("newest_started_with")
    first_event = _if_owned("first_event", else_none=True)

    def __init__(self, whole: Log, owner: str | None) -> None:
        self._whole, self._owner = whole, owner or NO_OWNER

    def of(self, owner: str | None) -> Log:
        assert self._owner == (owner or NO_OWNER), "a view cannot be widened"
        return self

    async def owner_of(self, run_id: str) -> str:
        if await self._whole.owner_of(run_id) != self._owner:
            raise rows.unknown_run(run_id)
        return self._owner

    async def runs(self, **filters: Any) -> list[RunSummary]:
        if before := filters.get("before"):
            await self.owner_of(before)
        return await self._whole.runs(**filters, owner=self._owner)

    async def conversations(self, **filters: Any) -> list[ConversationSummary]:
        return await self._whole.conversations(**filters, owner=self._owner)

    async def turns_before(self, *arguments: Any, **named: Any) -> list[Turn]:
        return await self._whole.turns_before(*arguments, **named, owner=self._owner)

    async def used_today(self, **named: Any) -> tuple[int, float]:
        return await self._whole.used_today(**named, owner=self._owner)

    async def pages(self, run_id: str, last_seq: int | None = None) -> AsyncGenerator[list[Event], None]:
        await self.owner_of(run_id)
        async for page in self._whole.pages(run_id, last_seq):
            yield page

    async def follow(self, run_id: str, after: int = 0) -> AsyncGenerator[Event, None]:
        await self.owner_of(run_id)
        async with aclosing(self._whole.follow(run_id, after)) as events:
            async for event in events:
                yield event


async def _flush(writers: Iterable[WriteBuffer]) -> None:
    for writer in list(writers):
        if writer.unsaved:
            with suppress(StoreError):  # the writer's own listener reports it
                await writer.flush()
