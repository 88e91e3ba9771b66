"""Each service against a stand-in. No test reaches a real one."""

import json

import pytest
from ddgs.exceptions import DDGSException

from planloom.core.messages import Source
from planloom.errors import ToolError, UsageError
from planloom.tools.web import services

URL = "https://example.org/kobe"
FOUND = f"[1] Kobe\n{URL}\nA port & city"


def answers(body):
    return {"text": json.dumps(body), "content_type": "application/json"}


async def test_searxng(site, call):
    rows = [{"url": "javascript:x"}, {"title": "Kobe", "url": URL, "content": "A port & city"}, {"url": URL}]
    site.pages = {"/search": answers({"results": rows})}
    output = await call("web_search", {"SEARXNG_URL": f"{site.url}/"}, query="神戸 & port", limit=1)
    assert output.text == FOUND
    assert output.sources == (Source(kind="web", location=URL, title="Kobe"),)
    assert dict(site.requests[0].query) == {"q": "神戸 & port", "format": "json"}


async def test_brave(site, call, monkeypatch):
    monkeypatch.setattr(services, "BRAVE_URL", site.url)
    row = {"title": "Kobe", "url": URL, "description": "A <strong>port</strong> &amp; city"}
    site.pages = {"/": answers({"web": {"results": [row]}})}
    assert (await call("web_search", {"BRAVE_API_KEY": "k"}, query="kobe")).text == FOUND
    assert site.requests[0].headers["X-Subscription-Token"] == "k"
    site.pages = {"/": answers({"type": "search"})}
    assert "No results" in (await call("web_search", {"BRAVE_API_KEY": "k"}, query="kobe")).shown


async def test_tavily(site, call, monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text("default login me password secret\n")  # must not displace the key
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setattr(services, "TAVILY_URL", site.url)
    site.pages = {"/": answers({"results": [{"title": "Kobe", "url": URL, "content": "A port & city"}]})}
    settings = {"TAVILY_API_KEY": "k", "SEARXNG_URL": f"{site.url}/unused", "PLANLOOM_WEB_SEARCH": "tavily"}
    assert (await call("web_search", settings, query="kobe")).text == FOUND
    assert site.requests[0].headers["Authorization"] == "Bearer k"
    assert await site.requests[0].json() == {"query": "kobe", "max_results": 5}


async def test_the_default_needs_no_key(call, monkeypatch):
    class StandIn:
        def text(self, query, region, max_results):
            if query == "nothing":
                raise DDGSException("No results found.")
            return [{"title": "Kobe", "href": URL, "body": "A port & city"}]

    monkeypatch.setattr("ddgs.DDGS", StandIn)
    assert (await call("web_search", {}, query="kobe")).text == FOUND
    with pytest.raises(ToolError, match="Try other words"):
        await call("web_search", {}, query="nothing")


@pytest.mark.parametrize(
    ("page", "message"),
    [
        ({"status": 403}, "search.formats"),
        ({"status": 429}, "later"),
        ({"text": " " * 10_000_001}, "sent over 10 MB"),
        ({"text": "<html>"}, "not answer in JSON"),
    ],
)
async def test_refusals_name_the_fix(site, call, page, message):
    site.pages = {"/search": page}
    with pytest.raises(ToolError, match=message):
        await call("web_search", {"SEARXNG_URL": site.url}, query="kobe")


async def test_a_chosen_service_needs_its_key(call):
    with pytest.raises(UsageError, match="BRAVE_API_KEY"):
        await call("web_search", {"PLANLOOM_WEB_SEARCH": "brave"}, query="kobe")


@pytest.mark.parametrize(
    ("locale", "settings", "expected"),
    [
        ("de_AT.UTF-8", {}, "at-de"),
        ("en_GB", {}, "uk-en"),
        ("C.UTF-8", {}, "us-en"),
        ("en_US.UTF-8", {"PLANLOOM_WEB_REGION": "fr-fr"}, "fr-fr"),
    ],
)
async def test_ddgs_searches_the_users_region(call, monkeypatch, locale, settings, expected):
    class StandIn:
        def text(self, query, region, max_results):
            return [{"title": region, "href": URL}]

    monkeypatch.setattr("ddgs.DDGS", StandIn)
    monkeypatch.setenv("LC_ALL", locale)
    assert (await call("web_search", settings, query="kobe")).text.startswith(f"[1] {expected}\n")
