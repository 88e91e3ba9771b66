"""Tools that find things in the workspace: `list_files` and `search_files`."""

import asyncio
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from planloom.common.concurrency import in_thread
from planloom.core.gaps import listed
from planloom.core.messages import Source
from planloom.errors import PlanloomError, ToolError
from planloom.tools.base import Tool, ToolOutput
from planloom.tools.files.documents import Part, codec_name, split_into_chunks
from planloom.tools.files.patterns import matching_files
from planloom.tools.files.reading import Reader
from planloom.tools.files.text_search import PlainText, Regex
from planloom.tools.function import builtin_tool

MAX_LISTED = 1_000
MAX_SEARCHED = 10_000
MAX_HITS = 50
MAX_DOUBTS = 3
HIT_CHARS = 240
SEARCH_CONCURRENCY = 4


class Finder:
    def __init__(self, reader: Reader) -> None:
        self._reader, self.workspace = reader, reader.workspace

    def list_files(self, path: str = ".") -> ToolOutput:
        """List files under a folder, or by a pattern like *.pdf."""
        ignored: list[str] = []
        files = list(islice(matching_files(self.workspace, path, ignored), MAX_LISTED + 1))
        lines = [self.workspace.name(file) for file in files[:MAX_LISTED]]
        if len(files) > MAX_LISTED:
            note = f"[Only the first {MAX_LISTED} files are shown. Give a subfolder or a pattern.]"
            return ToolOutput("\n".join(lines), note=note, whole=False)
        return ToolOutput(
            "\n".join(lines), note="\n".join(["(no files)"] * (not lines) + _about_ignored(ignored))
        )

    async def search_files(
        self, text: str, path: str = ".", regex: bool = False, encoding: str = ""
    ) -> ToolOutput:
        """Find exact text in files and documents."""
        if not text.strip():
            raise ToolError("Give the text to search for.")
        encoding = codec_name(encoding)
        wanted = Regex(text) if regex else PlainText(text)
        ignored: list[str] = []
        files = await in_thread(
            lambda: list(islice(matching_files(self.workspace, path, ignored), MAX_SEARCHED + 1))
        )
        notes = [f"[Only the first {MAX_SEARCHED:,} files were searched.]"] if files[MAX_SEARCHED:] else []
        hits: list[tuple[Source, str]] = []
        unread: list[str] = []
        doubts: list[str] = []

        async def search(file: Path) -> list[tuple[Source, str]]:
            name = self.workspace.name(file)
            try:
                parts = await self._reader.parts(file, encoding=encoding)
            except (PlanloomError, OSError):
                unread.append(name)
                return []
            doubts.extend(part.note for part in parts if part.note)
            return await in_thread(lambda: list(islice(_hits(name, parts, wanted), MAX_HITS + 1)))

        for start in range(0, min(len(files), MAX_SEARCHED), SEARCH_CONCURRENCY):
            for found in await asyncio.gather(*map(search, files[start : start + SEARCH_CONCURRENCY])):
                hits += found
            if len(hits) > MAX_HITS:
                notes.append(f"[Only the first {MAX_HITS} matches are shown. Narrow the text or the path.]")
                break
        whole = not notes
        notes += sorted(doubts)[:MAX_DOUBTS]
        if doubts[MAX_DOUBTS:]:
            notes.append(f"[{len(doubts) - MAX_DOUBTS:,} more files are not valid UTF-8.]")
        if unread:
            notes.append(f"[{len(unread)} could not be read, such as: {', '.join(sorted(unread)[:5])}]")
        lines = [line for _, line in hits[:MAX_HITS]]
        sources = tuple(dict.fromkeys(each for each, _ in hits[:MAX_HITS]))
        note = "\n".join(notes if lines else ["No matches.", *notes, *_about_ignored(ignored)])
        return ToolOutput("\n".join(lines), sources, note=note, whole=whole)

    def tools(self) -> list[Tool]:
        made = (builtin_tool(each, read_only=True) for each in (self.list_files, self.search_files))
        return [replace(tool, items=_lines) for tool in made]


def _lines(output: ToolOutput) -> list[str]:
    return [line for line in output.text.split("\n") if line]


def _about_ignored(names: list[str]) -> list[str]:
    return [f"[Ignored by git, and left out unless named: {listed(names, 5)}]"] if names else []


def _hits(name: str, parts: list[Part], wanted: PlainText | Regex) -> Iterator[tuple[Source, str]]:
    chunks = split_into_chunks(parts)
    lines_before = 0
    for number, chunk in enumerate(chunks, 1):
        for part in chunk.parts:
            lines = part.text.split("\n") if wanted.may_be_in(part.text) else []
            for line_number, line in enumerate(lines, lines_before + 1):
                if (at := wanted.find(line)) >= 0:
                    location = (part.label or f"line {line_number}") + (
                        f", chunk {number}" if chunks[1:] else ""
                    )
                    start = max(0, min(at - HIT_CHARS // 2, len(line) - HIT_CHARS))
                    excerpt = line[start : start + HIT_CHARS].strip()
                    yield (
                        Source(kind="file", location=name, title=part.label),
                        f"{name} ({location}): {excerpt}",
                    )
            lines_before += part.text.count("\n")
