"""Fills a table: reads its items in order, packs those with cells to ask for, and logs rows as they come."""

import time
from collections import Counter, defaultdict
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import replace
from functools import partial

from planloom.agent.middleware.reuse import recording_of
from planloom.agent.outcomes import StepFailed
from planloom.agent.session import Session
from planloom.core.effects import short_hash
from planloom.core.events import TableRows, TableStarted
from planloom.core.steps import StepState
from planloom.core.table import Estimate, ItemResult, Row, Table
from planloom.core.table_history import EarlierTable
from planloom.models.tokens import request_tokens
from planloom.tables.asking import Asker
from planloom.tables.cells import Changes, KnownCells
from planloom.tables.earlier import earlier_tables, predecessor
from planloom.tables.filling import Filler, Job
from planloom.tables.packing import SMALL, USUAL, Packer, pieces_of
from planloom.tables.projection import SAMPLE, Load, projected
from planloom.tables.reading import ItemReader, digest_of
from planloom.tables.requests import Brief
from planloom.tables.window import Window
from planloom.tools.files.items import Item, Listing

# Requests under way. There are few at first, so that later ones can learn which columns need quotes.
FIRST_REQUESTS, FIRST_SMALL_REQUESTS = 64, 4
RESULTS_AN_EVENT = 500  # of those that needed no request
MAX_FAILED_AT_FIRST = 100
MIN_ITEM_TOKENS = 200


class TableRun:
    def __init__(
        self,
        session: Session,
        step: StepState,
        brief: Brief,
        reader: ItemReader,
        listing: Listing,
        earlier: list[EarlierTable],
        *,
        redo: bool,
    ) -> None:
        assert step.spec.source and step.spec.columns
        self._session, self._step, self._reader, self._items = session, step, reader, listing.items
        unit, roles = step.spec.source.unit, session.resources.roles
        self._role = role = roles[step.role]
        self._columns = {name: column.for_unit(unit) for name, column in step.spec.columns.items()}
        self._asker = Asker(session, step, brief)
        self._filler = Filler(
            self._asker, self._columns, (role, roles["smart"]), self._finish, many=brief.many
        )
        fixed = request_tokens(self._asker.request(role, self._filler.question(list(self._columns)), []))
        tokens = min(session.token_budget(role), session.token_budget(roles["smart"])) * 9 // 10 - fixed
        if tokens < MIN_ITEM_TOKENS:
            raise StepFailed(f"Its task, columns and inputs fill {role.model.name}'s window. Shorten them.")
        self._packing = (SMALL if role.small else USUAL).within(tokens, many=brief.many)
        key = short_hash(repr(brief), role.model.name, unit, session.state.options.unstored.hooks)
        self._known = KnownCells([] if redo else earlier, key, self._columns, many=brief.many)
        digests = {item.name: digest_of(item) if item.parts else None for item in listing.items}
        self._changes = Changes(predecessor(earlier, step), digests)
        about = {"total": len(listing.items), "headers": listing.headers, "removed": self._changes.removed}
        session.record(step.event(TableStarted, key=key, **about))
        self._usage_before, self._outcomes = self.table.usage, Counter[str]()

    @classmethod
    async def begin(cls, session: Session, step: StepState, brief: Brief, reader: ItemReader) -> "TableRun":
        listing, redo = await reader.listing(), (await recording_of(session)).is_redone(session.state, step)
        return cls(session, step, brief, reader, listing, await earlier_tables(session, step), redo=redo)

    @property
    def table(self) -> Table:
        assert self._step.table
        return self._step.table

    def paths_read(self) -> list[str]:
        return [self._items[each.index].path for each in self.table.results() if not each.error]

    async def estimate(self, limit: int) -> Estimate | None:
        """Runs a few items if the rest looks larger than the limit. None if it is not."""
        load, first = Load(), list[Job]()
        async for jobs in self._requests():
            first += jobs[: SAMPLE - len(first)]
            load += self._load(jobs)
        if load.items <= SAMPLE or load.input_tokens + load.output_tokens <= limit:
            return None
        by_columns = defaultdict(list)
        for job in first:
            by_columns[job.missing].append(job)
        began, sample = time.monotonic(), Load()
        async with Window(SAMPLE) as window:
            for jobs in (each for group in by_columns.values() for each in self._packed(group)):
                sample += self._load(jobs)
                window.start(partial(self._filler.fill, jobs))
        rows = tuple(self.table.records(self.table.items[job.result.index] for job in first))
        measured = self._asker.usage, self._asker.counted_tokens, time.monotonic() - began
        estimate = projected(self._role, load, sample, *measured)
        return estimate.model_copy(update={"sample": rows}) if estimate.tokens > limit else None

    async def fill(self) -> bool:
        """False if a follow-up has stopped it, since the next plan may want another table."""
        first = FIRST_SMALL_REQUESTS if self._role.small else FIRST_REQUESTS
        async with Window(first) as window, aclosing(self._requests()) as packed:
            async for jobs in packed:
                await window.wait_for_room()
                if self._session.state.unread(self._step):
                    return False
                if self._outcomes["failed"] >= MAX_FAILED_AT_FIRST and not self._outcomes["filled"]:
                    break  # the rest would fail in the same way
                window.start(partial(self._filler.fill, jobs), len(jobs[0].pieces))
        return True

    async def _requests(self) -> AsyncGenerator[list[Job], None]:
        """The items of each request still to be made. Those that need none are finished on the way."""
        packers: defaultdict[tuple[str, ...], Packer[Job]] = defaultdict(lambda: Packer(self._packing))
        ready: list[ItemResult] = []
        async with aclosing(self._reader.each(self._items, vision=self._role.vision)) as items:
            index = -1
            async for item in items:
                todo = await self._todo(index := index + 1, item)
                if isinstance(todo, Job):
                    for jobs in self._add(packers[todo.missing], todo):
                        yield jobs
                elif todo:
                    ready.append(todo)
                if len(ready) >= RESULTS_AN_EVENT:
                    self._finish(ready)
                    ready = []
        self._finish(ready)
        for packer in packers.values():
            for jobs in packer.flush():
                yield jobs

    async def _todo(self, index: int, item: Item) -> Job | ItemResult | None:
        """None if the log has its result already."""
        digest, done = digest_of(item), self.table.items.get(index)
        if done and (done.item, done.digest) == (item.name, digest) and not done.lost:
            return None
        item, location = await self._reader.masked(item), None if self.table.unit == "files" else item.name
        result = ItemResult(index, item.name, digest, original=item.original, whole=item.whole)
        if item.error:
            return replace(result, error=item.error, unreadable=True)
        if not item.images and not any(part.text.strip() for part in item.parts):
            return replace(result, rows=() if self._step.spec.many else (Row(dict.fromkeys(self._columns)),))
        rows = self._known.rows(digest, location)
        known = rows[0] if rows else Row({})
        missing = tuple(name for name in self._columns if name not in known.values)
        if rows is not None and not (rows and missing):
            return replace(result, rows=tuple(rows), reused=True)
        for image in item.images:
            self._session.journal.put_content(image.data)
        pieces = pieces_of(item.parts, [image.ref for image in item.images], self._packing.piece_tokens)
        return Job(result, item.parts, location, pieces, missing, known)

    def _add(self, packer: Packer[Job], job: Job) -> list[list[Job]]:
        piece, alone = job.pieces[0], len(job.pieces) > 1 or bool(job.pieces[0].images)
        return packer.add(job, piece.tokens, self._filler.question(job.missing).output_tokens, alone=alone)

    def _packed(self, jobs: Sequence[Job]) -> list[list[Job]]:
        packer = Packer[Job](self._packing)
        return [full for job in jobs for full in self._add(packer, job)] + packer.flush()

    def _load(self, jobs: list[Job]) -> Load:
        question, pieces = self._filler.question(jobs[0].missing), [p for job in jobs for p in job.pieces]
        requests = [pieces] if len(jobs) > 1 else [[piece] for piece in pieces]
        tokens = sum(request_tokens(self._asker.request(self._role, question, each)) for each in requests)
        return Load(len(jobs), len(requests), tokens, len(pieces) * question.output_tokens)

    def _finish(self, results: list[ItemResult]) -> None:
        asked = (each for each in results if not (each.reused or each.unreadable))
        self._outcomes.update("failed" if each.error else "filled" for each in asked)
        if results:
            items, usage = tuple(map(self._changes.marked, results)), self._usage_before + self._asker.usage
            coverage = self.table.coverage(items)
            self._session.record(self._step.event(TableRows, items=items, coverage=coverage, usage=usage))
