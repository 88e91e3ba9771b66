"""Has a release write its fixture, `stores/NAME.sql` and `stores/NAME.json`. Uses only the public API.

    PYTHONPATH=CHECKOUT_OF_THE_RELEASE/src python -m tests.golden.make_store NAME

Run it once for each release, and never with other code: the fixture shows what that release really stored.
"""

import asyncio
import json
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import AsyncExitStack, closing
from pathlib import Path

from planloom import Engine
from planloom.store.migrations import MIGRATIONS
from tests.golden.cases import CASES
from tests.golden.scripts import Shop
from tests.golden.stored import FILE_NAME, ROOT, STORES, Stored, as_read, settings_for
from tests.helpers import Hold


async def play(name, case, engines, root):
    """Returns the run's id once it has stopped. Its engine stays open."""
    workspace = root / "workspaces" / re.sub(r"\W+", "-", name)
    workspace.mkdir(parents=True)
    for file, text in case.files.items():
        (workspace / file).write_text(text, encoding="utf-8")

    async def engine_with(held):
        shop = Shop(held if case.stops_in == "ship" else None)
        options = {"model": case.model(held), "workspace": workspace, "settings": settings_for(case, root)}
        engine = await engines.enter_async_context(Engine(case.tools(shop), **options))
        return engine.scoped(owner=case.owner) if case.owner else engine

    held, arguments = Hold(), {"mode": case.mode, **case.arguments}
    if case.reuses:
        earlier = await (await engine_with(None)).run(name, **arguments)
        arguments |= {"reuse": earlier.run_id, "redo": ["find"]}
    run = await (await engine_with(held)).start(name, **arguments)
    if case.follow_up:
        await run.result()
        await run.follow_up(case.follow_up)
    for _ in range(case.grants):
        await run.answer((await run.result()).approvals[0].approval_id)
    if case.status == "interrupted":
        await asyncio.wait_for(held.reached.wait(), 30)
    else:
        assert (await run.result()).status == case.status, name
    return run.id


def dump(root):
    with closing(sqlite3.connect(root / "home" / FILE_NAME)) as db:
        pragmas = [
            f"PRAGMA {name} = {db.execute(f'PRAGMA {name}').fetchone()[0]};"
            for name in ("application_id", "user_version")
        ]
        text = "\n".join([*pragmas, *db.iterdump(), ""])
    assert str(root).encode().hex().upper() not in text, "Stored content names this machine's folder."
    return text.replace(str(root), ROOT)


def files_in(root):
    """The workspaces' files, and their folders, which have no text."""
    paths = sorted([*root.glob("workspaces/**/*"), *root.glob("home/users/**/*")])
    return {
        path.relative_to(root).as_posix(): path.read_text(encoding="utf-8") if path.is_file() else None
        for path in paths
    }


def add_user(name, root):
    command = [sys.executable, "-m", "planloom", "users", "add", name]
    environment = os.environ | {"PLANLOOM_HOME": str(root / "home")}
    subprocess.run(command, env=environment, check=True, capture_output=True)


def write_record(path, files, runs):
    """One line for each file and each run."""

    def lines(entries):
        pairs = (json.dumps(dict([entry]), ensure_ascii=False)[1:-1] for entry in entries.items())
        return ",\n".join(pairs)

    path.write_text(f'{{"files": {{\n{lines(files)}\n}},\n"runs": {{\n{lines(runs)}\n}}}}\n', "utf-8")


async def write(release, root, elsewhere):
    cases = {name: case for name, case in CASES.items() if case.since <= len(MIGRATIONS)}
    async with AsyncExitStack() as engines:
        ids = {name: await play(name, case, engines, root) for name, case in cases.items()}
        for owner in {case.owner for case in cases.values()} - {None}:
            add_user(owner, root)
        await asyncio.sleep(1)  # for the last commits
        # The runs are still going, which is how a killed process leaves the store.
        (STORES / f"{release}.sql").write_text(dump(root), encoding="utf-8")
        files = files_in(root)

    record = STORES / f"{release}.json"
    write_record(record, files, {})
    stored = Stored(release, elsewhere)
    async with stored.engine() as engine:
        write_record(record, files, {name: await as_read(engine, id_) for name, id_ in ids.items()})


def main(release):
    for name in os.environ.keys() - {"PATH", "PYTHONPATH"}:
        del os.environ[name]  # it may be a setting
    with tempfile.TemporaryDirectory() as root, tempfile.TemporaryDirectory() as elsewhere:
        os.chdir(root)
        asyncio.run(write(release, Path.cwd(), Path(elsewhere)))


if __name__ == "__main__":
    main(*sys.argv[1:])
