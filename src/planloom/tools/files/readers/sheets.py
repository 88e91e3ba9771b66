"""A sheet as CSV, with notes on what else it shows. Both Excel formats fill one of these."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

from planloom.tools.files.readers.base import Parts, check_length, comment, table


@dataclass
class Sheet:
    """Rows and columns count from 0."""

    name: str
    hidden: bool
    rows: dict[int, dict[int, str]] = field(default_factory=dict)  # only the cells that show something
    merged: list[tuple[int, int, int]] = field(default_factory=list)  # first row, last row, first column
    hidden_rows: list[int] = field(default_factory=list)
    hidden_columns: list[int] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add_comment(self, row: int, column: int, text: str, author: str | None) -> None:
        shown = self.rows.get(row, {}).get(column, "")[:60]
        location = f"{column_name(column)}{row + 1}" + (f" ({shown})" if shown else "")
        self.notes.append(comment(text, author, location))

    def cells(self) -> Iterator[tuple[int, list[str]]]:
        """Each row that shows something, with its number from 1."""
        self._repeat_merged()
        size = 0
        for number, row in sorted(self.rows.items()):
            check_length(size := size + max(row))
            yield number + 1, [row.get(column, "") for column in range(max(row) + 1)]

    def parts(self) -> Parts:
        label = f"sheet {self.name} (hidden)" if self.hidden else f"sheet {self.name}"
        yield label, table(cells for _, cells in self.cells())
        if notes := [*self._hidden(), *self.notes]:
            yield f"notes on {label}", "\n".join(notes)

    def _repeat_merged(self) -> None:
        """A cell that is merged downwards belongs to each row beside it."""
        numbers, repeated = sorted(self.rows), 0
        for first, last, column in self.merged:
            if text := self.rows.get(first, {}).get(column):
                for number in numbers[bisect_left(numbers, first) : bisect_left(numbers, last + 1)]:
                    self.rows[number][column] = text
                    check_length(repeated := repeated + len(text))

    def _hidden(self) -> Iterator[str]:
        used = {column for row in self.rows.values() for column in row} if self.hidden_columns else ()
        if columns := [column_name(each) for each in sorted(self.hidden_columns) if each in used]:
            yield f"[Hidden columns, included above: {', '.join(columns)}]"
        rows = sorted(each + 1 for each in self.hidden_rows if each in self.rows)
        runs = ([row for _, row in run] for _, run in groupby(enumerate(rows), lambda at: at[1] - at[0]))
        if spans := [f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs]:
            listed = ", ".join(spans[:50]) + (f" and others, {len(rows):,} in all" if spans[50:] else "")
            yield f"[Hidden or filtered rows, included above: {listed}]"


def column_name(column: int) -> str:
    return (column_name(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)
