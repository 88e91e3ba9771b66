"""`write_file` and `edit_file`. Like every built-in tool, they propose changes and save none."""

import codecs
import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from planloom.common.settings import REDACTED, Settings
from planloom.errors import ToolError
from planloom.tools.base import Change, Tool, ToolContext, ToolOutput
from planloom.tools.files import changes
from planloom.tools.files.documents import CONVERTED, HTML, SAVE_AS, codec_name, encoding_note, read_text
from planloom.tools.files.instructions import holds_instructions
from planloom.tools.files.view import VIEW
from planloom.tools.files.workspace import Workspace
from planloom.tools.function import builtin_tool

NOT_TEXT = (CONVERTED | SAVE_AS.keys()) - HTML - {".rtf", ".eml"} | {".tif", ".tiff"}
LINE_END = re.compile(r"\r\n|\r|\n")
BOMS = {  # UTF-32's begins like UTF-16's
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


def replacing(tool: Tool, workspace: Workspace, paths: Callable[[dict[str, Any]], list[str]]) -> Tool:
    """A tool whose arguments name the files that it replaces. It asks first if one is the user's."""

    def targets(arguments: dict[str, Any]) -> dict[str, str | None]:
        try:
            files = {workspace.resolve(path) for path in paths(arguments)}
            found = {
                workspace.name(file): changes.read_version(file) for file in files if not os.path.isdir(file)
            }
        except ToolError:
            return {}  # the call will fail, so there is nothing to ask
        return {name: version.sha256 if version else None for name, version in found.items()}

    def needs_approval(arguments: dict[str, Any], context: ToolContext) -> bool:
        return any(
            holds_instructions(workspace.root, name)
            or (context.created.get(name) != sha256 if sha256 else changes.is_hidden(name))
            for name, sha256 in targets(arguments).items()
        )

    return replace(tool, approval=needs_approval, targets=targets)


def _loses_a_key(old: bytes, new: bytes, settings: Settings) -> bool:
    """A user's tool or an MCP server may have read the file, and their output has no tag to put back."""
    if new.count(REDACTED.encode()) <= old.count(REDACTED.encode()):
        return False
    before, after = (settings.mask_bytes(data).count(b"[redacted:") for data in (old, new))
    return after < before


def writing_tools(workspace: Workspace) -> list[Tool]:
    unmask = workspace.settings.unmask

    def check_is_text(file: Path) -> None:
        if os.path.isdir(file):
            raise ToolError(f"{workspace.name(file)} is a folder. Give the path of a file.")
        if file.suffix.lower() in NOT_TEXT:
            raise ToolError(f"A {file.suffix} file cannot be written as text. Use .md, .csv or .html.")

    def write_file(path: str, content: str, encoding: str = "") -> ToolOutput:
        """Create or replace a text file."""
        check_is_text(workspace.resolve(path))
        change, *folders = changes.propose(workspace, path, b"")
        old = change.before.data if change.before else b""
        try:
            data = _encoded_like(old, unmask(content), codec_name(encoding))
        except UnicodeEncodeError as error:
            raise ToolError(f"{encoding} has no {error.object[error.start]!r}. Use utf-8.") from None
        if _loses_a_key(old, data, workspace.settings):
            raise ToolError(
                f"This would replace a key in {change.path} with {REDACTED}. "
                "Use edit_file, or copy the text that read_file gives."
            )
        is_new = not VIEW.get().shown(workspace.resolve(path)).exists()
        report = f"{'Wrote' if is_new else 'Replaced'} {change.path} ({len(content):,} characters)."
        return ToolOutput(report, changes=(_with_data(change, data), *folders))

    def edit_file(
        path: str, old_text: str, new_text: str, replace_all: bool = False, encoding: str = ""
    ) -> ToolOutput:
        """Replace exact text in a file."""
        check_is_text(file := workspace.existing(path))
        change, *_ = changes.propose(workspace, path, b"")
        name, (text, used) = change.path, read_text(file, encoding=encoding)
        found = VIEW.get().versions.get(workspace.root / name, change.before)
        note = encoding_note(name, found.data, used) if found and not encoding else ""
        # Models see every line end as LF, whatever the file has.
        pattern = r"(?:\r\n|\r(?!\n)|(?<!\r)\n)".join(map(re.escape, LINE_END.split(unmask(old_text))))
        places = list(re.finditer(pattern, text)) if old_text else []
        if not (count := len(places)) or not found:
            raise ToolError(
                f"old_text is not in {name}. Read the file, and copy the text exactly. {note}".strip()
            )
        if count > 1 and not replace_all:
            raise ToolError(f"old_text is in {name} {count} times. Give more of it, or set replace_all.")
        try:
            data = _edited(found.data, used, text, places, unmask(new_text))
        except UnicodeEncodeError as error:
            raise ToolError(
                f"{name} is read as {used}, which has no {error.object[error.start]!r}. "
                "If that is the wrong encoding, give `encoding`. Or else use write_file, which writes UTF-8."
            ) from None
        except UnicodeError:
            raise ToolError(
                f"{name} cannot be edited as {used} without changing other text. Use write_file."
            ) from None
        return ToolOutput(
            f"Edited {name} in {count} place{'s' * (count > 1)}.",
            note=note,
            changes=(_with_data(change, data),),
        )

    def made(function: Callable[..., ToolOutput]) -> Tool:
        tool = replacing(builtin_tool(function), workspace, lambda arguments: [arguments["path"]])
        return replace(tool, preview=lambda arguments, _: function(**arguments).changes)

    return [made(write_file), made(edit_file)]


def _with_data(change: Change, data: bytes) -> Change:
    return replace(change, after=change.after and replace(change.after, data=data))


def _bom(data: bytes, encoding: str) -> tuple[bytes, str]:
    """The byte order mark, and the encoding of what follows it."""
    return next((each for each in BOMS.items() if data.startswith(each[0])), (b"", encoding))


def _encoded_like(old: bytes, text: str, wanted: str) -> bytes:
    """Keeps what a model cannot see of the old content: its byte order mark and its line ends."""
    bom, encoding = _bom(old, "utf-8")
    old_text = old.decode(encoding, errors="replace")
    if "\r" not in text and 2 * old_text.count("\r\n") > old_text.count("\n"):
        text = text.replace("\n", "\r\n")
    elif "\r" not in text and "\r" in old_text and "\n" not in old_text:
        text = text.replace("\n", "\r")
    if wanted and not encoding.startswith(wanted):
        return text.encode(wanted)
    return bom + (text.removeprefix("\ufeff") if bom else text).encode(encoding, errors="replace")


def _edited(data: bytes, encoding: str, text: str, places: list[re.Match[str]], new: str) -> bytes:
    """Splices into the old bytes, since a legacy encoding may have several codes for one character."""
    bom, encoding = _bom(data, encoding.removesuffix("-sig"))
    pieces, texts = [bom], []
    position, offset = int(text.startswith("\ufeff")), len(bom)  # in the text, and in the data
    last_end = "\n"
    for place in places:
        kept = text[position : place.start()]
        replacement = _with_line_ends(new, place, last_end := _line_end(text, place.start(), last_end))
        size = len(kept.encode(encoding))
        pieces += [data[offset : offset + size], replacement.encode(encoding)]
        texts += [kept, replacement]
        position, offset = place.end(), offset + size + len(place[0].encode(encoding))
    edited = b"".join([*pieces, data[offset:]])
    if edited[len(bom) :].decode(encoding) != "".join([*texts, text[position:]]):
        raise UnicodeError
    return edited


def _line_end(text: str, start: int, otherwise: str) -> str:
    """That of the line in which a place begins, or of a line near it."""
    found = LINE_END.search(text, start, start + 2000) or LINE_END.search(text, 0, 2000)
    return found[0] if found else otherwise


def _with_line_ends(new: str, place: re.Match[str], usual: str) -> str:
    """Each line keeps the end of the line that it replaces."""
    ends = iter(LINE_END.findall(place[0]))
    return LINE_END.sub(lambda _: next(ends, usual), new)
