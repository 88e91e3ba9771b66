"""Several people on one server. Each route is tried with what belongs to another."""

import asyncio
import json
import re
from contextlib import AsyncExitStack, asynccontextmanager
from io import BytesIO
from types import SimpleNamespace

import pytest
from PIL import Image as Pillow

from planloom import Engine, ToolContext
from planloom.server import create_app
from planloom.server.app import build_app
from planloom.server.auth import bearer_token, stored_users
from planloom.server.service import Service
from planloom.store import owners
from planloom.testing import ScriptedModel, call
from tests.helpers import until
from tests.server.agreements import Reader, terms, write
from tests.server.rig import TOKEN, Api, read_until, serving
from tests.store.conftest import backend, postgres  # noqa: F401

SECRET = "Zanzibar"
NOBODYS = "0123456789ab"
ABSENT = {"run": NOBODYS, "conversation": "none", "upload": "uploads/none.png"}
CELL = {"item": "in/a.txt", "column": "party"}
OPEN = {"GET /healthz"}


@asynccontextmanager
async def people(engine, *names, app=None):
    """A client for each. A name serves as its own token."""

    def authenticate(request):
        name = bearer_token(request)
        return engine.scoped(owner=name, context=name) if name in ("ada", "bob") else None

    async with AsyncExitStack() as stack:
        app = app or create_app(engine, TOKEN, authenticate=authenticate)
        url = await stack.enter_async_context(serving(app))
        yield [await stack.enter_async_context(Api(url, name)) for name in names]


def attempts(it):
    """By route: the status that an outsider must get, and what to send. A new route needs a line here."""
    chat = [{"id": "1", "role": "user", "content": "Hello."}]
    answer = {"interruptId": f"{it.run}/{it.gate}", "status": "resolved", "payload": {"granted": True}}
    thread = {"threadId": it.conversation, "runId": it.run, "messages": chat, "tools": [], "context": []}
    thread |= {"state": {}, "forwardedProps": {"mode": "direct"}}
    own = {"conversation_id": it.conversation, "approvals": "deny"}

    def starting(field, status):
        return [
            (404, {"json": {field: "Hello.", "reuse": it.run}}),
            (400, {"json": {field: "Hello.", "attachments": [it.upload]}}),
            (400, {"json": {field: "Hello.", "attachments": [f"{it.workspace}/{it.upload}"]}}),
            (400, {"json": {field: "Hello.", "attachments": [f"../../ada/workspace/{it.upload}"]}}),
            (status, {"json": {field: "Hello.", **own}}),
        ]

    unknown = [(404, {})]
    return {
        "GET /api/conversations": [
            (200, {}),
            (200, {"params": {"q": SECRET}}),
            (400, {"params": {"before": it.conversation}}),
        ],
        "GET /api/conversations/{conversation_id}": unknown,
        "DELETE /api/conversations/{conversation_id}": unknown,
        "POST /api/conversations": [(201, {})],
        "GET /api/runs": [
            (200, {}),
            (200, {"params": {"status": "waiting"}}),
            (200, {"params": {"conversation_id": it.conversation}}),
            (404, {"params": {"before": it.run}}),
        ],
        "GET /api/runs/{run_id}": unknown,
        "DELETE /api/runs/{run_id}": unknown,
        "GET /api/runs/{run_id}/events": unknown,
        "GET /api/runs/{run_id}/plan": unknown,
        "GET /api/runs/{run_id}/requests": unknown,
        "GET /api/runs/{run_id}/files/{path}": [*unknown, (404, {"params": {"as_written": True}})],
        "GET /api/runs/{run_id}/previews/{path}": unknown,
        "GET /api/runs/{run_id}/pictures/{sha256}": unknown,
        "POST /api/runs/{run_id}/messages": [(404, {"json": {"content": "More."}})],
        "GET /api/runs/{run_id}/report": [(404, {})],
        "GET /api/runs/{run_id}/table": unknown,
        "GET /api/runs/{run_id}/passage": [(404, {"params": CELL})],
        "GET /api/runs/{run_id}/drafts": [(404, {})],
        "POST /api/runs/{run_id}/approvals/{approval_id}": [(404, {"json": {"granted": True}})],
        "POST /api/runs/{run_id}/conversation": unknown,
        "POST /api/runs/{run_id}/cancel": unknown,
        "POST /api/runs/{run_id}/resume": unknown,
        "POST /api/runs/{run_id}/rerun": [(404, {"json": {}})],
        "POST /api/runs/{run_id}/undo": unknown,
        "GET /api/info": [(200, {})],
        "GET /api/memory": [(200, {})],
        "PUT /api/memory": [(204, {"json": {"text": "Mine."}})],
        "GET /v1/models": [(200, {})],
        "GET /v1/models/{model}": [(200, {})],
        "POST /v1/chat/completions": [(200, {"json": {"model": "planloom", "messages": chat}})],
        "POST /api/ag-ui": [(404, {"json": thread | {"resume": [answer]}}), (200, {"json": thread})],
        "POST /api/dag": starting("q", 200),
        "POST /api/react": starting("q", 200),
        "POST /api/auto": starting("q", 200),
        "POST /api/runs": starting("goal", 201),
        "POST /api/files": [
            (201, {"files": {"file": ("scan.png", b"Not hers.")}}),
            (400, {"files": {"file": ("a", b"")}, "data": {"folder": f"{it.workspace}/uploads"}}),
        ],
        "DELETE /api/files": [
            (204, {"params": {"path": it.upload}}),
            (400, {"params": {"path": f"{it.workspace}/{it.upload}"}}),
        ],
        "POST /api/folders": [(201, {"json": {"name": "deals"}})],
    }


def script(hold):
    async def turn(request):
        if SECRET not in request.messages[0].content + str(request.messages[1:]):
            return "Hello."
        made = sum(message.role == "tool" for message in request.messages)
        if made == 0:
            return call("write_file", path="notes.txt", content=SECRET)
        await hold()
        return call("send", to=SECRET) if made == 1 else "Sent."

    return ScriptedModel(steps={"step": turn}, answer="Fine.")


@pytest.mark.parametrize(("outsider", "status"), [("bob", "waiting"), (TOKEN, "running")])
async def test_no_route_reaches_another_owner(backend, outsider, status, send, sent, hold):  # noqa: F811
    model, picture = script(hold), BytesIO()
    Pillow.new("RGB", (8, 8)).save(picture, "PNG")
    engine = Engine(extra_tools=[send], model=model)
    async with people(engine, "ada", outsider, "nobody") as (ada, other, nobody):
        upload = (await ada.ok("POST", "/api/files", 201, files={"file": ("scan.png", picture)}))["path"]
        run_id = await ada.start(f"Tell {SECRET}.", conversation_id="default", attachments=[upload])
        await hold.reached.wait()
        gate = "any"
        if status == "waiting":
            hold.release()
            gate = (await ada.asked(run_id))["approval_id"]
        before, asked = await engine.log.read(run_id), len(model.requests)
        workspace = engine.scoped(owner="ada").workspace
        hers = SimpleNamespace(
            run=run_id, gate=gate, conversation="default", upload=upload, workspace=workspace
        )
        sha256 = before[0].options.attachments[0].images[0].sha256

        def address(route, it):
            method, template = route.split()
            ids = {"run_id": it.run, "approval_id": gate, "conversation_id": it.conversation}
            return method, template.format(**ids, path="notes.txt", sha256=sha256, model="planloom")

        paths = (await ada.ok("GET", "/openapi.json"))["paths"]
        routes = {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods}
        assert routes - OPEN == attempts(hers).keys()

        absent = SimpleNamespace(**vars(hers) | ABSENT)
        for route, tries in attempts(hers).items():
            method, path = address(route, hers)
            # Or a 404 would prove nothing. Tables have a test of their own, below.
            if method == "GET" and "{" in route and not route.endswith(("events", "table", "passage")):
                assert (await ada.get(path)).status_code == 200, route
            for (expected, arguments), (_, control) in zip(tries, attempts(absent)[route], strict=True):
                await nobody.refusal(method, path, 401, **arguments)
                response = await other.request(method, path, **arguments)
                assert response.status_code == expected, (route, arguments, response.text)
                assert SECRET not in response.text, route
                if expected == 404:  # it does not even tell that the thing exists
                    same = await other.request(*address(route, absent), **control)
                    assert re.sub(f"{run_id}|default", "", response.text) == re.sub(
                        f"{NOBODYS}|none", "", same.text
                    )
        own = (await other.ok("GET", "/api/runs"))["runs"]
        assert {run["owner"] for run in own} == {"bob" if outsider == "bob" else None}
        await other.done(own[0]["run_id"])
        await other.refusal("GET", f"/api/runs/{own[0]['run_id']}/pictures/{sha256}", 404)
        await other.ok("DELETE", "/api/conversations/default", 204)

        assert SECRET not in str([request.messages for request in model.requests[asked:]])
        assert (await engine.log.read(run_id), sent) == (before, [])
        assert (workspace / upload).read_bytes() == picture.getvalue()
        assert await ada.ok("GET", f"/api/runs/{run_id}/requests")
        hold.release()
        await ada.decide(await ada.asked(run_id))
        assert ((await ada.done(run_id))["status"], sent) == ("achieved", [SECRET])


async def test_a_table_and_its_sources_stay_with_their_owner():
    engine = Engine(model=Reader())
    async with people(engine, "ada", "bob", TOKEN) as (ada, *others):
        write(engine.scoped(owner="ada").workspace, CELL["item"], party=SECRET)
        await ada.done(run_id := await ada.start(plan={"steps": [terms()]}))
        for route in (f"/api/runs/{run_id}/table", f"/api/runs/{run_id}/passage"):
            assert SECRET in (await ada.get(route, params=CELL)).text
            for other in others:
                assert SECRET not in await other.refusal("GET", route, 404, params=CELL)


async def test_a_memory_stays_with_its_owner():
    async with people(Engine(model=ScriptedModel(), memory=True), "ada", "bob", TOKEN) as apis:
        assert (await apis[0].put("/api/memory", json={"text": SECRET})).status_code == 204
        assert [(await api.ok("GET", "/api/memory"))["text"] for api in apis] == [SECRET, "", ""]


async def test_always_is_granted_for_the_conversation(send):
    model = ScriptedModel(steps={"step": [call("send", to="x"), call("send", to="y"), "Sent."]})
    async with people(Engine([send], model=model), "ada") as [ada]:
        await ada.asked(run_id := await ada.start())
        [request] = (await ada.ok("GET", f"/api/runs/{run_id}"))["approvals"]
        route = f"/api/runs/{run_id}/approvals/{request['approval_id']}"
        await ada.ok("POST", route, json={"granted": True, "always": True})
        assert (request["grant"], (await ada.done(run_id))["status"]) == ("send", "achieved")


async def test_who_is_signed_in_what_waits_and_a_search(backend, send):  # noqa: F811
    long = "Filler. " * 1000 + "The Größe is large."  # stored by hash, outside the event
    model = ScriptedModel(steps={"step": [call("send", to="x"), "Sent."]}, answer=long)
    async with people(Engine([send], model=model), "ada", TOKEN) as (ada, operator):
        assert [(await api.ok("GET", "/api/info"))["owner"] for api in (ada, operator)] == ["ada", None]
        await ada.done(await ada.start("100% of the bolts", approvals="grant", conversation_id="a"))
        waiting = await ada.start("Nuts and BOLTS", conversation_id="b")
        await ada.asked(waiting)
        assert [run["run_id"] for run in (await ada.ok("GET", "/api/runs?status=waiting"))["runs"]] == [
            waiting
        ]
        await ada.refusal("GET", "/api/runs?status=wating", 422)

        async def found(**params):
            page = await ada.ok("GET", "/api/conversations", params=params)
            return "".join(each["conversation_id"] for each in page["conversations"]), page["next"]

        for text, expected in {"bolts": "ba", "GRÖSSE bolts": "a", "%": "a", "_": "", " ": "ba"}.items():
            assert await found(q=text) == (expected, None)
        assert await found(q="bolts", limit=1) == ("b", "b")
        assert await found(q="bolts", limit=1, before="b") == ("a", None)


async def test_a_removed_users_streams_end(backend, hold):  # noqa: F811
    model = ScriptedModel(steps={"step": hold.then("Found.")})
    engine = Engine([], model=model, settings={"PLANLOOM_SIGN_IN_CHECK_SECONDS": 0.02})
    for name in ("ada", "bob"):
        await engine.log.writing.write(lambda db, name=name: owners.add_user(db, name, f"of-{name}"))
    app = build_app(Service(engine, TOKEN, authenticate=stored_users(engine)))
    async with (
        people(engine, "of-ada", "of-bob", app=app) as (ada, bob),
        ada.stream("GET", f"/api/runs/{await ada.start()}/events") as listening,
        ada.stream("POST", "/api/dag", json={"q": "Do it."}) as bound,
        bob.listening(await bob.start()) as others,
    ):
        await until(lambda: hold.arrived >= 3)
        await engine.log.writing.write(lambda db: owners.remove_user(db, "ada"))
        for stream in (listening, bound):
            last = json.loads((await stream.aread()).decode().rpartition("data: ")[2])
            assert (last["type"], last["error"]) == ("halt", "You are no longer signed in.")
        await ada.refusal("GET", "/api/runs", 401)
        [latest] = await engine.scoped(owner="ada").runs(limit=1)
        assert (await engine.handle(latest.run_id).result()).status == "cancelled"
        hold.release()
        await read_until(others, type="done", status="achieved")


async def test_runs_at_once_are_limited_for_each_owner(backend, hold):  # noqa: F811
    model = ScriptedModel(steps={"step": hold.then("Found.")})
    engine = Engine([], model=model, settings={"PLANLOOM_OWNER_MAX_RUNS": 2})
    async with people(engine, "ada", "bob") as (ada, bob):
        body = {"goal": "Do it.", "mode": "dag"}
        replies = await asyncio.gather(*(ada.post("/api/runs", json=body) for _ in range(5)))
        first, _, refused, *_ = replies = sorted(replies, key=lambda reply: reply.status_code)
        assert [reply.status_code for reply in replies] == [201, 201, 429, 429, 429]
        assert "PLANLOOM_OWNER_MAX_RUNS" in refused.text
        assert refused.headers["Retry-After"] == "2"
        await bob.start()
        cancelled = first.json()["run_id"]
        await ada.ok("POST", f"/api/runs/{cancelled}/cancel")
        await ada.start()
        await ada.refusal("POST", f"/api/runs/{cancelled}/resume", 429)


@pytest.mark.parametrize("limit", ["TOKENS", "COST"])
async def test_the_days_limit_stops_a_run_and_outlives_its_deletion(backend, limit):  # noqa: F811
    async def slowly(request):
        await asyncio.sleep(0.1)  # so that the plan's call is committed
        return "Found."

    prices = {"LLM_INPUT_PRICE": 1e6, "LLM_OUTPUT_PRICE": 1e6, f"PLANLOOM_OWNER_DAILY_{limit}": 10}
    engine = Engine([], model=ScriptedModel(steps={"step": slowly}), settings=prices)
    async with people(engine, "ada", "bob", TOKEN) as (ada, bob, operator):
        done = await ada.done(run_id := await ada.start())
        assert done["status"] == "not_achieved"
        assert f"PLANLOOM_OWNER_DAILY_{limit}" in done["error"]
        await ada.refusal("POST", f"/api/runs/{run_id}/resume", 429)
        await ada.ok("DELETE", f"/api/runs/{run_id}", 204)
        chat = {"model": "planloom", "messages": [{"role": "user", "content": "Hello."}]}
        refused = await ada.post("/v1/chat/completions", json=chat)
        assert (refused.status_code, "midnight UTC" in refused.json()["error"]["message"]) == (429, True)
        assert 0 < int(refused.headers["Retry-After"]) <= 86_400
        await bob.start()
        assert (await operator.done(await operator.start()))["status"] == "achieved"


async def test_after_a_restart_each_run_has_its_own_context_and_workspace(hold):
    seen = []

    def note(run: ToolContext) -> str:
        """Notes who calls."""
        seen.append((run.context, run.workspace.parent.name))
        return "Noted."

    model = ScriptedModel(steps={"step": [hold.then(call("note")), "Done."]})
    async with people(Engine([note], model=model), "ada", "bob") as clients:
        run_ids = [await api.start() for api in clients]
        await until(lambda: hold.arrived >= 2)
    hold.release()
    async with people(Engine([note], model=model, context_for=str.upper), "ada", "bob") as clients:
        for api, run_id in zip(clients, run_ids, strict=True):
            assert (await api.done(run_id))["status"] == "achieved"
    assert sorted(seen) == [("ADA", "ada"), ("BOB", "bob")]


async def test_authenticate_may_be_async_and_alone_decides(monkeypatch):
    monkeypatch.setenv("PLANLOOM_TOKEN", TOKEN)
    engine = Engine([], model=ScriptedModel())
    await engine.scoped(owner="ada").run("Hers.")

    async def authenticate(request):
        return engine if bearer_token(request) == "whole" else None

    async with people(engine, TOKEN, "whole", app=create_app(engine, authenticate=authenticate)) as clients:
        await clients[0].refusal("GET", "/api/runs", 401)
        assert (await clients[1].ok("GET", "/api/runs"))["runs"] == []
