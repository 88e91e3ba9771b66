"""What the readers share: their result, their errors, and how they write tables and notes."""

import csv
import io
from collections.abc import Iterable, Iterator

Parts = Iterator[tuple[str | None, str]]

MAX_CHARACTERS = 50_000_000
SCANNED = "[This page is a scanned image, and was not read.]"
DRAWN = "[This page has drawings but no text, and was not read.]"
ENCRYPTED = "is encrypted. Save a copy without the password."
OVERSIZED = "is oversized: {}. Split it into smaller files."


class Scan(str):
    """The text of a page whose content is in a picture, so that it has to be looked at."""


class DocumentError(Exception):
    """The message is appended to the file name, as in 'a.pdf is encrypted'."""


def check_length(characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise DocumentError(OVERSIZED.format(f"it holds over {MAX_CHARACTERS:,} characters"))


def decode(data: bytes, encoding: str = "", errors: str = "strict") -> tuple[str, str]:
    """The text and its encoding, which is detected unless it is given. UnicodeError if it is not text."""
    encoding = encoding or _detect(data)
    return data.decode(encoding, errors), encoding


def _detect(data: bytes) -> str:
    import chardet

    found = chardet.detect(
        data,
        max_bytes=MAX_CHARACTERS,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        prefer_superset=False,
        compat_names=False,
    )
    if found["encoding"] is None and b"\0" in data:
        raise UnicodeError("it is binary")
    return (found["encoding"] or "utf-8").replace("ascii", "utf-8")


def table(rows: Iterable[Iterable[str]]) -> str:
    """CSV, which costs few tokens and which code can parse. Empty rows are left out."""
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    width = 0
    for cells in map(list, rows):
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            width = max(width, len(cells))
            writer.writerow(cells + [""] * (width - len(cells)))
            check_length(out.tell())
    return out.getvalue().removesuffix("\n")


def not_read(what: str, description: str | None = None) -> str:
    description = " ".join((description or "").split())
    return f"[{what}, not read: {description}]" if description else f"[{what}, not read]"


def comment(text: str, author: str | None, location: str = "") -> str:
    about = " ".join(filter(None, ["Comment", location and f"on {location}", author and f"by {author}"]))
    return f"[{about}: {' '.join(text.split())}]"


def box(ticked: object) -> str:
    return "☒" if ticked else "☐"
