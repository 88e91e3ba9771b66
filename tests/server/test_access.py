"""The token, other sites' pages, and the limits."""

import asyncio
import re
from pathlib import Path

import pytest

from planloom import Engine
from planloom.errors import UsageError
from planloom.server import create_app
from planloom.testing import ScriptedModel
from tests.server.rig import TOKEN

GOAL = {"goal": "Do it.", "mode": "dag"}


async def test_every_route_needs_the_token(serve):
    api = await serve()
    del api.headers["Authorization"]
    paths = (await api.ok("GET", "/openapi.json"))["paths"]
    assert await api.ok("GET", "/healthz") == {"status": "ok"}
    del paths["/healthz"]
    assert len(paths) > 15
    for path, methods in paths.items():
        for method in methods:
            response = await api.request(method, re.sub(r"{\w+}", "x", path))
            assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer"), path
    for wrong in ["Bearer", f"Bearer {TOKEN}x", f"Basic {TOKEN}", TOKEN, "Bearer é".encode()]:
        await api.refusal("GET", "/api/runs", 401, headers={"Authorization": wrong})
    await api.refusal("GET", "/api/runs", 401, params={"token": TOKEN})
    await api.ok("GET", "/api/runs", headers={"Authorization": f"bearer  {TOKEN}"})


@pytest.mark.parametrize("token", [None, "", "two words", "合言葉"])
def test_there_is_no_app_without_a_usable_token(token):
    with pytest.raises(UsageError, match="PLANLOOM_TOKEN"):
        create_app(Engine([], model=ScriptedModel()), token)


async def test_other_sites_pages_are_refused_even_with_the_token(serve):
    api = await serve()
    for headers in [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Origin": "http://127.0.0.1:1"},
    ]:
        assert "other sites" in await api.refusal("POST", "/api/runs", 403, json=GOAL, headers=headers)
    asking = {"Origin": "https://other.example", "Access-Control-Request-Method": "POST"}
    assert "access-control-allow-origin" not in (await api.options("/api/runs", headers=asking)).headers
    assert (await api.ok("GET", "/api/runs", headers={"Origin": api.url}))["runs"] == []
    await api.ok(
        "GET", "/api/runs", headers={"Origin": "https://proxy.example", "Sec-Fetch-Site": "same-origin"}
    )


async def test_a_named_origin_is_let_in(serve):
    api = await serve(PLANLOOM_ALLOWED_ORIGINS="https://Chat.example/, http://localhost:3000")
    origin = {"Origin": "https://chat.example", "Sec-Fetch-Site": "cross-site"}
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    for response in [
        await api.options("/api/runs", headers=origin | asking),
        await api.post("/api/runs", json=GOAL, headers=origin),
    ]:
        assert response.is_success
        assert response.headers["access-control-allow-origin"] == "https://chat.example"
    await api.refusal("GET", "/api/runs", 401, headers=origin | {"Authorization": "Bearer no"})
    await api.refusal("GET", "/api/runs", 403, headers={"Origin": "https://chat.example.org"})


async def test_a_body_over_the_limit_is_refused_with_or_without_a_length(serve):
    api = await serve(PLANLOOM_MAX_BODY_MB=0.01, PLANLOOM_MAX_UPLOAD_MB=0.1)

    async def pieces(start):
        yield start
        for _ in range(120):
            yield b"x" * 1000

    await api.start("x" * 10_000)
    assert "PLANLOOM_MAX_BODY_MB" in await api.refusal("POST", "/api/runs", 413, json={"goal": "x" * 11_000})
    await api.refusal("POST", "/api/runs", 413, content=pieces(b'{"goal": "'))

    too_large = {"file": ("a.bin", b"x" * 110_000)}
    assert "PLANLOOM_MAX_UPLOAD_MB" in await api.refusal("POST", "/api/files", 413, files=too_large)
    part = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.bin"\r\n\r\n'
    form = {"Content-Type": "multipart/form-data; boundary=b"}
    await api.refusal("POST", "/api/files", 413, content=pieces(part), headers=form)
    assert not Path("uploads").exists()
    await api.ok("POST", "/api/files", 201, files={"file": ("a.bin", b"x" * 100_000)})


async def test_runs_over_the_limit_are_told_when_to_retry(serve, hold):
    api = await serve(ScriptedModel(steps={"step": hold.then("Found.")}), PLANLOOM_MAX_RUNS=2)
    waiting = await api.asked(await api.start(approve=True))  # it takes no place
    responses = await asyncio.gather(*(api.post("/api/runs", json=GOAL) for _ in range(8)))
    assert sorted(response.status_code for response in responses) == [201] * 2 + [429] * 6
    chat = {"model": "planloom", "messages": [{"role": "user", "content": "Hello."}]}
    for path, body in [("/api/runs", GOAL), ("/api/dag", {"q": "x"}), ("/v1/chat/completions", chat)]:
        response = await api.post(path, json=body)
        assert (response.status_code, response.headers["retry-after"]) == (429, "2")
        assert "PLANLOOM_MAX_RUNS" in response.json()["detail"]
    await api.decide(waiting)
    hold.release()
    for run in (await api.ok("GET", "/api/runs"))["runs"]:
        await api.done(run["run_id"])
    await api.start()


async def test_the_page_is_served_under_a_strict_policy(serve):
    api = await serve()
    del api.headers["Authorization"]
    page = await api.get("/")
    assert "default-src 'self'" in page.headers["content-security-policy"]
    assert page.headers["cache-control"] == "no-cache"
    script = await api.get(re.search(r'src="\./(assets/[^"]+\.js)"', page.text)[1])
    assert "javascript" in script.headers["content-type"]
    assert "immutable" in script.headers["cache-control"]
    for path in ["/docs", "/api/nothing", "/%2E%2E/engine.py", "/%00"]:
        await api.refusal("GET", path, 404)
