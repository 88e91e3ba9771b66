"""Lists with one line a row, so that they can be searched with grep."""

from collections.abc import Sequence
from typing import TextIO

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from planloom.cli.display.terminal import one_line

STATUS_COLOURS = {
    "achieved": "green",
    "not_achieved": "yellow",
    "failed": "red",
    "running": "cyan",
    "waiting": "bold yellow",
    "interrupted": "yellow",
    "cancelled": "dim",
}


def print_table(
    out: TextIO, header: Sequence[str], rows: Sequence[Sequence[str]], figures: range = range(0)
) -> None:
    """The columns in `figures` are set to the right. On a terminal, the last one is cut to fit."""
    table = [[one_line(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    console = Console(file=out)
    for row in table:
        line = Text(style="bold" if row is table[0] else "")
        for index, (cell, width) in enumerate(zip(row, widths, strict=True)):
            space = " " * (width - cell_len(cell))
            colour = STATUS_COLOURS.get(cell, "") if header[index] == "Status" else ""
            line.append((space + cell if index in figures else cell + space) + "  ", colour)
        line.rstrip()
        if out.isatty():
            line.truncate(console.width, overflow="ellipsis")
        console.print(line, soft_wrap=True)
