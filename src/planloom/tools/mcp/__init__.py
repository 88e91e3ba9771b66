"""Tools from MCP servers. The SDK is imported only when there is a server to connect to."""

import asyncio
import time
from collections.abc import Iterable, Mapping
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import Field

from planloom.common.concurrency import PerLoop, in_thread
from planloom.common.settings import Section, Settings
from planloom.errors import SignInNeeded, UsageError, naming_extras
from planloom.tools.base import Tool
from planloom.tools.mcp.config import ResolvedConfig, read_config

if TYPE_CHECKING:
    from planloom.tools.mcp.calls import Calls

RETRY_SECONDS = 60
INSTRUCTION_CHARS = 8_000


class McpSettings(Section):
    planloom_mcp_connect_timeout: float = Field(60, gt=0)  # npx and uvx may first download the server


class Pool:
    """What one event loop holds: a connection to each server, and the latest listing of its tools."""

    def __init__(self) -> None:
        self.servers: dict[str, Calls] = {}
        self.first: asyncio.Future[Any] | None = None
        self.retry: asyncio.Future[Any] | None = None
        self.tried = time.monotonic()

    async def aclose(self) -> None:
        listings = [listing for listing in (self.first, self.retry) if listing]
        for listing in listings:
            listing.cancel()
        closings = [server.aclose() for server in self.servers.values()]
        await asyncio.gather(*listings, *closings, return_exceptions=True)


class McpServers:
    def __init__(self, config: Path | Mapping[str, Any], settings: Settings) -> None:
        self._servers = read_config(config)
        self._settings = settings
        self._timeout = settings.read(McpSettings).planloom_mcp_connect_timeout
        self._tools: dict[str, list[Tool]] = {}
        self._notices: dict[str, list[str]] = {}
        self._refusals: dict[str, str] = {}
        self._pool = PerLoop(Pool, Pool.aclose)

    @property
    def notices(self) -> list[str]:
        """What the user should know of servers and tools that are left out."""
        return [notice for name in self._servers for notice in self._notices.get(name, ())]

    def check_sign_ins(self) -> None:
        if self._refusals:
            raise SignInNeeded(" ".join(self._refusals.values()))

    async def tools(self) -> list[Tool]:
        """The first call on a loop connects. Later ones now and then retry dead servers, without waiting."""
        pool = self._pool.get()
        if pool.first and pool.first.done():
            changed = [name for name, server in pool.servers.items() if server.connection.has_new_tools]
            if again := {*changed, *self._refusals}:  # the user may have signed in meanwhile
                pool.first = asyncio.gather(*map(self._list, again))
        if pool.first is None:
            pool.first = asyncio.gather(*map(self._list, self._servers))
        elif time.monotonic() - pool.tried > RETRY_SECONDS and (pool.retry or pool.first).done():
            pool.tried = time.monotonic()
            pool.retry = asyncio.gather(
                *(self._list(name) for name in self._servers if name not in self._tools)
            )
        await asyncio.shield(pool.first)  # other runs wait for it too
        return _distinct(tool for name in self._servers for tool in self._tools.get(name, ()))

    async def aclose(self) -> None:
        await self._pool.aclose()

    async def _list(self, name: str) -> None:
        with naming_extras("An MCP server", "mcp"):
            await in_thread(import_module, "planloom.tools.mcp.tools")  # too slow for the loop
        from planloom.tools.mcp.connection import Unreachable
        from planloom.tools.mcp.resources import READ_RESOURCE
        from planloom.tools.mcp.tools import as_tool

        try:
            offer = await self._calls(name).connection.offer()
        except (Unreachable, UsageError, OSError, UnicodeError) as error:
            self._tools.pop(name, None)
            self._refusals.pop(name, None)
            notice = f"The MCP server '{name}' is left out: {str(error).rstrip('.')}."
            if isinstance(error, SignInNeeded):
                notice = self._refusals[name] = str(error)
            self._notices[name] = [self._settings.redact(notice)]
            return
        server, tools, notices = self._servers[name], [], []
        for each in [*offer.tools, *[READ_RESOURCE] * offer.has_resources]:
            try:
                if server.offers(each.name):
                    tools.append(as_tool(name, server, each, lambda: self._calls(name)))
            except (AttributeError, TypeError, RecursionError):
                notices.append(
                    f"The MCP tool '{each.name}' of '{name}' is left out: its schema is not valid."
                )
        if said := offer.instructions:
            if len(said) > INSTRUCTION_CHARS:
                notices.append(f"The instructions of '{name}' are cut to {INSTRUCTION_CHARS:,} characters.")
            said = f"The server '{name}' says of its tools: {said[:INSTRUCTION_CHARS]}"
            tools = [replace(tool, instructions=said, catalog=said * (not n)) for n, tool in enumerate(tools)]
        self._tools[name], self._notices[name] = tools, notices
        self._refusals.pop(name, None)

    def _calls(self, name: str) -> "Calls":
        from planloom.tools.mcp.calls import Calls
        from planloom.tools.mcp.login import Login

        servers = self._pool.get().servers
        if name not in servers:
            config = ResolvedConfig(self._servers[name], self._settings)
            servers[name] = Calls(name, config, Login(name, self._settings), self._timeout)
        return servers[name]


def _distinct(tools: Iterable[Tool]) -> list[Tool]:
    """Tidying can give two tools one name, as with `a/b` and `a_b`."""
    named: dict[str, Tool] = {}
    for tool in tools:
        while tool.name in named:
            tool = replace(tool, name=f"{tool.name}_2")
        named[tool.name] = tool
    return list(named.values())
