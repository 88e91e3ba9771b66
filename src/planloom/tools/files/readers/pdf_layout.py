"""Lays out a PDF page's lines as plain text, keeping columns aligned."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from unicodedata import east_asian_width

POINTS_PER_COLUMN = 4  # narrower than most letters, so that a cell's text fits before the next
MAX_COLUMN = 600
# In heights of a line. A space is about a quarter.
CELL_GAP, PROSE_WIDTH = 0.8, 12
RIGHT_TO_LEFT = re.compile("[\u05d0-\u05f2\u0620-\u065f\u066e-\u06d3\ufb1d-\ufdff\ufe70-\ufefc]+")


class Cell(NamedTuple):
    left: float
    right: float
    text: str


class Line(NamedTuple):
    cells: list[Cell]
    middle: float | None  # its height on the page; None if it does not run across
    height: float


def arrange(lines: list[Line], fields: list[Line]) -> list[list[Cell]]:
    """The page's rows. Lines that stand side by side make one row, unless they are columns of prose."""
    bands = _bands(lines)
    in_columns = sum(sum(map(_is_prose, band)) > 1 for band in bands) >= 3
    if in_columns or (not fields and all(len(band) == 1 for band in bands)):
        return [line.cells for line in lines + fields]
    rows = list(map(_row, _bands(lines + fields)))
    return rows + [line.cells for line in lines if line.middle is None]


def _row(band: list[Line]) -> list[Cell]:
    """PDFium may also end a line at a raised mark or a change of font, so neighbours are joined again."""
    height = max(line.height for line in band)
    row: list[Cell] = []
    for cell in sorted(cell for line in band for cell in line.cells):
        gap = cell.left - row[-1].right if row else height
        if gap < CELL_GAP * height and not RIGHT_TO_LEFT.search(cell.text):
            row[-1] = Cell(row[-1].left, max(row[-1].right, cell.right), f"{row[-1].text} {cell.text}")
        else:
            row.append(cell)
    return row


def _is_prose(line: Line) -> bool:
    return any(cell.right - cell.left > PROSE_WIDTH * line.height for cell in line.cells)


def _bands(lines: list[Line]) -> list[list[Line]]:
    """The lines at each height, from the top."""
    bands: list[list[Line]] = []
    level = 0.0
    for middle, _, line in sorted(
        (-line.middle, index, line) for index, line in enumerate(lines) if line.middle is not None
    ):
        if not bands or middle - level > 0.55 * min(line.height, bands[-1][0].height):
            bands.append([])
            level = middle
        bands[-1].append(line)
    return bands


def render(rows: list[list[Cell]], margin: float) -> Iterator[str]:
    for index, row in enumerate(rows):
        if not any(near[1:] for near in rows[max(index - 2, 0) : index + 3]):
            yield row[0].text
            continue
        text, width = "", 0
        for cell in row:
            column = round(min(max(cell.left - margin, 0) / POINTS_PER_COLUMN, MAX_COLUMN))
            piece = " " * max(column - width, 2 if text else 0) + cell.text
            wide = 0 if piece.isascii() else sum(east_asian_width(each) in "WF" for each in piece)
            text, width = text + piece, width + len(piece) + wide
        yield text
