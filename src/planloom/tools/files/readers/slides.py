"""PowerPoint files, slide by slide."""

import io
import textwrap
from collections.abc import Iterator
from typing import Any

from pptx import Presentation

from planloom.tools.files.readers.base import Parts, comment, table
from planloom.tools.files.readers.numbering import spell
from planloom.tools.files.readers.ooxml import (
    Package,
    choose_alternatives,
    equation,
    graphics,
    name,
    paragraphs,
)

LEVEL = 150_000  # in EMU, about 4 mm
NUMBER_STYLES = {
    "alphaLc": "lowerLetter",
    "alphaUc": "upperLetter",
    "romanLc": "lowerRoman",
    "romanUc": "upperRoman",
}
NUMBER_ENDINGS = {"ParenBoth": "({}) ", "ParenR": "{}) ", "Plain": "{} "}


def read(data: bytes) -> Parts:
    package = Package(data)
    [main] = package.linked("", "officeDocument")
    parts = [package.target(main, each) or "" for each in package.xml(main).iterfind("{*}sldIdLst/*")]
    seen: set[str] = set()
    slide: Any
    for number, (slide, part) in enumerate(zip(Presentation(io.BytesIO(data)).slides, parts, strict=True), 1):
        choose_alternatives(slide.element)
        texts = list(_shapes(slide.shapes, package, part))
        # Text that is typed on a layout or a master shows on all its slides, and is given once.
        texts += [text for text in dict.fromkeys(_background(package, part)) if text not in seen]
        seen.update(texts)
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) and notes.text.strip():
            texts.append(f"Notes: {_text(notes._txBody)}")
        for each in (each for found in package.linked(part, "comments") for each in package.xml(found)):
            texts.append(comment(each.findtext("{*}text") or " / ".join(paragraphs(each)), None))
        hidden = " (hidden)" if slide.element.get("show") in ("0", "false") else ""
        yield f"slide {number}{hidden}", "\n".join(filter(None, texts))


def _background(package: Package, part: str) -> Iterator[str]:
    for layout in package.linked(part, "slideLayout"):
        for each in (layout, *package.linked(layout, "slideMaster")):
            shapes = package.xml(each).iter("{*}sp")
            yield from (_text(shape) for shape in shapes if shape.find(".//{*}ph") is None)


def _shapes(shapes: Any, package: Package, part: str) -> Iterator[str]:
    for shape in _in_reading_order(shapes):
        if hasattr(shape, "shapes"):
            yield from _shapes(shape.shapes, package, part)
        elif getattr(shape, "has_table", False):
            yield table(_rows(shape.element))
        else:
            yield _text(shape.element)
            yield from graphics(package, part, shape.element)


def _in_reading_order(shapes: Any) -> Iterator[Any]:
    """Row by row, except that what stands under a row of headings follows its own heading."""
    rows = _side_by_side([shape for shape in shapes if _has_content(shape)])
    while rows:
        block = [rows.pop(0)]
        if block[0][1:] and all(_line_count(shape) == 1 for shape in block[0]):
            while rows and _are_columns(block[0], rows[0]):
                block.append(rows.pop(0))
        for column in zip(*block, strict=True):
            yield from column


def _has_content(shape: Any) -> bool:
    return name(shape.element) not in ("sp", "cxnSp") or bool(_text(shape.element))


def _line_count(shape: Any) -> int:
    return len(_text(shape.element).splitlines())


def _side_by_side(shapes: list[Any]) -> list[list[Any]]:
    """Shapes that were placed by hand are rarely quite level."""
    rows: list[list[Any]] = []
    for shape in sorted(shapes, key=lambda shape: shape.top or 0):
        if not rows or (shape.top or 0) - (rows[-1][0].top or 0) > LEVEL:
            rows.append([])
        rows[-1].append(shape)
    return [sorted(row, key=lambda shape: shape.left or 0) for row in rows]


def _are_columns(headings: list[Any], below: list[Any]) -> bool:
    """Single lines in text boxes are a grid of labels and values instead."""
    return len(headings) == len(below) and all(
        abs((shape.left or 0) - (heading.left or 0)) < max(heading.width or 0, shape.width or 0) / 2
        and (shape.is_placeholder or _line_count(shape) != 1)
        for heading, shape in zip(headings, below, strict=True)
    )


def _rows(element: Any) -> Iterator[list[str]]:
    above: dict[int, str] = {}
    for row in element.iter("{*}tr"):
        above = {
            column: above.get(column, "") if cell.get("vMerge") in ("1", "true") else _text(cell)
            for column, cell in enumerate(row.iterfind("{*}tc"))
        }
        yield list(above.values())


def _text(element: Any) -> str:
    lines: list[str] = []
    counts: dict[int, int] = {}
    for paragraph in element.iter("{*}p"):
        if text := "".join(map(_piece, paragraph)):
            depth = next((int(each.get("lvl", 0)) for each in paragraph.iterfind("{*}pPr")), 0)
            lines.append(textwrap.indent(_number(paragraph, depth, counts) + text, "  " * depth))
    return "\n".join(lines)


def _piece(element: Any) -> str:
    if name(element) == "m":
        return equation(element)
    text: str = "\n" if name(element) == "br" else element.findtext("{*}t", "")
    raised = [float(each.get("baseline", "0").rstrip("%")) for each in element.iterfind("{*}rPr")]
    if text.strip() and any(raised):
        return f"<sup>{text}</sup>" if raised[0] > 0 else f"<sub>{text}</sub>"
    return text


def _number(paragraph: Any, depth: int, counts: dict[int, int]) -> str:
    rule = paragraph.find("{*}pPr/{*}buAutoNum")
    for ended in [other for other in counts if other > depth or (other == depth and rule is None)]:
        del counts[ended]
    if rule is None:
        return ""
    counts[depth] = counts.get(depth, int(rule.get("startAt", 1)) - 1) + 1
    kind = rule.get("type", "")
    pattern = next((each for ending, each in NUMBER_ENDINGS.items() if kind.endswith(ending)), "{}. ")
    return pattern.format(spell(counts[depth], NUMBER_STYLES.get(kind[:7], "decimal")))
