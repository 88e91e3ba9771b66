"""Small parts for scripting runs."""

import asyncio
import json
from contextlib import aclosing

from planloom import tool
from planloom.core.messages import Reply


def step(id_, *needs, **fields):
    return {"id": id_, "task": f"Do {id_}.", "dependencies": list(needs), **fields}


def direct(id_, name, *needs, **arguments):
    return step(id_, *needs, tool_hint=name, tool_arguments=json.dumps(arguments))


def asked(model, purpose, step_id=None):
    """The text of each request of this kind."""
    return [
        "\n".join(message.content for message in request.messages)
        for request in model.requests
        if request.purpose == purpose and step_id in (None, request.step_id)
    ]


async def until(run, after=0, **fields):
    """The run's first event that has these fields."""
    async with asyncio.timeout(30), aclosing(run.events(after)) as events:
        async for event in events:
            if all(getattr(event, name, None) == value for name, value in fields.items()):
                return event
    raise AssertionError(f"The run ended with no event like {fields}: {event}")


async def events_of(run):
    return [event async for event in run.events()]


def shown(events):
    """The deltas after the last reset."""
    text = ""
    for event in events:
        if event.type == "answer":
            text = text + event.content if event.status == "delta" else ""
    return text


class Hold:
    """A reply that waits until it is let go."""

    def __init__(self, reply=None):
        self.reply, self.reached, self.free, self.cancelled = reply, asyncio.Event(), asyncio.Event(), False

    async def __call__(self, _request=None):
        self.reached.set()
        try:
            await self.free.wait()
        except asyncio.CancelledError:
            self.cancelled = True
            raise
        return self.reply


class Dribbling:
    """Wraps a model, and plays its first reply of one purpose piece by piece: text, a `Hold` or an error."""

    name = "dribbling"

    def __init__(self, model, purpose, *pieces):
        self.model, self.purpose, self.pieces, self.requests = model, purpose, pieces, model.requests

    async def complete(self, request, on_text):
        if request.purpose != self.purpose or not self.pieces:
            return await self.model.complete(request, on_text)
        self.requests.append(request)
        pieces, self.pieces = self.pieces, ()
        for piece in pieces:
            if isinstance(piece, Exception):
                raise piece
            on_text(piece) if isinstance(piece, str) else await piece()
        return Reply(text="".join(piece for piece in pieces if isinstance(piece, str)))


class Office:
    """A read-only tool, one with a side effect, and one that also needs approval."""

    def __init__(self):
        self.looked, self.sent, self.paid = [], [], []

        async def look(key: str) -> str:
            """Looks a record up."""
            self.looked.append(key)
            return f"record {key}"

        async def send(text: str) -> str:
            """Sends a message."""
            self.sent.append(text)
            return "sent"

        async def pay(amount: int) -> str:
            """Pays."""
            self.paid.append(amount)
            return "paid"

        self.tools = [tool(look, read_only=True), send, tool(pay, approval=True)]
