"""Builds plans and scripted replies, reads what a model was asked, and waits for things to happen."""

import asyncio
import inspect
import json
import time
from contextlib import aclosing

PATIENCE = 180  # seconds: a busy cluster needs them, and otherwise only a failing test waits so long


def step(id_, *dependencies, **fields):
    return {"id": id_, "task": f"Do {id_}.", "dependencies": list(dependencies), **fields}


def direct(id_, tool_name, /, *dependencies, **arguments):
    """A step that calls one tool, with no model."""
    return step(id_, *dependencies, tool_hint=tool_name, tool_arguments=json.dumps(arguments))


def in_turn(*replies):
    """One reply after another; the last repeats."""
    left = list(replies)
    return lambda _request: left.pop(0) if len(left) > 1 else left[0]


class Hold:
    """A reply, or a pause in a tool, that waits for `release`. It counts the calls that reach it."""

    def __init__(self, reply=None):
        self.reply, self.arrived, self.cancelled = reply, 0, 0
        self.reached, self._released = asyncio.Event(), asyncio.Event()

    def release(self):
        self._released.set()

    async def __call__(self, _request=None):
        self.arrived += 1
        self.reached.set()
        try:
            await self._wait()
        except asyncio.CancelledError:
            self.cancelled += 1
            raise
        return self.reply

    async def _wait(self):
        await self._released.wait()

    def then(self, reply):
        """Another reply that waits for the same release."""

        async def held(_request):
            await self()
            return reply

        return held


class ThreadHold(Hold):
    """A `Hold` for a model or a tool that runs on another thread than the test. It polls."""

    async def _wait(self):
        while not self._released.is_set():
            await asyncio.sleep(0.01)


def text_of(request):
    return "\n".join(message.content for message in request.messages)


def requests_of(model, purpose="turn", step_id=None, round_=None):
    return [
        request
        for request in model.requests
        if request.purpose == purpose
        and step_id in (None, request.step_id)
        and round_ in (None, request.round)
    ]


def asked(model, purpose="turn", step_id=None, round_=None):
    """The text of each such request."""
    return [text_of(request) for request in requests_of(model, purpose, step_id, round_)]


async def until(condition):
    """Polls a plain or async condition, and returns its first true value."""
    async with asyncio.timeout(PATIENCE):
        while True:
            value = condition()
            if value := await value if inspect.isawaitable(value) else value:
                return value
            await asyncio.sleep(0.01)


def until_sync(condition, explain=lambda: ""):
    """`until`, for a test that has no event loop."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"It never happened.\n{explain()}"
        time.sleep(0.01)
    return value


async def first_event(run, after=0, **fields):
    """Waits for the run's first event that has these fields."""
    event = None
    async with asyncio.timeout(PATIENCE), aclosing(run.events(after)) as events:
        async for event in events:
            if all(getattr(event, name, None) == value for name, value in fields.items()):
                return event
    raise AssertionError(f"The run ended with no event like {fields}: {event}")


async def events_of(run):
    return [event async for event in run.events()]


def shown(events):
    """The answer as a user sees it: the deltas after the last reset."""
    text = ""
    for event in events:
        if event.type == "answer":
            text = text + event.content if event.status == "delta" else ""
    return text
