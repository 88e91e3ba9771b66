"""A server that goes away, and a copy from SQLite."""

import asyncio

import pytest

from planloom.cli import main
from planloom.core.events import RunWaiting
from planloom.errors import RunConflict, StoreError, UsageError
from planloom.store import migrations
from tests.store.support import DONE, collect, finished_run, note, notes, sql, started


@pytest.fixture
def backend(postgres, monkeypatch):
    monkeypatch.setenv("PLANLOOM_DATABASE_URL", postgres.emptied())


async def test_a_restart_loses_and_doubles_nothing(log, other, postgres):
    writer = log.create(started())
    await writer.flush()
    await other.runs()
    live = asyncio.create_task(collect(other.follow("run")))
    written = 0
    for _ in range(2):
        restart = asyncio.create_task(asyncio.to_thread(postgres.restart))
        while not restart.done():
            writer.append(note(written))
            written += 1
            await asyncio.sleep(0.001)
        await writer.flush()
    assert await writer.finish(DONE)
    assert notes(await live) == notes(await log.read("run")) == [str(n) for n in range(written)]


async def test_an_idle_owner_is_alive_again_after_a_restart(log, other, postgres):
    await log.create(started()).flush()
    await asyncio.to_thread(postgres.restart)
    async with asyncio.timeout(30):
        while (await other.summary("run")).status != "running":
            pass
    with pytest.raises(RunConflict):
        await other.claim("run")


@pytest.mark.parametrize("arrives", [True, False], ids=["reply lost", "request lost"])
async def test_a_commit_whose_outcome_is_unknown_happens_once(log, other, monkeypatch, arrives):
    db = log.writing.db
    await log.writing.read(lambda db: None)
    execute, commits = db.execute, []

    def cut_every_other_commit(statement, parameters=()):
        if statement.endswith("COMMIT"):
            commits.append(statement)
            if commits.count(statement) == 1:
                if arrives:
                    execute(statement)
                execute("SELECT pg_terminate_backend(pg_backend_pid())")
        return execute(statement, parameters)

    monkeypatch.setattr(db, "execute", cut_every_other_commit)
    await log.create(started()).release()
    await log.post("run", note("posted"))
    writer = await log.claim("run")
    writer.append(note("appended"))
    assert await writer.finish(DONE)
    assert notes(await other.read("run")) == ["posted", "appended"]
    assert len(commits) == (4 if arrives else 8)


async def test_a_server_that_stays_away_is_reported(log, postgres, monkeypatch):
    monkeypatch.setattr("planloom.store.postgres.PATIENCE_SECONDS", 0.2)
    writer = log.create(started())
    await writer.flush()
    postgres.stop()
    try:
        with pytest.raises(StoreError, match="server is up"):
            await writer.finish(DONE)
    finally:
        postgres.start()
    assert await (await log.claim("run")).finish(DONE)


async def test_a_newer_releases_tables_are_refused(log, other):
    await sql(log, "UPDATE format SET version = 99")
    with pytest.raises(StoreError, match="format 99, from a newer release"):
        await other.runs()


async def test_processes_that_start_together_migrate_once(log, connect, monkeypatch):
    await finished_run(log)
    await log.aclose()  # or it is an older release that is still running
    monkeypatch.setattr(migrations, "MIGRATIONS", [*migrations.MIGRATIONS, ["CREATE TABLE later (x TEXT)"]])
    assert [len(runs) for runs in await asyncio.gather(*(connect().runs() for _ in range(8)))] == [1] * 8
    assert await sql(connect(), "SELECT version FROM format") == [(len(migrations.MIGRATIONS),)]


async def test_a_wrong_address_is_named_without_its_password(connect, postgres):
    with pytest.raises(UsageError, match="postgresql://USER") as malformed:
        connect(PLANLOOM_DATABASE_URL="postgresql+psycopg://me:hunter2@127.0.0.1/db")
    with pytest.raises(StoreError, match='"absent" does not exist') as absent:
        await connect(PLANLOOM_DATABASE_URL=postgres.url("absent").replace("@", ":hunter2@")).runs()
    assert "hunter2" not in f"{malformed.value} {absent.value}"


async def test_the_copy_command_brings_every_stopped_run_over_once(log, connect, monkeypatch, capsys):
    with monkeypatch.context() as patch:
        patch.delenv("PLANLOOM_DATABASE_URL")
        source = connect()
        assert main(["copy"]) == 2
    assert main(["copy"]) == 2
    assert "There is no log at" in capsys.readouterr().err
    await finished_run(source, "ended", *map(note, range(2500)), goal="nul \0 日本", conversation_id="c")
    await source.create(started("waits")).finish(RunWaiting(approval_ids=("1",)))
    live = source.create(started("live"))
    await live.flush()

    assert main(["copy"]) == 0
    assert capsys.readouterr().out.startswith(
        "Runs copied: 2. Already there: 0.\nStill running, so left out: 1."
    )
    await live.release()
    assert main(["copy"]) == 0
    assert capsys.readouterr().out == "Runs copied: 1. Already there: 2.\n"
    assert await log.runs() == await source.runs()
    assert await log.conversations() == await source.conversations()
    assert await log.read("ended") == await source.read("ended")
    assert await (await log.claim("live")).finish(DONE)
