"""What a release stored opens whole, and its unfinished runs resume to the end and repeat nothing."""

import json
import re
import sqlite3
from contextlib import closing

import pytest

from planloom.cli import main
from planloom.common.settings import Settings
from planloom.store import migrations, open_log
from tests.golden.cases import ANSWER, ASK, FILES, SHELL
from tests.golden.scripts import Shop
from tests.golden.stored import RELEASES, STORES, Stored, as_read
from tests.store.servers import postgres  # noqa: F401
from tests.store.support import sql
from tests.tools.support import tree, with_shell

ON_POSTGRES = [pytest.param(way, marks=pytest.mark.cluster) for way in ("copied", "upgraded")]


@pytest.fixture(params=["sqlite", *ON_POSTGRES])
def way(request):
    """The runs stay in SQLite, go to Postgres by `planloom copy`, or begin in old Postgres tables."""
    return request.param


@pytest.fixture(params=RELEASES)
async def stored(request, way, tmp_path, monkeypatch):
    stored = Stored(request.param, tmp_path)
    monkeypatch.setenv("PLANLOOM_HOME", str(stored.database.parent))
    if way != "sqlite":
        monkeypatch.setenv("PLANLOOM_DATABASE_URL", request.getfixturevalue("postgres").emptied())
    if way == "copied":
        assert main(["copy"]) == 0
    if way == "upgraded":
        with monkeypatch.context() as patch:
            patch.setattr(migrations, "MIGRATIONS", migrations.MIGRATIONS[: stored.format])
            await fill_postgres(stored.database)
    return stored


async def fill_postgres(database):
    """The rows are the same in both stores. Claims are left out, as they name processes."""
    with closing(sqlite3.connect(database)) as db:
        names = {name for [name] in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
        tables = {name: db.execute(f"SELECT * FROM {name}").fetchall() for name in names - {"claims"}}
    log = open_log(Settings())
    await log.writing.write(lambda db: [db.insert(name, rows) for name, rows in tables.items() if rows])
    await log.aclose()


def as_owner(engine, case):
    return engine.scoped(owner=case.owner) if case.owner else engine


def workspace_of(stored, name):
    return stored.root / "workspaces" / re.sub(r"\W+", "-", name)


async def test_every_run_reads_as_its_release_read_it(stored, subtests):
    async with stored.engine() as engine:
        listed = {run.run_id: run for run in await engine.runs(limit=100)}
        for name, then in stored.runs.items():
            with subtests.test(name):
                case, run = stored.cases[name], listed[then["run_id"]]
                assert (run.goal, run.status, run.owner or None) == (name, case.status, case.owner)
                assert run.conversation_id == case.arguments.get("conversation_id")
                now = await as_read(as_owner(engine, case), run.run_id)
                assert {key: now[key] for key in then} == then


async def test_every_run_resumes_to_the_end_and_repeats_nothing(stored, subtests):
    for name, then in stored.runs.items():
        if (case := stored.cases[name]).act is SHELL:
            continue  # it needs the sandbox, and has a test of its own
        with subtests.test(name):
            shop, model = Shop(), case.model()
            how = {"reply": "Sea"} if case.act is ASK else {"approvals": "grant", "in_doubt": "done"}
            how |= {"max_calls": 20} if case.stops_in == "budget" else {}
            async with stored.engine(case, shop, model) as engine:
                result = await as_owner(engine, case).resume(then["run_id"], **how)
                now = await as_read(engine, result.run_id)

            assert (result.status, result.answer.partition("\n")[0]) == ("achieved", ANSWER)
            assert {step.status for step in result.steps} <= {"completed", "skipped"}
            assert now["events"].startswith(then["events"])
            if case.reuses:
                assert shop.done == []  # the earlier run did it
            else:
                assert then["side effects"] + shop.done == case.side_effects
            assert case.act is not ASK or "Sea" in now["tool results"]
            assert case.stops_in != "end" or model.requests == []
            finished = {(id_, round_) for id_, round_, status, _ in then["steps"] if status == "completed"}
            assert not finished & {(request.step_id, request.round) for request in model.requests}
            paid_for = {(purpose, round_) for purpose, step_id, round_ in then["replies"] if not step_id}
            assert not paid_for & {(request.purpose, request.round) for request in model.requests}


async def test_reusing_a_run_repeats_none_of_its_side_effects(stored, subtests):
    for name, then in stored.runs.items():
        case = stored.cases[name]
        if case.mode not in ("dag", "react") or not then["side effects"] or case.follow_up:
            continue
        with subtests.test(name):
            shop = Shop()
            async with stored.engine(case, shop, case.model(), workspace=workspace_of(stored, name)) as whole:
                engine = as_owner(whole, case)
                result = await engine.run(name, reuse=then["run_id"], approvals="grant")
                if result.approvals:
                    assert result.approvals[0].kind == "in_doubt"
                    result = await engine.resume(result.run_id, in_doubt="done")
            assert not set(then["side effects"]) & set(shop.done)
            assert result.status == "achieved" or case.replans  # whose script achieves only a second round


async def test_a_deleted_turn_leaves_the_later_runs_of_its_conversation(stored):
    async with stored.engine() as engine:
        await engine.log.delete(stored.runs["react, finished"]["run_id"])
        kept = await sql(engine.log, "SELECT body FROM events")
        if stored.format > 1:
            kept += [(bytes(data),) for [data] in await sql(engine.log, "SELECT data FROM content")]
        assert not re.search(r"react, finished(?! by)", repr(kept))
    name = "dag, late in a conversation"
    model = stored.cases[name].model()
    async with stored.engine(stored.cases[name], Shop(), model) as engine:
        await engine.resume(stored.runs[name]["run_id"], in_doubt="done")
    history = json.dumps([message.content for message in model.requests[-1].messages])
    assert re.findall(r"(\w+), finished", history) == ["auto", "direct", "team"]


SINCE_FORMAT_2 = pytest.mark.parametrize("stored", sorted({*RELEASES} - {"b429e56"}), indirect=True)


@SINCE_FORMAT_2
async def test_owners_keep_their_runs_usage_and_sign_ins(stored):
    async with stored.engine() as engine:
        for owner in ("Ada", "bob", "ada"):
            own = {name for name, case in stored.cases.items() if case.owner == owner}
            assert {run.goal for run in await engine.scoped(owner=owner).runs()} == own
        assert await sql(engine.log, "SELECT name FROM users ORDER BY lower(name)") == [("Ada",), ("bob",)]
        [[tokens]] = await sql(engine.log, "SELECT sum(tokens) FROM daily_usage WHERE owner = 'bob'")
    assert tokens == sum(stored.runs["dag, interrupted for bob"]["usage"][1:])


@SINCE_FORMAT_2
@pytest.mark.parametrize("name", ["react, with held shell changes", "dag, with held shell changes"])
async def test_held_shell_changes_are_applied_as_reviewed_and_can_be_undone(stored, name):
    with_shell()
    case, workspace = stored.cases[name], workspace_of(stored, name)
    before = tree(workspace)
    async with stored.engine(case, model=case.model()) as engine:
        run = engine.handle(stored.runs[name]["run_id"])
        [asked] = (await run.result()).approvals
        assert (await engine.resume(run.id, approvals="grant")).status == "achieved"
        text = (workspace / "a.txt").read_bytes()
        assert f"-mine\n+{text.decode()}" in asked.arguments["diff"]  # so the command did not run again
        assert tree(workspace) == {"a.txt": text, "new.txt": text}
        await run.undo()
    assert tree(workspace) == before


@SINCE_FORMAT_2
async def test_a_written_file_is_put_back(stored):
    name = "dag, with a written file"
    file = workspace_of(stored, name) / "a.txt"
    assert file.read_text() == "ours\n"
    async with stored.engine() as engine:
        await engine.handle(stored.runs[name]["run_id"]).undo()
    assert file.read_text() == FILES["a.txt"]


def test_the_fixtures_cover_every_earlier_format():
    dumps = [(STORES / f"{release}.sql").read_text(encoding="utf-8") for release in RELEASES]
    formats = {int(re.search(r"user_version = (\d+)", dump)[1]) for dump in dumps}
    assert formats >= set(range(1, len(migrations.MIGRATIONS)))
