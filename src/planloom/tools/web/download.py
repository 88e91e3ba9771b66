"""Downloads a URL, checking each address at the moment that a socket is made for it."""

import asyncio
import socket
from dataclasses import dataclass

import aiohttp
from yarl import URL

from planloom.common.network import proxy_for, tls_for
from planloom.errors import ToolError
from planloom.tools.web.addresses import AddressPolicy

MAX_REDIRECTS = 10
REDIRECTS = (301, 302, 303, 307, 308)
HEADERS = {
    "User-Agent": "Mozilla/5.0 (compatible; planloom)",
    "Accept": "text/html,application/xhtml+xml,application/pdf;q=0.9,*/*;q=0.8",
}
HOW_TO_ALLOW = "The user can allow it with PLANLOOM_WEB_ALLOW_PRIVATE."


@dataclass(frozen=True)
class Download:
    url: str  # after redirects
    media_type: str
    charset: str | None
    body: bytes


class PrivateAddress(OSError):
    """An OSError, so that aiohttp continues to the host's other addresses."""


async def download(address: str, policy: AddressPolicy, max_bytes: int) -> Download:
    url = _parse(address.strip())
    cookies = aiohttp.CookieJar()  # some sites set one and redirect to themselves
    for _ in range(MAX_REDIRECTS + 1):
        outcome = await _get(url, policy, max_bytes, cookies)
        if isinstance(outcome, Download):
            return outcome
        url = _parse(outcome, url)
    raise ToolError(f"{address} redirects more than {MAX_REDIRECTS} times.")


def _parse(text: str, base: URL | None = None) -> URL:
    try:
        url = base.join(URL(text)) if base else URL(text if "://" in text else f"https://{text}")
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.raw_host:
        raise ToolError(f"'{text}' is not an http or https address.")
    return url.with_fragment(None)


async def _get(url: URL, policy: AddressPolicy, max_bytes: int, cookies: aiohttp.CookieJar) -> Download | str:
    """One request. Returns its body, or where it redirects to."""
    host, shown = url.raw_host or "", url.with_user(None)
    refused = []

    def checked_socket(target: aiohttp.AddrInfoType) -> socket.socket:
        family, kind, protocol, _, endpoint = target
        if not policy.allows(host, str(endpoint[0])):
            refused.append(endpoint[0])
            raise PrivateAddress
        return socket.socket(family, kind, protocol)

    proxy = http_proxy(url)
    if proxy:
        await _check_behind_proxy(host, policy)
    # A connector for each request: a pooled connection or a cached address would skip the check.
    connector = aiohttp.TCPConnector(socket_factory=None if proxy else checked_socket, ssl=tls_for(url))
    try:
        async with (
            aiohttp.ClientSession(connector=connector, cookie_jar=cookies, max_field_size=65536) as session,
            session.get(url, headers=HEADERS, proxy=proxy, allow_redirects=False) as response,
        ):
            if response.status in REDIRECTS and "Location" in response.headers:
                return response.headers["Location"]
            if response.status >= 300:
                raise ToolError(f"{shown} answered HTTP {response.status} {response.reason}.")
            body = await read_body(response, max_bytes)
            if body is None:
                raise ToolError(
                    f"{shown} is larger than the limit of {max_bytes / 1e6:g} MB (PLANLOOM_WEB_MAX_MB)."
                )
            return Download(str(shown), response.content_type, response.charset, body)
    except aiohttp.ClientHttpProxyError as error:  # its own text holds the proxy's password
        raise ToolError(f"The proxy answered HTTP {error.status} for {shown}.") from None
    except (aiohttp.ClientError, ValueError) as error:
        if refused:
            raise _refusal(host) from None
        raise ToolError(f"{shown} could not be fetched: {error or type(error).__name__}") from None


async def read_body(response: aiohttp.ClientResponse, max_bytes: int) -> bytes | None:
    """None if it is larger than `max_bytes`."""
    if (response.content_length or 0) > max_bytes:
        return None
    body = bytearray()
    async for chunk in response.content.iter_chunked(1 << 16):  # counted after decompression
        body += chunk
        if len(body) > max_bytes:
            return None
    return bytes(body)


def http_proxy(url: URL) -> str | None:
    """The user's proxy. aiohttp's `trust_env` would also hand the passwords in ~/.netrc to a model's URL."""
    proxy = proxy_for(str(url))
    if proxy and not proxy.lower().startswith(("http://", "https://")):
        raise ToolError("Only an http or https proxy can be used. Set HTTP_PROXY and HTTPS_PROXY to one.")
    return proxy


async def _check_behind_proxy(host: str, policy: AddressPolicy) -> None:
    """The proxy chooses the address, so every address that the name has must be allowed."""
    if policy.allows_host(host):
        return
    try:
        targets = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, ValueError):
        raise ToolError(
            f"{host} cannot be looked up here, and the proxy may find a private address. {HOW_TO_ALLOW}"
        ) from None
    if not all(policy.allows(host, str(endpoint[0])) for *_, endpoint in targets):
        raise _refusal(host)


def _refusal(host: str) -> ToolError:
    return ToolError(f"Refused: {host} is a private or loopback address. {HOW_TO_ALLOW}")
