"""The connection to one server, on one event loop. It is made again whenever a call finds it lost."""

import asyncio
import logging
from typing import Any

import httpx2
import mcp_types as types
from mcp import Client
from mcp.client._input_required import InputRequiredRoundsExceededError
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from planloom.errors import ToolError
from planloom.tools.base import OutcomeUnknown
from planloom.tools.mcp.config import ResolvedConfig
from planloom.tools.mcp.transports import TooLarge, Transport, Unauthorized

MAX_PAGES = 100
CLOSE_SECONDS = 10
UNREADABLE = ("SSE stream failed", "Failed to parse JSON response")  # the SDK's words; its codes are shared
NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, Unauthorized)

# Without a handler, the SDK prints a traceback for each banner line that a server writes to its output.
for logger in ("mcp", "client"):
    logging.getLogger(logger).addHandler(logging.NullHandler())


class Unreachable(Exception):
    """The server could not be started or reached. The message says why."""


class McpSession:
    """A task holds the SDK's client open, because its task groups must end in the task that began them."""

    def __init__(self, config: ResolvedConfig, timeout: float) -> None:
        self.transport = Transport(config)
        self.tools: list[types.Tool] = []
        self._client: Client | None = None
        self._failure = "it was closed"
        self._calls, self._retired = 0, False
        self._ready, self._closing = asyncio.Event(), asyncio.Event()
        self._deadline = asyncio.timeout(timeout)
        self.task = asyncio.create_task(self._serve(timeout))

    @property
    def lost(self) -> bool:
        return self.task.done() or self._retired or self.transport.exited

    async def client(self) -> Client:
        await self._ready.wait()
        if self._client is None:
            raise Unreachable(self._failure)
        return self._client

    async def call(self, tool: str, arguments: dict[str, Any]) -> types.CallToolResult:
        self._calls += 1
        try:
            return await (await self.client()).call_tool(tool, arguments)
        finally:
            self._calls -= 1
            if self._retired:
                self.retire()

    def retire(self) -> None:
        """Takes no more calls, and closes after those under way: cutting one off would leave it in doubt."""
        self._retired = True
        if not self._calls:
            self.close()

    def close(self) -> None:
        if not self._closing.is_set() and not self._ready.is_set():
            self.task.cancel()
        self._closing.set()

    async def _serve(self, timeout: float) -> None:
        try:
            async with (
                self._deadline,
                Client(self.transport.open(), cache=None, validate_tool_results=False) as client,
            ):
                self.tools = await _list_tools(client)
                self._deadline.reschedule(None)
                self._client = client
                self._ready.set()
                await self._closing.wait()
                self._deadline.reschedule(asyncio.get_running_loop().time() + CLOSE_SECONDS)
        except Exception as error:  # whatever a server does, it costs only its own tools
            late = f"it did not answer within {timeout:g} s (PLANLOOM_MCP_CONNECT_TIMEOUT)"
            self._failure = late if self._deadline.expired() else _reason(error)
            if said := self.transport.stderr_tail:
                self._failure += f". Its log ends: {said}"
        finally:
            self._client = None
            self._ready.set()


class Connection:
    def __init__(self, name: str, config: ResolvedConfig, timeout: float) -> None:
        self.name, self.config, self._timeout = name, config, timeout
        self._sessions: list[McpSession] = []  # the last is the present one; others may still be closing

    async def tools(self) -> list[types.Tool]:
        session = self._session()
        await session.client()
        return session.tools

    async def call(self, tool: str, arguments: dict[str, Any], *, repeatable: bool) -> types.CallToolResult:
        try:
            try:
                return await self._call(tool, arguments)
            except SessionNotFoundError:
                pass  # the server did not run it
            except OutcomeUnknown:
                if not repeatable:
                    raise
            return await self._call(tool, arguments)
        except (Unreachable, SessionNotFoundError) as error:
            raise ToolError(self._message(f"cannot be reached: {error}")) from None

    async def _call(self, tool: str, arguments: dict[str, Any]) -> types.CallToolResult:
        session = self._session()
        try:
            return await session.call(tool, arguments)
        except SessionNotFoundError:
            session.retire()
            raise
        except ConnectionClosedError as error:
            if isinstance(error.__cause__, NEVER_SENT):
                raise Unreachable(_reason(error)) from None
            # Over streamable HTTP only this request's stream broke, and others may be under way.
            if self.config.command or self.config.sse:
                session.retire()
            cause = f": {error.__cause__}" if isinstance(error.__cause__, TooLarge) else ""
            raise OutcomeUnknown(self._message(f"broke off before it answered {tool}{cause}")) from None
        except MCPError as error:
            if self.config.url and "session" in str(error).lower():
                session.retire()  # many servers answer a forgotten session with 400, not 404
            if str(error).startswith(UNREADABLE):
                raise OutcomeUnknown(self._message(f"gave no readable answer to {tool}: {error}")) from None
            if error.code == types.INVALID_REQUEST and str(error).endswith(" not supported"):
                raise ToolError(
                    self._message(f"asked for input that planloom cannot give: {error}")
                ) from None
            raise ToolError(self._message(f"refused the call: {error}")) from None
        except InputRequiredRoundsExceededError:
            raise ToolError(self._message(f"kept asking for input, and never finished {tool}")) from None

    async def aclose(self) -> None:
        for session in self._sessions:
            session.close()
        await asyncio.gather(*(session.task for session in self._sessions), return_exceptions=True)

    def _session(self) -> McpSession:
        if not self._sessions or self._sessions[-1].lost:
            self._sessions = [session for session in self._sessions if not session.task.done()]
            for session in self._sessions:
                session.retire()
            self._sessions.append(McpSession(self.config, self._timeout))
        return self._sessions[-1]

    def _message(self, what: str) -> str:
        return self.config.redact(f"The MCP server '{self.name}' {what.rstrip('.')}.")


async def _list_tools(client: Client) -> list[types.Tool]:
    tools: dict[str, types.Tool] = {}
    if client.server_capabilities.tools is None:
        return []
    cursor = None
    for _ in range(MAX_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools |= {tool.name: tool for tool in page.tools}
        cursor = page.next_cursor
        if cursor is None:  # "" is a cursor like any other
            break
    return list(tools.values())


def _reason(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, ConnectionClosedError):
        if error.__cause__ is None:
            return "it closed the connection"
        error = error.__cause__
    # These quote the URL or a header, either of which may hold a key.
    if isinstance(error, httpx2.HTTPStatusError):
        return f"HTTP {error.response.status_code}"
    if isinstance(error, httpx2.LocalProtocolError):
        return "one of its `headers` is not valid"
    return str(error) or type(error).__name__
