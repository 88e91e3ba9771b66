"""Reads a source's items under the rules of `read_file`: the run's tools, its hooks, and no keys."""

import asyncio
import hashlib
from collections import deque
from collections.abc import AsyncGenerator, Iterable, Mapping
from dataclasses import replace
from typing import Any

from planloom.agent.hooks import HookChain
from planloom.agent.outcomes import StepFailed
from planloom.agent.session import Session
from planloom.common.concurrency import in_thread
from planloom.core.events import StepProgress, ToolResult
from planloom.core.messages import Source
from planloom.core.plan import StepFields
from planloom.core.steps import StepState
from planloom.core.table import Table
from planloom.errors import PlanloomError, ToolError
from planloom.tables.saving import check_saving
from planloom.tools.base import ToolContext
from planloom.tools.files.documents import Part
from planloom.tools.files.items import Item, Listing, list_items, read_item
from planloom.tools.files.workspace import Workspace

ITEMS = "items"  # the id of the call that stands for the reading in the log
READ_AHEAD = 8
BETWEEN_YIELDS = 200  # items that need no reading, after which other tasks get a turn


async def checked_listing(workspace: Workspace, spec: StepFields, tools: Mapping[str, object]) -> Listing:
    """Raises `PlanloomError` for whatever is wrong with the step's source, before any model call."""
    assert spec.source
    for tool, use in (("read_file", spec.source), ("write_file", spec.save)):
        if use and tool not in tools:
            raise ToolError(f"It needs the tool {tool} for {use}, and may not use it. Allow that tool.")
    listing = await list_items(workspace, spec.source, spec.save)
    if spec.save and spec.columns:
        await in_thread(check_saving, workspace, Table(spec.source.unit, spec.columns), spec.save)
    headers = {header.casefold() for header in listing.headers}
    if taken := [name for name in spec.columns or () if name.casefold() in headers]:
        raise ToolError(
            f"{spec.source.path} has a column `{taken[0]}` already. Give the new one another name."
        )
    return listing


async def check_path(hooks: HookChain, path: str, run: ToolContext[Any]) -> None:
    """Raises `ToolError` unless the `before_tool` hooks let `read_file` read this very path."""
    given = await hooks.apply("before_tool", "read_file", {"path": path}, run=run)
    if given.get("path") != path:
        raise ToolError(f"A before_tool hook changed the path {path}, so it was not read.")


def digest_of(item: Item) -> str:
    """A hash of its content, and not of its name or position."""
    is_whole_file = item.name == item.path
    content = hashlib.sha256()
    for part in item.parts:
        content.update(f"{part.label if is_whole_file else ''}\0{part.text}\0".encode(errors="replace"))
    for image in item.images:
        content.update(image.ref.sha256.encode())
    return content.hexdigest()[:20]


class ItemReader:
    def __init__(self, session: Session, step: StepState, tools: Mapping[str, object]) -> None:
        self._session, self._step, self._tools = session, step, tools
        self._hooks, self._settings = session.resources.hooks, session.resources.settings
        self.workspace = Workspace(session.resources.workspace, self._settings)

    async def listing(self) -> Listing:
        source = self._step.spec.source
        assert source
        try:
            if not source.files:
                await self._check(source.path)
            listing = await checked_listing(self.workspace, self._step.spec, self._tools)
        except PlanloomError as error:
            raise StepFailed(self._settings.redact(str(error))) from None
        for note in () if self._step.table else listing.notes:
            self._session.notify_once(self._settings.redact(note))
        return listing

    async def each(self, items: Iterable[Item], *, vision: bool) -> AsyncGenerator[Item, None]:
        """The items with their content, in order. Only a few are read ahead."""
        reading: deque[asyncio.Task[Item]] = deque()
        try:
            for count, item in enumerate(items, 1):
                if (
                    item.parts
                    and not reading
                    and item.name != item.path
                    and not any(p.scanned for p in item.parts)
                ):
                    yield await read_item(self.workspace, item, vision=vision)
                    if not count % BETWEEN_YIELDS:
                        await asyncio.sleep(0)
                    continue
                reading.append(asyncio.create_task(self._read(item, vision)))
                if len(reading) >= READ_AHEAD:
                    yield await reading.popleft()
            while reading:
                yield await reading.popleft()
        finally:
            for task in reading:
                task.cancel()

    async def masked(self, item: Item) -> Item:
        """As a model and the log may have it."""
        parts = [Part(part.label, await self._mask(part.text)) for part in item.parts]
        cells = {
            name: await self._mask(cell) if isinstance(cell, str) else cell
            for name, cell in item.original.items()
        }
        error = item.error and self._settings.redact(item.error)
        return replace(item, parts=tuple(parts), original=cells, error=error)

    def record(self, content: str, paths: Iterable[str], tool: str = "read_file") -> None:
        """Logs the reading as one call, which gives the run its sources."""
        source = self._step.spec.source
        assert source
        about: dict[str, Any] = {"call_id": ITEMS, "tool": tool}
        sources = tuple(Source(kind="file", location=path) for path in dict.fromkeys(paths))
        self._session.record(
            self._step.event(
                StepProgress, event="iteration", arguments={"path": source.path}, side_effect=False, **about
            ),
            self._step.event(ToolResult, ok=True, content=content, sources=sources, **about),
        )

    async def _read(self, item: Item, vision: bool) -> Item:
        try:
            if item.name == item.path:
                await self._check(item.path)
        except ToolError as error:
            return replace(item, error=str(error))
        return await read_item(self.workspace, item, vision=vision)

    async def _check(self, path: str) -> None:
        if self._hooks.has("before_tool"):
            await check_path(self._hooks, path, self._session.context())

    async def _mask(self, text: str) -> str:
        text = self._settings.redact(text)
        if self._hooks.has("after_tool"):
            text = await self._hooks.apply("after_tool", "read_file", text, run=self._session.context())
        return text
