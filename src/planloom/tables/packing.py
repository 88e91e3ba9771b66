"""How much goes into one request: small items share one, and a long item is split."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from planloom.core.messages import ImageRef
from planloom.models.tokens import estimate_tokens, image_tokens
from planloom.tools.files.documents import Part, labelled

T = TypeVar("T")
OVERLAP_CHARS = 400  # so that a sentence at a cut is whole in one of the pieces
GAP = re.compile(" {2,}")
IMAGES = 4  # in one request


@dataclass(frozen=True)
class Packing:
    items: int  # in one request
    input_tokens: int  # of the items that share a request
    output_tokens: int  # expected. Writing is slow, so short replies side by side end sooner.
    piece_tokens: int  # a longer item is split
    many_piece_tokens: int  # likewise with `many`, where the reply grows with the text

    def within(self, tokens: int, *, many: bool) -> "Packing":
        """For a model that has only so many tokens for items."""
        piece = min(self.many_piece_tokens if many else self.piece_tokens, tokens)
        return replace(self, input_tokens=min(self.input_tokens, piece), piece_tokens=piece)


USUAL = Packing(items=25, input_tokens=3000, output_tokens=700, piece_tokens=30_000, many_piece_tokens=4000)
SMALL = Packing(items=1, input_tokens=1000, output_tokens=300, piece_tokens=4000, many_piece_tokens=1000)


@dataclass(frozen=True)
class Piece:
    """What stands in one `<item>` tag: a whole item, or a part of a long one."""

    text: str
    images: tuple[ImageRef, ...] = ()

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.text) + sum(map(image_tokens, self.images))


def pieces_of(parts: Sequence[Part], images: Sequence[ImageRef], tokens: int) -> list[Piece]:
    """All of an item, in pieces whose texts have at most so many tokens."""
    texts = list(split_text(labelled(list(map(_unpadded, parts))), tokens))
    groups = [tuple(images[start : start + IMAGES]) for start in range(0, len(images), IMAGES)]
    if len(texts) == 1 and len(groups) <= 1:
        return [Piece(texts[0], *groups)]
    return [*(Piece(text) for text in texts if text), *(Piece("", group) for group in groups)]


def _unpadded(part: Part) -> Part:
    """A page keeps its layout with spaces. Only lines that have columns need them."""
    if not (part.label or "").startswith("page "):
        return part
    lines = part.text.split("\n")
    gaps = [len(GAP.findall(line.strip())) for line in lines]
    in_table = (max(gaps[max(n - 1, 0) : n + 2]) >= 2 for n in range(len(lines)))
    kept = (line if keep else GAP.sub("  ", line.strip()) for line, keep in zip(lines, in_table, strict=True))
    return Part(part.label, "\n".join(kept))


def split_text(text: str, tokens: int) -> Iterator[str]:
    """Even pieces that overlap a little. A cut falls at a line's end where it can."""
    if (size := estimate_tokens(text)) <= tokens or len(text) < 2:
        yield text
        return
    middle, reach = len(text) // 2, min(len(text) // 8, OVERLAP_CHARS)
    if (count := -(-size * 11 // (tokens * 10))) > 2:
        middle = len(text) * (count // 2) // count
    cut = _break_near(text, middle, reach)
    yield from split_text(text[:cut], tokens)
    yield from split_text(text[_break_near(text, cut - reach // 2, reach // 2) :], tokens)


def _break_near(text: str, at: int, reach: int) -> int:
    """Just before `at`: the start of a line, or else of a word."""
    return text.rfind("\n", at - reach, at) + 1 or text.rfind(" ", at - reach, at) + 1 or at


class Packer(Generic[T]):
    """Fills one request after another, in the order that the entries come."""

    def __init__(self, packing: Packing) -> None:
        self._packing, self._input, self._output = packing, 0, 0
        self._open: list[T] = []

    def add(self, entry: T, tokens: int, output: int, *, alone: bool = False) -> list[list[T]]:
        """The requests that are now full."""
        limits = self._packing
        if alone or tokens >= limits.input_tokens:
            return [[entry]]
        fits = self._input + tokens <= limits.input_tokens and self._output + output <= limits.output_tokens
        full = [] if fits else self.flush()
        self._open.append(entry)
        self._input, self._output = self._input + tokens, self._output + output
        return full + (self.flush() if len(self._open) >= limits.items else [])

    def flush(self) -> list[list[T]]:
        full, self._open, self._input, self._output = self._open, [], 0, 0
        return [full] if full else []
