"""A table step on the terminal: its progress, and the estimate that it may wait at."""

import json
from typing import Any

from rich.table import Table as Grid
from rich.text import Text

from planloom.cli.display.terminal import count, duration, money, one_line
from planloom.core.table import Estimate, Table

BAR_WIDTH = 24
SAMPLE_ROWS = 10  # with `many`, five items may give hundreds


def figures(table: Table, seconds: float) -> str:
    """`seconds` is how long the step has been at work."""
    coverage, usage = table.coverage(), table.usage
    parts = [f"{coverage.done:,} of {coverage.total:,} {coverage.unit}"]
    if usage.calls:
        tokens = count(usage.input_tokens + usage.output_tokens, "token")
        parts.append(f"{money(usage.cost) if usage.cost else tokens} so far")
    # Reused and unreadable items take no time, so they say nothing about the rest.
    asked, left = coverage.done - coverage.reused - coverage.unreadable, coverage.total - coverage.done
    if asked > 0 and left and seconds:
        parts.append(f"about {rough(seconds / asked * left)} left")
    if failed := coverage.failed + coverage.lost + coverage.unreadable:
        parts.append(f"{failed:,} failed")
    return " · ".join(parts)


def bar(table: Table, seconds: float, width: int) -> Text:
    text = figures(table, seconds)
    length = max(min(BAR_WIDTH, width - len(text) - 4), 5)
    filled = length * table.coverage().done // max(table.total, 1)
    return Text.assemble("  ", ("━" * filled, "cyan"), ("─" * (length - filled), "bright_black"), " ", text)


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
