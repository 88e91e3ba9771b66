"""The connection to one server, on one event loop. It is made again whenever a call finds it lost."""

import asyncio
import contextvars
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NamedTuple, TypeVar

import anyio
import httpx2
import mcp_types as types
from mcp import Client
from mcp.client.oauth import OAuthError, OAuthUnavailableError
from mcp.client.session import ElicitationFnT
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from planloom.errors import ToolError
from planloom.tools.base import OutcomeUnknown
from planloom.tools.mcp.config import ResolvedConfig
from planloom.tools.mcp.login import Login
from planloom.tools.mcp.transports import TooLarge, Transport, Unauthorized

T = TypeVar("T")
MAX_PAGES = 100
LISTEN_AGAIN_SECONDS = 60
OLDER_TRANSPORT = (400, 404, 405)  # how a server of the older SSE kind answers the first POST
CLOSE_SECONDS = 10
UNREADABLE = ("SSE stream failed", "Failed to parse JSON response")  # the SDK's words; its codes are shared
NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, Unauthorized)

# Without a handler, the SDK prints a traceback for each banner line that a server writes to its output.
for logger in ("mcp", "client"):
    logging.getLogger(logger).addHandler(logging.NullHandler())


class Unreachable(Exception):
    """The server could not be started or reached. The message says why."""


class Refused(ToolError):
    """The server answered a request with an error of the protocol."""


class Offer(NamedTuple):
    tools: list[types.Tool]
    instructions: str
    has_resources: bool


class McpSession:
    """A task holds the SDK's client open, because its task groups must end in the task that began them."""

    def __init__(self, transport: Transport, timeout: float, on_question: ElicitationFnT) -> None:
        self.transport, self._timeout, self._on_question = transport, timeout, on_question
        self.stale = False  # the server has said that its tools have changed
        self._cause: Exception | None = None
        self.tools: list[types.Tool] = []
        self._client: Client | None = None
        self._failure = "it was closed"
        self._calls, self._retired = 0, False
        self._ready, self._closing = asyncio.Event(), asyncio.Event()
        self._deadline = asyncio.timeout(timeout)
        # It must not inherit the context of the call that happened to open it.
        self.task = asyncio.create_task(self._serve(), context=contextvars.Context())

    @property
    def is_open(self) -> bool:
        return self._client is not None and not self.lost

    @property
    def lost(self) -> bool:
        return self.task.done() or self._retired or self.transport.exited

    async def client(self) -> Client:
        await self._ready.wait()
        if self._client is None:
            raise Unreachable(self._failure) from self._cause
        return self._client

    async def request(self, send: Callable[[Client], Awaitable[T]]) -> T:
        self._calls += 1
        try:
            try:
                return await send(await self.client())
            except MCPError as error:
                if error.code != types.HEADER_MISMATCH:
                    raise
            await self.refresh()  # the call was not run: its headers follow a schema that has changed
            return await send(await self.client())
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

    async def refresh(self) -> None:
        """Lists the tools again. A failure keeps the old list."""
        self.stale = False
        with suppress(MCPError, OAuthError, TimeoutError, ValueError):
            async with asyncio.timeout(self._timeout):
                self.tools = await _list_tools(await self.client())

    async def _serve(self) -> None:
        first_try = ""
        try:
            async with self._deadline:
                try:
                    await self._hold_client()
                except Exception as error:
                    if self._ready.is_set() or self.transport.post_status not in OLDER_TRANSPORT:
                        raise
                    first_try = f"{_reason(error).rstrip('.')}; and as an SSE server: "
                    self.transport.sse = True  # the specification's fallback
                    await self._hold_client()
        except Exception as error:  # whatever a server does, it costs only its own tools
            late = f"it did not answer within {self._timeout:g} s (PLANLOOM_MCP_CONNECT_TIMEOUT)"
            self._failure = first_try + (late if self._deadline.expired() else _reason(error))
            self._cause = error
            if said := self.transport.stderr_tail:
                self._failure += f". Its log ends: {said}"
        finally:
            self._client = None
            self._ready.set()

    async def _hold_client(self) -> None:
        async with (
            Client(
                self.transport.open(),
                cache=None,
                validate_tool_results=False,
                elicitation_callback=self._on_question,
                message_handler=self._on_message,
            ) as client,
            anyio.create_task_group() as tasks,
        ):
            self.tools = await _list_tools(client)
            self._deadline.reschedule(None)
            self._client = client
            self._ready.set()
            offers = client.server_capabilities.tools
            if offers and offers.list_changed and client.protocol_version in MODERN_PROTOCOL_VERSIONS:
                tasks.start_soon(self._listen, client)
            await self._closing.wait()
            self._deadline.reschedule(asyncio.get_running_loop().time() + CLOSE_SECONDS)
            tasks.cancel_scope.cancel()

    async def _on_message(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self.stale = True

    async def _listen(self, client: Client) -> None:
        """From protocol 2026-07-28 a server announces changes only to those who subscribe."""
        while True:
            with suppress(Exception):  # calls work without it
                async with client.listen(tools_list_changed=True) as changes:
                    self.stale = True  # they may have changed between the listing and now
                    async for _ in changes:
                        self.stale = True
            self.stale = True  # a change may be missed meanwhile
            await asyncio.sleep(LISTEN_AGAIN_SECONDS)


class Connection:
    def __init__(
        self, name: str, config: ResolvedConfig, login: Login, timeout: float, on_question: ElicitationFnT
    ) -> None:
        self.name, self.config, self._login, self._timeout = name, config, login, timeout
        self._auth, self._on_question = login.auth(config), on_question
        self._sessions: list[McpSession] = []  # the last is the present one; others may still be closing
        self._listed: list[types.Tool] | None = None

    @property
    def has_new_tools(self) -> bool:
        session = self._sessions[-1] if self._sessions else None
        return bool(session and session.is_open and (session.stale or session.tools is not self._listed))

    async def offer(self) -> Offer:
        session = self._session()
        try:
            client = await session.client()
            if session.stale:
                await session.refresh()
        except Unreachable as error:
            await self._check_sign_in(error)
            raise
        self._listed = session.tools
        has_resources = client.server_capabilities.resources is not None
        return Offer(session.tools, self.config.redact(client.instructions or "").strip(), has_resources)

    async def request(self, what: str, send: Callable[[Client], Awaitable[T]], *, repeatable: bool) -> T:
        try:
            try:
                return await self._request(what, send)
            except SessionNotFoundError:
                pass  # the server did not run it
            except OutcomeUnknown:
                if not repeatable:
                    raise
            return await self._request(what, send)
        except (Unreachable, SessionNotFoundError, OAuthError) as error:
            await self._check_sign_in(error)
            raise ToolError(self._message(f"cannot be reached: {error}")) from None

    async def _request(self, what: str, send: Callable[[Client], Awaitable[T]]) -> T:
        session = self._session()
        try:
            return await session.request(send)
        except SessionNotFoundError:
            session.retire()
            raise
        except ConnectionClosedError as error:
            if isinstance(error.__cause__, NEVER_SENT):
                raise Unreachable(_reason(error)) from error
            # Over streamable HTTP only this request's stream broke, and others may be under way.
            if self.config.command or session.transport.sse:
                session.retire()
            cause = f": {error.__cause__}" if isinstance(error.__cause__, TooLarge) else ""
            raise OutcomeUnknown(self._message(f"broke off before it answered {what}{cause}")) from None
        except MCPError as error:
            if self.config.url and "session" in str(error).lower():
                session.retire()  # many servers answer a forgotten session with 400, not 404
            if str(error).startswith(UNREADABLE):
                raise OutcomeUnknown(self._message(f"gave no readable answer to {what}: {error}")) from None
            raise Refused(self._message(f"refused the call: {error}")) from None

    async def _check_sign_in(self, error: BaseException) -> None:
        """Raises `SignInNeeded` if that is what lies behind the error."""
        while isinstance(error, BaseExceptionGroup | Unreachable | ConnectionClosedError):
            inner = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__
            if inner is None:
                return
            error = inner
        is_401 = isinstance(error, httpx2.HTTPStatusError) and error.response.status_code == 401
        is_oauth = isinstance(error, OAuthError) and not isinstance(error, OAuthUnavailableError)
        if is_401 or is_oauth or isinstance(error, Unauthorized):
            raise await self._login.refusal(self.config, error) from None

    async def aclose(self) -> None:
        for session in self._sessions:
            session.close()
        await asyncio.gather(*(session.task for session in self._sessions), return_exceptions=True)

    def _session(self) -> McpSession:
        if not self._sessions or self._sessions[-1].lost:
            self._sessions = [session for session in self._sessions if not session.task.done()]
            for session in self._sessions:
                session.retire()
            self._sessions.append(
                McpSession(Transport(self.config, self._auth), self._timeout, self._on_question)
            )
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
