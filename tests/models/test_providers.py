"""What particular providers say and want, in their own words."""

import asyncio
import json
import re
import ssl
import sys
from pathlib import Path
from typing import get_args

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from pydantic import TypeAdapter

from planloom import Engine
from planloom.common import network
from planloom.core.messages import Message, Reply, ToolCall
from planloom.models import body_guard
from planloom.models.failures import failure, finish_of
from planloom.models.protocol import ModelError, Schema
from planloom.models.providers import PROVIDERS, otel_name
from planloom.models.tokens import estimate_tokens
from planloom.models.tool_calls import portable
from tests.models.dialects import Say, chunk
from tests.models.peer import CITY, KEY, OSLO, WEATHER, Fail, Flow, Peer, Raw, results, user

ROOT = Path(__file__).parents[2]
CALL = Say(calls=[("id1", "weather", OSLO)])
SYSTEM = Message(role="system", content="Be brief.")


async def run_on(peer, **arguments):
    async with Engine(arguments.pop("tools", []), settings=peer.settings) as engine:
        result = await engine.run("Say hello.", **arguments)
        return result, [e.message for e in await engine.log.read(result.run_id) if e.type == "notice"]


# The table


def test_our_error_lists_hold_all_of_pydantic_ais():
    from pydantic_ai import _model_errors as theirs

    for code in (*theirs._QUOTA_CODES, "exceeded_current_quota_error"):
        assert failure(429, {"error": {"code": code, "message": "No."}}).kind == "billing", code
    lists = [value for name, value in vars(theirs).items() if name.endswith("CONTEXT_WINDOW_MESSAGES")]
    assert len(lists) >= 3
    for message in (message for each in lists for message in each):
        assert failure(400, {"error": {"message": message}}).kind == "overflow", message


def test_the_table_agrees_with_pydantic_ais_profiles():
    from pydantic_ai.messages import FinishReason
    from pydantic_ai.providers.deepseek import DeepSeekProvider
    from pydantic_ai.providers.openrouter import OpenRouterProvider

    deepseek, refused = DeepSeekProvider.model_profile("deepseek-reasoner"), PROVIDERS["deepseek"].unsupported
    assert deepseek["openai_chat_thinking_requires_field_on_tool_calls"] and "missing_reasoning" in refused
    assert not deepseek.get("supports_json_schema_output") and "json_schema" in refused
    for model in ("anthropic/claude-sonnet-5.5", "~anthropic/claude-sonnet-latest", "deepseek/deepseek-chat"):
        caches = OpenRouterProvider.model_profile(model)["openrouter_supports_tool_cache"]
        assert model.startswith(PROVIDERS["openrouter"].cached_models) == caches
    assert all(finish_of(reason) for reason in get_args(FinishReason) if reason != "error")


def test_providers_have_opentelemetrys_names():
    from opentelemetry.semconv._incubating.attributes.gen_ai_attributes import GenAiProviderNameValues

    hosted = {name for name, provider in PROVIDERS.items() if provider.price_list} - {"openrouter"}
    assert {otel_name(name) for name in hosted} <= {each.value for each in GenAiProviderNameValues}
    assert [otel_name(name) for name in ("google", "azure", "vllm")] == [
        "gcp.gemini",
        "azure.ai.openai",
        "vllm",
    ]


def test_the_models_that_the_docs_name_are_current():
    from anthropic.types import Model
    from openai.types import ChatModel
    from pydantic_ai.providers.anthropic import AnthropicProvider
    from pydantic_ai.providers.openai import OpenAIProvider

    listed = {"anthropic": get_args(get_args(Model)[0]), "openai": get_args(ChatModel)}
    profiles = {"anthropic": AnthropicProvider.model_profile, "openai": OpenAIProvider.model_profile}
    pages = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/**/*.py")]
    text = "\n".join(page.read_text(encoding="utf-8") for page in pages)
    named = set(re.findall(r"\b(anthropic|openai)[a-z-]*:([a-z][\w.-]*\d[\w-]*)", text))
    assert named
    for provider, model in named:
        assert model in listed[provider] and not profiles[provider](model).get("deprecation"), model


# How a reply ends


@pytest.mark.parametrize("reason", ["insufficient_system_resource", "aborted", "abort", "never_heard_of"])
async def test_an_unknown_finish_reason_is_tried_again(chat, reason):
    chat.will(Say("Half a te", finish=reason), "The whole text.")
    assert (await chat.ask()).text == "".join(chat.recorder.pieces) == "The whole text."
    assert reason in chat.recorder.settled[0][1]


async def test_an_unknown_finish_reason_is_no_success_in_any_format(peer):
    content, closing = peer.wire.events(Say("Half a te"))
    odd = re.sub(r'"(stop|end_turn|STOP|completed)"', '"aborted"', json.dumps(closing))
    peer.will(Raw(content + json.loads(odd)), "The whole text.")
    assert (await peer.ask()).text == "The whole text."


@pytest.mark.parametrize(("reason", "finish"), [("eos", "stop"), ("STOP", "stop"), ("max_tokens", "length")])
async def test_other_names_for_an_ordinary_end(chat, reason, finish):
    chat.will(Raw([chunk({"content": "ok"}, reason)]))
    assert (await chat.ask()).finish == finish


async def test_an_empty_reply_after_a_tools_result_is_asked_to_go_on(peer):
    peer.will(CALL, lambda body: "Sunny." if "Go on" in str(body) else Say(" "))
    reply = await peer.ask(user(), *results(await peer.ask(tools=[WEATHER])), tools=[WEATHER])
    assert (reply.text, len(peer.seen)) == ("Sunny.", 3)


# Errors


@pytest.mark.parametrize(
    ("message", "code", "status"),
    [
        ("Limit reached.", "project_spend_limit_exceeded", 429),
        ("Limit reached.", "organization_usage_limit_exceeded", 429),
        ("You have reached your specified workspace API usage limits.", "invalid_request_error", 400),
    ],
)
async def test_a_spend_limit_is_not_retried(peer, message, code, status):
    peer.will(Fail(status, message, code))
    with pytest.raises(ModelError) as caught:
        await peer.ask()
    assert (caught.value.kind, len(peer.seen)) == ("billing", 1)


async def test_groqs_failed_call_is_retried_whatever_it_quotes(chat):
    error = {"message": "Failed to call a function.", "code": "tool_use_failed"}
    error |= {"type": "invalid_request_error", "failed_generation": "<function=credit_balance"}
    chat.will(
        Raw(json.dumps({"error": error}).encode(), 400, "application/json"), Raw([{"error": error}]), CALL
    )
    assert (await chat.ask(tools=[WEATHER])).tool_calls and chat.role.native_tools


async def test_bedrocks_output_limit_is_adopted_by_every_role():
    too_many = Fail(
        400, "The maximum tokens you requested exceeds the model limit of 10000.", "ValidationException"
    )
    async with Peer("bedrock") as peer:
        peer.use(LLM_MODEL="bedrock:us.amazon.nova-pro-v1:0")
        peer.will(lambda body: too_many if body["inferenceConfig"]["maxTokens"] > 10_000 else "ok")
        assert [reply.text for reply in await asyncio.gather(peer.ask(), peer.ask())] == ["ok", "ok"]
        assert peer.roles["smart"].max_output_tokens == 10_000


@pytest.mark.parametrize(
    "message",
    [
        "max_tokens: 16384 > 8192, which is the maximum allowed number of output tokens for claude",
        "max_tokens is too large: 16384. This model supports at most 8192 completion tokens.",
        "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]",
        "`max_tokens` must be less than or equal to `8192`",
        "maxOutputTokens value of 16384 but the supported range is from 1 (inclusive) to 8193 (exclusive)",
    ],
)
async def test_other_output_limits_are_adopted_and_not_left_out(chat, message):
    chat.will(Fail(400, message), "ok")
    await chat.ask()
    assert [seen.body["max_tokens"] for seen in chat.seen] == [16_384, 8192]


# Windows


@pytest.mark.parametrize(
    "message",
    [
        "You passed 90 input tokens and requested 16384 output tokens. However, the model's context length is only 8192 tokens.",  # noqa: E501
        "Trying to keep the first 9000 tokens. However, the model is loaded with context length of only 8192 tokens",  # noqa: E501
        "Prompt contains 9000 tokens, too large for model with 8192 maximum context length",
        "Your request exceeded model token limit: 8192",
    ],
)
def test_the_window_is_read_from_the_error(message):
    assert failure(400, {"error": message}).window == 8192


async def test_a_run_on_a_small_vllm_succeeds(chat):
    small = Fail(
        400, "You requested 16384 output tokens. However, the model's context length is only 8192 tokens."
    )
    chat.will(lambda body: small if body["max_tokens"] > 8000 else "Hello.")
    result, _ = await run_on(chat, mode="direct")
    assert (result.status, result.answer) == ("achieved", "Hello.")


@pytest.mark.parametrize(("words", "learned"), [(8000, True), (100, False)])
async def test_ollamas_excess_gives_the_window_unless_it_is_absurd(chat, words, learned):
    chat.will(Fail(400, "prompt too long; exceeded max context length by 50 tokens"))
    with pytest.raises(ModelError) as caught:
        await chat.ask(user(text := "word " * words))
    assert caught.value.kind == "overflow"
    assert chat.role.context_size == (estimate_tokens(text) + 4 - 50 if learned else 128_000)


@pytest.mark.parametrize(
    ("window", "stated"), [(4096, {}), (4096, {"LLM_CONTEXT_SIZE": 64_000}), (262_144, {})]
)
async def test_ollama_is_asked_for_its_window_and_sent_no_more(chat, window, stated):
    loaded = [{"name": "other:8b", "context_length": 999}, {"name": "qwen3:latest", "context_length": window}]
    chat.routes = {"/api/generate": {"done": True}, "/api/ps": {"models": loaded}}
    chat.use(LLM_MODEL="ollama:qwen3", **stated)
    notices = await chat.roles.prepare()
    assert chat.roles["fast"].context_size == window
    assert ("OLLAMA_CONTEXT_LENGTH" in "".join(notices)) == (window == 4096)
    with pytest.raises(ModelError, match="OLLAMA_CONTEXT_LENGTH") as caught:
        await chat.ask(user("word " * window))
    assert (caught.value.kind, chat.seen, chat.routes_asked) == ("overflow", [], ["/api/generate", "/api/ps"])


# Tools

POINT = {"type": "object", "properties": {"at": TypeAdapter(tuple[float, float]).json_schema()}}
BY_ID = {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]}
ODD_SCHEMAS = {
    "tuple": (POINT, {"at": [1.5, 2]}),
    "no items": (
        {"type": "object", "properties": {"items": {"type": ["array", "null"]}}},
        {"items": [1, "a"]},
    ),
    "draft 7 tuple": (
        {
            "properties": {
                "row": {"type": "array", "items": [{"$ref": "#/definitions/Id"}, {"type": "string"}]}
            },
            "definitions": {"Id": {"type": "integer", "minimum": 0, "exclusiveMinimum": True}},
        },
        {"row": [1, "a"]},
    ),
    "anyOf": ({"anyOf": [BY_ID, CITY]}, {"city": "Oslo"}),
    "oneOf of required": (CITY | {"required": [], "oneOf": [{"required": ["city"]}, BY_ID]}, {"id": 1}),
    "allOf": ({"allOf": [BY_ID, POINT]}, {"id": 1, "at": [0, 0]}),
}


def assert_taken(schema):
    """OpenAI's and Anthropic's rules."""

    def check(node):
        if "array" in (node.get("type") if isinstance(node.get("type"), list) else [node.get("type")]):
            assert isinstance(node["items"], dict) and "prefixItems" not in node
        return node

    Draft202012Validator.check_schema(schema)
    assert schema["type"] == "object" and not schema.keys() & {"anyOf", "oneOf", "allOf", "enum", "not"}
    json.loads(json.dumps(schema), object_hook=check)


@pytest.mark.parametrize("name", ODD_SCHEMAS)
def test_an_odd_schema_becomes_one_that_is_taken(name):
    schema, arguments = ODD_SCHEMAS[name]
    assert_taken(portable(schema))
    Draft202012Validator(portable(schema)).validate(arguments)


TYPED_VALUES = st.recursive(
    st.sampled_from([(int, 1), (str, "a"), (list, [1, "a"]), (None, None)]),
    lambda inner: st.one_of(
        inner.map(lambda each: (list[each[0]], [each[1]])),
        inner.map(lambda each: (dict[str, each[0]], {"key": each[1]})),
        st.lists(inner, min_size=1, max_size=3).map(
            lambda all_: (tuple[tuple(kind for kind, _ in all_)], [value for _, value in all_])
        ),
    ),
    max_leaves=6,
)


@given(TYPED_VALUES)
def test_whatever_the_tool_takes_fits_the_schema_that_is_sent(typed):
    schema = portable({"anyOf": [BY_ID, {"properties": {"value": TypeAdapter(typed[0]).json_schema()}}]})
    assert_taken(schema)
    Draft202012Validator(schema).validate({"value": typed[1]})


async def test_every_adapter_sends_that_schema(peer):
    peer.will("ok")
    await peer.ask(tools=[Schema("find", "", {"anyOf": [BY_ID, CITY]}), Schema("go", "", POINT)])
    assert '"anyOf"' not in peer.last.text and '"prefixItems"' not in peer.last.text
    assert "must fit one of" in peer.last.text and "in order" in peer.last.text


async def test_empty_reasoning_goes_back(chat):
    content, closing = chat.wire.events(CALL)
    chat.will(Raw([chunk({"reasoning_content": ""}), *content, *closing]), "ok")
    await chat.ask(user(), *results(await chat.ask(tools=[WEATHER])), tools=[WEATHER])
    assert chat.last.body["messages"][1]["reasoning_content"] == ""


@pytest.mark.parametrize(("model", "requests"), [("deepseek:deepseek-reasoner", 1), ("behind-a-gateway", 2)])
async def test_deepseek_gets_reasoning_even_on_another_models_call(chat, model, requests):
    missing = Fail(400, "The `reasoning_content` in the thinking mode must be passed back to the API.")
    chat.use(LLM_MODEL=model)
    chat.will(lambda body: "ok" if "reasoning_content" in body["messages"][1] else missing)
    foreign = Reply(tool_calls=(ToolCall(id="f1", name="weather", arguments=OSLO),))
    await chat.ask(user(), *results(foreign), tools=[WEATHER])
    assert len(chat.seen) == requests


@pytest.mark.parametrize(("prefix", "better"), [("azure", "azure-responses"), ("openai-chat", "openai")])
async def test_a_fall_to_json_actions_is_told_with_the_way_out(chat, prefix, better):
    def weather(city: str) -> str:
        """The weather."""

    refusal = (
        "Function tools with reasoning_effort are not supported in /v1/chat/completions. Use /v1/responses."
    )
    chat.use(LLM_MODEL=f"{prefix}:my-gpt", LLM_REASONING_EFFORT="high")
    chat.will(lambda body: Fail(400, refusal) if "tools" in body else "Hello.")
    result, [notice] = await run_on(chat, mode="react", tools=[weather])
    assert result.status == "achieved" and f"{better}:my-gpt" in notice


async def test_azure_over_responses():
    async with Peer("responses") as peer:
        peer.use(LLM_MODEL="azure-responses:my-gpt", LLM_BASE_URL="", AZURE_OPENAI_ENDPOINT=peer.url)
        peer.will(CALL)
        assert (await peer.ask(tools=[WEATHER])).tool_calls
    assert peer.last.url == f"{peer.url}/openai/v1/responses" and KEY in peer.last.headers["Authorization"]


# Caches, queues and certificates


@pytest.mark.parametrize(
    ("model", "marks"), [("anthropic/claude-sonnet-5.5", [1, 2, 2]), ("qwen/q", [0, 0, 0])]
)
async def test_claude_through_openrouter_is_marked_for_the_cache(chat, model, marks):
    chat.use(LLM_MODEL=f"openrouter:{model}")
    chat.will(CALL)
    await chat.ask(SYSTEM, user())
    await chat.ask(SYSTEM, user(), *results(await chat.ask(SYSTEM, user(), tools=[WEATHER])), tools=[WEATHER])
    assert [seen.text.count("cache_control") for seen in chat.seen] == marks
    assert ("cache_control" in str(chat.last.body["messages"][-1])) == bool(marks[-1])


@pytest.mark.parametrize("dialect", ["compatible", "openai-chat"])
async def test_a_queued_request_is_waited_for(dialect, monkeypatch):
    async with Peer(dialect) as peer:
        peer.will("ok")
        await peer.ask()  # the first call imports an SDK
        peer.use(LLM_STALL_TIMEOUT=0.3, LLM_MAX_RETRIES=0)
        await peer.roles.prepare()
        content, closing = peer.wire.events(Say("ok"))
        reply = b"".join(map(peer.wire.encode, content + closing))
        peer.will(Flow([b": keep-alive\n\n"] * 25 + [reply], pause=0.02))
        assert (await peer.ask()).text == "ok"
        monkeypatch.setattr(body_guard, "MAX_QUEUED_SECONDS", 0)
        with pytest.raises(ModelError, match="silent"):
            await peer.ask()


@pytest.fixture
def fresh_tls():
    network._context.cache_clear()
    yield
    network._context.cache_clear()


@pytest.mark.parametrize("dialect", ["compatible", "openai-chat"])
async def test_a_companys_certificate_is_trusted_by_both_adapters(dialect, monkeypatch, fresh_tls):
    authority, context = pytest.importorskip("trustme").CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path("company.pem")
    async with Peer(dialect) as peer:
        await web.TCPSite(peer._runner, "127.0.0.1", 0, ssl_context=context).start()
        url = f"https://127.0.0.1:{peer._runner.addresses[-1][1]}/v1"
        peer.will("ok")
        peer.use(LLM_BASE_URL=url)
        with pytest.raises(ModelError, match="connect"):
            await peer.ask()
        monkeypatch.setenv("SSL_CERT_FILE", "company.pem")
        network._context.cache_clear()
        peer.use(LLM_BASE_URL=url)
        assert (await peer.ask()).text == "ok"


@pytest.mark.parametrize("platform", ["darwin", "win32"])
def test_the_systems_own_store_is_used_where_it_is_no_file(platform, monkeypatch, fresh_tls):
    import truststore

    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.delenv("SSL_CERT_DIR", raising=False)
    monkeypatch.setattr(sys, "platform", platform)
    assert isinstance(network.tls_for("https://127.0.0.1"), truststore.SSLContext)
