"""A Pydantic AI model as `model=`, against the real package."""

import asyncio

import pytest
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.test import TestModel

from planloom import Engine, tool
from planloom.testing import ScriptedModel
from tests.models.dialects import Say
from tests.models.peer import KEY, OSLO, Fail, Peer


@tool(read_only=True)
def weather(city: str) -> str:
    """The weather in a city."""
    return f"Sunny in {city}."


async def run(mode="react", **arguments):
    async with Engine([weather], **arguments) as engine:
        return await engine.run("How is the weather in Oslo?", mode=mode)


def anthropic_model(name, **options):
    """The SDKs take seconds to import, so only the process that runs these tests does it."""
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    return AnthropicModel(name, provider=AnthropicProvider(api_key=KEY, **options))


def openai_model(peer, **more):
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    provider = OpenAIProvider(base_url=f"{peer.url}/v1", api_key=KEY)
    return OpenAIChatModel("gpt-4o", provider=provider, **more)


async def test_a_hosted_model_keeps_its_client_and_settings(chat):
    chat.will(Say(calls=[("id1", "weather", OSLO)]), "Sunny.")
    model = openai_model(chat, settings={"temperature": 0.2, "max_tokens": 777})
    others = {"LLM_TEMPERATURE": 1, "LLM_EXTRA_HEADERS": '{"X-Key": "for-another-host"}'}
    result = await run(model=model, settings=others)
    assert (result.status, result.answer, result.usage.input_tokens) == ("achieved", "Sunny.", 200)
    assert (chat.last.body["temperature"], chat.last.body["max_completion_tokens"]) == (0.2, 777)
    assert "Sunny in Oslo." in chat.last.text and "X-Key" not in chat.last.headers
    assert result.usage.cost is None and not model.client.is_closed()


async def test_its_window_and_price_are_known():
    model = anthropic_model("claude-sonnet-4-6")
    role = Engine([], model=model).roles["smart"]
    assert role.priced and role.context_size == model.context_window and role.vision


async def test_a_cut_stream_is_tried_again_and_a_refused_key_is_not_shown():
    async with Peer("anthropic") as peer:
        model = anthropic_model("claude-sonnet-5-5", base_url=peer.url)
        peer.will(Say("Half", cut="cleanly"), "Whole.", Fail(401, f"Bad key {KEY}"))
        assert (await run("direct", model=model)).answer == "Whole."
        result = await run("direct", model=model)
    assert result.status == "failed" and "refused" in result.error and KEY not in result.error


async def test_a_function_model_that_cannot_stream_plays_a_whole_run():
    def reply(messages, info):
        if info.output_tools or info.model_request_parameters.output_object:
            steps = {"steps": [{"id": "look", "task": "Look it up."}]}
            verdict = {"explanation": "Fine.", "achieved": True, "confidence": 0.9}
            value = ToolCallPart("any", steps | verdict).args_as_json_str()
            return ModelResponse([TextPart(value)])
        if isinstance(last := messages[-1].parts[-1], ToolReturnPart):
            return ModelResponse([TextPart(last.content)])
        return ModelResponse([ToolCallPart("weather", OSLO) if info.function_tools else TextPart("Sunny.")])

    result = await run("dag", model=FunctionModel(reply))
    assert (result.status, result.answer, result.steps[0].result) == ("achieved", "Sunny.", "Sunny in Oslo.")


async def test_in_a_role_beside_another_kind_of_model():
    result = await run("dag", model=TestModel(custom_output_text="Done."), models={"smart": ScriptedModel()})
    assert (result.status, result.steps[0].result) == ("achieved", "Done.")
    assert (
        await run("direct", model=ScriptedModel(), models={"smart": TestModel(custom_output_text="Hi.")})
    ).answer == "Hi."


async def test_a_fallback_model(chat):
    chat.will(Fail(402, "Payment required"), "From the second.", Fail(402, "Payment required"))
    model = FallbackModel(openai_model(chat), openai_model(chat))
    assert (await run("direct", model=model)).answer == "From the second."
    assert "out of credit" in (await run("direct", model=model)).error


async def test_an_endless_stream_is_cut_off():
    async def endless(messages, info):
        while True:
            yield "and on "
            await asyncio.sleep(0)

    result = await run("direct", model=FunctionModel(stream_function=endless, settings={"max_tokens": 100}))
    assert 800 <= len(result.answer) < 1000


@pytest.mark.parametrize("mode", ["auto", "direct"])
async def test_an_error_in_the_users_function_is_not_retried(mode):
    calls = []

    def broken(messages, info):
        calls.append(messages)
        raise ValueError("my bug")

    assert "ValueError: my bug" in (await run(mode, model=FunctionModel(broken))).error
    assert 1 <= len(calls) <= (2 if mode == "auto" else 1)  # a turn may be hedged beside the router
