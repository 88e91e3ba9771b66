"""Any server that speaks OpenAI's chat completions, over aiohttp."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterator
from contextlib import aclosing, suppress
from typing import Any
from urllib.parse import urlsplit

import aiohttp
import jiter

from planloom.common.network import proxy_for, tls_for
from planloom.core.messages import Reply
from planloom.models.body_guard import MAX_ERROR_BYTES, BodyGuard
from planloom.models.chat_format import ChatStream, chat_body
from planloom.models.config import ModelConfig
from planloom.models.endpoint import Endpoint, Pacer
from planloom.models.failures import Overflow, failure
from planloom.models.features import adjusted
from planloom.models.json_text import compact, is_json
from planloom.models.limiter import on_response
from planloom.models.prices import Price
from planloom.models.protocol import Adjusted, ModelError, Request, Unavailable, report_spent
from planloom.models.providers import OLLAMA_ADVICE
from planloom.models.tokens import request_tokens

END_OF_BODY_SECONDS = 0.02
LOAD_SECONDS = 300
SMALL_WINDOW = 16_384  # tokens; below this, the user gets a warning


class TextBuffer:
    """Collects the text of one read. Under load it passes that on as one piece, which makes one event."""

    def __init__(self, on_text: Callable[[str], None], pacer: Pacer) -> None:
        self._on_text, self._pacer = on_text, pacer
        self._pieces: list[str] = []
        self.add = self._pieces.append

    def __enter__(self) -> None:
        self._pieces.clear()

    def __exit__(self, *_: object) -> None:
        for piece in ["".join(self._pieces)] if self._pieces and self._pacer.pause else self._pieces:
            self._on_text(piece)


class OpenAICompatible:
    def __init__(self, config: ModelConfig, endpoint: Endpoint, price: Price) -> None:
        self.name = config.model
        self._config, self._sessions, self._pacer = config, endpoint.sessions, endpoint.pacer
        self._unsupported, self._limits = endpoint.unsupported[config.model], endpoint.limits[config.model]
        self._price = price
        self._must_ask_window = config.provider.truncates
        base = urlsplit(config.base_url or "")
        path = base.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        self._url = base._replace(path=path).geturl()
        self._headers = {"Content-Type": "application/json"}
        if config.api_key and "@" not in base.netloc:
            header = config.provider.key_header
            self._headers[header or "Authorization"] = (
                config.api_key if header else f"Bearer {config.api_key}"
            )
        self._headers |= config.options.extra_headers
        self._proxy = proxy_for(self._url)  # aiohttp's `trust_env` would ask in a thread for every request
        self._tls = tls_for(self._url)
        self._timeout = aiohttp.ClientTimeout(total=None, connect=config.options.connect_timeout)

    async def prepare(self) -> list[str]:
        await self._ask_window()
        window = self._limits.window
        if self._config.provider.truncates and window and window < SMALL_WINDOW:
            return [f"{self.name} has a window of only {window:,} tokens. {OLLAMA_ADVICE}"]
        return []

    async def aclose(self) -> None:
        for session in self._sessions.values():
            await session.aclose()

    async def complete(self, request: Request, on_text: Callable[[str], None]) -> Reply:
        options = self._config.options
        if self._config.provider.truncates:
            await self._ask_window()
            if (window := self._limits.window) and (size := request_tokens(request)) > window:
                raise Overflow(f"A prompt of about {size:,} tokens passes the window of {window:,}.", window)
        caches = self._config.needs_cache_points and "cache" not in self._unsupported
        body = chat_body(request, self.name, self._unsupported, cache=caches)
        if options.temperature is not None and "temperature" not in self._unsupported:
            body["temperature"] = options.temperature
        if options.reasoning_effort and f"effort_{options.reasoning_effort}" not in self._unsupported:
            body["reasoning_effort"] = options.reasoning_effort
        text = TextBuffer(on_text, self._pacer)
        stream, guard = ChatStream(request, self.name, text.add), BodyGuard(request.max_tokens, on_text)
        try:
            async with await self._post(body | options.extra_body) as response:
                reply = await _read(response, stream, self._pacer, guard, text)
        except ModelError as error:
            used = [*_features(body), "cache" if caches else "", f"effort_{body.get('reasoning_effort')}"]
            raise adjusted(error, request, used, self._unsupported) from None
        except (aiohttp.ClientError, OSError) as error:
            raise Unavailable(f"The connection was lost ({type(error).__name__}).") from None
        finally:
            report_spent.get()(stream.usage, stream.chars)
        needs_price = stream.cache_writes and not reply.usage.cost
        return await self._price.with_cost(reply, stream.cache_writes) if needs_price else reply

    async def _ask_window(self) -> None:
        """Until the server has answered. If it cannot be reached, the request that follows says so."""

        async def call(route: str, body: Any) -> Any:
            url = self._url.partition("/chat/completions")[0].removesuffix("/v1") + route
            async with await self._send(url, body, reuse=False) as response:
                return await _short_body(response)

        if self._must_ask_window:
            with suppress(aiohttp.ClientError, OSError):
                async with asyncio.timeout(LOAD_SECONDS):
                    self._limits.window = await _ollama_window(call, self.name) or self._limits.window
                self._must_ask_window = False

    async def _send(self, url: str, body: Any, *, reuse: bool) -> aiohttp.ClientResponse:
        session = self._sessions[reuse].get()
        return await session.request(
            "GET" if body is None else "POST",
            url,
            data=None if body is None else compact(body).encode(errors="replace"),
            headers=self._headers,
            proxy=self._proxy,
            ssl=self._tls,
            timeout=self._timeout,
            allow_redirects=False,  # headers may hold a key, which must not follow to another host
        )

    async def _post(self, body: dict[str, Any]) -> aiohttp.ClientResponse:
        reuse = "keep_alive" not in self._unsupported
        try:
            return await self._send(self._url, body, reuse=reuse)
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.InvalidURL) as error:
            cause = "no answer" if isinstance(error, TimeoutError) else getattr(error, "os_error", "bad URL")
            route = " through the proxy" if self._proxy else ""
            raise ModelError("unreachable", f"Cannot connect to the server{route} ({cause}).") from None
        except aiohttp.ClientHttpProxyError as error:
            raise ModelError("unreachable", f"The proxy refused to connect ({error.status}).") from None
        except aiohttp.ClientConnectionError:
            # llama.cpp drops connections that it offered to keep. Without TLS, a new one costs little.
            if reuse and self._url.startswith("http:"):
                self._unsupported.add("keep_alive")
                raise Adjusted("The server closed the connection.") from None
            raise


async def _short_body(response: aiohttp.ClientResponse) -> Any:
    """The start of a body that should be short: its JSON value, or else its text."""
    try:
        data = await response.content.readexactly(MAX_ERROR_BYTES)
    except asyncio.IncompleteReadError as ended:
        data = ended.partial
    text = data.decode(errors="replace")
    return jiter.from_json(text.encode()) if is_json(text) else text


async def _read(
    response: aiohttp.ClientResponse, stream: ChatStream, pacer: Pacer, guard: BodyGuard, text: TextBuffer
) -> Reply:
    on_response.get()(response.status, response.headers)
    if response.status != 200:
        raise failure(response.status, await _short_body(response), response.headers)
    if response.content_type == "text/html":
        raise Unavailable("The server sent a web page, not a model's reply.")
    pending: list[bytes] = []
    if response.content_type == "application/json":
        async for data in response.content.iter_any():
            guard.check(data)
            pending.append(data)
        with text:
            _feed(stream, b"".join(pending))
        return stream.reply()
    async with aclosing(pacer.reads(response.content)) as reads:
        async for data in reads:
            guard.check(data)
            pending.append(data or b"\n")
            if b"\n" not in pending[-1]:
                continue
            *lines, rest = b"".join(pending).split(b"\n")
            pending = [rest]
            with text:
                done = _feed_lines(stream, lines)
            if done:
                await _let_finish(response)
                return stream.reply()
            if stream.overran:
                break
    return stream.reply(done=False)


def _feed_lines(stream: ChatStream, lines: list[bytes]) -> bool:
    """Whether the stream has said that it is done."""
    for line in lines:
        if line.startswith(b"data:"):
            if (payload := line[5:].strip()) == b"[DONE]":
                return True
            if payload:
                _feed(stream, payload)
        elif line.startswith(b"error:"):
            raise failure(None, line[6:].decode(errors="replace"))
    return False


async def _let_finish(response: aiohttp.ClientResponse) -> None:
    """A connection is kept only if its body has ended, and a new one over TLS costs round trips."""
    if not response.content.is_eof() and response.url.scheme == "https":
        with suppress(TimeoutError, aiohttp.ClientError):
            async with asyncio.timeout(END_OF_BODY_SECONDS):
                await response.content.wait_eof()


def _parsed(payload: bytes) -> Any:
    try:
        return jiter.from_json(payload)
    except ValueError:  # jiter refuses half an emoji, which a server may escape at a chunk's end
        return jiter.from_json(compact(json.loads(payload)).encode(errors="replace"))


def _feed(stream: ChatStream, payload: bytes) -> None:
    try:
        stream.feed(_parsed(payload))
    except (ValueError, AttributeError, TypeError, LookupError, RecursionError):
        raise ModelError("transient", "The server's reply is not a chat completion.") from None


def _features(body: dict[str, Any]) -> Iterator[str]:
    yield from body
    for message in body["messages"]:
        yield from message
        if "tool_calls" in message and "reasoning_content" not in message:
            yield "missing_reasoning"
    if wanted := body.get("response_format"):
        yield wanted["type"]
    if choice := body.get("tool_choice"):
        yield f"tool_choice_{choice if isinstance(choice, str) else 'named'}"


async def _ollama_window(call: Callable[[str, Any], Awaitable[Any]], model: str) -> int | None:
    """Ollama's real window, which only a loaded model shows. Cloud models and old servers give none."""
    # An empty prompt loads the model as our requests will have it, whatever another client asked for.
    await call("/api/generate", {"model": model, "stream": False})
    names = (model.lower(), f"{model.lower()}:latest")
    match await call("/api/ps", None):
        case {"models": [*loaded]}:
            for each in loaded:
                match each:
                    case {"name": str(name), "context_length": int(window)} if name.lower() in names:
                        return window or None
    return None
