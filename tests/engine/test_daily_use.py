"""Project instructions, memory, "always", the network, and a whole coding job. The sandbox is real."""

import asyncio
import subprocess
import sys

import pytest

from planloom import Engine, tool
from planloom.errors import UsageError
from planloom.testing import ScriptedModel, call
from tests.helpers import asked, in_turn
from tests.tools.support import with_shell, write

MODULES = [f"part{number}.py" for number in range(6)]
CHECK = """import only_in_the_venv, importlib
assert all(importlib.import_module(f"part{n}").NAME == "new" for n in range(6))
print("6 passed")
"""


def git(*arguments):
    return subprocess.check_output(
        ["git", "-c", "user.name=A", "-c", "user.email=a@b.c", *arguments], text=True
    )


@pytest.fixture
def project(tmp_path):
    files = {"AGENTS.md": "Test with `python check.py`.", "check.py": CHECK, ".gitignore": ".venv\n"}
    write(tmp_path, dict.fromkeys(MODULES, 'NAME = "old"\n') | files)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", ".venv"], check=True)
    (next(tmp_path.glob(".venv/lib/*/site-packages")) / "only_in_the_venv.py").touch()
    git("init", "-qb", "trunk")
    git("add", "-A")
    git("commit", "-qm", "Start")
    return tmp_path


def scripted(*turns):
    return ScriptedModel(route="react", replies={"turn": in_turn(*turns, "Done.")})


def edit(path, old="old", new="new"):
    return call("edit_file", path=path, old_text=old, new_text=new)


async def always(engine, **arguments):
    """Answers "always" to everything. Gives the requests that a person saw, and the tools' results."""
    run, seen = await engine.start("Do the job.", **arguments), []
    while (result := await run.result()).status == "waiting":
        seen.append(result.approvals[0])
        await run.answer(seen[-1].approval_id, always=True)
    assert result.status == "achieved", result.error
    return seen, [event async for event in run.events() if event.type == "tool_result"]


@pytest.mark.parametrize(
    ("edits", "grants"),
    [
        ([edit(name) for name in MODULES], ["file edits", "shell"]),
        ([[edit(name) for name in MODULES]], ["file edits", "shell"]),
        ([call("shell", command=f"sed -i s/old/new/ {name}") for name in MODULES], ["shell"]),
    ],
    ids=["one by one", "in one turn", "by commands"],
)
async def test_six_files_are_changed_tested_and_committed_in_one_run(project, edits, grants):
    test, commit = call("shell", command="python check.py"), call("shell", command="git commit -qam Rename")
    model = scripted(test, *edits, test, commit)
    async with Engine(model=model, project_instructions=True, settings=with_shell()) as engine:
        seen, results = await always(engine)
    assert [request.grant for request in seen] == grants
    assert "AssertionError" in results[0].content and results[-2].content == "6 passed"
    assert git("show", "--name-only", "--format=%s").split() == ["Rename", *MODULES]
    assert git("status", "--porcelain") == ""
    assert "python check.py" in asked(model)[0] and "Git branch: trunk\nclean" in asked(model)[0]


async def test_git_status_runs_no_program_of_the_repository(project):
    for name in ("core.fsmonitor", "filter.own.clean"):
        git("config", name, "touch ran; cat")
    write(project, {".gitattributes": "* filter=own", "part0.py": 'NAME = "odd"\n', ".env": ""})
    async with Engine(model=(model := scripted()), settings=with_shell()) as engine:
        await engine.run("Hello")
    assert " M part0.py" in asked(model)[0] and ".env" not in asked(model)[0]
    assert not (project / "ran").exists()


async def test_always_never_covers_instructions_hidden_files_or_hooks(project):
    (project / "CLAUDE.md").symlink_to("rules.md")
    commands = ["echo a >> part0.py", "echo b >> AGENTS.md", "echo c > rules.md", "echo d > .git/hooks/x"]
    new = [call("write_file", path="sub/agents.md", content=text) for text in "ab"]
    turns = [call("shell", command=command) for command in commands]
    model = scripted(*turns, edit("part1.py"), edit("AGENTS.md", "Test"), edit(".gitignore", "venv"), *new)
    async with Engine(model=model, settings=with_shell()) as engine:
        seen, _ = await always(engine)
    assert [request.grant for request in seen] == ["shell", *[None] * 3, "file edits", *[None] * 4]


async def test_always_lasts_for_one_conversation_and_one_tool():
    tools = [tool(lambda: "Sent.", name=name, approval=True) for name in ("send", "pay")]
    model = ScriptedModel(route="react", steps={"react": [call("send"), "Done."]})
    async with Engine(tools, model=model) as engine:
        counts = [len((await always(engine, conversation_id=name))[0]) for name in "aaab"]
        _, [denied] = await always(engine, conversation_id="a", approvals="deny")
    assert counts == [1, 0, 0, 1] and not denied.ok
    async with Engine(tools, model=scripted(call("send"), call("pay"))) as engine:
        assert [request.tool for request in (await always(engine, conversation_id="a"))[0]] == ["pay"]


async def test_always_cannot_deny():
    send = tool(lambda: "Sent.", name="send", approval=True)
    async with Engine([send], model=scripted(call("send"))) as engine:
        result = await engine.run("Send it.")
        with pytest.raises(UsageError, match="goes with a grant"):
            await engine.handle(result.run_id).answer(result.approvals[0].approval_id, False, always=True)


async def test_the_network_always_asks_and_brings_no_keys(project, monkeypatch):
    def greet(_reader, writer):
        writer.write(b"N = 1\n")
        writer.close()

    monkeypatch.setenv("SOME_API_KEY", "sk-0123456789abcdef")
    monkeypatch.setenv("HTTPS_PROXY", "http://ada:sesame@localhost")
    write(project, {".env": "WORD=sesame"})
    async with await asyncio.start_server(greet, "127.0.0.1", 0) as server:
        fetch = f"cat < /dev/tcp/127.0.0.1/{server.sockets[0].getsockname()[1]}"
        model = scripted(
            call("shell", command=fetch),
            call("shell", command=f"cd .venv/lib/*/site-packages; {fetch} > got.py", network=True),
            call("shell", command="env; cat .env; true", network=True),
            call("shell", command='python -c "import got"; "$PLANLOOM_PYTHON" -c "import pydantic"'),
        )
        async with Engine(model=model, settings=with_shell()) as engine:
            seen, results = await always(engine)
    assert [(bool(each.held), each.grant) for each in seen] == [(False, None), (True, None), (False, None)]
    assert [result.ok for result in results] == [False, True, True, True]
    assert "sesame" not in results[2].content and "SOME_API_KEY" not in results[2].content
    assert results[3].content == "(no output)"


async def test_an_install_is_not_listed_among_the_answers_files(project):
    model = scripted(call("shell", command="touch .venv/lib/REQUESTED __init__.py", network=True))
    async with Engine(model=model, settings=with_shell()) as engine:
        result = await engine.run("Install it.", approvals="grant")
    assert (project / ".venv/lib/REQUESTED").exists()
    assert (result.answer, list(result.files)) == ("Done.", ["__init__.py"])


async def test_an_owner_cannot_allow_the_network():
    async with Engine(
        model=scripted(call("shell", command=":", network=True)), settings=with_shell()
    ) as engine:
        _, [result] = await always(engine.scoped(owner="ada"))
    assert not result.ok and "several users" in result.content


@pytest.mark.parametrize(
    ("names", "on", "followed"),
    [("AGENTS CLAUDE", True, ["AGENTS"]), ("CLAUDE", True, ["CLAUDE"]), ("AGENTS", False, [])],
)
async def test_which_instructions_are_followed(tmp_path, names, on, followed):
    for name in names.split():
        (tmp_path / f"{name}.md").write_text(f"Rule of {name}: café", encoding="utf-16")
    async with Engine(model=(model := scripted()), project_instructions=on) as engine:
        await engine.run("Hello")
    assert [name for name in names.split() if f"Rule of {name}: café" in asked(model)[0]] == followed


async def test_instructions_cannot_link_to_a_private_file(tmp_path):
    write(tmp_path, {".env": "WORD=sesame"})
    (tmp_path / "AGENTS.md").symlink_to(".env")
    async with Engine(model=(model := scripted()), project_instructions=True) as engine:
        events = [event async for event in engine.stream("Hello")]
    assert "sesame" not in asked(model)[0]
    assert any(event.type == "notice" and "not followed" in event.message for event in events)


async def test_changed_instructions_are_not_reused(tmp_path):
    async with Engine(model=(model := scripted()), project_instructions=True) as engine:
        earlier, counts = None, []
        for rule in ("Be brief.", "Be brief.", "Be thorough."):
            write(tmp_path, {"AGENTS.md": rule})
            earlier = (await engine.run("Hello", mode="react", reuse=earlier)).run_id
            counts.append(len(asked(model)))
    assert counts == [1, 1, 2]


async def test_memory_asks_each_time_and_stays_with_its_owner():
    model = scripted(call("remember", text="Likes\ntea"), call("remember", text="Lives in Kōbe"))
    async with Engine(model=model, memory=True) as engine:
        seen, _ = await always(engine.scoped(owner="ada"))
        knows = []
        for view in (engine.scoped(owner="ada"), engine.scoped(owner="Ada"), engine):
            await view.run("Hello")
            knows.append("- Likes tea\n- Lives in Kōbe" in asked(model)[-1])
    assert (len(seen), knows) == (2, [True, False, False])


async def test_a_run_with_memory_goes_on_in_an_engine_without():
    model = scripted(call("remember", text="Likes tea"))
    async with Engine(model=model, memory=True) as engine:
        waiting = await engine.run("Remember it.")
    async with Engine(model=model) as engine:
        assert (await engine.resume(waiting.run_id, approvals="grant")).status == "achieved"
        assert (engine.settings.home / "memory.md").read_text() == "- Likes tea\n"
