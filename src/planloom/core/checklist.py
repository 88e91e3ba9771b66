"""Reads the items of a Markdown plan, as a model wrote it or a person edited it, and ticks them."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from textwrap import dedent

MARKER = re.compile(r"^(\s*(?:[-*+]|\d{1,9}[.)])\s+)(\[[ xX]?\]\s*)?")
TYPED_MARKER = re.compile(r"(?m)^([ \t]*)(?:[•・][ \t]*|-(?=\[)|(?=\[[ xX]?\] ))")
STEPS_HEADING = re.compile(r"(?i)\b(steps?|tasks?|to-?dos?|checklist)\b|手順|タスク|步骤|任务")
FENCED = re.compile(r"\A```(?:markdown|md)?\n(.*)\n```\Z", re.DOTALL)


@dataclass(frozen=True)
class Item:
    text: str  # with its nested items, which are its details
    lines: range
    ticked: bool
    boxed: bool
    heading: str
    section: int


def tidy(document: str) -> str:
    """Plain line ends and real list markers, without the fence that models put around a document."""
    text = document.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").strip()
    return TYPED_MARKER.sub(r"\1- ", FENCED.sub(r"\1", text)) + "\n"


@lru_cache(maxsize=64)
def list_items(document: str) -> tuple[Item, ...]:
    """Every outermost list item."""
    from markdown_it import MarkdownIt

    lines, tokens = document.split("\n"), MarkdownIt().parse(document)
    found, heading, section = [], "", 0
    for index, token in enumerate(tokens):
        if token.type == "heading_open" and token.level == 0:
            heading, section = tokens[index + 1].content, index
        elif token.type == "list_item_open" and token.level == 1 and token.map:
            first, *rest = lines[slice(*token.map)]
            marker = MARKER.match(first + " ")
            box = (marker and marker[2]) or ""
            text = "\n".join([first[marker.end() if marker else 0 :], dedent("\n".join(rest))]).strip()
            if text:
                found.append(Item(text, range(*token.map), "x" in box.lower(), bool(box), heading, section))
    return tuple(found)


def items(document: str) -> list[Item]:
    """The things to do: the lists in sections that have a checkbox or a heading like "Steps", else all."""
    found = list_items(document)
    chosen = {item.section for item in found if item.boxed}
    chosen = chosen or {item.section for item in found if STEPS_HEADING.search(item.heading)}
    return [item for item in found if not chosen or item.section in chosen]


def tick(document: str, positions: Collection[int]) -> str:
    """Ticks the items at these positions, counted from 1, and the boxes nested in them."""
    lines, found = document.split("\n"), items(document)
    for position in positions:
        span = found[position - 1].lines
        for number in span:
            marker = MARKER.match(lines[number])
            if marker and (marker[2] or number == span.start):
                lines[number] = f"{marker[1]}[x] {lines[number][marker.end() :]}"
    return "\n".join(lines)
