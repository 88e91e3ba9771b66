"""Finds a stored run by what the user typed of its id, or `last` for the newest."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

from planloom.common.settings import Settings
from planloom.core.drafts import shown
from planloom.core.events import Event, RunStarted
from planloom.errors import UnknownRun, UsageError
from planloom.store import Log, open_log

PAGE = 200


@asynccontextmanager
async def stored_runs() -> AsyncIterator[Log]:
    """The log alone: reading it needs no model and no tools."""
    async with aclosing(open_log(Settings())) as log:
        yield log


async def find_run(log: Log, typed: str) -> str:
    prefix = typed.strip().lower()
    if prefix == "last":
        if not (newest := await log.runs(limit=1)):
            raise UnknownRun('There are no runs. Start one with: planloom run "…"')
        return newest[0].run_id
    found = await log.matching(prefix) if prefix else []
    if not found:
        raise UnknownRun(f"No run's id begins with '{typed}'. `planloom runs` alone lists them.")
    if len(found) > 1 and prefix not in found:
        raise UsageError(
            f"Several runs begin with '{typed}', such as {', '.join(found)}. Give more of the id."
        )
    return min(found, key=len)


async def last_run_with(log: Log, field: str, file: Path) -> str | None:
    """The newest run whose launch record has this file in this field."""
    before = None
    while page := await log.runs(limit=PAGE, before=before):
        for run in page:
            started = await log.first_event(run.run_id)
            if isinstance(started, RunStarted) and started.options.launch.get(field) == str(file):
                return run.run_id
        before = page[-1].run_id
    return None


async def read_run(typed: str) -> list[Event]:
    async with stored_runs() as log:
        return list(map(shown, await log.read(await find_run(log, typed))))
