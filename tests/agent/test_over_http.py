"""Whole runs against a provider on loopback that misbehaves."""

import asyncio
import itertools
import json
import os
import re
import sys
from asyncio.subprocess import PIPE
from contextlib import AsyncExitStack
from dataclasses import replace

import pytest

from planloom import Engine, tool
from tests.agent.harness import look, writer
from tests.helpers import direct, step
from tests.models.dialects import SIGNATURE, Say
from tests.models.peer import Fail, Peer, Raw

ANSWER, SHORT_ANSWER = "The whole answer, in several pieces.", "In short."
PLAN = [step("read"), step("note"), direct("copy", "write", text="copy"), step("join", "read", "note")]
CALLS = 10  # route, plan, five turns, the citation check, verdict, answer


def sound(body, plan=PLAN):
    """A model with no memory, whose verdict is true to what it is shown."""
    text = json.dumps(body)
    if "Choose how a request" in text:
        return Say('{"mode": "dag", "domain_hint": null, "explanation": "It divides."}')
    if "Plan the user's goal" in text:
        return Say(json.dumps({"steps": plan}))
    if "Check the citations" in text:
        return Say('{"sound": true, "corrections": ""}')
    if "Judge whether" in text:
        met = text.count("<step id=") == len(plan) and "status=" not in text
        verdict = {
            "explanation": "Counted.",
            "achieved": met,
            "confidence": 0.9,
            "final_answer": SHORT_ANSWER,
        }
        return Say(json.dumps(verdict))
    if "Your task: Do read." in text and "value of Roe" not in text:
        return Say(calls=[("id1", "look", '{"key":"Roe"}')], thought="I should look.")
    if "Your task: Do note." in text and '"written"' not in text:
        return Say(calls=[("id1", "write", '{"text":"note"}')])
    if "Your task: " in text:
        return Say("See Roe, 410 U.S. 113." if "Your task: Do read." in text else "It is done.")
    return Say(ANSWER)


def halved(say, **changes):
    calls = [(id_, name, arguments[:-4]) for id_, name, arguments in say.calls]
    return replace(say, text=say.text[: len(say.text) * 2 // 3], calls=calls, **changes)


FAULTS = {
    "429": lambda say: Fail(429, "Slow down.", "rate_limit_exceeded", {"retry-after-ms": "5"}),
    "500": lambda say: Fail(500),
    "dropped": lambda say: replace(say, cut="drop"),  # after whole tool calls, which must not run twice
    "stall": lambda say: halved(say, cut="stall"),
    "garbage": lambda say: Raw(b"data: \x00\xff{{{<html>\n\n"),
    "nonsense": lambda say: Say("}{ lorem \x00 ipsum ]["),
    "empty": lambda say: Say(),
    "length": lambda say: halved(say, finish="length"),
}
QUICK = [(False, "dropped"), (False, "length"), (True, "500")]


def tasks_of_runs():
    """Not the store's or the mock's, which live until they are closed."""
    places = (re.search(r"planloom.(runtime|stages|agent|models|tools)", str(t)) for t in asyncio.all_tasks())
    return [place.string for place in places if place]


async def faulty_run(stack, dialect, kind, first, lasting):
    peer, numbers = await stack.enter_async_context(Peer(dialect)), itertools.count(1)

    def serve(body):
        number = next(numbers)
        return FAULTS[kind](sound(body)) if number == first or (lasting and number > first) else sound(body)

    peer.will(serve)
    write, written = writer()
    settings = peer.settings | ({"LLM_MAX_RETRIES": 0 if kind == "stall" else 1} if lasting else {})
    settings |= {"LLM_STALL_TIMEOUT": 2} if kind == "stall" else {}
    settings |= {"LLM_OUTAGE_SECONDS": 0} if lasting else {}
    settings |= {"LLM_MAX_REQUESTS": 1}  # so that no turn is hedged, and the calls have one order
    engine = await stack.enter_async_context(Engine([look, write], settings=settings))
    result = await engine.run("Go.", max_calls=1000)
    return result, await engine.log.read(result.run_id), written, len(peer.seen)


@pytest.mark.parametrize(
    ("dialect", "lasting", "kind"),
    [
        *(
            pytest.param("compatible", *case, marks=[] if case in QUICK else pytest.mark.slow)
            for case in itertools.product((False, True), FAULTS)
        ),
        pytest.param("anthropic", False, "dropped", marks=pytest.mark.slow),  # the SDKs are slow to set up
    ],
)
async def test_the_nth_call_fails(dialect, lasting, kind):
    """Once, or from then on. The last N is past the run's end, which shows that every call was hit."""
    before = asyncio.all_tasks()
    async with AsyncExitStack() as stack:
        runs = await asyncio.gather(
            *(faulty_run(stack, dialect, kind, n, lasting) for n in range(1, CALLS + 2))
        )
        assert not tasks_of_runs()
    assert asyncio.all_tasks() == before
    for n, (result, events, written, requests) in enumerate(runs, 1):
        where = f"call {n}: {result}"
        assert len(written) == len(set(written)), where
        assert result.usage.calls >= requests and "Unexpected" not in (result.error or ""), where
        shown = ""
        for event in (event for event in events if event.type == "answer"):
            shown = "" if event.status == "reset" else shown + event.content
        assert shown == result.answer, where
        assert result.error if result.status == "failed" else result.answer.strip(), where
        if kind == "nonsense":
            continue  # as a step's result or the answer, it is text like any other
        if kind == "length" and result.stand_in and ANSWER.startswith(result.answer):
            assert "cut off" in result.error, where
        elif result.status == "achieved":
            assert result.answer.split("\n\n>")[0] in (ANSWER, SHORT_ANSWER) or result.answer.startswith(
                "###"
            ), where
            assert sorted(written) == ["copy", "note"], where
            assert all(each.status == "completed" for each in result.steps), where
        if not lasting and kind != "length":
            assert (result.status, result.answer) == ("achieved", ANSWER), where
    assert kind == "stall" or runs[-1][-1] == CALLS


async def test_a_whole_run_in_every_wire_format(peer):
    peer.will(sound)
    write, written = writer()
    async with Engine([look, write], settings=peer.settings | {"LLM_MAX_REQUESTS": 1}) as engine:
        result = await engine.run("Go.", max_calls=1000)
    assert (result.status, result.answer, sorted(written)) == ("achieved", ANSWER, ["copy", "note"])
    assert (result.usage.calls, result.usage.cached_tokens) == (CALLS, CALLS * 60)
    second_turn = next(seen.text for seen in peer.seen if "value of Roe" in seen.text)
    assert SIGNATURE in second_turn or "I should look." in second_turn


@pytest.mark.parametrize("peer", ["bedrock"], indirect=True)  # whose SDK waits in threads
@pytest.mark.slow
async def test_a_provider_that_never_answers_does_not_hold_up_the_process(peer):
    peer.will(lambda body: asyncio.Event().wait())
    program = "import planloom; print(planloom.Engine([]).run_sync('Go.', mode='direct').error)"
    settings = peer.settings | {"LLM_STALL_TIMEOUT": "3", "LLM_MAX_RETRIES": "0"}
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-c", program, env=os.environ | settings, stdout=PIPE, stderr=PIPE
    )
    try:
        said, complained = await asyncio.wait_for(process.communicate(), 90)
    finally:
        if process.returncode is None:
            process.kill()
    assert b"silent" in said and (process.returncode, complained) == (0, b"")


@pytest.mark.slow
async def test_roles_mix_providers(chat):
    async with Peer("anthropic") as claude:
        for each in (chat, claude):
            each.will(sound)
        smart = {f"SMART_{name}": value for name, value in claude.settings.items()}
        settings = chat.settings | smart | {"LLM_MAX_REQUESTS": 1}  # so that no turn is hedged
        async with Engine([look, writer()[0]], settings=settings) as engine:
            result = await engine.run("Go.", max_calls=1000)
    assert (result.status, len(claude.seen), len(chat.seen)) == ("achieved", 4, 6)


@pytest.mark.parametrize(
    ("settings", "filler"),
    [({"LLM_CONTEXT_SIZE": 16_000}, "word "), ({"LLM_CONTEXT_SIZE": 16_000}, "言葉"), ({}, "word ")],
    ids=["16,000 tokens", "in Japanese", "a window that is not stated"],
)
async def test_ten_steps_of_50_kb_finish_and_the_cuts_are_disclosed(chat, settings, filler):
    ids = [f"part{n}" for n in range(10)]
    plan = [*(direct(id_, "fetch", name=id_) for id_ in ids), step("join", *ids)]
    fetch = tool(lambda name: f"<{name}> " + filler * (50_000 // len(filler.encode())), name="fetch")
    accepted = []

    def serve(body):
        size = len(json.dumps(body["messages"], ensure_ascii=False).encode())
        if size > (48_000 if settings else 32_000):  # 12,000 tokens of 4 bytes; a limit that nothing states
            return Fail(400, "context_length_exceeded")
        accepted.append(json.dumps(body))
        return sound(body, plan)

    chat.will(serve)
    async with Engine([fetch], settings=chat.settings | settings) as engine:
        result = await engine.run("Go.", mode="dag")
        notices = [event.message for event in await engine.log.read(result.run_id) if event.type == "notice"]
    assert (result.status, result.answer) == ("achieved", ANSWER)
    assert not settings or len(accepted) == len(chat.seen)
    _, joining, judging, answering = accepted
    assert all(f"<{id_}>" in text for id_ in ids for text in (joining, judging, answering))
    assert (
        joining.count("[Dependency context truncated]")
        == judging.count("[Cut:")
        == answering.count("[Cut:")
        == 10
    )
    assert any("part0" in notice and "cut" in notice for notice in notices)
