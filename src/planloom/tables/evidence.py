"""Looks a value or a quote up in its item, whatever its case, spacing, hyphenation and punctuation."""

import re
import unicodedata
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from functools import cached_property
from itertools import accumulate
from typing import Any

from planloom.core.columns import Column
from planloom.core.table import Evidence
from planloom.tables.notation import Span, date_pattern, numbers_in
from planloom.tools.files.documents import Part

CONTEXT_CHARS = 60  # on each side of a value
ELLIPSIS = re.compile(r"\.{3}|…")
DECIMAL_MARK = re.compile(r"\d[.,]\d")
FIRST_UNSPACED = 0x0E00  # Thai, Chinese and other scripts from here on put no spaces between words


class _Folding(dict[int, str]):
    """For `str.translate`: keeps letters and digits, without case or accents."""

    def __missing__(self, code: int) -> str:
        plain = unicodedata.normalize("NFKD", chr(code)).casefold()
        kept = (c for c in plain if unicodedata.category(c)[0] in "LNM" and not unicodedata.combining(c))
        return self.setdefault(code, "".join(kept))


FOLDING = _Folding()


class Passages:
    """One item's text. `location` is that of all of it, as for a row."""

    def __init__(self, parts: Sequence[Part], location: str | None = None) -> None:
        self._parts, self._location = parts, location
        self._text = "\n".join(part.text for part in parts)

    def evidence(self, column: Column, value: Any, quote: str | None = None) -> Evidence:
        """The quote's passage if the item has it, and else the value's."""
        if quote and (span := self._find_quote(quote)):
            return self._at(span, 0)
        if span := self._find_value(column, value):
            return self._at(span, CONTEXT_CHARS)
        return Evidence(quote, None, False)

    def _find_quote(self, quote: str) -> Span | None:
        return self._find_all([piece for piece in ELLIPSIS.split(quote) if piece.strip()])

    def _find_value(self, column: Column, value: Any) -> Span | None:
        match column.type:
            case "text":
                return self._find(value)
            case "list":
                return self._find_all(value)
            case "number" | "integer":
                return self._numbers.get(abs(Decimal(str(value))))
            case "date":
                found = date_pattern(date.fromisoformat(value)).search(self._text)
                return found.span() if found else None
        return None  # a choice or a boolean is a judgement, which only a quote supports

    def _find_all(self, texts: Sequence[str]) -> Span | None:
        """The longest one's place, if all are there."""
        spans = [self._find(text) for text in sorted(texts, key=len, reverse=True)]
        return spans[0] if spans and all(spans) else None

    def _find(self, wanted: str) -> Span | None:
        text, folded = self._text, wanted.translate(FOLDING)
        if not folded:  # signs alone, such as "€"
            return (at, at + len(wanted)) if (at := text.find(wanted)) >= 0 else None
        at = -1
        while (at := self._folded.find(folded, at + 1)) >= 0:
            start, end = bisect_right(self._ends, at), bisect_left(self._ends, at + len(folded)) + 1
            same_numbers = DECIMAL_MARK.findall(text[start:end]) == DECIMAL_MARK.findall(wanted)
            if same_numbers and not (_joins(text, start) or _joins(text, end)):
                return start, end
        return None

    @cached_property
    def _folded(self) -> str:
        return self._text.translate(FOLDING)

    @cached_property
    def _ends(self) -> Sequence[int]:
        """For each character of the text, where it ends in the folded text."""
        return array("I", accumulate(map(len, map(FOLDING.__getitem__, map(ord, self._text)))))

    @cached_property
    def _numbers(self) -> dict[Decimal, Span]:
        return dict(reversed(list(numbers_in(self._text))))

    def _at(self, span: Span, context: int) -> Evidence:
        """The passage, with the whole words near it on its line."""
        text, (start, end) = self._text, span
        before, after = text[max(start - context, 0) : start], text[end : end + context]
        if "\n" in before or start > context:
            before = before.rpartition("\n")[2] if "\n" in before else before.partition(" ")[2]
        if "\n" in after or end + context < len(text):
            after = after.partition("\n")[0] if "\n" in after else after.rpartition(" ")[0]
        return Evidence(
            (before + text[start:end] + after).strip(), self._location or self._place(start), True
        )

    def _place(self, offset: int) -> str:
        index, offset = self._part_at(offset)
        line = self._parts[index].text.count("\n", 0, offset) + 1
        return self._parts[index].label or f"line {line}"

    def _part_at(self, offset: int) -> tuple[int, int]:
        index = 0
        while offset > len(self._parts[index].text):
            index, offset = index + 1, offset - len(self._parts[index].text) - 1
        return index, offset


def _joins(text: str, at: int) -> bool:
    """Whether this place is inside a word or a number, so that "Ind" is not found in "India"."""
    if not 0 < at < len(text) or ord(text[at]) >= FIRST_UNSPACED:
        return False
    pair = text[at - 1 : at + 1]
    return pair.isdigit() or (pair.isalpha() and not (pair[0].islower() and pair[1].isupper()))
