"""A table step on the terminal: its progress, and the estimate that it may wait at."""

import json
from typing import Any

from rich.table import Table as Grid
from rich.text import Text

from planloom.api.report import Report
from planloom.cli.display.terminal import count, duration, money, one_line
from planloom.core.events import Event, TableRows, TableStarted
from planloom.core.steps import StepState
from planloom.core.table import Estimate, Table

BAR_WIDTH = 24
SAMPLE_ROWS = 10  # with `many`, five items may give hundreds


class Progress:
    """The time left goes by the pace since a table last started, so a sample or a resume does not skew it."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._starts: dict[StepState, tuple[int, float]] = {}  # the items asked, and the seconds at work

    def follow(self, event: Event) -> str | None:
        """A line for each tenth of a table."""
        if not isinstance(event, TableStarted | TableRows):
            return None
        step = self._report.state.current(event.round, event.step_id, event.version)
        if not (step and step.table):
            return None
        if isinstance(event, TableStarted):
            self._starts[step] = _asked(step.table), self._report.seconds(step)
            return None
        done, total = event.coverage.done, max(event.coverage.total, 1)
        is_next_tenth = 10 * done // total > 10 * (done - len(event.items)) // total
        return one_line(f"[{step.id}] {self._figures(step, step.table)}") if is_next_tenth else None

    def bar(self, step: StepState, table: Table, now: float, width: int) -> Text:
        text = self._figures(step, table, now)
        length = max(min(BAR_WIDTH, width - len(text) - 4), 5)
        filled = length * table.coverage().done // max(table.total, 1)
        return Text.assemble(
            "  ", ("━" * filled, "cyan"), ("─" * (length - filled), "bright_black"), " ", text
        )

    def _figures(self, step: StepState, table: Table, now: float | None = None) -> str:
        asked, seconds = self._starts.get(step, (0, 0))
        return figures(table, self._report.seconds(step, now) - seconds, asked)


def figures(table: Table, seconds: float, asked_before: int = 0) -> str:
    coverage, usage = table.coverage(), table.usage
    parts = [f"{coverage.done:,} of {coverage.total:,} {coverage.unit}"]
    if usage.calls:
        tokens = count(usage.input_tokens + usage.output_tokens, "token")
        parts.append(f"{money(usage.cost) if usage.cost else tokens} so far")
    asked, left = _asked(table) - asked_before, coverage.total - coverage.done
    if asked > 0 and left:
        parts.append(f"about {rough(seconds / asked * left)} left")
    if failed := coverage.failed + coverage.lost + coverage.unreadable:
        parts.append(f"{failed:,} failed")
    return " · ".join(parts)


def _asked(table: Table) -> int:
    """Reused and unreadable items take no time, so they say nothing about the rest."""
    coverage = table.coverage()
    return coverage.done - coverage.reused - coverage.unreadable - coverage.lost


def rough(seconds: float) -> str:
    return f"{max(round(seconds), 1)}s" if seconds < 59 else duration(round(seconds / 10) * 10)


def projection(estimate: Estimate) -> str:
    cost = "an unknown cost" if estimate.cost is None else money(estimate.cost)
    items, tokens = count(estimate.items, "item"), count(estimate.tokens, "token")
    return f"{items}: about {tokens}, {cost} and {rough(estimate.seconds)}."


def sample_lines(estimate: Estimate) -> list[str]:
    rows = ("; ".join(f"{name}: {text}" for name, text in row.items()) for row in _sample(estimate))
    return [*rows, projection(estimate)]


def sample_grid(estimate: Estimate) -> Grid:
    rows = _sample(estimate)
    names = list(dict.fromkeys(name for row in rows for name in row))
    grid = Grid(box=None, pad_edge=False, caption=Text(projection(estimate), "bold"), caption_justify="left")
    grid.min_width = len(projection(estimate))
    for name in names:
        grid.add_column(Text(name), overflow="fold")
    for row in rows:
        grid.add_row(*(Text(row.get(name, "")) for name in names))
    return grid


def _sample(estimate: Estimate) -> list[dict[str, str]]:
    rows = [_cells(record) for record in estimate.sample[:SAMPLE_ROWS]]
    more = len(estimate.sample) - len(rows)
    return [*rows, {"item": f"… and {count(more, 'more row')}"}] if more else rows


def _cells(record: dict[str, Any]) -> dict[str, str]:
    cells, evidence = {}, record.get("evidence") or {}
    for name, value in record.items():
        if name != "evidence" and (value is not None or name != "error"):
            text = (
                "–"
                if value is None
                else value
                if isinstance(value, str)
                else json.dumps(value, ensure_ascii=False)
            )
            doubt = " (not found)" if evidence.get(name, {}).get("found") is False else ""
            cells[one_line(name, 40)] = one_line(text, 120) + doubt
    return cells
