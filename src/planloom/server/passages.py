"""Reads a table's item again, as the step got it, and finds a value's passage in it."""

import re
from itertools import accumulate
from pathlib import Path
from typing import Any

from planloom.agent.outcomes import RunFailed
from planloom.api.engine import Engine
from planloom.core.columns import ItemSource
from planloom.core.state import RunState
from planloom.core.table import Evidence, ItemResult
from planloom.errors import PlanloomError, ToolError
from planloom.server.schemas import Passage
from planloom.tables.reading import check_path, digest_of
from planloom.tools.base import ToolContext
from planloom.tools.files.items import Item, list_items, read_item
from planloom.tools.files.workspace import Workspace

AROUND = 1500  # characters on each side


async def read_passage(
    engine: Engine, state: RunState, source: ItemSource, result: ItemResult, evidence: Evidence | None
) -> Passage:
    path = result.item if source.files else source.path
    if result.unreadable:
        return Passage(path=path, problem=result.error)
    try:
        workspace = Workspace(Path(state.options.workspace or engine.workspace), engine.settings)
        run = await _for_hooks(engine, state, workspace)
        # What the hooks kept from the model and the log must not be seen here.
        await check_path(engine.hooks, path, run)
        item = await _as_it_is_now(workspace, source, result)
        texts = [
            await engine.hooks.apply("after_tool", "read_file", engine.settings.redact(part.text), run=run)
            for part in item.parts
        ]
    except (PlanloomError, RunFailed) as error:
        return Passage(path=path, problem=engine.settings.redact(str(error)))
    quote, location = (evidence.quote, evidence.location) if evidence and evidence.found else (None, None)
    text, span = _excerpt("\n".join(texts), quote, _offset_of(location, item, texts))
    location = location if source.files else item.name
    return Passage(
        path=path, location=location, text=text, span=span, changed=digest_of(item) != result.digest
    )


async def _for_hooks(engine: Engine, state: RunState, workspace: Workspace) -> ToolContext[Any]:
    if missing := set(state.options.unstored.hooks) - set(engine.hooks.names):
        raise ToolError(f"It was read through the hook {min(missing)}, which this server lacks.")
    context = await engine.context_of(state.run_id, state.options) if engine.hooks.names else None
    return ToolContext(context, workspace.root, state.run_id)


async def _as_it_is_now(workspace: Workspace, source: ItemSource, result: ItemResult) -> Item:
    listed = [Item(result.item, result.item)] if source.files else (await list_items(workspace, source)).items
    if not (item := next((each for each in listed if each.name == result.item), None)):
        raise ToolError(f"{source.path} no longer has a {result.item}.")
    # The step read a scan either as an image or by OCR.
    seen = await read_item(workspace, item, vision=True)
    if seen.error:
        raise ToolError(seen.error)
    if not seen.images or digest_of(seen) == result.digest:
        return seen
    recognised = await read_item(workspace, item, vision=False)
    return seen if recognised.error else recognised


def _offset_of(location: str | None, item: Item, texts: list[str]) -> int:
    """Where that line or page begins. A passage may occur earlier too."""
    if line := re.fullmatch(r"line (\d+)", location or ""):
        return len("\n".join("\n".join(texts).split("\n")[: int(line[1]) - 1]))
    starts = accumulate((len(text) + 1 for text in texts), initial=0)
    return next((start for part, start in zip(item.parts, starts, strict=False) if part.label == location), 0)


def _excerpt(text: str, quote: str | None, offset: int) -> tuple[str, tuple[int, int] | None]:
    if not quote or quote not in text:
        return text[: 2 * AROUND], None
    at = text.find(quote, offset) if quote in text[offset:] else text.find(quote)
    start = max(0, at - AROUND)
    return text[start : at + len(quote) + AROUND], (at - start, at - start + len(quote))
