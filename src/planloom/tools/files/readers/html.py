"""HTML as Markdown. Word documents and mail come this way too."""

import copy
import re
from collections.abc import Mapping
from typing import Any

from bs4 import BeautifulSoup, Comment
from markdownify import MarkdownConverter

from planloom.tools.files.readers.base import Parts, box, not_read

EMBEDDED = {"img": "Picture", "iframe": "Embedded page", "video": "Video", "audio": "Sound"}


def read(data: bytes) -> Parts:
    yield None, markdown(data)


def markdown(html: bytes | str, tags: Mapping[str, str] | None = None) -> str:
    """`tags` gives the tag that a span of some class stands for."""
    converter = MarkdownConverter(
        heading_style="ATX",
        table_infer_header=True,
        escape_underscores=False,
        escape_asterisks=False,
        sup_symbol="<sup>",
        sub_symbol="<sub>",
    )
    soup = BeautifulSoup(html, "lxml")
    for element in soup.find_all([*EMBEDDED, "input", "select"]):
        element.replace_with(_as_text(element))
    for name, tag in (tags or {}).items():
        for span in soup.find_all("span", class_=name):
            span.name = tag
    _align_columns(soup)
    return converter.convert_soup(soup).strip()


def _as_text(element: Any) -> str:
    """What markdownify would drop or run together."""
    if element.name in EMBEDDED:
        is_decoration = element.get("alt") == "" or element.get("width") in ("0", "1")
        description = element.get("alt") or element.get("title")
        return "" if is_decoration else not_read(EMBEDDED[element.name], description)
    if element.name == "select":
        chosen = element.find_all("option", selected=True) or element.find_all("option", limit=1)
        return f"[{', '.join(option.get_text(strip=True) for option in chosen)}]"
    kind = element.get("type", "").lower()
    if kind in ("checkbox", "radio"):
        return box(element.has_attr("checked"))
    return "" if kind in ("hidden", "password") else f"[{element.get('value', '')}]"


def _align_columns(soup: Any) -> None:
    """markdownify lets a cell that is merged downwards, or that holds a bar, shift its neighbours."""
    for text in soup.find_all(string=re.compile(r"\|")):
        if not isinstance(text, Comment) and text.find_parent(["td", "th"]):
            text.replace_with(text.replace("|", "\\|"))
    above: dict[int, dict[int, Any]] = {}  # the cells that reach into the next row, by table part and column
    for row in soup.find_all("tr"):
        cells, column = row.find_all(["td", "th"], recursive=False), 0
        reaching = above.setdefault(id(row.parent), {})
        while cells or column in reaching:
            if merged := reaching.pop(column, None):
                cell = copy.copy(merged)
                cell["rowspan"] = str(_span(merged, "rowspan") - 1)
                (cells[0].insert_before if cells else row.append)(cell)
            else:
                cell = cells.pop(0)
            if _span(cell, "rowspan") > 1:
                reaching[column] = cell
            column += _span(cell, "colspan")


def _span(cell: Any, name: str) -> int:
    return max(int(span), 1) if (span := cell.get(name, "")).isdecimal() else 1
