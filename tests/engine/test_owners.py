"""Scoped engines: what one owner has is out of every other's reach."""

import asyncio
import inspect
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from mcp import Client

from planloom import Engine, Plan, Step, ToolContext, tool
from planloom.cli import main
from planloom.common.settings import Settings
from planloom.errors import UnknownRun, UsageError
from planloom.server.mcp import mcp_server
from planloom.store import Log, content_hash
from planloom.store.log import ScopedLog
from planloom.testing import ScriptedModel, call
from tests.store.conftest import backend, postgres  # noqa: F401
from tests.tools.support import with_shell

SECRET = "Zanzibar"
# For those who drive runs, and for the command line's short ids
ONLY_FOR_THE_WHOLE_LOG = {"create", "claim", "claim_as_worker", "is_driven", "unclaimed", "reserve"}
ONLY_FOR_THE_WHOLE_LOG |= {"matching", "aclose"}


@pytest.fixture
async def make():
    engines = []

    def make(tools=None, model=None, **options):
        engines.append(Engine(tools, model=model or ScriptedModel(), **options))
        return engines[-1], engines[-1].scoped(owner="ada"), engines[-1].scoped(owner="bob")

    yield make
    for engine in engines:
        await engine.aclose()


async def called(engine, name, /, **arguments):
    """What a tool says when one of this engine's runs calls it."""
    step = Step(id="a", task="Call it.", tool_hint=name, tool_arguments=arguments, fallback=False)
    [step] = (await engine.run("Call it.", plan=Plan(steps=[step], output="a"), approvals="grant")).steps
    return step.result or step.error


def heard(model):
    said, model.requests[:] = str([request.messages for request in model.requests]), []
    return said


async def test_every_method_of_the_log_is_walled_or_fails(make):
    public = {name for name, _ in inspect.getmembers(Log, inspect.isfunction) if name[0] != "_"}
    assert public - vars(ScopedLog).keys() == ONLY_FOR_THE_WHOLE_LOG
    _, ada, bob = make([])
    with pytest.raises(AttributeError):
        await bob.log.matching((await ada.run(SECRET)).run_id)


async def test_anothers_run_is_no_such_run(backend, make):  # noqa: F811
    engine, ada, bob = make([], ScriptedModel(answer=SECRET))
    Path("scan.txt").write_text(SECRET)
    await engine.run("Nobody's.")
    run_id = (await ada.run("Hers.", attachments=[Path("scan.txt").absolute()], approve=True)).run_id
    for outsider in (bob, make([])[2]):  # the second has to ask the store whose it is
        run = outsider.handle(run_id)
        for attempt in (
            *(run.result, run.cancel, run.resume, run.plan, run.undo, run.requests),
            lambda run=run: anext(run.events()),
            lambda run=run: run.follow_up("More."),
            lambda run=run: run.answer("plan-1"),
            lambda outsider=outsider: outsider.resume(run_id),
            lambda outsider=outsider: outsider.run("Hers.", reuse=run_id),
            lambda outsider=outsider: outsider.runs(before=run_id),
        ):
            with pytest.raises(UnknownRun, match=f"There is no run '{run_id}'"):
                await attempt()
    his = (await bob.run("His.")).run_id
    sha256 = content_hash(SECRET.encode())
    assert await ada.log.content(run_id, sha256) == SECRET.encode()
    assert [await bob.log.content(each, sha256) for each in (run_id, his)] == [None, None]
    assert [(run.goal[:4], run.owner) for run in await engine.runs()] == [
        ("His.", "bob"),
        ("Hers", "ada"),
        ("Nobo", None),
    ]
    assert [run.run_id for run in await ada.runs(status="waiting")] == [run_id]
    assert await bob.runs(status="waiting") == []


async def test_a_conversation_is_its_owners(backend, make):  # noqa: F811
    engine, ada, bob = make([], model := ScriptedModel())
    first = await ada.run(SECRET, conversation_id="default")
    for other in (bob, engine):
        heard(model)
        later = await other.run("And?", conversation_id="default")
        assert SECRET not in heard(model)
    await ada.run("And?", conversation_id="default")
    assert SECRET in heard(model)
    await ada.log.delete(first.run_id)  # which scrubs the requests of her later turns alone
    assert all(request.messages for request in await engine.handle(later.run_id).requests())


async def test_a_call_in_doubt_is_its_owners(make):
    began, release = asyncio.Event(), asyncio.Event()

    async def pay() -> str:
        """Pays."""
        began.set()
        await release.wait()
        return "Paid."

    _, ada, bob = make([pay], ScriptedModel(steps={"step": [call("pay"), "Paid."]}))
    run = await ada.start("Pay.", conversation_id="default")
    await began.wait()
    await run.cancel()
    release.set()
    assert (await bob.run("Pay.", conversation_id="default")).status == "achieved"
    assert [gate.kind for gate in (await ada.run("Pay.", conversation_id="default")).approvals] == [
        "in_doubt"
    ]


async def test_the_mcp_server_keeps_to_its_owner(make):
    engine, ada, bob = make([], model := ScriptedModel())
    await ada.run(SECRET, conversation_id="default")
    for served in (engine, bob, ada):
        heard(model)
        async with Client(mcp_server(served, {})) as client:
            await client.call_tool("run", {"goal": "And?", "conversation_id": "default"})
        assert (SECRET in heard(model)) == (served is ada)


async def test_knowledge_and_skills_are_their_owners(make, monkeypatch):
    monkeypatch.setenv("PLANLOOM_EMBEDDING_MODEL", "none")
    for place, flags in ((SECRET, ["--owner", "ada"]), ("Lima", ["--owner", "bob"]), ("Oslo", [])):
        Path(f"{place}.txt").write_text(f"The depot is in {place}.")
        assert main(["kb", "add", f"{place}.txt", *flags]) == 0
    engine, ada, bob = make()
    skill = ada.workspace / ".agents/skills/route"
    skill.mkdir(parents=True)
    (skill / "SKILL.md").write_text(f"---\nname: route\ndescription: To {SECRET}.\n---\nGo south.")
    (bob.workspace / ".agents").symlink_to(ada.workspace / ".agents")
    for each, place in ((ada, SECRET), (bob, "Lima"), (engine, "Oslo")):
        found = await called(each, "kb_search", query="depot")
        assert [word for word in (SECRET, "Lima", "Oslo") if word in found] == [place]
        assert ("read_skill" in await each.toolbox()) == (each is ada)


@pytest.mark.parametrize("around", ["", "..", None], ids=["the home", "around the home", "another owner"])
async def test_files_are_out_of_reach(make, around):
    engine, ada, bob = make(workspace=Settings().home / (around or ""))
    outsider, file = bob if around is None else engine, ada.workspace / "notes.txt"
    file.write_text(SECRET)
    assert await called(ada, "read_file", path="notes.txt") == SECRET
    for path in (str(file), os.path.relpath(file, outsider.workspace)):
        assert SECRET not in await called(outsider, "read_file", path=path)
        await called(outsider, "write_file", path=path, content="Changed.")
        with pytest.raises(UsageError):
            await outsider.run("Read.", attachments=[path])
    assert file.read_text() == SECRET


async def test_chosen_workspaces_stay_apart(make):
    engine, _, bob = make([])
    ada = engine.scoped(owner="ada", workspace="people/ada")
    for folder in ("people", "people/ada/deeper", bob.workspace, Settings().home):
        with pytest.raises(UsageError, match=r"another owner's|planloom's home"):
            engine.scoped(owner="cy", workspace=folder)
    (ada.workspace / "notes.txt").write_text(SECRET)
    for path in (ada.workspace / "notes.txt", "people/ada/notes.txt"):
        with pytest.raises(UsageError, match="does not exist"):
            await bob.run("Read.", attachments=[path])
    names = ["ada", "Ada", "../ada", "ada/", "a" * 200, "a" * 199, "神戸", "東京", "."]
    folders = {engine.scoped(owner=name).workspace for name in names}
    assert len({str(folder).lower() for folder in folders}) == len(names)
    assert {folder.parent.parent.name for folder in folders} == {"users"}


@pytest.mark.slow
@pytest.mark.parametrize("shell", ["sandbox", "host"])
async def test_the_shell_reaches_neither_another_owner_nor_the_home(make, shell):
    _, ada, bob = make(settings=with_shell() | {"PLANLOOM_SHELL": shell})
    (ada.workspace / "notes.txt").write_text(SECRET)
    assert SECRET in await called(ada, "shell", command="cat notes.txt")
    seen = await called(bob, "shell", command=f"find {Settings().home}; cat {ada.workspace}/notes.txt; true")
    assert str(bob.workspace) in seen
    assert [word for word in (SECRET, "sqlite") if word in seen] == []
    assert SECRET not in await called(bob, "python", code=f"open('{ada.workspace}/notes.txt').read()")


async def test_a_run_goes_on_with_its_owners_context_and_workspace(backend, make):  # noqa: F811
    seen = []

    @tool(approval=True)
    def pay(run: ToolContext) -> str:
        """Pays."""
        seen.append((run.context, run.workspace.name))
        return "Paid."

    model = ScriptedModel(steps={"step": [call("pay"), "Paid."]})
    first = make([pay], model)[0]
    runs = [await first.scoped(owner=name, workspace=name, context=1).run("Pay.") for name in ("a", "b", "c")]
    plain, finding = make([pay], model)[0], make([pay], model, context_for=str.upper)[0]
    with pytest.raises(UsageError, match="began with a context"):
        await plain.scoped(owner="a").resume(runs[0].run_id, approvals="grant")
    await plain.scoped(owner="a", context="given").resume(runs[0].run_id, approvals="grant")
    await finding.resume(runs[1].run_id, approvals="grant")
    shutil.rmtree("c")
    with pytest.raises(UsageError, match="The workspace of c"):  # it must not get the engine's
        await finding.resume(runs[2].run_id, approvals="grant")
    assert seen == [("given", "a"), ("B", "b")]


async def test_a_scope_cannot_be_left_and_closes_nothing(make):
    engine, ada, _ = make([])
    for owner in (None, "", " ", 7, "a\n", "a" * 201):
        with pytest.raises(UsageError, match="An owner is a text"):
            engine.scoped(owner=owner)
    with pytest.raises(UsageError, match="scoped to ada"):
        ada.scoped(owner="bob")
    log = engine.log
    async with ada.scoped(context=1) as view:
        await view.run("Hers.")
    assert engine.log is log
    assert [run.owner for run in await ada.runs()] == ["ada"]


async def test_a_thousand_scoped_engines_add_no_thread_or_descriptor(make):
    engine, ada, _ = make()
    # A pool of one, since the loop's own grows by chance, whoever owns the work.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
    await ada.run("Warm up.", mode="direct")
    await ada.runs()  # the log's reading thread starts on first use
    threads, descriptors = threading.active_count(), psutil.Process().num_fds()
    views = [engine.scoped(owner=f"user-{number}") for number in range(1000)]
    for view in views:
        assert await view.runs() == []
    for view in views[:5]:
        await view.run("Hello.", mode="direct")
    assert threading.active_count() <= threads
    # One may be open for a moment on another thread; one for each owner who ran would make five.
    assert psutil.Process().num_fds() < descriptors + 5


def test_users_are_added_listed_and_removed(backend, capsys):  # noqa: F811
    assert main(["users", "add", "ada"]) == 0
    [token] = capsys.readouterr().out.split()
    assert not [file for file in Settings().home.glob("log*") if token.encode() in file.read_bytes()]
    assert [main(["users", "add", name]) for name in ("Ada", " ", "bob")] == [2, 2, 0]
    assert [main(["users", "remove", "bob"]) for _ in range(2)] == [0, 2]
    capsys.readouterr()
    assert main(["users", "list"]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == ["Name", "ada"]
