"""The help that local models get: turns that are held to a schema, and a schema that the model can see."""

import json

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from planloom.models.json_text import string_so_far
from planloom.models.protocol import Request, Schema
from planloom.models.schemas import outline
from planloom.models.structured import structured
from tests.models.dialects import Say
from tests.models.peer import CITY, OSLO, WEATHER, Fail, city_of, results, user

CALL = {"name": "weather", "arguments": {"city": "Oslo"}}


@pytest.mark.parametrize("model", ["ollama:m", "vllm:m", "llamacpp:m", "lmstudio:m"])
async def test_a_local_servers_turn_is_a_call_several_calls_or_an_answer(chat, model):
    chat.use(LLM_MODEL=model)
    answer = {"answer": 'It is "sunny".\nEnjoy ☀ ' * 5}
    chat.will(json.dumps(CALL), json.dumps([CALL, CALL]), json.dumps(answer))
    one = await chat.ask(tools=[WEATHER])
    assert [(call.name, json.loads(call.arguments)) for call in one.tool_calls] == [
        ("weather", {"city": "Oslo"})
    ]
    assert "tools" not in chat.last.body and "weather {city: string}" in chat.last.text
    assert len((await chat.ask(user(), *results(one), tools=[WEATHER])).tool_calls) == 2
    assert json.loads(chat.last.body["messages"][-2]["content"]) == CALL
    assert (await chat.ask(tools=[WEATHER])).text == "".join(chat.recorder.pieces) == answer["answer"]
    assert len(chat.recorder.pieces) > 1

    fits = jsonschema.Draft202012Validator(
        chat.last.body["response_format"]["json_schema"]["schema"]
    ).is_valid
    assert fits(CALL) and fits([CALL, CALL]) and fits(answer)
    assert not any(map(fits, [CALL | {"name": "other"}, CALL | {"arguments": {}}, "prose", []]))


async def test_the_profile_turns_it_on_and_off_and_a_refusal_turns_it_off(chat):
    chat.will("Hi.")
    for settings, constrained in [
        ({}, False),
        ({"LLM_PROFILE": "small"}, True),
        ({"LLM_MODEL": "vllm:m", "LLM_PROFILE": "standard"}, False),
    ]:
        chat.use(**settings)
        assert (await chat.ask(tools=[WEATHER])).text == "Hi."
        assert ("response_format" in chat.last.body, "tools" in chat.last.body) == (
            constrained,
            not constrained,
        )
    chat.use(LLM_MODEL="vllm:m")
    chat.will(Fail(400, "response_format is not supported"), "Hi.")
    assert (await chat.ask(tools=[WEATHER])).text == "Hi."
    assert chat.last.body["tools"][0]["function"]["name"] == "weather"


async def test_a_call_that_was_cut_off_is_never_run(chat):
    chat.use(LLM_MODEL="vllm:m")
    chat.will(Say(json.dumps(CALL)[:-4], finish="length"))
    reply = await chat.ask(tools=[WEATHER])
    assert (reply.finish, [call.name for call in reply.tool_calls]) == ("length", [""])


@given(st.text(), st.booleans())
def test_a_streamed_answer_only_grows(answer, ascii_only):
    written = json.dumps({"answer": answer}, ensure_ascii=ascii_only)
    assert all(answer.startswith(string_so_far(written[:n], "answer") or "") for n in range(len(written)))
    assert string_so_far(written, "answer") == answer


async def test_a_server_that_hides_the_schema_has_it_in_the_prompt(chat):
    described = {"type": "object", "properties": {"city": {"type": "string", "description": "In capitals"}}}
    chat.will(OSLO)
    await chat.structured(Schema("place", "", described))
    assert "In capitals" in chat.last.body["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("model", "words", "with_schema"),
    [("openrouter:m", 3000, False), ("openrouter:m", 9, True), ("vllm:m", 3000, True)],
)
async def test_a_long_shared_prompt_has_no_schema_where_that_would_split_the_cache(
    chat, model, words, with_schema
):
    chat.use(LLM_MODEL=model)
    chat.will("No JSON." if not with_schema else OSLO, OSLO)
    request = Request([user("city " * words)], "verdict", schema=Schema("v", "", CITY), shares_prefix=True)

    async def ask(asked, listener):
        return await chat.ask(*asked.messages, schema=asked.schema)

    assert (await structured(ask, chat.role, request, city_of)).value == "Oslo"
    assert ["response_format" in seen.body for seen in chat.seen] == (
        [True] if with_schema else [False, True]
    )


def test_an_outline_keeps_what_a_model_needs_of_a_schema():
    fields = {
        "size": {"enum": ["S", "M"]},
        "cents": {"type": ["integer", "null"], "minimum": 0, "description": "The price"},
        "tags": {"type": "array", "items": {"$ref": "#/$defs/tag"}},
    }
    schema = {"type": "object", "properties": fields, "required": ["size"], "$defs": {"tag": CITY}}
    assert (
        outline(schema)
        == '{size: "S" | "M", cents?: integer | null (The price; minimum: 0), tags?: [{city: string}]}'
    )
