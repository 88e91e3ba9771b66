"""What a later turn knows of the earlier ones, what that costs, and what deleting one leaves."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from planloom import Engine
from planloom.common.settings import Settings
from planloom.stages import history
from planloom.testing import FunctionModel, ScriptedModel, call
from tests.helpers import asked, text_of
from tests.store.conftest import backend  # noqa: F401
from tests.store.servers import postgres  # noqa: F401
from tests.store.support import sql

CHAT = {"conversation_id": "chat"}


def list_topics(request):
    """A long summary that keeps every topic."""
    return " ".join(dict.fromkeys(re.findall(r"topic-\d+", text_of(request)))) + " " * 5000 + "."


async def everything_stored(engine):
    rows = await sql(engine.log, "SELECT body FROM events") + await sql(
        engine.log, "SELECT data FROM content"
    )
    files = [path.read_bytes() for path in Settings().home.glob("log.*")]
    return repr([rows, files])


@pytest.fixture
def talker(monkeypatch):
    monkeypatch.setattr(history, "SUMMARISE_ABOVE", 3000)
    return ScriptedModel(answer="word " * 240, replies={"history": list_topics})


async def talk(engine, numbers):
    return [(await engine.run(f"On topic-{n}.", mode="direct", **CHAT)).run_id for n in numbers]


async def test_a_summary_is_extended_and_a_log_does_not_grow_with_the_conversation(talker):
    async with Engine([], model=talker) as engine:
        runs = await talk(engine, range(14))
    async with Engine([], model=talker) as engine:
        runs += await talk(engine, range(14, 24))
        size = "SELECT sum(length(body)) FROM events WHERE run_id = ?"
        sizes = [(await sql(engine.log, size, run_id))[0][0] for run_id in runs]
    assert max(sizes) < sizes[0] + 1000
    summaries = asked(talker, "history")
    assert 2 <= len(summaries) <= 5
    goals = re.findall(r"On topic-\d+", "".join(summaries))
    assert len(goals) == len(set(goals))
    last = asked(talker, "answer")[-1]
    assert re.findall(r"topic-(\d+)", last) == [str(n) for n in range(24)]
    assert "On topic-22." in last


async def test_a_deleted_turn_leaves_the_later_logs_and_their_summaries(talker, backend):  # noqa: F811
    async with Engine([], model=talker) as engine, Engine([], model=talker) as other:
        runs = await talk(engine, range(13))
        assert asked(talker, "history")
        await other.log.delete(runs[3])
        assert "topic-3" not in await everything_stored(engine)
        await talk(engine, [13])
        assert [(await engine.handle(run_id).result()).status for run_id in runs[4:]] == ["achieved"] * 9
    assert re.findall(r"topic-(\d+)", asked(talker, "answer")[-1]) == [str(n) for n in range(14) if n != 3]


async def test_a_turn_that_is_deleted_while_it_is_summarised_is_gone_too(monkeypatch):
    async def summarise(request):
        await engine.log.delete(runs[0])
        return list_topics(request)

    monkeypatch.setattr(history, "SUMMARISE_ABOVE", 300)
    model = ScriptedModel(answer="word " * 300)
    async with Engine([], model=model, models={"fast": FunctionModel(summarise)}) as engine:
        runs = await talk(engine, [0])
        await talk(engine, [1])
        assert "topic-0" not in await everything_stored(engine)


@pytest.mark.parametrize("mode", ["dag", "react"])
async def test_a_later_turn_knows_the_files_and_reads_the_results(mode):
    Path("notes.txt").write_text("Notes.")
    found = "".join(f"finding-{n} " for n in range(5000))
    work = [call("read_file", path="notes.txt"), call("write_file", path="report.md", content="One."), found]
    async with Engine(model=ScriptedModel([{"id": "dig", "task": "Dig."}], steps={"dig": work})) as engine:
        first = (await engine.run("Report.", **CHAT)).run_id
    pages = [
        call("read_result", id=f"{first}/dig", offset=0),
        call("read_result", id="dig", offset=len(found) - 13),
    ]
    turns = [*pages, call("write_file", path="report.md", content="Two."), "Done."]
    model = ScriptedModel(steps={"step": turns, "react": turns})
    async with Engine(model=model) as engine:
        result = await engine.run("Change it.", mode=mode, **CHAT)
        assert (result.status, Path("report.md").read_text()) == ("achieved", "Two.")
        for prompt in asked(model, "plan") + asked(model, "turn")[:1]:
            assert (
                "wrote: report.md" in prompt
                and "read: notes.txt" in prompt
                and f"{first}/dig: Dig." in prompt
            )
        assert "finding-0 " in asked(model, "turn")[1] and "finding-4999 \n[End.]" in asked(model, "turn")[2]
        await engine.log.delete(first)
        assert "finding-" not in await everything_stored(engine)


async def test_only_the_conversation_s_own_unchanged_files_need_no_gate(tmp_path):
    async def write(path, conversation="chat", **options):
        plan = [{"task": "Write.", "tool": "write_file", "arguments": {"path": path, "content": "New."}}]
        async with Engine(model=ScriptedModel(), workspace=options.pop("workspace", None)) as engine:
            return (await engine.run("Write.", plan=plan, conversation_id=conversation, **options)).status

    Path("theirs.txt").write_text("Old.")
    assert await write("theirs.txt", approvals="grant") == "achieved"
    assert await write("theirs.txt") == "waiting"
    assert [await write("ours.txt") for _ in range(3)] == ["achieved"] * 3
    assert await write("ours.txt", "another") == "waiting"
    os.mkdir("elsewhere")
    os.link("theirs.txt", "elsewhere/ours.txt")
    assert await write("ours.txt", workspace="elsewhere") == "waiting"
    Path("ours.txt").write_text("Edited by the user.")
    assert await write("ours.txt") == "waiting"


async def test_documents_stay_out_of_git_status_and_can_be_edited():
    subprocess.run(["git", "init", "-q", "repository"], check=True)
    model = ScriptedModel(steps={"plan": "- [ ] One."})
    async with Engine(model=model, workspace="repository") as engine:
        run = await engine.start("Go.", mode="plan")
        [gate] = (await run.result()).approvals
        assert gate.subject == f".planloom/plans/{run.id}/plan.md"
        Path("repository", gate.subject).write_text("- [ ] Edited.")
        await run.answer(gate.approval_id)
        assert (await run.result()).steps[-1].task == "Edited."
    assert subprocess.check_output(["git", "-C", "repository", "status", "--porcelain"]) == b""
