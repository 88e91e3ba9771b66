"""The ways in which particular servers stray from the protocol.

Those that any provider may show are in `test_conformance.py`. Trimming a transcript without parting a call
from its result is the agent's work, and is tested with it.
"""

import asyncio
import json
import time
from email.utils import formatdate

import pytest

from planloom.core.messages import Message, ToolCall
from planloom.models.failures import failure
from planloom.models.protocol import ModelError, Schema
from tests.models.dialects import SIGNATURE, Say, chunk, sse
from tests.models.peer import CITY, OSLO, WEATHER, Fail, Peer, Raw, results, user

END = [chunk({}, "stop"), "[DONE]"]
CALL = Say(calls=[("id1", "weather", OSLO)])
SYSTEM = Message(role="system", content="Be brief.")


def part(name=None, arguments=None, **fields):
    return chunk({"tool_calls": [fields | {"function": {"name": name, "arguments": arguments}}]})


def raw_json(body, status=200):
    return Raw(json.dumps(body).encode(), status, "application/json")


# Requests


async def test_the_request_is_one_that_openais_sdk_describes(chat):
    from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
    from pydantic import TypeAdapter

    def plain(value):  # iterables are validated only as they are read
        if isinstance(value, dict):
            return {key: plain(inner) for key, inner in value.items()}
        return [plain(each) for each in value] if hasattr(value, "__next__") or type(value) is list else value

    chat.will(CALL, "ok", OSLO)
    reply = await chat.ask(SYSTEM, user(), tools=[WEATHER])
    await chat.ask(SYSTEM, user(), *results(reply), tools=[WEATHER])
    await chat.structured()
    adapter = TypeAdapter(CompletionCreateParamsStreaming)
    for seen in chat.seen:
        assert plain(adapter.validate_python(seen.body)) == seen.body


async def test_a_transcript_keeps_its_prefix_for_the_providers_cache(chat):
    chat.will(CALL)
    messages = [SYSTEM, user()]
    for _ in range(3):
        messages += results(await chat.ask(*messages, tools=[WEATHER]))
    second, third = (seen.body["messages"] for seen in chat.seen[1:])
    assert third[: len(second)] == second


async def test_ollama_gets_max_tokens(chat):
    chat.use(LLM_MODEL="ollama:qwen3:8b")
    chat.will("ok")
    await chat.ask(tools=[WEATHER], max_tokens=50)
    assert (chat.last.body["model"], chat.last.body["max_tokens"]) == ("qwen3:8b", 50)
    assert not chat.last.body.keys() & {"tool_choice", "max_completion_tokens"}


async def test_calls_are_forbidden_by_leaving_tools_out_since_ollama_ignores_tool_choice(chat):
    chat.use(LLM_MODEL="ollama:qwen3:8b")
    chat.will("ok")
    await chat.ask()
    assert not chat.last.body.keys() & {"tools", "tool_choice"}


async def test_a_stream_that_ignores_the_limit_is_cut_here(chat):
    chat.will(Say("on and " * 500, cut="stall"))
    assert (await chat.ask(max_tokens=20)).finish == "length"


async def test_lm_studio_rejects_a_named_tool_choice_with_a_bare_string(chat):
    rejection = "Invalid tool_choice type: 'object'. Supported string values: none, auto, required"
    chat.will(Fail(400, "response_format is unavailable"), raw_json({"error": rejection}, 400), CALL)
    assert (await chat.structured()).level == "native"
    assert (chat.last.body["tool_choice"], len(chat.last.body["tools"])) == ("required", 1)


async def test_reasoning_models_get_max_completion_tokens(chat):
    advice = "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead."
    chat.will(Fail(400, advice), "ok")
    await chat.ask(max_tokens=50)
    assert chat.last.body["max_completion_tokens"] == 50 and "max_tokens" not in chat.last.body


async def test_azure_has_its_own_path_and_header(chat):
    chat.use(
        LLM_MODEL="azure:my-deployment",
        LLM_BASE_URL="",
        LLM_API_KEY="",
        AZURE_OPENAI_ENDPOINT=f"{chat.url}/",
        AZURE_OPENAI_API_KEY="azure-key",
    )
    chat.will("ok")
    await chat.ask()
    assert chat.last.url == f"{chat.url}/openai/v1/chat/completions"
    assert chat.last.headers["api-key"] == "azure-key" and "max_completion_tokens" in chat.last.body


async def test_a_base_url_keeps_its_query_and_may_be_the_whole_route(chat):
    chat.use(LLM_BASE_URL=f"{chat.url}/deployments/d/chat/completions/?api-version=1")
    chat.will("ok")
    await chat.ask()
    assert chat.last.url == f"{chat.url}/deployments/d/chat/completions?api-version=1"


async def test_long_and_clashing_names_are_hashed_and_mapped_back(chat):
    names = ["a.b", "a_b", "a b", "x" * 100, "x" * 101, "天気", "3d"]

    def call_all(body):
        return Say(calls=[(f"id{n}", tool["function"]["name"], "{}") for n, tool in enumerate(body["tools"])])

    chat.will(call_all)
    reply = await chat.ask(tools=[Schema(name, "", CITY) for name in names])
    assert [call.name for call in reply.tool_calls] == names
    sent = {tool["function"]["name"] for tool in chat.last.body["tools"]}
    assert len(sent) == len(names) and all(len(n) <= 64 and n.isascii() and n.isidentifier() for n in sent)


async def test_a_refusal_in_its_own_field(chat):
    chat.will(Raw([chunk({"refusal": "I cannot help with that."}), *END]))
    with pytest.raises(ModelError, match="cannot help") as caught:
        await chat.structured()
    assert (caught.value.kind, len(chat.seen)) == ("refusal", 1)


# Schemas


async def test_lm_studio_rejects_json_object(chat):
    rejection = raw_json({"error": "'response_format.type' must be 'json_schema' or 'text'"}, 400)
    chat.will("no JSON here", rejection, OSLO, "nor here", OSLO)
    assert [(await chat.structured()).level for _ in range(2)] == ["text", "text"]
    assert len(chat.seen) == 5


async def test_schemas_are_flat_strict_and_free_of_bounds(peer):
    place = {"type": "object", "properties": {"floor": {"type": "integer", "minimum": 1}}}
    properties = {"city": {"type": "string", "maxLength": 9}, "place": {"$ref": "#/$defs/Place"}}
    peer.will(OSLO)
    await peer.structured(
        Schema("where", "", {"type": "object", "properties": properties, "$defs": {"Place": place}})
    )
    sent = peer.last.text.replace("\\", "").replace(" ", "")
    assert sent.count('"additionalProperties":false') == 2 and '"required":["city","place"]' in sent
    assert not any(word in sent for word in ("$ref", '"minimum"', '"maxLength"'))


# Reasoning state


@pytest.mark.parametrize("name", ["reasoning_content", "reasoning"])
async def test_reasoning_goes_back_under_the_name_it_came_with(chat, name):
    chat.will(Raw([chunk({name: "First, "}), chunk({name: "Oslo."}), part("weather", OSLO), *END]), "ok")
    await chat.ask(user(), *results(await chat.ask(tools=[WEATHER])), tools=[WEATHER])
    echoed = chat.last.body["messages"][1]
    assert echoed[name] == "First, Oslo." and len(echoed.keys() & {"reasoning", "reasoning_content"}) == 1


async def test_reasoning_that_a_server_will_not_take_back_is_left_out(chat):
    rejection = Fail(400, "'messages.1': property 'reasoning_content' is unsupported")
    chat.will(Say(thought="Hm.", calls=CALL.calls), rejection, "ok")
    await chat.ask(user(), *results(await chat.ask(tools=[WEATHER])), tools=[WEATHER])
    assert "Hm." not in chat.last.text


async def test_openrouters_reasoning_blocks_go_back_whole(chat):
    block = {"type": "reasoning.text", "index": 0}
    parts = [block | {"text": "First, "}, block | {"text": "Oslo."}, block | {"signature": "s"}]
    chat.will(Raw([*(chunk({"reasoning_details": [each]}) for each in parts), part("weather", OSLO), *END]))
    await chat.ask(user(), *results(await chat.ask(tools=[WEATHER])), tools=[WEATHER])
    assert chat.last.body["messages"][1]["reasoning_details"] == [
        block | {"text": "First, Oslo.", "signature": "s"}
    ]


async def test_geminis_signature_returns_and_foreign_calls_get_the_placeholder(chat):
    chat.use(LLM_MODEL="gemini-3-pro")
    signed = {"google": {"thought_signature": "abc"}}
    chat.will(Raw([part("weather", OSLO, id="g1", extra_content=signed), *END]))
    reply = await chat.ask(tools=[WEATHER])
    foreign = reply.model_copy(update={"tool_calls": (ToolCall(id="f1", name="weather", arguments="{}"),)})
    await chat.ask(user(), *results(foreign), *results(reply), tools=[WEATHER])
    first, second = (chat.last.body["messages"][n]["tool_calls"][0]["extra_content"] for n in (1, 3))
    assert (first["google"]["thought_signature"], second) == ("skip_thought_signature_validator", signed)


@pytest.mark.parametrize("dialect", ["anthropic", "bedrock", "gemini", "responses"])
async def test_stale_reasoning_is_dropped_and_later_reasoning_kept(dialect):
    thinking = Say(thought="Oslo first.", calls=CALL.calls)
    async with Peer(dialect) as peer:
        peer.will(
            thinking, Fail(400, "messages.1.content.0: Invalid `signature` in `thinking` block"), thinking
        )
        messages = [user("A compacted history"), *results(await peer.ask(tools=[WEATHER]))]
        messages += results(await peer.ask(*messages, tools=[WEATHER]))
        assert SIGNATURE not in peer.last.text
        await peer.ask(*messages, tools=[WEATHER])
        assert (peer.last.text.count(SIGNATURE), len(peer.seen)) == (1, 4)


async def test_responses_are_not_stored_so_reasoning_comes_encrypted():
    async with Peer("responses") as peer:
        peer.will("ok")
        await peer.ask()
    assert (peer.last.body["store"], peer.last.body["include"]) == (False, ["reasoning.encrypted_content"])


@pytest.mark.parametrize(("dialect", "mark"), [("anthropic", "cache_control"), ("bedrock", "cachePoint")])
async def test_claudes_prompts_are_marked_for_the_cache(dialect, mark):
    async with Peer(dialect) as peer:
        peer.will("ok")
        await peer.ask(SYSTEM, user())
        await peer.ask(SYSTEM, user(), tools=[WEATHER])
    assert [seen.text.count(mark) for seen in peer.seen] == [1, 3]  # the system; also tools and transcript


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (["<th", "ink>Maybe {", '"a":1}</thi', "nk>\n\nParis", "."], "Paris."),
        (["Let me see.\n", "</think>", "\n\nParis."], "Paris."),
        (["Let me see.</think>Paris."], "Paris."),
        (["Models write <think>this</think> first."], None),
        (["Close it with `</think>` at the end."], None),
        (["<", "table>"], None),
    ],
)
async def test_thinking_in_the_text(chat, written, meant):
    chat.will(Raw([*(chunk({"content": piece}) for piece in written), *END]))
    assert (await chat.ask()).text == "".join(chat.recorder.pieces) == (meant or "".join(written))


# Tool calls

HALVES = '{"city":', '"Oslo"}'
TWO_CALLS = {
    "no index": [part("weather", HALVES[0], id="a"), part(None, HALVES[1]), part("weather", OSLO, id="b")],
    "index always 0": [part("weather", OSLO, id="a", index=0), part("weather", OSLO, id="b", index=0)],
    "no ids": [part("weather", OSLO, index=0), part("weather", OSLO, index=1)],
    "neither": [part("weather", OSLO), part("weather", OSLO)],
    "one id for both": [part("weather", OSLO, id="a", index=0), part("weather", OSLO, id="a", index=1)],
    "interleaved": [
        *(part("weather", HALVES[0], id=f"id{n}", index=n) for n in (0, 1)),
        *(part(None, HALVES[1], index=n) for n in (0, 1)),
    ],
    "id and name repeated": [
        part("weather", half, id=f"id{n}", index=n) for n in (0, 1) for half in (*HALVES, "")
    ],
    "arguments as an object": [part("weather", {"city": "Oslo"}, id=f"id{n}", index=n) for n in (0, 1)],
    "leaked into the text": [
        chunk({"content": f'<tool_call>\n{{"name":"weather","arguments":{OSLO}}}\n</tool_call>\n' * 2})
    ],
}


@pytest.mark.parametrize("form", TWO_CALLS)
async def test_two_calls_however_they_come(chat, form):
    chat.will(Raw([*TWO_CALLS[form], *END]), "ok")  # `stop`, despite the calls
    reply = await chat.ask(tools=[WEATHER])
    assert [(call.name, call.arguments) for call in reply.tool_calls] == [("weather", OSLO)] * 2
    assert reply.text == "".join(chat.recorder.pieces) == ""
    await chat.ask(user(), *results(reply), tools=[WEATHER])
    _, said, *answers = chat.last.body["messages"]
    ids = [call["id"] for call in said["tool_calls"]]
    assert ids == [answer["tool_call_id"] for answer in answers] and len(set(ids)) == 2 and all(ids)
    assert said["tool_calls"][0]["function"]["arguments"] == OSLO


@pytest.mark.parametrize(
    "text",
    [
        '<tool_call>{"name":"erase","arguments":{}}</tool_call>',
        '<tool_call>{"name":"weather","arguments":{"city":"Os</tool_call>',
        'A call looks like <tool_call>{"name":"weather","arguments":{}}</tool_call> in Qwen.',
    ],
)
async def test_other_tool_call_blocks_stay_text(chat, text):
    chat.will(text)
    reply = await chat.ask(tools=[WEATHER])
    assert (reply.text, reply.tool_calls) == (text, ())


# Streams


async def test_comments_empty_chunks_and_crlf_are_skipped(chat):
    empty = [chunk({}) | {"choices": []}, chunk({}) | {"choices": [{"index": 0}]}, chunk(None)]
    events = b"".join(map(sse, [*empty, chunk({"content": "ok"}), END[0]]))
    chat.will(Raw((b": OPENROUTER PROCESSING\n\nevent: message\ndata:\n\n" + events).replace(b"\n", b"\r\n")))
    assert (await chat.ask()).text == "ok"


async def test_an_emoji_escaped_in_halves_across_chunks(chat):
    halves = b"".join(
        b'data: {"choices":[{"delta":{"content":"%s"}}]}\n\n' % h for h in (rb"a\ud83d", rb"\ude00")
    )
    chat.will(Raw(halves + b"data: [DONE]\n\n"))
    reply = await chat.ask()
    assert reply.text.startswith("a") and reply.model_dump_json() and len(chat.seen) == 1


async def test_without_stream_options_usage_is_estimated(chat):
    rejection = {"detail": [{"type": "extra_forbidden", "loc": ["body", "stream_options"]}]}
    chat.will(raw_json(rejection, 422), Raw([chunk({"content": "word " * 80}), *END]))
    usage = (await chat.ask(user("word " * 400))).usage
    assert "stream_options" not in chat.last.body
    assert 400 <= usage.input_tokens <= 600 and 80 <= usage.output_tokens <= 120


async def test_deepseeks_cached_tokens(chat):
    usage = {"prompt_tokens": 90, "completion_tokens": 1, "prompt_cache_hit_tokens": 64}
    chat.will(Raw([chunk({"content": "ok"}, "stop") | {"usage": usage}]))
    assert (await chat.ask()).usage.cached_tokens == 64


async def test_done_without_a_finish_reason_counts_only_if_the_arguments_parse(chat):
    chat.will(Raw([part("weather", HALVES[0]), "[DONE]"]), Raw([part("weather", OSLO), "[DONE]"]))
    assert (await chat.ask(tools=[WEATHER])).tool_calls[0].arguments == OSLO
    assert len(chat.seen) == 2


async def test_a_server_that_drops_kept_connections_gets_new_ones(chat):
    async def once_a_connection(reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        await reader.readexactly(int(head.lower().split(b"content-length:")[1].split()[0]))
        data = b"".join(map(chat.wire.encode, [chunk({"content": "ok"}), *END]))
        writer.write(b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n%s" % (len(data), data))
        await reader.read(1)
        writer.close()

    async with await asyncio.start_server(once_a_connection, "127.0.0.1", 0) as server:
        chat.use(LLM_BASE_URL=f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", LLM_MAX_RETRIES=0)
        assert [(await chat.ask()).text for _ in range(5)] == ["ok"] * 5
    assert chat.recorder.reserved == 6


# Errors and context


@pytest.mark.parametrize("wrap", [raw_json, lambda body: Raw([body])], ids=["whole", "streamed"])
async def test_no_credit_inside_a_200(chat, wrap):
    chat.will(wrap({"error": {"code": 402, "message": "Add more at the credits page"}}))
    with pytest.raises(ModelError) as caught:
        await chat.structured()
    assert (caught.value.kind, len(chat.seen)) == ("billing", 1)


def test_every_form_of_wait_hint():
    gemini = [
        {
            "error": {
                "code": 429,
                "message": "check your plan and billing details",
                "details": [{"retryDelay": "45.8s"}],
            }
        }
    ]
    assert failure(429, gemini).retry_after == 45.8
    assert failure(429, "", {"Retry-After": "7"}).retry_after == 7
    assert failure(429, "", {"retry-after-ms": "250", "retry-after": "1"}).retry_after == 0.25
    assert 50 < failure(503, "", {"Retry-After": formatdate(time.time() + 60, usegmt=True)}).retry_after <= 60
    assert failure(429, "", {"Retry-After": "soon"}).retry_after is None


def test_a_daily_quota_is_not_waited_for():
    details = [
        {"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}]},
        {"retryDelay": "9s"},
    ]
    assert failure(429, {"error": {"message": "Quota exceeded", "details": details}}).kind == "billing"


@pytest.mark.parametrize(
    ("message", "window"),
    [
        ("context_length_exceeded", None),
        ("This model's maximum context length is 8192 tokens. However, you set max_tokens to 9000.", 8192),
        ("Your input exceeds the context window of this model.", None),
        ("prompt is too long: 210000 tokens > 200000 maximum", 200_000),
        ("The input token count (9000) exceeds the maximum number of tokens allowed (8000).", 8000),
        ("request (5000 tokens) exceeds the available context size (4096 tokens)", 4096),
        ("The number of tokens to keep from the initial prompt is greater than the context length", None),
        ("Input is too long for requested model.", None),
    ],
)
async def test_overflow_is_raised_at_once_and_teaches_the_window(chat, message, window):
    chat.use(LLM_CONTEXT_SIZE=500_000)
    chat.will(Fail(400, message))
    with pytest.raises(ModelError) as caught:
        await chat.ask(user("word " * 8000))
    assert (caught.value.kind, len(chat.seen)) == ("overflow", 1)
    assert chat.role.budget < chat.role.context_size == (window or 500_000)


async def test_an_output_allowance_that_passes_the_window_is_lowered(chat):
    too_much = Fail(400, "The maximum context length is 8192 tokens. You requested 16384 in the completion.")
    chat.will(lambda body: too_much if body["max_tokens"] > 8000 else "ok")
    assert (await chat.ask()).text == "ok"
    assert [seen.body["max_tokens"] for seen in chat.seen] == [16_384, 2048]


async def test_an_empty_200_is_a_failure(chat):
    chat.will(Raw(END))
    with pytest.raises(ModelError, match="empty"):
        await chat.ask()


async def test_a_silently_truncated_prompt_gets_one_warning(chat, caplog):
    chat.will(Say("ok", usage=(4096, 1, 0)))
    await chat.ask(user("word " * 4000))
    assert caplog.text == ""
    for _ in range(2):
        await chat.ask(user("word " * 12_000))
    assert caplog.text.count("OLLAMA_CONTEXT_LENGTH") == 1


async def test_a_redirect_is_not_followed_with_the_key(chat):
    async with Peer("compatible") as elsewhere:
        chat.will(Raw(b"", 307, headers={"Location": f"{elsewhere.url}/v1/chat/completions"}))
        with pytest.raises(ModelError, match=r"redirects.*LLM_BASE_URL"):
            await chat.ask()
    assert elsewhere.seen == []
