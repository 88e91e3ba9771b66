"""The `web_search` and `web_fetch` tools. Their libraries are imported by the first call."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from typing import Annotated

from pydantic import Field

from planloom.common.concurrency import in_thread
from planloom.common.settings import Section, Settings
from planloom.core.messages import Source
from planloom.errors import ToolError, UsageError
from planloom.tools.base import Tool, ToolContext, ToolOutput
from planloom.tools.files.documents import Chunk, split_into_chunks
from planloom.tools.function import builtin_tool
from planloom.tools.web.addresses import AddressPolicy
from planloom.tools.web.services import SearchSettings, search


class WebSettings(Section):
    planloom_web_allow_private: bool | str | list[str] = Field(False, union_mode="left_to_right")
    planloom_web_timeout: float = Field(60, gt=0)
    planloom_web_max_mb: float = Field(25, gt=0)


def web_tools(settings: Settings) -> list[Tool]:
    web, providers = settings.read(WebSettings), settings.read(SearchSettings)
    providers.service()  # a bad choice is reported now, and not in the middle of a run
    try:
        policy = AddressPolicy.parse(web.planloom_web_allow_private)
    except ValueError as error:
        raise UsageError(f"The setting PLANLOOM_WEB_ALLOW_PRIVATE is not valid: {error}.") from None

    async def web_search(
        query: Annotated[str, Field(min_length=1)], limit: Annotated[int, Field(ge=1, le=20)] = 5
    ) -> ToolOutput:
        """Search the web for URLs and snippets."""
        async with _time_limit("The search", web.planloom_web_timeout):
            results = await search(query, limit, providers)
        text = "\n\n".join(f"[{n}] {r.title}\n{r.url}\n{r.snippet}" for n, r in enumerate(results, 1))
        sources = tuple(Source(kind="web", location=r.url, title=r.title or None) for r in results)
        return ToolOutput(text, sources, note="" if text else "No results. Try other words.")

    async def web_fetch(url: str, chunk: Annotated[int, Field(ge=0)] = 1, *, run: ToolContext) -> ToolOutput:
        """Read a web page or PDF."""
        chunk = chunk or 1  # some models count from 0
        # These take a second to import, which would hold up every other run on this loop.
        await in_thread(import_module, "planloom.tools.web.extract")
        from planloom.tools.web.download import download
        from planloom.tools.web.extract import extract

        async with _time_limit(url, web.planloom_web_timeout):
            fetched = await download(url, policy, int(web.planloom_web_max_mb * 1e6))
            title, parts = await extract(fetched)
        heading = f"{title}\n{fetched.url}" if title else fetched.url
        source = Source(kind="web", location=fetched.url, title=title)
        chunks = [Chunk(parts)] if run.direct and chunk == 1 else split_into_chunks(parts)
        note = _paging_note(chunks, chunk)
        return ToolOutput(f"{heading}\n\n{chunks[chunk - 1].text}", (source,), note=note, whole=not note)

    return [builtin_tool(each, read_only=True) for each in (web_search, web_fetch)]


@asynccontextmanager
async def _time_limit(what: str, seconds: float) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise ToolError(f"{what} took longer than {seconds:g} s (PLANLOOM_WEB_TIMEOUT).") from None


def _paging_note(chunks: list[Chunk], number: int) -> str:
    if number > len(chunks):
        raise ToolError(f"There is no chunk {number}: the text has {len(chunks)}.")
    more = f" For more, call web_fetch with chunk={number + 1}." if number < len(chunks) else ""
    return f"[Chunk {number} of {len(chunks)}.{more}]" if len(chunks) > 1 else ""
