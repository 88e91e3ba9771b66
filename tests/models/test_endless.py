"""Replies, lines and error bodies that never end, and model objects that raise."""

import asyncio
from contextlib import suppress
from itertools import chain, repeat

import pytest

from planloom import Engine
from planloom.models.protocol import ModelError
from planloom.testing import FunctionModel, ScriptedModel
from tests.models.dialects import Say
from tests.models.peer import WEATHER, Flow, Peer

BLOCK = b"x" * 65_536


@pytest.mark.parametrize(
    "say",
    [Say("on and " * 100), Say(thought="on and " * 100), Say(calls=[("id1", "weather", f'"{"a" * 700}"')])],
    ids=["text", "reasoning", "arguments"],
)
async def test_a_server_that_ignores_the_limit_is_cut_off(peer, say):
    if say.calls and peer.dialect == "gemini":
        say = Say(calls=[("id1", "weather", f'{{"city":"{"a" * 700}"}}')] * 2)
    if say.thought and peer.dialect in ("responses", "gemini"):  # whose mocks send it in one piece
        say = Say("on and ", thought=say.thought * 2) if peer.dialect == "gemini" else Say("on and " * 100)
    say.cut = "stall"
    peer.will(say)
    assert (await peer.ask(tools=[WEATHER], max_tokens=20)).finish == "length"
    assert len(peer.seen) == 1


async def test_an_endless_error_body_is_not_read(peer):
    peer.will(Flow(repeat(BLOCK), status=401))
    with pytest.raises(ModelError) as caught:
        await peer.ask()
    assert caught.value.kind == "auth" and len(str(caught.value)) < 1000


@pytest.mark.parametrize("dialect", ["compatible", "anthropic"])
@pytest.mark.parametrize("piece", [BLOCK, b": " + BLOCK + b"\n\n"], ids=["line", "comments"])
async def test_an_endless_body_is_given_up(dialect, piece):
    async with Peer(dialect) as peer:
        peer.use(LLM_MAX_RETRIES=0)
        peer.will(Flow(chain([b": "], repeat(piece))))
        with pytest.raises(ModelError, match="had not ended after 8 MB"):
            await peer.ask(max_tokens=20)


@pytest.mark.parametrize("manner", ["never awaits", "swallows errors"])
async def test_a_users_endless_model_is_cut_off(manner):
    class Endless:
        name, max_output_tokens = "endless", 100

        async def complete(self, request, on_text):
            while manner == "never awaits":
                on_text("and on ")
            while True:
                with suppress(Exception):
                    on_text("and on ")
                await asyncio.sleep(0)

    async with Engine([], model=Endless()) as engine:
        result = await engine.run("Talk.", mode="direct")
    # It is asked to continue once, and only repeats itself.
    assert result.usage.calls == 2 and 800 <= len(result.answer) < 1000


async def test_a_long_scripted_reply_stays_whole():
    model = ScriptedModel(answer="word " * 1000 + "end")
    async with Engine([], model=model, settings={"LLM_MAX_OUTPUT_TOKENS": 100}) as engine:
        assert (await engine.run("Talk.", mode="direct")).answer == "word " * 1000 + "end"


@pytest.mark.parametrize("mode", ["auto", "dag", "direct", "react"])
async def test_a_model_that_raises_is_called_once(mode):
    model = FunctionModel(lambda request: ValueError("my bug"))
    async with Engine([], model=model) as engine:
        result = await engine.run("Compare two things.", mode=mode)
    assert (result.status, len(model.requests)) == ("failed", 1) and "ValueError: my bug" in result.error
