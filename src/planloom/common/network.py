"""Proxy and TLS settings for outgoing HTTP requests."""

import os
import ssl
import sys
from functools import cache
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

LOOPBACK = ("localhost", "127.0.0.1", "::1")


def proxy_for(url: str) -> str | None:
    """The proxy that `HTTPS_PROXY`, `HTTP_PROXY`, `ALL_PROXY` and `NO_PROXY` choose for a URL."""
    parts = urlsplit(url)
    if parts.hostname in LOOPBACK or proxy_bypass(parts.netloc.rpartition("@")[2]):
        return None
    proxies = getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


@cache
def _context() -> ssl.SSLContext:
    """Trusts the same certificates as the providers' SDKs."""
    paths = ssl.get_default_verify_paths()
    chosen = os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR")
    if chosen or (sys.platform not in ("darwin", "win32") and (paths.cafile or paths.capath)):
        return ssl.create_default_context()  # truststore would read these files anew for each connection
    import truststore

    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def tls_for(url: object) -> ssl.SSLContext | bool:
    """aiohttp's `ssl` argument. By itself it knows neither macOS's keychain nor Windows' own checks."""
    return _context() if str(url).lower().startswith("https:") else True
