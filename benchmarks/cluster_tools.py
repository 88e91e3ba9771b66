"""The tools that the cluster's benchmark gives its workers."""

import asyncio

from planloom import ToolContext, tool


@tool(read_only=True)
async def lookup(key: str) -> str:
    """Looks a key up."""
    await asyncio.sleep(0.5)
    return f"Found {key}."


@tool(read_only=True)
async def wait(seconds: float) -> str:
    """Takes this long, and does nothing."""
    await asyncio.sleep(seconds)
    return "Waited."


async def send(key: str, context: ToolContext) -> str:
    """Sends a message, which must never go twice."""
    await asyncio.sleep(1)
    with (context.workspace / "sent.txt").open("a") as sent:
        sent.write(f"{context.run_id} {key}\n")
    await asyncio.sleep(1)
    return f"Sent {key}."
