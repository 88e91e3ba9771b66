"""The search services behind `web_search`."""

import html
import json
import os
import re
from typing import Any, Literal, NamedTuple

from pydantic import Field

from planloom.common.concurrency import in_thread
from planloom.common.network import tls_for
from planloom.common.settings import Section
from planloom.errors import ToolError, UsageError

BRAVE_URL = "https://api.search.brave.com/res/v1/web/search"
TAVILY_URL = "https://api.tavily.com/search"
REQUIRED_SETTING = {"searxng": "searxng_url", "brave": "brave_api_key", "tavily": "tavily_api_key"}
SNIPPET_CHARS = 1000
MAX_REPLY_BYTES = 10_000_000


class SearchSettings(Section):
    planloom_web_search: Literal["ddgs", "searxng", "brave", "tavily"] | None = None
    planloom_web_region: str | None = Field(None, pattern=r"^[a-z]{2}-[a-z]{2,3}$")
    searxng_url: str | None = None
    brave_api_key: str | None = None
    tavily_api_key: str | None = None

    def service(self) -> str:
        """The one that was chosen, else the first that is set up, else the one that needs no key."""
        ready = [name for name, setting in REQUIRED_SETTING.items() if getattr(self, setting)]
        chosen: str = self.planloom_web_search or (ready[0] if ready else "ddgs")
        if chosen in REQUIRED_SETTING and chosen not in ready:
            raise UsageError(
                f"PLANLOOM_WEB_SEARCH={chosen} needs the setting {REQUIRED_SETTING[chosen].upper()}."
            )
        return chosen


class Result(NamedTuple):
    title: str
    url: str
    snippet: str


async def search(query: str, limit: int, settings: SearchSettings) -> list[Result]:
    match settings.service():
        case "searxng":
            url = f"{str(settings.searxng_url).rstrip('/').removesuffix('/search')}/search"
            reply = await _ask("searxng", "GET", url, params={"q": query, "format": "json"})
            results = _results(reply.get("results"), "url", "content")
        case "brave":
            headers = {"X-Subscription-Token": settings.brave_api_key, "Accept": "application/json"}
            reply = await _ask(
                "brave", "GET", BRAVE_URL, params={"q": query, "count": limit}, headers=headers
            )
            results = _results((reply.get("web") or {}).get("results"), "url", "description")
        case "tavily":
            headers = {"Authorization": f"Bearer {settings.tavily_api_key}"}
            body = {"query": query, "max_results": limit}
            reply = await _ask("tavily", "POST", TAVILY_URL, json=body, headers=headers)
            results = _results(reply.get("results"), "url", "content")
        case _:
            region = settings.planloom_web_region or _locale_region()
            results = _results(await in_thread(_ddgs, query, limit, region), "href", "body")
    return results[:limit]


def _locale_region() -> str:
    """ddgs puts the country first, and calls Britain `uk`: de_AT is `at-de`."""
    locale = os.environ.get("LC_ALL") or os.environ.get("LC_MESSAGES") or os.environ.get("LANG", "")
    found = re.match(r"([a-z]{2,3})_([A-Z]{2})\b", locale)
    return f"{found[2].lower().replace('gb', 'uk')}-{found[1]}" if found else "us-en"


def _ddgs(query: str, limit: int, region: str) -> list[dict[str, Any]]:
    from ddgs import DDGS
    from ddgs.exceptions import DDGSException

    try:
        return DDGS().text(query, region=region, max_results=limit)
    except DDGSException as error:
        # It says "No results found" as well when every engine turned it away.
        raise ToolError(
            f"The search gave nothing ({str(error)[:200]}). Try other words. If this goes on, the user can "
            "set SEARXNG_URL, BRAVE_API_KEY or TAVILY_API_KEY."
        ) from None


async def _ask(service: str, method: str, url: str, **request: Any) -> dict[str, Any]:
    import aiohttp
    from yarl import URL

    from planloom.tools.web.download import http_proxy, read_body

    check = f"Check {REQUIRED_SETTING[service].upper()}"
    if service == "searxng":
        check += ", and that `json` is among `search.formats` in its settings.yml"
    try:
        async with (
            aiohttp.ClientSession(proxy=http_proxy(URL(url))) as session,
            # A redirect would carry the key to another host.
            session.request(
                method, url, ssl=tls_for(url), allow_redirects=service == "searxng", **request
            ) as response,
        ):
            if response.status != 200:
                advice = "Try again later" if response.status == 429 or response.status >= 500 else check
                raise ToolError(f"The search service ({service}) answered HTTP {response.status}. {advice}.")
            if (body := await read_body(response, MAX_REPLY_BYTES)) is None:
                raise ToolError(
                    f"The search service ({service}) sent over {MAX_REPLY_BYTES / 1e6:g} MB. {check}."
                )
            return dict(json.loads(body))
    except aiohttp.ClientError as error:
        raise ToolError(
            f"The search service ({service}) cannot be reached: {type(error).__name__}."
        ) from None
    except (ValueError, TypeError):
        raise ToolError(f"The search service ({service}) did not answer in JSON. {check}.") from None


def _results(rows: list[dict[str, Any]] | None, url: str, snippet: str) -> list[Result]:
    return [
        Result(_plain(row.get("title")), row[url], _plain(row.get(snippet)))
        for row in rows or ()
        if str(row.get(url)).startswith(("http://", "https://"))
    ]


def _plain(text: str | None) -> str:
    return " ".join(html.unescape(re.sub(r"</?(strong|b|em)>", "", text or "")).split())[:SNIPPET_CHARS]
