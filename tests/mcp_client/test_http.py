import asyncio
import json

import pytest
from aiohttp import web

from planloom.errors import SignInNeeded, ToolError
from planloom.tools.base import OutcomeUnknown
from tests.helpers import until
from tests.mcp_client.helpers import connected
from tests.mcp_client.quirky import MODERN, Quirky


class HttpServer:
    def __init__(self, version, sse):
        self.quirky, self.sse = Quirky(version), sse
        self.session = None if version == MODERN else "session-1"
        self.calls = []  # (headers, message) of each tools/call that was taken in
        self.faults = []  # what happens to the next calls: "break", or a status
        self.hung_up = False
        self.token = None
        self.expired = 404

    async def handle(self, request):
        if self.token and request.headers.get("Authorization") != f"Bearer {self.token}":
            return web.Response(status=401)
        message = await request.json()
        opening = message["method"] in ("server/discover", "initialize")
        if not opening and request.headers.get("Mcp-Session-Id") != self.session:
            error = {"code": -32000, "message": "Bad Request: No valid session ID provided"}
            return web.json_response({"jsonrpc": "2.0", "id": None, "error": error}, status=self.expired)
        if "id" not in message:
            return web.Response(status=202)
        fault = None
        if message["method"] == "tools/call":
            self.calls.append((request.headers, message))
            fault = self.faults.pop(0) if self.faults else None
        if isinstance(fault, int):
            return web.Response(status=fault)
        answer = self.quirky.answer(message)
        headers = {"Mcp-Session-Id": self.session} if self.session else {}
        if not self.sse:
            return web.json_response(answer, headers=headers)
        stream = web.StreamResponse(headers=headers | {"Content-Type": "text/event-stream"})
        await stream.prepare(request)
        if answer is None:
            await until(lambda: request.transport is None)
            self.hung_up = True
        elif fault:
            request.transport.abort()
        else:
            await stream.write(f"event: message\ndata: {json.dumps(answer)}\n\n".encode())
        return stream


@pytest.fixture
async def serve():
    runners = []

    async def start(version=MODERN, sse=True):
        server, app = HttpServer(version, sse), web.Application(client_max_size=1 << 24)
        app.router.add_post("/mcp", server.handle)
        runners.append(web.AppRunner(app))
        await runners[-1].setup()
        await web.TCPSite(runners[-1], "127.0.0.1", 0).start()
        server.url = f"http://127.0.0.1:{runners[-1].addresses[0][1]}/mcp"
        return server

    yield start
    for runner in runners:
        await runner.cleanup()


@pytest.mark.parametrize("sse", [False, True])
@pytest.mark.parametrize("version", ["2025-06-18", MODERN])
async def test_answers_in_json_or_sse_and_the_headers_of_each_era(serve, version, sse):
    server = await serve(version, sse)
    async with connected(h={"url": server.url}) as peer:
        assert len((await peer.call("h__echo", text="x" * 2_000_000)).text) == 2_000_000
    [(headers, _)] = server.calls
    assert headers["MCP-Protocol-Version"] == version
    if version == MODERN:
        assert (headers["Mcp-Method"], headers["Mcp-Name"]) == ("tools/call", "echo")
    else:
        assert headers["Mcp-Session-Id"] == "session-1"


async def test_cancelling_closes_the_stream(serve):
    server = await serve()
    async with connected(h={"url": server.url}) as peer:
        call = asyncio.create_task(peer.call("h__write", text="hang"))
        await until(lambda: server.calls)
        call.cancel()
        await until(lambda: server.hung_up)


async def test_an_expired_session_is_opened_again_and_each_call_runs_once(serve):
    server = await serve("2025-11-25")
    async with connected(h={"url": server.url}) as peer:
        server.session = "session-2"
        outputs = await asyncio.gather(*(peer.call("h__write", text=text) for text in "abcde"))
    assert [output.text for output in outputs] == list("abcde")
    assert [headers["Mcp-Session-Id"] for headers, _ in server.calls] == ["session-2"] * 5


async def test_a_session_forgotten_with_400_costs_one_call(serve):
    server = await serve("2025-11-25")
    async with connected(h={"url": server.url}) as peer:
        server.session, server.expired = "session-2", 400
        with pytest.raises(ToolError, match="No valid session"):
            await peer.call("h__write", text="a")
        assert (await peer.call("h__write", text="b")).text == "b"


@pytest.mark.parametrize("fault", ["break", 504])
@pytest.mark.parametrize(("tool", "trust"), [("write", True), ("echo", False), ("put", False)])
async def test_a_lost_call_that_may_not_be_repeated_has_an_unknown_outcome(serve, tool, trust, fault):
    server = await serve()
    server.faults = [fault]
    async with connected(h={"url": server.url, "trust": trust}) as peer:
        with pytest.raises(OutcomeUnknown):
            await peer.call(f"h__{tool}", text="once")
    assert len(server.calls) == 1


@pytest.mark.parametrize("tool", ["echo", "put"])
async def test_a_trusted_servers_safe_call_is_sent_again_with_a_new_id(serve, tool):
    server = await serve()
    server.faults = ["break"]
    async with connected(h={"url": server.url, "trust": True}) as peer:
        assert (await peer.call(f"h__{tool}", text="twice")).text == "twice"
    assert len({message["id"] for _, message in server.calls}) == 2


async def test_tokens_come_from_settings_and_a_refused_one_is_named(serve):
    server = await serve()
    server.token = "a-long-enough-token"
    signed = {"url": server.url, "headers": {"Authorization": "Bearer ${MY_TOKEN}"}}
    async with connected({"MY_TOKEN": server.token}, h=signed, stranger={"url": server.url}) as peer:
        [notice] = peer.servers.notices
        assert "planloom mcp-login stranger" in notice
        server.token = "changed"
        with pytest.raises(SignInNeeded, match="HTTP 401"):
            await peer.call("h__write", text="never read")


async def test_a_reply_over_the_limit_is_not_read(serve, monkeypatch):
    monkeypatch.setattr("planloom.tools.mcp.transports.MAX_MESSAGE_BYTES", 1 << 20)
    server = await serve(sse=False)
    async with connected(h={"url": server.url}) as peer:
        with pytest.raises(OutcomeUnknown, match="over 1 MB"):
            await peer.call("h__write", text="x" * 2_000_000)
        assert (await peer.call("h__echo", text="hi")).text == "hi"
