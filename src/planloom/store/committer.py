"""Gathers this process's writes into group commits, and tells writers and followers what was committed.

It runs on timers and callbacks, so it owns no task and does nothing while no run is written or followed.
"""

import asyncio
from collections.abc import Sequence
from functools import partial

from planloom.core.events import Done, Event
from planloom.errors import Fenced, PlanloomError, StoreError
from planloom.store.buffers import Follower, WriteBuffer
from planloom.store.database import DatabaseThread, DiskFull
from planloom.store.group import Batch, Outcome, commit
from planloom.store.rows import Head, read_heads, unknown_run

# The least time from one group to the next: when someone waits for it, and when nobody does.
URGENT_SECONDS = 0.002
RELAXED_SECONDS = 0.02
# A process with many runs looks for others' events less often, so that looking stays cheap.
POLLED_RUNS_A_SECOND = 2500
MAX_POLL_SECONDS = 0.25

Sender = WriteBuffer | asyncio.Future[None]  # a post is known by the future that its caller awaits


class Committer:
    def __init__(self, db_thread: DatabaseThread) -> None:
        self._db_thread = db_thread
        self.writers: dict[str, list[WriteBuffer]] = {}
        self.followers: dict[str, list[Follower]] = {}
        self.failures: dict[str, StoreError] = {}  # of runs that this process could no longer read or write
        self.abandoned: frozenset[str] = frozenset()  # their tokens, until a commit can give them up
        self._ready: dict[WriteBuffer, None] = {}
        self._posts: list[tuple[Sender, Batch]] = []
        self._urgent = self._committing = False
        self._last_group = 0.0
        self._group_timer: asyncio.TimerHandle | None = None
        self._poll: asyncio.TimerHandle | asyncio.Future[dict[str, Head]] | None = None
        self._last_poll: object = None  # the database's revision then, and the runs that it covered

    def add_writer(self, writer: WriteBuffer) -> None:
        self.writers.setdefault(writer.run_id, []).append(writer)
        self.failures.pop(writer.run_id, None)
        self._last_poll = None
        self._plan_poll()

    def add_follower(self, run_id: str, follower: Follower) -> None:
        self.followers.setdefault(run_id, []).append(follower)
        if run_id in self.failures:
            follower.fail(self.failures[run_id])
        self._last_poll = None
        self._plan_poll()

    def remove_follower(self, run_id: str, follower: Follower) -> None:
        self.followers[run_id].remove(follower)
        if not self.followers[run_id]:
            del self.followers[run_id]

    def post(self, batch: Batch) -> asyncio.Future[None]:
        committed = asyncio.get_running_loop().create_future()
        self._posts.append((committed, batch))
        self._plan_group(urgent=True)
        return committed

    def wake(self, writer: WriteBuffer, urgent: bool) -> None:
        self._ready[writer] = None
        self._plan_group(urgent)

    def stop(self, error: StoreError) -> None:
        if self._poll:
            self._poll.cancel()
        for run_id in self.followers:
            self._fail_followers(run_id, error)

    def _plan_group(self, urgent: bool) -> None:
        sooner = urgent and not self._urgent
        self._urgent |= urgent
        if self._committing or (self._group_timer and not sooner):
            return
        if self._group_timer:
            self._group_timer.cancel()
        due = self._last_group + (URGENT_SECONDS if self._urgent else RELAXED_SECONDS)
        self._group_timer = asyncio.get_running_loop().call_at(due, self._begin_group)

    def _begin_group(self) -> None:
        self._group_timer, self._urgent, self._committing = None, False, True
        self._last_group = asyncio.get_running_loop().time()
        ready, self._ready = self._ready, {}
        posts, self._posts = self._posts, []
        group: list[tuple[Sender, Batch]] = []
        for writer in ready:
            try:
                group += [] if writer.closed else [(writer, writer.take())]
            except StoreError as error:
                self.fail_writer(writer, error)
        group += posts
        abandoned = self.abandoned
        job = self._db_thread.run(lambda db: commit(db, [batch for _, batch in group], abandoned))
        job.add_done_callback(partial(self._end_group, group, abandoned))

    def _end_group(
        self, group: list[tuple[Sender, Batch]], abandoned: frozenset[str], job: asyncio.Future[list[Outcome]]
    ) -> None:
        try:
            outcomes = job.result()
            if any(batch.writes for _, batch in group):
                self.abandoned -= abandoned
        except Exception as error:
            failure = error if isinstance(error, StoreError) else StoreError(f"The log failed: {error!r}")
            outcomes = [Outcome(failure) for _ in group]
        for (sender, batch), outcome in zip(group, outcomes, strict=True):
            try:
                self._settle(sender, batch, outcome)
            except Exception as error:  # one run's listener must not stop the others
                if isinstance(sender, WriteBuffer):
                    self.fail_writer(sender, StoreError(f"Run {batch.run_id} failed on an event: {error!r}"))
        for (_, batch), outcome in zip(group, outcomes, strict=True):
            for writer in self.writers.get(batch.run_id, ()):
                if writer.seen < outcome.last_seq:
                    self.wake(writer, True)
        self._committing = False
        if self._ready or self._posts:
            self._plan_group(self._urgent)

    def _settle(self, sender: Sender, batch: Batch, outcome: Outcome) -> None:
        self._publish(batch.run_id, outcome.missed + outcome.stored)
        if not isinstance(sender, WriteBuffer):
            if not sender.done():
                sender.set_exception(outcome.error) if outcome.error else sender.set_result(None)
        elif isinstance(outcome.error, StoreError):
            self.fail_writer(sender, outcome.error)
        else:
            sender.settle(batch, outcome)
            if sender.closed:
                self._remove_writer(sender)

    def _publish(self, run_id: str, events: Sequence[Event]) -> None:
        if events:
            for follower in self.followers.get(run_id, ()):
                follower.advance(events[-1].seq, isinstance(events[-1], Done), events)

    def fail_writer(self, writer: WriteBuffer, error: StoreError) -> None:
        self._remove_writer(writer)
        if isinstance(error, DiskFull) and writer.seen:
            error = StoreError(f"{error} Then resume the run.")
        if not isinstance(error, Fenced):
            self.abandoned |= {writer.token}
            if not writer.placed:  # a fenced or placed run continues elsewhere, and so do its followers
                self.report_failure(writer.run_id, error)
        writer.fail(error)

    def report_failure(self, run_id: str, error: StoreError) -> None:
        self.failures[run_id] = error
        self._fail_followers(run_id, error)

    def _remove_writer(self, writer: WriteBuffer) -> None:
        self._last_poll = None
        if others := [other for other in self.writers.pop(writer.run_id, []) if other is not writer]:
            self.writers[writer.run_id] = others

    def _fail_followers(self, run_id: str, error: PlanloomError) -> None:
        for follower in self.followers.get(run_id, ()):
            follower.fail(error)

    def _plan_poll(self) -> None:
        if self._poll is None and (self.writers or self.followers):
            runs = max(len(self.writers), len(self.followers))
            pause = min(max(self._db_thread.db.poll_seconds, runs / POLLED_RUNS_A_SECOND), MAX_POLL_SECONDS)
            self._poll = asyncio.get_running_loop().call_later(pause, self._begin_poll)

    def _begin_poll(self) -> None:
        """Looks for what other processes did, with one query for all runs, unless nothing was committed.

        It shares the writers' connection, and so renews their owner's lock after Postgres restarts.
        """
        stored = {run_id for run_id, writers in self.writers.items() if writers[0].seen}
        stored |= {run_id for run_id, followers in self.followers.items() if followers[0].last_seq}
        self._poll, revision = None, self._db_thread.db.revision()
        if stored and (revision is None or (revision, stored) != self._last_poll):
            self._last_poll = revision, stored
            self._poll = self._db_thread.read(lambda db: read_heads(db, stored))
            self._poll.add_done_callback(partial(self._end_poll, stored))
        self._plan_poll()

    def _end_poll(self, run_ids: set[str], job: asyncio.Future[dict[str, Head]]) -> None:
        if job.cancelled():
            return
        self._poll = None
        self._plan_poll()
        try:
            heads = job.result()
        except StoreError as error:  # writers learn of it when they next write
            self._last_poll = None
            for run_id in run_ids - self.writers.keys():
                self._fail_followers(run_id, error)
            return
        for run_id in run_ids:
            head, writers = heads.get(run_id), self.writers.get(run_id, ())
            for writer in writers:
                if head is None or head.last_seq > writer.seen or writer.token not in head.tokens:
                    self.wake(writer, True)
            if head is None:
                self._fail_followers(run_id, unknown_run(run_id))
            elif not writers:  # a writer's next group brings the events themselves
                for follower in self.followers.get(run_id, ()):
                    follower.advance(head.last_seq, head.ended)
