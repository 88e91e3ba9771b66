"""The ways to reach a server: a child process, streamable HTTP, or the older SSE."""

import asyncio
import os
import shlex
import shutil
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

import httpx2
from mcp.client.sse import sse_client
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from planloom.tools.mcp.config import ResolvedConfig

MAX_MESSAGE_BYTES = 64 << 20
LOG_TAIL_BYTES = 600
SUPERVISOR = Path(__file__).with_name("supervisor.py")
# Beside the SDK's few (PATH, HOME…): what npx and uvx need to work. Keys are passed only by an entry's `env`.
INHERITED = ("LANG", "LC_ALL", "TZ", "TMPDIR", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS")


class Unauthorized(httpx2.RequestError):
    """The server turned the request away unread."""


class TooLarge(httpx2.ReadError):
    """A reply passed the limit, and was not read to its end."""


class Transport:
    """One connection's transport, and what it has learned of the server's health."""

    def __init__(self, config: ResolvedConfig, auth: httpx2.Auth | None) -> None:
        self._config, self._auth = config, auth
        self.sse = config.sse
        self.post_status = 0  # of the latest POST over streamable HTTP
        self._log_tail = b""
        self._log_ended = threading.Event()

    @property
    def exited(self) -> bool:
        return self._log_ended.is_set()

    @property
    def stderr_tail(self) -> str:
        """The end of what a child process wrote to its standard error."""
        return " ".join(self._config.redact(self._log_tail.decode(errors="replace")).split())[
            -LOG_TAIL_BYTES:
        ]

    def open(self) -> Any:
        if self._config.command:
            return self._stdio()
        if self.sse:
            return sse_client(
                self._config.url,
                self._config.headers,
                httpx_client_factory=_sse_http_client,
                auth=self._auth,
                max_sse_event_size=MAX_MESSAGE_BYTES,
            )
        return self._http()

    @asynccontextmanager
    async def _stdio(self) -> AsyncIterator[Any]:
        command = [self._config.command, *self._config.args]
        if sys.platform != "win32":  # on Windows, the SDK's job object does the supervisor's work
            if not self._config.args and " " in command[0] and not shutil.which(command[0]):
                command = shlex.split(command[0])  # a whole command line, as Cursor allows
            supervisor = [str(SUPERVISOR), str(os.getpid()), str(MAX_MESSAGE_BYTES)]
            command = [sys.executable, "-I", "-S", *supervisor, *command]
        env = {name: os.environ[name] for name in INHERITED if name in os.environ} | self._config.env
        child = StdioServerParameters(command=command[0], args=command[1:], env=env, cwd=self._config.cwd)
        reading, writing = os.pipe()
        threading.Thread(target=self._drain, args=(reading,), daemon=True).start()
        async with AsyncExitStack() as stack:
            stack.push_async_callback(self._await_stderr)
            with open(writing, "w") as log:
                streams = await stack.enter_async_context(stdio_client(child, log))
            yield streams

    def _drain(self, pipe: int) -> None:
        """A server blocks once nobody reads its log."""
        with open(pipe, "rb", buffering=0) as log:
            while chunk := log.read(1 << 16):
                self._log_tail = (self._log_tail + chunk)[-8 * LOG_TAIL_BYTES :]
        self._log_ended.set()

    async def _await_stderr(self) -> None:
        for _ in range(50):
            if not self.exited:
                await asyncio.sleep(0.01)

    @asynccontextmanager
    async def _http(self) -> AsyncIterator[Any]:
        async with (
            httpx2.AsyncClient(
                headers=self._config.headers,
                auth=self._auth,
                timeout=httpx2.Timeout(30, read=None),  # a call may last as long as its step
                event_hooks={"response": [self._check_status, _limit_body]},
            ) as client,
            streamable_http_client(
                self._config.url,
                http_client=client,
                max_sse_event_size=MAX_MESSAGE_BYTES,
                keep_open_on_network_error=True,
            ) as streams,
        ):
            yield streams

    async def _check_status(self, response: httpx2.Response) -> None:
        """The SDK reports these as any other error, but one needs advice, and one leaves a call in doubt."""
        if response.request.method == "POST":
            self.post_status = response.status_code
        if response.status_code == 401 and not self._auth:
            raise Unauthorized("HTTP 401")
        if response.status_code in (502, 504):
            raise httpx2.RemoteProtocolError(f"HTTP {response.status_code} from a gateway")


def _sse_http_client(headers: Any = None, timeout: Any = None, auth: Any = None) -> httpx2.AsyncClient:
    return httpx2.AsyncClient(
        headers=headers, timeout=timeout, auth=auth, event_hooks={"response": [_limit_body]}
    )


async def _limit_body(response: Any) -> None:
    """The SDK limits an event of a stream, but not a body that it reads whole."""
    read, chunks = response.aread, response.aiter_bytes

    async def limited() -> AsyncIterator[bytes]:
        size = 0
        async for chunk in chunks():  # counted after decompression
            if (size := size + len(chunk)) > MAX_MESSAGE_BYTES:
                raise TooLarge(f"its reply is over {MAX_MESSAGE_BYTES >> 20} MB")
            yield chunk

    async def aread() -> Any:
        response.aiter_bytes = limited
        return await read()

    response.aread = aread
