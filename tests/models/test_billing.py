"""What providers bill, and limits that are learned from their errors. The errors are worded as theirs are."""

import asyncio
import hashlib
import json
import warnings

import pytest

from planloom import Engine, Image
from planloom.common.settings import Settings
from planloom.core.messages import Reply
from planloom.models.protocol import ModelError
from planloom.models.roles import Roles
from planloom.testing import ScriptedModel
from tests.helpers import asked, events_of, in_turn, shown, step
from tests.models.dialects import Say, chunk
from tests.models.peer import OSLO, WEATHER, Fail, Peer, Raw, results, user
from tests.pictures.samples import plain

CLAUDES = {"anthropic": {}, "compatible": {"LLM_MODEL": "openrouter:anthropic/claude-sonnet-5.5"}}


class AnthropicCache:
    """Bills as Anthropic documents it: prefixes of tools, format, system and messages, block by block.

    An entry is written at a breakpoint for 1.25 times the price, can be read for a tenth once its reply has
    begun, and is looked for up to 20 blocks before each breakpoint. None is shorter than 1,024 tokens.
    """

    def __init__(self, reply):
        self.reply, self.entries, self.billed, self.uncached = reply, set(), 0, 0

    async def __call__(self, body):
        blocks = [
            *body.get("tools", ()),
            {"format": body.get("output_config") or body.get("response_format")},
        ]
        for part in [{"content": body.get("system") or []}, *body["messages"]]:
            content = part["content"]
            blocks += [{"type": "text", "text": content}] if isinstance(content, str) else content
        marks = [n for n, block in enumerate(blocks) if "cache_control" in block]
        marks += [len(blocks) - 1] * ("cache_control" in body)
        assert len(marks) <= 4
        prefix, keys, sizes = "", [], []
        for block in blocks:
            prefix += json.dumps(
                {key: value for key, value in block.items() if key != "cache_control"}, sort_keys=True
            )
            keys.append(hashlib.sha256(prefix.encode()).digest())
            sizes.append(len(prefix) / 4)
        marks = [n for n in marks if sizes[n] >= 1024]
        hits = [
            sizes[n] for mark in marks for n in range(max(mark - 20, 0), mark + 1) if keys[n] in self.entries
        ]
        read, cached = max(hits, default=0), max((sizes[n] for n in marks), default=0)
        self.billed += 0.1 * read + 1.25 * (cached - read) + sizes[-1] - cached
        self.uncached += sizes[-1]
        await asyncio.sleep(0.05)
        self.entries |= {keys[n] for n in marks}
        return self.reply(json.dumps(body))


def stage_reply(text):
    if "Choose how a request" in text:
        return '{"mode": "react", "domain_hint": null, "explanation": "Talk."}'
    return '{"achieved": true}' if "Judge whether" in text else "Fine."


@pytest.mark.parametrize("dialect", CLAUDES)
async def test_five_steps_on_one_attachment_cost_under_half(dialect, tmp_path):
    (tmp_path / "report.txt").write_text("".join(f"Line {n} of the long report.\n" for n in range(4000)))
    async with Peer(dialect) as peer:
        peer.will(cache := AnthropicCache(stage_reply))
        async with Engine([], settings=peer.settings | CLAUDES[dialect], workspace=tmp_path) as engine:
            plan = {"steps": [step(f"s{n}") for n in range(5)]}
            result = await engine.run("Review it.", plan=plan, attachments=[tmp_path / "report.txt"])
    assert (result.status, len(peer.seen)) == ("achieved", 7)
    assert cache.billed / cache.uncached < 0.5


@pytest.mark.parametrize("dialect", CLAUDES)
async def test_six_chat_turns_cost_under_half(dialect):
    async with Peer(dialect) as peer:
        peer.will(cache := AnthropicCache(stage_reply))
        async with Engine(settings=peer.settings | CLAUDES[dialect]) as engine:
            for turn in range(6):
                notes = f"Here are my notes, part {turn}. " + "The meeting went on. " * (
                    1200 if not turn else 100
                )
                assert (await engine.run(notes, conversation_id="chat")).status == "achieved"
    assert cache.billed / cache.uncached < 0.5


@pytest.mark.parametrize(
    ("model", "window", "output"),
    [
        ("google:gemini-2.5-pro", 1_048_576, 65_536),
        ("anthropic:claude-sonnet-5-5", 1_000_000, 128_000),
        ("deepseek:deepseek-chat", None, 16_384),
    ],
)
async def test_a_models_own_limits_are_known_before_its_first_request(model, window, output):
    roles = Roles(Settings({"LLM_MODEL": model, "LLM_API_KEY": "dummy"}))
    await roles.prepare()
    role = roles["general"]
    await roles.aclose()
    assert role.price.window and role.context_size == (window or role.price.window)
    assert role.max_output_tokens == min(output, role.context_size // 4)


async def test_an_attachment_that_is_cut_is_named(tmp_path):
    (tmp_path / "long.txt").write_text("word " * 20_000)
    async with Engine(
        [], model=ScriptedModel(), settings={"LLM_CONTEXT_SIZE": 8000}, workspace=tmp_path
    ) as engine:
        events = await events_of(await engine.start("Read it.", attachments=[tmp_path / "long.txt"]))
    assert ["long.txt is too long" in event.message for event in events if event.type == "notice"] == [True]


@pytest.mark.parametrize("mode", ["react", "direct", "dag"])
async def test_a_cut_text_is_continued_and_a_resumed_run_keeps_its_pieces(mode):
    def pieces():
        return in_turn(
            Reply(text="One, ", finish="length"),
            Reply(text="two, ", finish="length"),
            *([ModelError("auth", "No.")] if mode == "react" else []),
            "three.",
        )

    model = ScriptedModel(steps={"react": pieces()}, answer=pieces())
    async with Engine([], model=model) as engine:
        first = await engine.run("Count.", mode=mode)
        assert (await engine.resume(first.run_id) if mode == "react" else first).status == "achieved"
        events = await engine.log.read(first.run_id)
    assert shown(events) == "One, two, three."
    assert model.requests[-1].messages[-2].content == "One, two, "


async def test_a_plan_is_continued_and_one_that_never_begins_is_not_asked_for_five_times():
    plan = json.dumps({"steps": [step("a")]})
    model = ScriptedModel(replies={"plan": in_turn(Reply(text=plan[:20], finish="length"), plan[20:])})
    async with Engine([], model=model) as engine:
        assert [each.id for each in (await engine.run("Go.", mode="dag")).steps] == ["a"]
    model = ScriptedModel(replies={"plan": Reply(finish="length")})
    async with Engine([], model=model) as engine:
        assert "Raise LLM_MAX_OUTPUT_TOKENS" in (await engine.run("Go.", mode="dag")).error
    assert len(asked(model, "plan")) == 2


async def test_groqs_free_plan_gets_a_smaller_allowance(chat):
    def groq(body):
        wanted = body["max_tokens"] + len(json.dumps(body["messages"])) // 4
        said = f"Request too large for model `m` on tokens per minute (TPM): Limit 8000, Requested {wanted}"
        return Fail(413, said, "rate_limit_exceeded") if wanted > 8000 else "Hello."

    chat.will(groq)
    assert (await chat.ask()).text == "Hello."
    with pytest.raises(ModelError, match="more than your plan allows in a minute"):
        await chat.ask(user("word " * 8000))


async def test_openrouters_cause_cost_and_mandatory_reasoning(chat):
    chat.use(LLM_MODEL="openrouter:some/model", LLM_REASONING_EFFORT="none")
    usage = {"prompt_tokens": 5, "completion_tokens": 2, "cost": 0.0123}
    chat.will(
        Fail(400, "Reasoning is mandatory for this endpoint and cannot be disabled."),
        Raw([chunk({"content": "Hi."}, "stop") | {"usage": usage}, "[DONE]"]),
        Raw(
            json.dumps(
                {
                    "error": {
                        "code": 400,
                        "message": "Provider returned error",
                        "metadata": {"raw": "The image is damaged."},
                    }
                }
            ).encode(),
            400,
        ),
    )
    assert (await chat.ask()).usage.cost == 0.0123
    assert ["reasoning_effort" in seen.body for seen in chat.seen] == [True, False]
    with pytest.raises(ModelError, match="The image is damaged"):
        await chat.ask()


async def test_signed_thinking_is_dropped_quietly_once_its_prefix_has_changed(peer):
    stale = Fail(
        400, "messages.1.content.0: Invalid `signature` in `thinking` block", "invalid_request_error"
    )
    peer.will(Say(calls=[("id1", "weather", OSLO)], thought="Hmm."), stale, "Sunny.")
    reply = await peer.ask(tools=[WEATHER])
    with warnings.catch_warnings(record=True) as caught:
        assert (await peer.ask(user(), *results(reply), tools=[WEATHER])).text == "Sunny."
    assert not caught and "Hmm." not in peer.last.text


def test_a_local_server_may_be_silent_while_it_writes_a_whole_call():
    assert Roles(Settings({"LLM_MODEL": "ollama:m"}))["general"].stall_timeout >= 600


async def test_a_malformed_call_is_billed_as_gemini_bills_it():
    async with Peer("gemini") as gemini:
        usage = {"promptTokenCount": 59_000, "thoughtsTokenCount": 700, "totalTokenCount": 59_700}
        gemini.will(
            Raw(
                [
                    {
                        "candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL", "index": 0}],
                        "usageMetadata": usage,
                    }
                ]
            ),
            "Fine.",
        )
        await gemini.ask(tools=[WEATHER])
    failed, _ = gemini.recorder.settled[0]
    assert (failed.input_tokens, failed.output_tokens) == (59_000, 700)


async def test_a_cancelled_call_is_billed_for_its_reasoning_too(peer):
    peer.will(Say("Well", thought="I think. " * 100, cut="stall"))
    asking = asyncio.create_task(peer.ask())
    while not peer.recorder.pieces:
        await asyncio.sleep(0.005)
    asking.cancel()
    await asyncio.gather(asking, return_exceptions=True)
    [(usage, _)] = peer.recorder.settled
    hidden = peer.dialect == "responses"  # it streams no reasoning, and states its usage only at the end
    assert usage.input_tokens and (hidden or usage.output_tokens >= 200)


@pytest.mark.parametrize(
    ("limit", "said"),
    [
        (5, "Too many images provided.  This model supports up to 5 images"),
        (1, "At most 1 image(s) may be provided in one prompt."),
    ],
)
async def test_a_limit_on_images_is_learned_and_none_is_left_out(chat, limit, said):
    chat.will(
        lambda body: Fail(400, said) if json.dumps(body).count("data:image") > limit else "Six colours."
    )
    colours = ["red", "green", "blue", "black", "white", "yellow"]
    images = [Image(plain(colour), name=colour) for colour in colours]
    async with Engine([], settings=chat.settings) as engine:
        for _ in range(2):
            assert (
                await engine.run("Name them.", mode="direct", attachments=images)
            ).answer == "Six colours."
    assert len(chat.seen) == 3 and all(colour in chat.last.text.partition("joined")[2] for colour in colours)
