"""Turns one request's items into rows: settles what pieces dispute, checks evidence, and retries once."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from planloom.common.concurrency import together
from planloom.core.columns import Column
from planloom.core.table import Evidence, ItemResult, Row
from planloom.models.roles import Role
from planloom.tables.asking import Answer, Asker, Failure, combined
from planloom.tables.evidence import Passages
from planloom.tables.packing import Piece
from planloom.tables.requests import Question, Said, SaidRow, dispute, joined, merged
from planloom.tools.files.documents import Part

FIRST_VALUES = 10  # of a column; if most are not found, it is asked with quotes from then on


@dataclass(eq=False)
class Job:
    """An item that has cells to ask for."""

    result: ItemResult  # without its rows
    parts: Sequence[Part]
    location: str | None  # of a row or a page
    pieces: list[Piece]
    missing: tuple[str, ...]  # the columns to ask for
    known: Row = field(default_factory=lambda: Row({}))

    @cached_property
    def passages(self) -> Passages:
        return Passages(self.parts, self.location)


class Filler:
    def __init__(
        self,
        asker: Asker,
        columns: Mapping[str, Column],  # with `evidence` true or false
        roles: tuple[Role, Role],  # for the first request, and for the retry
        finish: Callable[[list[ItemResult]], None],
        *,
        many: bool,
    ) -> None:
        self._asker, self._columns, self._finish, self._many = asker, columns, finish, many
        self._role, self._smart = roles
        self._checked = frozenset(name for name, column in columns.items() if column.evidence)
        self._quoted = {
            name for name in self._checked if columns[name].choices or columns[name].type == "boolean"
        }
        self._first: Counter[tuple[str, bool]] = Counter()  # each column's first values, by whether found

    def question(self, names: Sequence[str], *, with_quotes: bool = False) -> Question:
        quoted = self._checked if with_quotes else self._quoted
        return Question(tuple((name, self._columns[name]) for name in names), frozenset(quoted) & {*names})

    async def fill(self, jobs: list[Job]) -> None:
        """The jobs miss the same columns. Each is finished as soon as it can be, so a crash loses least."""
        question = self.question(jobs[0].missing)
        if len(jobs) == 1:
            await self._take(question, jobs, await self._ask(self._role, question, jobs))
            return
        pieces = [job.pieces[0] for job in jobs]
        first = await self._asker.first(self._role, question, pieces)
        failed = [n for n, answer in enumerate(first) if isinstance(answer, Failure)]
        answered = [n for n in range(len(jobs)) if n not in failed]

        async def ask_again() -> None:
            answers = await self._asker.complete(self._role, question, pieces, first)
            await self._take(question, [jobs[n] for n in failed], [answers[n] for n in failed])

        taken = self._take(question, [jobs[n] for n in answered], [first[n] for n in answered])
        await (together([taken, ask_again()]) if failed else taken)

    async def _ask(self, role: Role, question: Question, jobs: list[Job]) -> list[Answer]:
        if len(jobs) > 1:
            return await self._asker.answers(role, question, [job.pieces[0] for job in jobs])
        got = await together(self._asker.answers(role, question, [piece]) for piece in jobs[0].pieces)
        return [combined([answer for [answer] in got])]

    async def _take(self, question: Question, jobs: list[Job], answers: list[Answer]) -> None:
        finished, doubtful = [], dict[Job, list[Row]]()
        for job, answer in zip(jobs, answers, strict=True):
            rows = await self._rows(self._role, question, job, answer)
            if isinstance(rows, Failure):
                finished.append(replace(job.result, error=rows.error, lost=rows.lost))
                continue
            self._learn(rows)
            if _not_found(rows):
                doubtful[job] = rows
            else:
                finished.append(self._result(job, rows))
        self._finish(finished)
        if doubtful:
            self._finish(await self._retry(doubtful))

    async def _retry(self, doubtful: dict[Job, list[Row]]) -> list[ItemResult]:
        """Once, with quotes. If that gives no answer, the first values stay, marked as not found."""
        jobs, wanted = list(doubtful), {name for rows in doubtful.values() for name in _not_found(rows)}
        question = self.question([n for n in self._columns if self._many or n in wanted], with_quotes=True)
        results = []
        for job, answer in zip(jobs, await self._ask(self._smart, question, jobs), strict=True):
            rows, again = doubtful[job], await self._rows(self._smart, question, job, answer)
            if not isinstance(again, Failure):
                rows = again if self._many else [_with(rows[0], again[0], _not_found(rows))]
            results.append(self._result(job, rows))
        return results

    async def _rows(self, role: Role, question: Question, job: Job, answer: Answer) -> list[Row] | Failure:
        if isinstance(answer, Failure):
            return answer
        if self._many or len(answer) == 1:
            return [self._row(job, said) for said in joined(answer)]
        said, disputed = merged(question, [rows[0] for rows in answer])
        if disputed:
            shown = {name: [self._in_context(job, name, s) for s in each] for name, each in disputed.items()}
            settling = replace(self.question(list(disputed), with_quotes=True), settling=True)
            [settled] = await self._asker.answers(role, settling, [dispute(shown)])
            if isinstance(settled, Failure):
                return settled
            said |= settled[0][0]
        return [self._row(job, said)]

    def _in_context(self, job: Job, name: str, said: Said) -> Said:
        return said._replace(quote=job.passages.evidence(self._columns[name], said.value, said.quote).quote)

    def _row(self, job: Job, said: SaidRow) -> Row:
        evidence = {name: each for name, cell in said.items() if (each := self._evidence(job, name, cell))}
        return Row({name: cell.value for name, cell in said.items()}, evidence)

    def _evidence(self, job: Job, name: str, said: Said) -> Evidence | None:
        if said.wrong_type:
            return Evidence(said.quote, None, False)
        is_absence = said.value is None or said.value == [] or (said.value is False and not said.quote)
        if name not in self._checked or is_absence:  # no passage shows that something is not there
            return None
        evidence = job.passages.evidence(self._columns[name], said.value, said.quote)
        in_image = not evidence.found and any(piece.images for piece in job.pieces)
        return replace(evidence, found=None) if in_image else evidence

    def _learn(self, rows: list[Row]) -> None:
        first = self._first
        for name, evidence in (each for row in rows for each in row.evidence.items()):
            if name in self._checked and first[name, True] + first[name, False] < FIRST_VALUES:
                first[name, evidence.found is not False] += 1
                if first[name, False] > FIRST_VALUES // 2:
                    self._quoted.add(name)

    def _result(self, job: Job, rows: list[Row]) -> ItemResult:
        if job.known.values:
            rows = [_with(job.known, rows[0], job.missing)]
        return replace(job.result, rows=tuple(rows))


def _not_found(rows: Sequence[Row]) -> list[str]:
    return [name for row in rows for name, evidence in row.evidence.items() if evidence.found is False]


def _with(row: Row, other: Row, names: Sequence[str]) -> Row:
    """The row with these cells of the other."""
    evidence = {name: each for name, each in row.evidence.items() if name not in names}
    return Row(
        row.values | {name: other.values[name] for name in names},
        evidence | {name: other.evidence[name] for name in names if name in other.evidence},
    )
