"""What later tables keep of an earlier one, so that they can reuse its cells."""

from collections.abc import Iterable
from dataclasses import replace

from planloom.core.columns import Column, ItemSource
from planloom.core.events import Event, StepPlanned, TableRows, TableStarted
from planloom.core.messages import Frozen
from planloom.core.table import ItemResult, Table


class EarlierTable(Frozen):
    step_id: str
    source: ItemSource
    key: str  # see `TableStarted.key`
    columns: dict[str, Column]
    finished: bool
    items: tuple[ItemResult, ...]


def earlier_table(spec: StepPlanned, table: Table) -> EarlierTable:
    assert spec.source
    coverage = table.coverage()
    return EarlierTable(
        step_id=spec.step_id,
        source=spec.source,
        key=table.key,
        columns=dict(table.columns),
        finished=coverage.done - coverage.lost == coverage.total,
        items=tuple(replace(each, original={}) for each in table.results()),
    )


def updated(table: Table | None, spec: StepPlanned, event: TableStarted | TableRows) -> Table:
    assert spec.source and spec.columns
    table = table or Table(spec.source.unit, spec.columns)
    if event.type == "table_started":
        table.start(event.total)
        table.headers, table.key, table.removed = event.headers, event.key, event.removed
    else:
        table.add(event.items)
        table.usage = event.usage
    return table


def tables_in(events: Iterable[Event]) -> list[EarlierTable]:
    """The tables of a run's log, in the order that they began."""
    specs: dict[tuple[int, str, int], StepPlanned] = {}
    tables: dict[tuple[int, str, int], Table] = {}
    for event in events:
        if event.type == "step_planned" and event.columns:
            specs[event.round, event.step_id, event.version] = event
        elif event.type == "table_started" or event.type == "table_rows":
            step = event.round, event.step_id, event.version
            tables[step] = updated(tables.get(step), specs[step], event)
    return [earlier_table(specs[step], table) for step, table in tables.items()]
