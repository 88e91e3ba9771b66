"""Excel workbooks, read from their XML.

calamine gives no number formats. openpyxl refuses a whole file over a flaw in its styles, and when it streams
it gives no merged cells, comments or drawings, and makes an object for every blank cell.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from lxml import etree

from planloom.tools.files.readers.base import Parts, box, check_length
from planloom.tools.files.readers.cell_formats import BUILT_IN, format_number, format_text
from planloom.tools.files.readers.ooxml import Package, choose_alternatives, graphics, name, paragraphs
from planloom.tools.files.readers.sheets import Sheet

TRUE = ("1", "true")
ESCAPE = re.compile(r"_x([0-9A-F]{4})_")
SHEET_ELEMENTS = ("{*}row", "{*}col", "{*}mergeCell", "{*}oddHeader", "{*}oddFooter")
HEADER_CODES = re.compile(r'&(?:"[^"]*"|K\w{6}|\d+|[A-Z])')
MAX_COLUMNS = 16_384


def read(data: bytes) -> Parts:
    for sheet in sheets(data):
        yield from sheet.parts()


def sheets(data: bytes) -> Iterator[Sheet]:
    return Workbook(Package(data)).sheets()


class Workbook:
    def __init__(self, package: Package) -> None:
        self._package = package
        [self._main] = package.linked("", "officeDocument") or ["xl/workbook.xml"]
        self._root = package.xml(self._main)
        self._from_1904 = any(each.get("date1904") in TRUE for each in self._root.iter("{*}workbookPr"))
        # Programs that cannot calculate write 0 for every result, and ask Excel to calculate on opening.
        self._uncalculated = any(each.get("fullCalcOnLoad") in TRUE for each in self._root.iter("{*}calcPr"))
        self._strings = [
            _rich_text(each)
            for part in package.linked(self._main, "sharedStrings")
            for each in self._stream(part, "{*}si")
        ]
        self._codes: dict[str | None, str] = {}
        for styles in map(package.xml, package.linked(self._main, "styles")):
            custom = styles.iterfind("{*}numFmts/*")
            codes = BUILT_IN | {int(each.get("numFmtId")): each.get("formatCode") for each in custom}
            for index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
                self._codes[str(index)] = codes.get(int(style.get("numFmtId") or 0)) or "General"
        self._characters = 0

    def sheets(self) -> Iterator[Sheet]:
        for entry in self._root.iterfind("{*}sheets/*"):
            sheet = Sheet(entry.get("name"), entry.get("state", "visible") != "visible")
            if part := self._package.target(self._main, entry):
                self._read_cells(part, sheet)
                self._read_comments(part, sheet)
                self._read_drawings(part, sheet)
            else:
                sheet.notes.append("[The content of this sheet is missing from the file.]")
            yield sheet

    def _stream(self, part: str, *tags: str) -> Iterator[Any]:
        for _, element in etree.iterparse(self._package.open(part), tag=tags, resolve_entities=False):
            yield element
            element.clear()

    def _read_cells(self, part: str, sheet: Sheet) -> None:
        number = -1
        for element in self._stream(part, *SHEET_ELEMENTS):
            hidden = element.get("hidden") in TRUE
            match name(element):
                case "row":
                    number = int(float(element.get("r") or number + 2)) - 1
                    if row := self._row(element):
                        sheet.rows.setdefault(number, {}).update(row)
                        sheet.hidden_rows += [number] * hidden
                case "col" if hidden:
                    last = min(int(element.get("max")), MAX_COLUMNS)
                    sheet.hidden_columns += range(int(element.get("min")) - 1, last)
                case "mergeCell":
                    corners = [_position(each) for each in element.get("ref").split(":")]
                    sheet.merged.append((corners[0][0], corners[-1][0], corners[0][1]))
                case "oddHeader" | "oddFooter":
                    text = " ".join(HEADER_CODES.sub(" ", element.text or "").replace("&&", "&").split())
                    if text not in ("", "Page"):
                        sheet.notes.append(f"[Printed header or footer: {text}]")

    def _row(self, element: Any) -> dict[int, str]:
        row, column = {}, -1
        for cell in element:
            reference = cell.get("r")
            column = _column(reference.rstrip("0123456789")) if reference else column + 1
            if len(cell) and (text := self._shown(cell)):
                row[column] = text
        self._characters += sum(map(len, row.values()))
        check_length(self._characters)
        return row

    def _shown(self, cell: Any) -> str:
        kind, stored, formula = cell.get("t", "n"), "", None
        for child in cell:
            if child.tag.endswith("}v"):
                stored = child.text or ""
            elif child.tag.endswith("}f"):
                formula = child.text or ""
            elif child.tag.endswith("}is"):
                kind, stored = "str", _rich_text(child)
        if formula is not None and kind != "str" and (not stored or (stored == "0" and self._uncalculated)):
            return f"={formula or '(a copy of an earlier formula)'}"
        code = self._codes.get(cell.get("s", "0"), "General")
        if not stored or kind == "e":
            return stored
        if kind == "n":
            try:
                return format_number(stored, code, self._from_1904)
            except (ValueError, ArithmeticError):  # exports put all sorts of things in a number's place
                return stored
        if kind == "b":
            return str(stored in TRUE)
        if kind == "d":
            return re.sub(r"T00:00:00[.0]*Z?$", "", stored).replace("T", " ")
        return format_text(self._strings[int(stored)] if kind == "s" else stored, code)

    def _read_comments(self, part: str, sheet: Sheet) -> None:
        for root in map(self._package.xml, self._package.linked(part, "comments")):
            authors = {str(index): each.text for index, each in enumerate(root.iter("{*}author"))}
            for each in root.iter("{*}comment"):
                text = "".join(map(_rich_text, each.iterfind("{*}text")))
                sheet.add_comment(*_position(each.get("ref")), text, authors.get(each.get("authorId")))

    def _read_drawings(self, part: str, sheet: Sheet) -> None:
        for drawing in self._package.linked(part, "drawing"):
            choose_alternatives(root := self._package.xml(drawing))
            sheet.notes += [f"[Text box: {text}]" for text in paragraphs(root)]
            sheet.notes += graphics(self._package, drawing, root)
        for drawing in self._package.linked(part, "vmlDrawing"):  # often not well-formed
            root = etree.parse(
                self._package.open(drawing), etree.XMLParser(recover=True, resolve_entities=False)
            )
            for control in root.iterfind(".//{*}ClientData"):
                if control.get("ObjectType") in ("Checkbox", "Radio"):
                    label = " ".join(control.getparent().xpath("string(*[local-name()='textbox'])").split())
                    sheet.notes.append(f"{box(control.findtext('{*}Checked') == '1')} {label}")


def _rich_text(element: Any) -> str:
    pieces = []
    for child in element:
        if child.tag.endswith("}t"):
            pieces.append(child.text or "")
        elif child.tag.endswith("}r"):
            shift = next((each.get("val") for each in child.iter("{*}vertAlign")), "")[:3]
            text = child.findtext("{*}t", "")
            pieces.append(f"<{shift}>{text}</{shift}>" if shift in ("sup", "sub") else text)
    text = "".join(pieces)
    if "_x" in text:
        text = ESCAPE.sub(lambda found: chr(int(found[1], 16)), text).replace("\r\n", "\n")
    return text


@cache
def _column(letters: str) -> int:
    column = sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(letters.upper()))) - 1
    if not 0 <= column < MAX_COLUMNS:
        raise ValueError(f"there is no column {letters}")
    return int(column)


def _position(reference: str) -> tuple[int, int]:
    """The row and the column of a cell such as B7."""
    letters, digits = re.findall(r"([A-Za-z]*)\$?(\d*)", reference.lstrip("$"))[0]
    return int(digits or 1) - 1, _column(letters or "A")
