"""The Python interface."""

import asyncio
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import planloom
from planloom import Engine, PlanloomError, ToolContext, tool
from planloom.testing import ScriptedModel, call
from tests.helpers import Hold, asked, direct, step


def test_the_public_names_are_these():
    assert all(getattr(planloom, name) for name in planloom.__all__)
    names = "Engine Event Hooks Image Plan PlanloomError Run RunResult Step ToolContext ToolError tool"
    assert planloom.__all__ == names.split()


def test_a_plain_run_imports_nothing_heavy():
    program = (
        "import sys, planloom, planloom.testing as t;"
        "planloom.Engine(model=t.ScriptedModel()).run_sync('Go.');"
        "print(*{name.partition('.')[0] for name in sys.modules})"
    )
    imported = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout
    heavy = "temporalio psycopg pydantic_ai fastapi mcp numpy xllamacpp trafilatura openpyxl fastembed rich"
    assert "planloom" in imported.split()
    assert not set(imported.split()) & set(heavy.split())


def test_one_engine_serves_one_loop_after_another():
    engine = Engine([], model=ScriptedModel(answer="Twice."))
    results = [engine.run_sync("Go."), asyncio.run(engine.run("Go."))]
    assert [(each.answer, each.usage.calls) for each in results] == [("Twice.", 5)] * 2


async def test_run_sync_inside_a_loop_says_what_to_use(engine_with):
    with pytest.raises(PlanloomError, match=r"await engine\.run"):
        engine_with(ScriptedModel()).run_sync("Go.")


async def test_instructions_and_history_reach_every_stage(engine_with):
    model = ScriptedModel()
    history = [{"role": "user", "content": "I live in Graz."}, ("assistant", "Noted.")]
    await engine_with(model).run("Go.", instructions="Use metres.", history=history)
    assert all("Use metres." in asked(model, purpose)[0] for purpose in ("plan", "turn", "verdict", "answer"))
    assert all(
        "I live in Graz." in asked(model, purpose)[0] for purpose in ("route", "plan", "verdict", "answer")
    )
    assert "Graz" not in asked(model, "turn")[0]


async def test_the_context_reaches_tools_and_neither_a_model_nor_the_log(engine_with):
    seen = []

    def who(run: ToolContext) -> str:
        """Says who is asking."""
        seen.append(run.context)
        return "someone"

    model = ScriptedModel(steps={"step": [call("who"), "Done."]})
    engine = engine_with(model, [who])
    await engine.run("Go.", context={"user": "private-name"})
    await engine.aclose()
    assert seen == [{"user": "private-name"}]
    assert "private-name" not in repr(model.requests)
    assert not any(b"private-name" in file.read_bytes() for file in stored_files())


async def test_a_key_reaches_neither_a_model_nor_the_log(engine_with):
    key = "sk-0123456789abcdef"
    leak = tool(lambda: f"the key is {key}", name="leak", description="Leaks.", read_only=True)
    model = ScriptedModel([direct("a", "leak")])
    engine = engine_with(model, [leak], OPENAI_API_KEY=key)
    assert (await engine.run(f"Use {key}.")).steps[0].result == "the key is [redacted]"
    await engine.aclose()
    assert key not in repr(model.requests)
    assert not any(key.encode() in file.read_bytes() for file in stored_files())


async def test_a_key_that_the_user_gave_is_written_to_a_file_whole(tmp_path):
    key, workspace = "sk-0123456789abcdef", tmp_path / "work"
    workspace.mkdir()

    def save(request):
        [given] = set(re.findall(r"Save (\S+) to", "".join(each.content for each in request.messages)))
        return call("write_file", path="key.txt", content=given)

    model = ScriptedModel(steps={"react": [save, "Saved."]})
    async with Engine(model=model, workspace=workspace, settings={"SHOP_API_KEY": key}) as engine:
        await engine.run(f"Save {key} to key.txt", mode="react")
    assert (workspace / "key.txt").read_text() == key
    assert key not in repr(model.requests)
    assert not any(key.encode() in file.read_bytes() for file in stored_files())


async def test_a_key_in_the_history_or_a_comment_is_removed_too(engine_with):
    key = "sk-0123456789abcdef"
    model = ScriptedModel(steps={"step": [call("pay", amount=5), "Over."]})
    engine = engine_with(model, OPENAI_API_KEY=key)
    run = await engine.start("Go.", history=[("user", f"Use {key}."), ("assistant", "Noted.")])
    await run.answer((await run.result()).approvals[0].approval_id, False, comment=f"Not with {key}.")
    await run.result()
    await engine.aclose()
    assert "Use [redacted]." in asked(model, "plan")[0]
    assert re.search(r"Not with \[redacted:[0-9a-f]{6}]\.", asked(model, "turn")[1])
    assert not any(key.encode() in file.read_bytes() for file in stored_files())


def stored_files():
    files = [path for path in Path(os.environ["PLANLOOM_HOME"]).rglob("*") if path.is_file()]
    assert files
    return files


async def test_leaving_the_stream_cancels_the_run(engine_with):
    hold = Hold()
    engine = engine_with(ScriptedModel([step("a")], steps={"a": hold}))
    async for event in engine.stream("Go."):
        if event.type == "step_progress":
            await hold.reached.wait()
            break
    assert (await engine.handle(event.run_id).result()).status == "cancelled"
    assert hold.cancelled


def test_leaving_the_stream_as_the_program_ends_cancels_the_run():
    engine = Engine([], model=ScriptedModel(steps={"step": lambda _: asyncio.sleep(60)}))

    async def leave():
        async for event in engine.stream("Go."):
            if event.type == "step_progress":
                return event.run_id
        raise AssertionError("no step began")

    run = engine.handle(asyncio.run(leave()))
    assert asyncio.run(run.result()).status == "cancelled"


@pytest.mark.parametrize(
    ("goal", "arguments", "message"),
    [
        ("  ", {}, "The goal is empty"),
        ("x" * 1_000_001, {}, "1,000,000 characters"),
        ("Go.", {"mode": "fast"}, "Choose one of: auto, dag"),
        ("Go.", {"mode": "react", "approve": True}, "makes no plan to approve"),
        ("Go.", {"max_calls": 0}, "max_calls=0 is not valid"),
        ("Go.", {"history": [{"role": "system", "content": "Hi"}]}, "goes in `instructions`"),
        ("Go.", {"output_type": "int"}, "pydantic cannot check"),
        ("Go.", {"deny_tools": ["snd"]}, "There is no tool 'snd'"),
    ],
    ids=lambda value: str(value)[:20],
)
async def test_bad_arguments_are_named_before_anything_runs(engine_with, goal, arguments, message):
    engine = engine_with(ScriptedModel())
    with pytest.raises(PlanloomError, match=message):
        await engine.run(goal, **arguments)
    assert await engine.log.runs() == []
