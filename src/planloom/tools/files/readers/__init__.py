"""Turns a document's bytes into labelled parts of text. Each format has a module with a `read` function.

The rule for all of them: what a person sees in the file is in the text, or a note in square brackets says
that it is missing. They run in a process of their own (`__main__`), and import nothing else of planloom's.
"""

import io
import zipfile
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from planloom.tools.files.readers.base import ENCRYPTED, OVERSIZED, DocumentError, Scan, check_length

# Raise this whenever a file would be read differently. Cached text and the knowledge base are then renewed.
VERSION = 4
MAX_UNPACKED_BYTES = 1_000_000_000
MAX_MEMORY = 2 * 1024**3
ZIPPED = {".doc": "word", ".xls": "xlsx", ".ppt": "slides", ".odt": "odt", ".ods": "ods", ".epu": "epub"}
COMPOUND_FILE = b"\xd0\xcf\x11\xe0"  # old Office formats, and the wrapping of encrypted new ones


def choose_reader(data: bytes, suffix: str) -> str:
    """By content, since many an exported `.xls` is really HTML or `.xlsx`."""
    if data.startswith(COMPOUND_FILE):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise DocumentError(ENCRYPTED)
        if suffix.startswith(".xls"):
            return "xls"
        raise DocumentError(f"is in an old Office format, despite its name. Open it and save it as {suffix}.")
    if data.startswith(b"PK"):
        members = zipfile.ZipFile(io.BytesIO(data)).infolist()
        # `zipfile` never unpacks more than a member declares.
        if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
            raise DocumentError(OVERSIZED.format(f"it unpacks to over {MAX_UNPACKED_BYTES / 1e6:,.0f} MB"))
        return ZIPPED.get(suffix[:4], "pdf")
    if suffix == ".eml":
        return "mail"
    if suffix.startswith(".htm") or (suffix == ".xls" and b"<table" in data.lower()):
        return "html"
    if b"%PDF" in data[:1024]:
        return "pdf"
    raise DocumentError(f"is damaged, or is not really a {suffix} file. Save or download it again.")


def convert(data: bytes, suffix: str, task: str = "text", pages: Sequence[int] = ()) -> dict[str, Any]:
    """`picture`, `tiles` and `ocr` take a picture, or with `pages` a PDF. `cells` takes a workbook."""
    try:
        if task == "cells":
            if (reader := choose_reader(data, suffix)) not in ("xls", "xlsx", "ods"):
                raise DocumentError("is not really a workbook. Open it, and save it as .xlsx or .csv.")
            sheets = import_module(f"{__name__}.{reader}").sheets(data)
            return {task: [(sheet.name, sheet.hidden, list(sheet.cells())) for sheet in sheets]}
        if task == "ocr":
            return {task: list(import_module(f"{__name__}.ocr").texts(data, pages))}
        if task != "text":
            return {task: list(import_module(f"{__name__}.picture").fitted(data, pages, task == "tiles"))}
        parts: list[Any] = []
        characters = 0
        for label, text in import_module(f"{__name__}.{choose_reader(data, suffix)}").read(data):
            parts.append((label, text))
            check_length(characters := characters + len(text))
        scans = [index for index, (_, text) in enumerate(parts) if isinstance(text, Scan)]
        return {"parts": parts} | ({"scans": scans} if scans else {})
    except ModuleNotFoundError as error:
        return {"missing": error.name}
    except DocumentError as error:
        return {"problem": str(error)}
    except MemoryError:
        return {"problem": OVERSIZED.format(f"reading it takes over {MAX_MEMORY // 1024**3} GB of memory")}
    except Exception as error:  # each parser fails in its own ways
        return {
            "problem": f"is damaged ({str(error)[:200] or type(error).__name__}). Save or download it again."
        }
