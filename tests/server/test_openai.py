"""The engine as a model, through OpenAI's own SDK."""

import asyncio
import json

import httpx2
import openai
import pytest
from pydantic import BaseModel

from planloom.models.protocol import ModelError
from planloom.testing import ScriptedModel, call
from tests.helpers import asked, until
from tests.server.rig import LONG_ANSWER, TOKEN, Stalling

HELLO = [{"role": "user", "content": "Hello."}]


@pytest.fixture
async def sdk(serve):
    async with httpx2.AsyncClient(trust_env=False, verify=False) as http:

        async def connect(*arguments):
            api = await serve(*arguments)
            return openai.AsyncOpenAI(base_url=f"{api.url}/v1", api_key=TOKEN, http_client=http), api

        yield connect


async def only_run(api):
    [run] = (await api.ok("GET", "/api/runs"))["runs"]
    return run


async def test_a_chat_becomes_goal_history_and_instructions(sdk):
    model = ScriptedModel(answer="Porto.")
    client, api = await sdk(model)
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Name a city."},
        {"role": "assistant", "content": "Graz."},
        {"role": "user", "content": [{"type": "text", "text": "Another."}]},
    ]
    reply = await client.chat.completions.create(model="planloom", messages=messages, temperature=0.2)
    type(reply).model_validate(reply.to_dict())  # the SDK itself does not check what it gets
    run = await only_run(api)
    assert (reply.choices[0].message.content, reply.choices[0].finish_reason) == ("Porto.", "stop")
    assert reply.usage.prompt_tokens == run["usage"]["input_tokens"] > 0
    assert reply.planloom == {"run_id": run["run_id"], "status": "achieved", "error": None}
    assert (run["goal"], run["mode"]) == ("Another.", "auto")
    assert all(text in asked(model, "plan")[0] for text in ["Be brief.", "Name a city.", "Graz."])


async def test_the_answer_streams_as_it_is_written(sdk, hold):
    client, _ = await sdk(Stalling(ScriptedModel(answer=LONG_ANSWER), hold))
    options = {"include_usage": True}
    async with client.chat.completions.stream(
        model="planloom-dag", messages=HELLO, stream_options=options
    ) as stream:
        async for event in stream:
            if event.type == "chunk":
                type(event.chunk).model_validate(event.chunk.to_dict())
            if event.type == "content.delta" and event.snapshot == Stalling.FIRST_WORDS:
                hold.release()
        reply = await stream.get_final_completion()
    assert (reply.choices[0].message.content, reply.choices[0].finish_reason) == (LONG_ANSWER, "stop")
    assert reply.usage.total_tokens > 0


async def test_every_listed_model_answers(sdk):
    drafts = {"plan": "- [ ] Do it", "requirements": "- AC-1: It is done.", "tasks": "- [ ] Do it (AC-1)"}
    met = {"criteria": [{"id": "AC-1", "met": True, "evidence": "It is."}]}
    client, _ = await sdk(ScriptedModel(steps=drafts, verdict=met))
    names = [model.id async for model in client.models.list()]
    assert {"planloom", "planloom-react", "planloom-plan", "planloom-spec", "planloom-team"} < set(names)
    for name in names:
        assert (await client.models.retrieve(name)).id == name
        reply = await client.chat.completions.create(model=name, messages=HELLO)
        assert (reply.planloom["status"], reply.choices[0].message.content[:5]) == ("achieved", "Done."), name


async def test_a_call_that_needs_approval_is_denied(sdk, send, sent):
    model = ScriptedModel(
        steps={"step": [call("send", to="ann"), "I could not."]}, verdict=False, answer="${step}"
    )
    client, _ = await sdk(model, [send])
    reply = await client.chat.completions.create(model="planloom-team", messages=HELLO)
    assert (sent, reply.planloom["status"]) == ([], "not_achieved")
    assert "I could not." in reply.choices[0].message.content


async def test_structured_replies(sdk):
    class City(BaseModel):
        name: str
        river: str | None

    client, _ = await sdk(ScriptedModel(answer={"name": "Graz", "river": None}))
    reply = await client.chat.completions.parse(model="planloom", messages=HELLO, response_format=City)
    assert reply.choices[0].message.parsed == City(name="Graz", river=None)
    free = {"type": "json_object"}
    reply = await client.chat.completions.create(model="planloom", messages=HELLO, response_format=free)
    assert json.loads(reply.choices[0].message.content) == {"name": "Graz", "river": None}


async def test_refusals_are_the_sdks_own_errors(sdk):
    client, api = await sdk()
    image = [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]}]

    def shaped(schema):
        return {"response_format": {"type": "json_schema", "json_schema": {"name": "x", "schema": schema}}}

    for changes, error, words in [
        ({"model": "gpt"}, openai.NotFoundError, "planloom-dag"),
        ({"messages": image}, openai.BadRequestError, "image_url"),
        ({"messages": [{"role": "system", "content": "Hello."}]}, openai.BadRequestError, "from the user"),
        ({"n": 2}, openai.UnprocessableEntityError, "`n`"),
        (shaped({"properties": 3}), openai.BadRequestError, "not valid"),
        (shaped({"type": "array"}), openai.BadRequestError, "an object"),
        ({"extra_headers": {"Authorization": "Bearer no"}}, openai.AuthenticationError, "token"),
    ]:
        with pytest.raises(error) as raised:
            await client.chat.completions.create(**{"model": "planloom", "messages": HELLO} | changes)
        assert words in raised.value.body["message"]
    assert (await api.ok("GET", "/api/runs"))["runs"] == []


async def test_a_failed_run_is_an_error_that_the_sdk_does_not_repeat(sdk):
    client, api = await sdk(ScriptedModel(ModelError("billing", "No credit.")))
    with pytest.raises(openai.InternalServerError, match="No credit"):
        await client.chat.completions.create(model="planloom-dag", messages=HELLO)
    assert (await only_run(api))["status"] == "failed"
    with pytest.raises(openai.APIError, match="No credit"):
        async for _ in await client.chat.completions.create(
            model="planloom-dag", messages=HELLO, stream=True
        ):
            pass


async def test_withdrawn_text_ends_the_stream_with_an_error(sdk, hold):
    model = ScriptedModel(answer=LONG_ANSWER, verdict={"final_answer": "In short."})
    client, _ = await sdk(Stalling(model, hold, ModelError("invalid", "It broke.")))
    text = ""
    with pytest.raises(openai.APIError, match="withdrawn"):
        async for chunk in await client.chat.completions.create(
            model="planloom", messages=HELLO, stream=True
        ):
            if text := text + chunk.choices[0].delta.content:
                hold.release()
    assert text == Stalling.FIRST_WORDS


@pytest.mark.parametrize("stream", [True, False])
async def test_hanging_up_cancels(sdk, hold, stream):
    client, api = await sdk(ScriptedModel(steps={"step": hold.then("Found.")}))
    asking = asyncio.create_task(
        client.chat.completions.create(model="planloom", messages=HELLO, stream=stream)
    )
    await hold.reached.wait()
    if stream:
        await (await asking).close()
    else:
        asking.cancel()
    await until(lambda: hold.cancelled)
    await api.reaches((await only_run(api))["run_id"], "cancelled")
