import asyncio
from contextlib import AsyncExitStack, aclosing
from unittest.mock import Mock

from aiohttp import StreamReader

from planloom.models import endpoint


async def begun(stack, pacer):
    """A stream whose first reads have been made."""
    body = StreamReader(Mock(), 2**16, loop=asyncio.get_running_loop())
    reads = await stack.enter_async_context(aclosing(pacer.reads(body)))
    for _ in range(endpoint.PROMPT_READS):
        body.feed_data(b"first")
        assert await anext(reads) == b"first"
    return body, reads


async def test_a_lone_stream_is_read_at_once():
    async with AsyncExitStack() as stack:
        body, reads = await begun(stack, endpoint.Pacer())
        body.feed_data(b"a")
        asyncio.get_running_loop().call_soon(body.feed_data, b"b")
        assert await anext(reads) == b"a"


async def test_in_a_crowd_chunks_are_gathered_and_the_end_is_not_held_up(monkeypatch):
    monkeypatch.setattr(endpoint, "MAX_PAUSE", 3600)
    monkeypatch.setattr(endpoint, "READS_A_SECOND", 0.001)
    async with AsyncExitStack() as stack:
        body, reads = await begun(stack, endpoint.Pacer())
        reading = asyncio.ensure_future(anext(reads))
        for piece in (b"a", b"b"):
            body.feed_data(piece)
            await asyncio.sleep(0.01)
        body.feed_eof()
        assert (await reading, await anext(reads)) == (b"ab", b"")


async def test_in_a_crowd_the_text_of_one_read_is_one_piece(chat, monkeypatch):
    monkeypatch.setattr(endpoint, "READS_A_SECOND", 1)
    text = "Some words. " * 40
    chat.will(text)
    await chat.ask()
    gathered = list(chat.recorder.pieces)
    assert "".join(gathered) == text
    assert len(gathered) < len(text) / 40
