"""Routes for a table step's rows, and for the passage that a value came from."""

import asyncio
from typing import Annotated

from fastapi import HTTPException, Query

from planloom.core.state import RunState
from planloom.core.steps import StepState
from planloom.core.table import Table
from planloom.server.guard import guarded_router
from planloom.server.passages import read_passage
from planloom.server.schemas import Id, Passage, TablePage
from planloom.server.service import CallerService

router = guarded_router("/api", "tables")
Position = Annotated[int, Query(ge=0)]


@router.get("/runs/{run_id}/table")
async def get_table(
    service: CallerService,
    run_id: Id,
    step_id: str | None = None,
    round: int | None = None,
    start: Position = 0,
    limit: Annotated[int, Query(ge=1, le=100_000)] = 10_000,
) -> TablePage:
    """The rows so far of `limit` items from `start`. Without `step_id`, those of the run's last table."""
    step, table = _table_of(await service.engine.handle(run_id).state(), run_id, step_id, round)
    results = [result for result in table.results() if start <= result.index < start + limit]
    return TablePage(
        step=(step.round, step.id),
        columns=dict(table.columns),
        coverage=table.coverage(),
        rows=await asyncio.to_thread(lambda: list(table.records(results))),
        next=start + limit if start + limit < table.total else None,
    )


@router.get("/runs/{run_id}/passage")
async def get_passage(
    service: CallerService,
    run_id: Id,
    item: str,
    column: str | None = None,
    row: Position = 0,
    step_id: str | None = None,
    round: int | None = None,
) -> Passage:
    """A value's passage in its source, as that is now. `row` counts among the item's own rows."""
    state = await service.engine.handle(run_id).state()
    step, table = _table_of(state, run_id, step_id, round)
    result = next((each for each in table.items.values() if each.item == item), None)
    if not result or row >= max(1, len(result.rows)):
        raise HTTPException(404, f"The table of step '{step.id}' has no row {row} for the item '{item}'.")
    if column is not None and column not in table.columns:
        raise HTTPException(404, f"The table has no column '{column}'. It has {', '.join(table.columns)}.")
    evidence = result.rows[row].evidence.get(column) if result.rows and column else None
    assert step.spec.source
    return await read_passage(service.engine, state, step.spec.source, result, evidence)


def _table_of(
    state: RunState, run_id: str, step_id: str | None, round_: int | None
) -> tuple[StepState, Table]:
    for step in reversed(list(state.steps)):
        if step.table and step_id in (None, step.id) and round_ in (None, step.round):
            return step, step.table
    raise HTTPException(404, f"Run {run_id} has no table" + (f" in step '{step_id}'." if step_id else "."))
