"""The lines of a PDF page, cut into cells at wide gaps."""

import math
import re
from collections import Counter
from itertools import groupby
from typing import Any

from pypdfium2 import raw

from planloom.tools.files.readers.pdf_layout import CELL_GAP, RIGHT_TO_LEFT, Cell, Line

Box = tuple[float, float, float, float]  # left, bottom, right, top

LINE = re.compile(r"[^\r\n]+")
WORD = re.compile(r"\S+")
AMOUNT = re.compile(r" \S*\d\S*$|\d \S*\d")  # a figure at the end of a line, or two side by side
PROSE_ADVANCE = 0.48  # the most that a letter of prose takes on average, in heights of a line
LAM_ALEF = re.compile("ل[اأإآ]")


class PageText:
    def __init__(self, page: Any) -> None:
        self.page, self._handle, self._area = page, page.raw, raw.FS_RECTF()
        count = page.count_chars()
        text: str = page.get_text_range()
        if len(text) != count:  # each character must stand at its own index
            codes = (raw.FPDFText_GetUnicode(self._handle, index) for index in range(count))
            text = "".join(chr(code) if 0 < code <= 0x10FFFF else "\ufffd" for code in codes)
        samples = [each.start() for each in LINE.finditer(text)][:: 1 + count // 500]
        self.turns = max(turns := Counter(map(self._turns_at, samples)), key=turns.__getitem__, default=0)
        self._turns = self.turns  # of the line that is being measured
        self._has_right_to_left = not text.isascii() and bool(RIGHT_TO_LEFT.search(text))
        # PDFium has its own marks for a hyphen at the end of a line.
        text = text.replace("\ufffe", "-").replace("\x02", "-")
        self.text = self._mend_ligatures(text) if self._has_right_to_left else text

    def upright(self, area: Any) -> Box:
        """An area as it lies once the page is turned so that most of its text runs across."""
        return _turned(area, self.turns)

    def lines(self) -> dict[int, list[Line]]:
        """By the quarter turns of the page that make them run across."""
        found: dict[int, list[Line]] = {self.turns: []}
        for each in LINE.finditer(self.text):
            for turns, start, end in self._runs(*each.span()):
                self._turns = turns
                found.setdefault(turns, []).append(self._line(start, end))
        return dict(sorted(found.items()))

    def _runs(self, start: int, end: int) -> list[tuple[int, int, int]]:
        """PDFium may run sideways lines into each other and into upright ones, so they are cut apart."""
        text = self.text[start:end]
        first, last = end - len(text.lstrip()), start + len(text.rstrip()) - 1
        if first <= last and not (self._turns_at(first) or self._turns_at(last)):
            return [(0, start, end)]
        runs: list[tuple[int, int, int]] = []
        last_left = last_bottom = 0.0
        for index in (index for index in range(start, end) if not self.text[index].isspace()):
            self._turns = turns = self._turns_at(index)
            left, bottom, _, top = self._box(index)
            back = 0 if self._has_right_to_left else last_left - left
            follows = max(abs(bottom - last_bottom), back) <= max(0.8 * (top - bottom), 6)
            if runs and runs[-1][0] == turns and follows:
                runs[-1] = (turns, runs[-1][1], index + 1)
            else:
                runs.append((turns, index, index + 1))
            last_left, last_bottom = left, bottom
        return runs

    def _turns_at(self, index: int) -> int:
        angle: float = raw.FPDFText_GetCharAngle(self._handle, index)
        quarters = max(angle, 0) / (math.pi / 2)
        return round(quarters) % 4 if abs(quarters - round(quarters)) < 0.1 else 0  # a watermark is slanted

    def _box(self, index: int) -> Box:
        area = self._area
        raw.FPDFText_GetLooseCharBox(self._handle, index, area)
        return _turned(area, self._turns)

    def _line(self, start: int, end: int) -> Line:
        text = self.text[start:end]
        start, end = end - len(text.lstrip()), start + len(text.rstrip())
        text = text.strip()
        left, bottom, _, top = self._box(start)
        height, middle = max(top - bottom, 1), (top + bottom) / 2
        runs_down = abs(self._box(start + len(text.split(None, 1)[0]) - 1)[1] - bottom) > 2 * height
        if runs_down:
            return Line([Cell(-math.inf, -math.inf, text)], None, height)
        if text.isprintable() and not self._has_right_to_left:
            # Most lines are prose in one piece, too dense to hide a column, so their words are not measured.
            right = self._box(end - 1)[2]
            is_dense = 0 < right - left < PROSE_ADVANCE * height * len(text) and not AMOUNT.search(text)
            if is_dense and raw.FPDFText_CountRects(self._handle, start, end - start) == 1:
                return Line([Cell(left, right, text)], middle, height)
        groups: list[list[Cell]] = []
        for found in WORD.finditer(self.text, start, end):
            word = self._word(*found.span())
            last = groups[-1][-1] if groups else None
            gap = word.left - last.right if last else math.inf
            if last and self._has_right_to_left:
                gap = max(gap, last.left - word.right)
            if gap > CELL_GAP * height:
                groups.append([])
            groups[-1].append(word)
        cells = list(map(self._cell, groups))
        return Line(sorted(cells) if self._has_right_to_left else cells, middle, height)

    def _word(self, start: int, end: int) -> Cell:
        text = self.text[start:end]
        left, bottom, right, top = first = self._box(start)
        last = self._box(end - 1)
        if abs(last[1] - bottom) > 0.8 * (top - bottom):  # it continues in the next line, after a hyphen
            return Cell(left, last[2], text)
        if end - start > 1 and not text.isalpha():
            inner = self._box(end - 2) if text[-1] in ".,;:)" else last
            if _is_raised(inner, first):
                marks = groupby(range(start, end), lambda index: _is_raised(self._box(index), first))
                pieces = [(raised, "".join(self.text[index] for index in run)) for raised, run in marks]
                text = "".join(f"<sup>{piece}</sup>" if raised else piece for raised, piece in pieces)
        return Cell(min(left, last[0]), max(right, last[2]), text)

    def _cell(self, words: list[Cell]) -> Cell:
        if self._has_right_to_left:  # within a line from left to right, PDFium has such words back to front
            runs = groupby(words, lambda word: bool(RIGHT_TO_LEFT.search(word.text)))
            words = [word for back, run in runs for word in (sorted(run, reverse=True) if back else run)]
        text = " ".join([word.text for word in words])
        if not text.isascii():
            text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return Cell(
            min(words[0].left, words[-1].left) if self._has_right_to_left else words[0].left,
            max(words).right,
            text,
        )

    def _mend_ligatures(self, text: str) -> str:
        """PDFium reverses right-to-left text letter by letter, also the letters that share one glyph."""
        glyphs = []
        for found in RIGHT_TO_LEFT.finditer(text):
            for _, group in groupby(range(*found.span()), self._box):
                if (indexes := list(group))[1:]:
                    glyphs.append(slice(indexes[0], indexes[-1] + 1))
        letters = list(text)
        if not any(LAM_ALEF.fullmatch(text[glyph]) for glyph in glyphs):  # else this file has them in order
            for glyph in glyphs:
                letters[glyph] = letters[glyph][::-1]
        return "".join(letters)


def _turned(area: Any, turns: int) -> Box:
    left, bottom, right, top = area.left, area.bottom, area.right, area.top
    for _ in range(turns):
        left, bottom, right, top = -top, left, -bottom, right
    return left, bottom, right, top


def _is_raised(letter: Box, base: Box) -> bool:
    height = base[3] - base[1]
    return letter[1] - base[1] > 0.2 * height and 0 < letter[3] - letter[1] < 0.9 * height
