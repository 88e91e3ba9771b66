"""A real server on loopback, a client for it, and ways to hold a scripted model back."""

import asyncio
import json
from contextlib import aclosing, asynccontextmanager

import httpx2
import uvicorn

from planloom.server.process import address, listen
from tests.helpers import PATIENCE, until

TOKEN = "server-test-token"
CHAIN = [{"id": "a", "task": "Find it."}, {"id": "b", "task": "Use it.", "dependencies": ["a"]}]
LONG_ANSWER = "One, two, three. " + "Then the rest follows. " * 4 + "The end."


class Server(uvicorn.Server):
    async def main_loop(self):
        """uvicorn's own looks at `should_exit` only ten times a second, which adds up over many tests."""
        await self.on_tick(0)
        while not self.should_exit:
            await asyncio.sleep(0.01)


@asynccontextmanager
async def serving(app):
    with listen("127.0.0.1", 0) as listener:
        url = address(listener)
        server = Server(uvicorn.Config(app, log_config=None, ws="none", timeout_graceful_shutdown=2))
        task = asyncio.create_task(server.serve([listener]))
        await until(lambda: server.started or task.done())
        try:
            yield url
        finally:
            server.should_exit = True
            await task


class Api(httpx2.AsyncClient):
    def __init__(self, url, token=TOKEN):
        headers = {"Authorization": f"Bearer {token}"}
        super().__init__(base_url=url, headers=headers, timeout=PATIENCE, trust_env=False, verify=False)
        self.url = url

    async def ok(self, method, path, status=200, **arguments):
        response = await self.request(method, path, **arguments)
        assert response.status_code == status, response.text
        return response.json() if response.content else None

    async def refusal(self, method, path, status, **arguments):
        return (await self.ok(method, path, status, **arguments))["detail"]

    async def start(self, goal="Do it.", mode="dag", **fields):
        return (await self.ok("POST", "/api/runs", 201, json={"goal": goal, "mode": mode, **fields}))[
            "run_id"
        ]

    async def state(self, run_id):
        return await self.ok("GET", f"/api/runs/{run_id}")

    async def reaches(self, run_id, status):
        async def reached():
            state = await self.state(run_id)
            return state["status"] == status and state

        return await until(reached)

    async def asked(self, run_id):
        """The one approval that the run comes to wait for."""
        [approval] = (await self.reaches(run_id, "waiting"))["approvals"]
        return approval

    async def decide(self, approval, granted=True, status=200, **fields):
        path = f"/api/runs/{approval['run_id']}/approvals/{approval['approval_id']}"
        return await self.ok("POST", path, status, json={"granted": granted, **fields})

    @asynccontextmanager
    async def streaming(self, method, path, **arguments):
        async with self.stream(method, path, **arguments) as response:
            assert response.status_code == 200, await response.aread()
            assert response.headers["content-type"].startswith("text/event-stream")
            async with aclosing(_events(response)) as events:
                yield events

    def listening(self, run_id, after=None):
        headers = {} if after is None else {"Last-Event-ID": str(after)}
        return self.streaming("GET", f"/api/runs/{run_id}/events", headers=headers)

    async def events(self, run_id, after=None):
        async with self.listening(run_id, after) as events:
            return [event async for event in events]

    async def done(self, run_id):
        return (await self.events(run_id))[-1]


async def _events(response):
    fields = {}
    async for line in response.aiter_lines():
        if line and not line.startswith(":"):
            name, _, fields[name] = line.partition(": ")
        elif fields:
            event = json.loads(fields.pop("data"))
            assert fields == ({"id": str(event["seq"]), "event": event["type"]} if "seq" in event else {})
            yield event
            fields = {}


async def read_until(events, **fields):
    """The events up to and including the first that has these fields."""
    heard = []
    async for event in events:
        heard.append(event)
        if fields.items() <= event.items():
            return heard
    raise AssertionError(f"The stream ended with no {fields}: {heard[-1:]}")


def answer_in(events):
    text = ""
    for event in (event for event in events if event["type"] == "answer"):
        text = text + event["content"] if event["status"] == "delta" else ""
    return text


class Stalling:
    """A scripted model that stops after the answer's first words, and then goes on or raises `error`."""

    name = "scripted"
    FIRST_WORDS = "One, two, three. "

    def __init__(self, model, hold, error=None):
        self._model, self._hold, self._error = model, hold, error

    async def complete(self, request, on_text):
        if request.purpose != "answer":
            return await self._model.complete(request, on_text)
        reply = await self._model.complete(request, lambda piece: None)
        on_text(self.FIRST_WORDS)
        await self._hold()
        if self._error:
            raise self._error
        for word in reply.text.removeprefix(self.FIRST_WORDS).splitlines(keepends=True):
            on_text(word)
        return reply
