"""Syncs the knowledge base with the user's files and folders."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from planloom.errors import MissingExtra, ToolError, UsageError
from planloom.tools.files import images, readers
from planloom.tools.files.documents import SPREADSHEETS, read_document, read_picture
from planloom.tools.files.workspace import is_private_name
from planloom.tools.knowledge.base import KnowledgeBase
from planloom.tools.knowledge.passages import Kind, split

WITH_HEADINGS = {".md", ".markdown", ".mdx", ".txt", ".docx", ".docm", ".odt", ".epub", ".html", ".htm"}
DOCUMENTS = WITH_HEADINGS | SPREADSHEETS | {".rst", ".pdf", ".pptx", ".pptm", ".eml"}
IGNORED_PREFIXES = (".", "~$", "node_modules", "__MACOSX")  # hidden files, Office's lock files, and litter


@dataclass
class AddReport:
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    removed: int = 0
    passed_over: int = 0  # files in folders that are not documents
    failures: list[str] = field(default_factory=list)


def add_paths(base: KnowledgeBase, paths: Sequence[Path], progress: Callable[[int, int], None]) -> AddReport:
    """Reads what is new or changed, and drops what has gone from folders. A bad file costs only itself."""
    report = AddReport()
    known = base.hashes()
    roots = [_absolute(path) for path in paths]
    files = list(dict.fromkeys(file for root in roots for file in _files(root, report)))
    for done, file in enumerate(files):
        progress(done, len(files))
        try:
            _add_file(base, file, known.get(str(file)), report)
        except (ToolError, MissingExtra) as error:
            report.failures.append(str(error))
        except (OSError, UnicodeError) as error:
            report.failures.append(f"{file} cannot be read: {error}.")
    progress(len(files), len(files))
    gone = [each for each in known if _under(each, roots) and not os.path.lexists(each)]
    base.remove(gone)
    report.removed = len(gone)
    return report


def remove_paths(base: KnowledgeBase, paths: Sequence[Path]) -> int:
    """Takes documents, or folders of them, out of the knowledge base. They need not exist any more."""
    known = base.hashes()
    roots = [_absolute(path) for path in paths]
    for path, root in zip(paths, roots, strict=True):
        if not any(_under(each, [root]) for each in known):
            raise UsageError(f"The knowledge base has nothing from {path}. See `planloom kb list`.")
    chosen = [each for each in known if _under(each, roots)]
    base.remove(chosen)
    return len(chosen)


def _add_file(base: KnowledgeBase, file: Path, old_hash: str | None, report: AddReport) -> None:
    with file.open("rb") as stream:
        # With the readers' version in it, a file is read again once they would read it differently.
        content_hash = f"{hashlib.file_digest(stream, 'sha256').hexdigest()}/{readers.VERSION}"
    suffix, ocr = file.suffix.lower(), images.has_ocr()
    unchanged = old_hash == f"{content_hash}/ocr"  # what OCR has read stays, even if the extra is gone
    content_hash += "/ocr" if ocr and suffix in {".pdf", *images.SUFFIXES} else ""
    if unchanged or content_hash == old_hash:
        report.unchanged += 1
        return
    if suffix in images.SUFFIXES and not ocr:
        raise MissingExtra(f"Reading {file.name}", "ocr")
    parts = read_picture(file) if suffix in images.SUFFIXES else read_document(file, ocr=ocr)
    kind: Kind = "markdown" if suffix in WITH_HEADINGS else "table" if suffix in SPREADSHEETS else "plain"
    base.put(str(file), content_hash, split(parts, kind))
    report.added += old_hash is None
    report.updated += old_hash is not None


def _files(root: Path, report: AddReport) -> Iterator[Path]:
    if root.is_file():
        if is_private_name(root.name):
            raise UsageError(f"{root} may hold keys, so it stays out of the knowledge base.")
        yield root
        return
    if not root.is_dir():
        raise UsageError(f"There is no file or folder {root}.")
    suffixes = DOCUMENTS | images.SUFFIXES if images.has_ocr() else DOCUMENTS
    for folder, folders, names in os.walk(root, onerror=lambda error: report.failures.append(f"{error}.")):
        folders[:] = sorted(name for name in folders if not name.startswith(IGNORED_PREFIXES))
        for file in (Path(folder, name) for name in sorted(names) if not name.startswith(IGNORED_PREFIXES)):
            # A link could lead anywhere, and what goes in here is later shown to a model.
            if file.suffix.lower() in suffixes and file.is_file() and not file.is_symlink():
                yield file
            else:
                report.passed_over += 1


def _absolute(path: Path) -> Path:
    return path.expanduser().resolve()


def _under(location: str, roots: Sequence[Path]) -> bool:
    return any(location == str(root) or location.startswith(os.path.join(root, "")) for root in roots)
