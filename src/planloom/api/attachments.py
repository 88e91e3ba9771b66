"""Checks and loads the files and images that are attached to a goal."""

import asyncio
import io
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import islice, takewhile
from pathlib import Path

from planloom.common.concurrency import in_thread
from planloom.common.settings import Settings
from planloom.core.options import Attachment
from planloom.errors import PlanloomError, UsageError
from planloom.store import content_hash
from planloom.tools.base import FittedImage, Image
from planloom.tools.files import images, uploads
from planloom.tools.files.documents import file_bytes, labelled, load_document, why_unsupported
from planloom.tools.files.reading import with_scans
from planloom.tools.files.workspace import Workspace, is_private_name

MAX_ATTACHMENTS = 1000
MAX_COPIED_BYTES = 500_000_000  # in all, since they are held in memory until the run is stored


@dataclass(frozen=True)
class IfReadable:
    """For front ends: an attachment that gets a notice, not an error, if the model cannot be shown it."""

    item: Path | Image


Attachable = str | os.PathLike[str] | Image | IfReadable


@dataclass
class _Item:
    source: Path | Image
    optional: bool
    name: str
    copy: bytes | None = None  # of a file from outside the workspace
    pictures: list[FittedImage] = field(default_factory=list)
    text: str | None = None


@dataclass
class Attached:
    attachments: tuple[Attachment, ...] = ()
    content: list[bytes] = field(default_factory=list)  # to be stored with the run
    notices: list[str] = field(default_factory=list)

    def goal(self, goal: str) -> str:
        paths = [each.path for each in self.attachments if each.path]
        return f"{goal}\n\nAttached files: {', '.join(paths)}" if paths else goal


async def attach(
    given: Iterable[Attachable] | Attachable,
    root: Path,
    settings: Settings,
    is_foreign: Callable[[Path], bool],
    *,
    vision: bool,
    may_read: bool,
    has_tools: bool,
) -> Attached:
    """Checks everything before it copies anything. A run that cannot call `read_file` is given the text."""
    several = given if isinstance(given, Iterable) and not isinstance(given, str | bytes) else [given]
    listed: list[object] = list(islice(several, MAX_ATTACHMENTS + 1))
    if len(listed) > MAX_ATTACHMENTS:
        raise UsageError(f"A goal takes {MAX_ATTACHMENTS:,} attachments at most. Attach their folder.")
    workspace, attached = Workspace(root, settings), Attached()
    items = await in_thread(_located, listed, workspace, is_foreign, settings.owner is not None)
    loaded = items
    if may_read and has_tools:  # read_file shows the rest
        files = [item for item in items if isinstance(item.source, Path) and _is_picture(item)]
        loaded = [item for item in items if isinstance(item.source, Image)] + files[: images.MAX_IMAGES]
    if not may_read:  # naming a file must not get round a server's ban on read_file
        loaded = [item for item in loaded if not _only_named(item)]
    outcomes = await asyncio.gather(*(_load(item, vision) for item in loaded), return_exceptions=True)
    for item, error in zip(loaded, outcomes, strict=True):
        if isinstance(error, PlanloomError) and item.optional:
            attached.notices.append(str(error))
        elif error:
            raise UsageError(str(error)) if isinstance(error, PlanloomError) else error
    # A notice and not an error, since the shell may be able to convert such a file.
    unsupported = [reason for item in items if (reason := why_unsupported(Path(item.name)))]
    attached.notices = list(dict.fromkeys([*attached.notices, *unsupported]))
    await in_thread(_copy_in, items, workspace)
    attached.attachments = tuple(_recorded(item, settings) for item in items)
    attached.content = [item.copy for item in items if item.copy is not None]
    attached.content += [picture.data for item in items for picture in item.pictures]
    return attached


def _is_picture(item: _Item) -> bool:
    return isinstance(item.source, Image) or item.source.suffix.lower() in images.SUFFIXES


def _only_named(item: _Item) -> bool:
    return item.optional and isinstance(item.source, Path) and not item.name.startswith(f"{uploads.UPLOADS}/")


def _located(
    listed: list[object], workspace: Workspace, is_foreign: Callable[[Path], bool], is_owned: bool
) -> list[_Item]:
    items: dict[object, _Item] = {}
    copied = 0
    for each in listed:
        given, optional = (each.item, True) if isinstance(each, IfReadable) else (each, False)
        if isinstance(given, Image):
            items[id(given)] = _Item(given, optional, given.label)
            continue
        if not isinstance(given, str | os.PathLike):
            raise UsageError(f"An attachment is a path or a planloom.Image, not {type(given).__name__}.")
        typed = Path(os.path.expanduser(given))
        places = [typed, workspace.root / typed]
        if is_owned and not typed.is_absolute():  # the current folder is the server's, not the owner's
            places = places[1:] if Path(os.path.realpath(places[1])).is_relative_to(workspace.root) else []
        found = next((path for path in places if os.path.exists(path)), None)
        if not (found and os.fspath(given)) or is_foreign(found.resolve()):
            raise UsageError(f"The attachment '{given}' does not exist. Check its path.")
        real = found.resolve()
        inside = real.is_relative_to(workspace.root)
        private = workspace.is_private(real) if inside else real.is_relative_to(workspace.home)
        if private or is_private_name(typed.name) or is_private_name(real.name):
            raise UsageError(f"{given} may hold keys or planloom's own data, so it cannot be attached.")
        if inside:
            items[real] = _Item(real, optional, workspace.name(real))
        elif real.is_dir():
            raise UsageError(f"{given} is a folder outside the workspace. Attach its files instead.")
        else:
            limit = {"limit": images.MAX_BYTES} if real.suffix.lower() in images.SUFFIXES else {}
            try:
                items[real] = _Item(real, optional, real.name, file_bytes(real, **limit))
            except PlanloomError as error:
                raise UsageError(str(error)) from None
            if (copied := copied + len(items[real].copy or b"")) > MAX_COPIED_BYTES:
                raise UsageError(
                    f"The attachments from outside the workspace take over {MAX_COPIED_BYTES / 1e6:.0f} MB. "
                    "Move them into it."
                )
    return list(items.values())


async def _load(item: _Item, vision: bool) -> None:
    source, found = item.source, list[FittedImage]()
    if _is_picture(item):
        found = await images.fit(source if isinstance(source, Image) else Image(source, name=item.name))
    elif isinstance(source, Path):
        parts = await load_document(source, scans=True)
        if sum(part.scanned for part in parts) > images.MAX_IMAGES:
            raise UsageError(
                f"{item.name} has over {images.MAX_IMAGES} scanned pages, which takes a run with read_file."
            )
        parts, found = await with_scans(source, item.name, parts)
        item.text = labelled(parts)
    if found and not (vision or images.has_ocr()):
        raise images.needs_ocr(item.name)
    item.pictures = found


def _copy_in(items: list[_Item], workspace: Workspace) -> None:
    """A copy that is there from an earlier run is used again."""
    folder = workspace.root / uploads.UPLOADS
    for item in items:
        if item.copy is None:
            continue
        try:
            if not os.path.lexists(folder):
                folder.mkdir(exist_ok=True)
                (folder / ".gitignore").write_text("*\n")  # copies are no part of the user's repository
            taken = takewhile(Path.is_file, uploads.candidate_paths(item.name, workspace))
            same = (p for p in taken if p.stat().st_size == len(item.copy) and p.read_bytes() == item.copy)
            path = next(same, None) or uploads.save(io.BytesIO(item.copy), item.name, workspace)
        except (OSError, PlanloomError) as error:
            raise UsageError(f"{item.name} cannot be copied to {folder}: {error}") from None
        old, item.name = item.name, workspace.name(path)
        item.pictures = [each.named(each.ref.name.replace(old, item.name, 1)) for each in item.pictures]


def _recorded(item: _Item, settings: Settings) -> Attachment:
    return Attachment(
        path=item.name if isinstance(item.source, Path) else None,
        sha256=None if item.copy is None else content_hash(item.copy),
        images=tuple(picture.ref for picture in item.pictures),
        text=item.text and settings.mask(item.text),
        optional=item.optional,
    )
