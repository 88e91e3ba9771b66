"""planloom through its public API, with its defaults."""

import os
from collections.abc import AsyncIterator

from simtools import lookup

from planloom import Engine, tool

engine = Engine(tools=[tool(lookup, read_only=True)])


async def answer(goal: str) -> AsyncIterator[str]:
    async for event in engine.stream(goal, mode=os.environ.get("RACE_MODE", "dag")):
        if event.type == "answer" and event.status == "delta":
            yield event.content
