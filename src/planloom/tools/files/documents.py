"""Extracts the text of a file in any supported format, and splits it into chunks for tool results."""

import asyncio
import codecs
import json
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from planloom.common.concurrency import in_thread
from planloom.errors import MissingExtra, ToolError
from planloom.tools.files import reader_pool
from planloom.tools.files.readers.base import DRAWN, OVERSIZED, SCANNED, decode
from planloom.tools.files.text_cache import TextCache

MAX_BYTES = 200_000_000
MAX_TEXT_BYTES = 50_000_000
MAX_SECONDS = 120
OCR_PAGES = 8  # in one request; each page has the whole time limit
HTML = {".html", ".htm"}
WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods"}
SPREADSHEETS = {".csv", ".tsv", *WORKBOOKS}
CONVERTED = {".pdf", ".docx", ".docm", ".odt", ".pptx", ".pptm", ".eml", ".epub", *WORKBOOKS, *HTML}
SAVE_AS = {
    ".doc": ".docx",
    ".rtf": ".docx",
    ".ppt": ".pptx",
    ".odp": ".pptx",
    ".xlsb": ".xlsx",
    **dict.fromkeys([".heic", ".heif", ".avif", ".bmp"], ".jpg, .png"),
}
CHUNK_CHARS = 20_000
SCAN_CHARS = 4_500  # what a scanned page counts as, so that a chunk has four at most


@dataclass(frozen=True)
class Part:
    label: str | None  # "page 3", "sheet Prices" or "slide 2"
    text: str
    scanned: bool = field(default=False, compare=False)  # a page that has to be looked at
    note: str = field(default="", compare=False)  # what was assumed or lost in decoding it

    @property
    def page(self) -> int:
        return int((self.label or "").removeprefix("page "))


def read_document(path: Path, *, ocr: bool = False) -> list[Part]:
    """For use outside an event loop. Raises ToolError for a scanned, encrypted, damaged or oversized file."""
    if not _needs_converting(path):
        return _plain_parts(path)
    data = file_bytes(path)
    parts = _parts(asyncio.run(ask_reader(path.name, data, path.suffix)))
    return with_text(path, asyncio.run(with_ocr(path.name, data, parts)) if ocr else parts)


async def with_ocr(name: str, data: bytes, parts: list[Part], cache: TextCache | None = None) -> list[Part]:
    """The parts of a PDF, with the text of its scanned pages. One on which OCR finds none stays `scanned`."""
    scans, read = {part.page: part for part in parts if part.scanned}, {}
    for start in range(0, len(scans), OCR_PAGES):
        pages = list(scans)[start : start + OCR_PAGES]
        texts = (await ask_reader(name, data, "", "ocr", pages, cache))["ocr"]
        for page, text in zip(pages, texts, strict=True):
            if text:  # the page may have a stamp or comments too
                rest = scans[page].text.replace(SCANNED, "").replace(DRAWN, "")
                read[scans[page].label] = Part(scans[page].label, f"{text}\n{rest}".strip())
    return [read.get(part.label, part) for part in parts]


def read_picture(path: Path) -> list[Part]:
    """The text in an image, by OCR. Blocking."""
    return [Part(None, asyncio.run(ask_reader(path.name, file_bytes(path), "", "ocr"))["ocr"][0])]


async def load_document(
    path: Path,
    *,
    raw_html: bool = False,
    scans: bool = False,
    cache: TextCache | None = None,
    encoding: str = "",
) -> list[Part]:
    """`read_document` for an event loop: it holds up nothing, and cancelling it stops the work.

    With `scans`, a PDF that has nothing but scanned pages is no error. `encoding` is for plain text.
    """
    if not _needs_converting(path) or (raw_html and path.suffix.lower() in HTML):
        return await in_thread(_plain_parts, path, encoding)
    parts = _parts(await ask_reader(path.name, await in_thread(file_bytes, path), path.suffix, cache=cache))
    return parts if scans else with_text(path, parts)


def only_scans(parts: list[Part]) -> bool:
    return (
        bool(parts)
        and all(part.text in ("", SCANNED, DRAWN) for part in parts)
        and any(p.text for p in parts)
    )


def with_text(path: Path, parts: list[Part]) -> list[Part]:
    if only_scans(parts):
        raise ToolError(
            f"{path.name} is scanned: its pages hold no text. read_file shows them, "
            "and the knowledge base reads them with planloom's 'ocr' extra."
        )
    return parts


async def ask_reader(
    name: str,
    data: bytes,
    suffix: str,
    task: str = "text",
    pages: Sequence[int] = (),
    cache: TextCache | None = None,
) -> dict[str, Any]:
    """What `readers.convert` gives, from the cache or from a reader process."""
    suffix = suffix.lower()
    key = await in_thread(cache.key, data, suffix, task, pages) if cache else ""
    if cache and (known := await in_thread(cache.get, key)):
        return await in_thread(_reply, name, task, known)
    try:
        output = await reader_pool.ask(data, suffix, task, pages, MAX_SECONDS * max(len(pages), 1))
    except TimeoutError:
        raise ToolError(f"{name} {OVERSIZED.format(f'it was not read in {MAX_SECONDS} s')}") from None
    reply = await in_thread(_reply, name, task, output)
    if cache:
        await in_thread(cache.put, key, output)
    return reply


def read_text(path: Path, max_bytes: int = MAX_TEXT_BYTES, encoding: str = "") -> tuple[str, str]:
    """A text file's content with its own line ends, and the encoding that writes it back."""
    return _decoded(path.name, file_bytes(path, max_bytes), encoding, "strict")


def codec_name(encoding: str) -> str:
    """Python's name for an encoding that a caller gave, or "" if none was given."""
    try:
        "a".encode(encoding or "utf-8")  # refuses codecs that are not for text, such as base64
    except (LookupError, ValueError):
        raise ToolError(f"{encoding!r} is not an encoding. Give one like utf-8, cp1252 or cp932.") from None
    return encoding and codecs.lookup(encoding).name


def encoding_note(name: str, data: bytes, assumed: str) -> str:
    """Says that a legacy encoding is a guess, and why UTF-8 was ruled out."""
    if assumed.lower().startswith("utf"):
        return ""
    text = data.decode("utf-8", "replace")
    line = text.count("\n", 0, max(text.find("\ufffd"), 0)) + 1
    return (
        f"[{name} is not valid UTF-8 at line {line}, so {assumed} was assumed. If letters look wrong, "
        "give `encoding`: another, such as cp1252, or utf-8 if a character there is only cut or damaged.]"
    )


def _decoded(name: str, data: bytes, encoding: str, errors: str) -> tuple[str, str]:
    try:
        return decode(data, codec_name(encoding), errors)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ToolError(
            f"{name} is not valid {encoding or error.encoding} at line {line}: "
            "a character is cut or damaged, or it mixes encodings."
        ) from None
    except UnicodeError:
        raise ToolError(f"{name} is not text, PDF, Word, Excel or PowerPoint.") from None


def why_unsupported(path: Path) -> str | None:
    modern = SAVE_AS.get(path.suffix.lower())
    return modern and f"{path.name} is in a format that cannot be read. Save it as {modern} or PDF."


def _needs_converting(path: Path) -> bool:
    if reason := why_unsupported(path):
        raise ToolError(reason)
    return path.suffix.lower() in CONVERTED


def file_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # a pipe or a device would never end
            raise ToolError(f"{path.name} is not a file.")
        if status.st_size > limit:
            raise ToolError(
                f"{path.name} is oversized: {status.st_size / 1e6:,.0f} MB, and the limit is "
                f"{limit / 1e6:,.0f} MB. Split it into smaller files."
            )
        return path.read_bytes()
    except OSError as error:
        raise ToolError(f"{path.name} cannot be read: {error.strerror}.") from None


def _plain_parts(path: Path, encoding: str = "") -> list[Part]:
    data = file_bytes(path, MAX_TEXT_BYTES)
    text, used = _decoded(path.name, data, encoding, "replace")
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    notes = [] if encoding else [encoding_note(path.name, data, used)]
    if (at := text.find("\ufffd")) >= 0:
        line = text.count("\n", 0, at) + 1
        notes.append(f"[In {path.name}, \ufffd marks what is cut or not valid {used}, first at line {line}.]")
    return [Part(None, text, note=" ".join(filter(None, notes)))]


def _reply(name: str, task: str, output: bytes) -> dict[str, Any]:
    try:
        reply: dict[str, Any] = json.loads(output)
    except ValueError:
        raise ToolError(f"{name} is damaged or oversized: its reader crashed. Save it again.") from None
    if "missing" in reply:
        raise MissingExtra(f"Reading {name}", "ocr" if task == "ocr" else "documents")
    if "problem" in reply:
        raise ToolError(f"{name} {reply['problem']}")
    return reply


def _parts(reply: dict[str, Any]) -> list[Part]:
    scans = set(reply.get("scans", ()))
    return [Part(label, text, index in scans) for index, (label, text) in enumerate(reply["parts"])]


@dataclass(frozen=True)
class Chunk:
    """As much of a document as one call returns."""

    parts: list[Part]

    @property
    def text(self) -> str:
        return labelled(self.parts)


def split_into_chunks(parts: list[Part]) -> list[Chunk]:
    """Breaks fall between parts where they can, else between lines."""
    groups: list[list[Part]] = [[]]
    chars_left = CHUNK_CHARS
    for part in parts:
        for piece in _pieces(part.text):
            size = len(piece) + len(part.label or "") + SCAN_CHARS * part.scanned
            if groups[-1] and (size > chars_left or part.label is None):
                groups.append([])
                chars_left = CHUNK_CHARS
            groups[-1].append(Part(part.label, piece, part.scanned))
            chars_left -= size
    return [Chunk(group) for group in groups]


def _pieces(text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > CHUNK_CHARS:
        end = text.rfind("\n", start + CHUNK_CHARS // 2, start + CHUNK_CHARS) + 1 or start + CHUNK_CHARS
        yield text[start:end]
        start = end
    yield text[start:]


def labelled(parts: list[Part]) -> str:
    return "\n\n".join(f"[{part.label}]\n{part.text}" if part.label else part.text for part in parts)
