"""`planloom worker` and `planloom copy`."""

import asyncio
import logging
import signal
from contextlib import closing
from functools import partial
from pathlib import Path

from planloom.cli.display.bars import Bars
from planloom.cli.display.terminal import plain
from planloom.cli.options import ALL_TOOLS, ToolOptions
from planloom.common.settings import Settings
from planloom.errors import MissingExtra, UsageError
from planloom.store import connector
from planloom.store.copy import copy_runs
from planloom.store.sqlite import FILE_NAME, Sqlite
from planloom.tools.watchdog import interrupt_running_tool


async def worker(*, options: ToolOptions = ALL_TOOLS) -> None:
    """Take runs and steps from Temporal until SIGTERM or Ctrl-C, which hands them on.

    It needs PLANLOOM_TEMPORAL_ADDRESS and PLANLOOM_DATABASE_URL, and the same tools as the servers.
    """
    try:
        from planloom.runtime.cluster.worker import Worker
    except ImportError:
        raise MissingExtra("planloom worker", "cluster") from None

    logging.basicConfig(format="%(asctime)s %(message)s")
    async with options.engine() as engine:
        working = Worker(engine, options.barred(await engine.toolbox()))
        for notice in await engine.roles.prepare() + engine.tool_notices:
            print(plain(notice), flush=True)
        await working.connect()
        loop = asyncio.get_running_loop()

        def stop(*_: object) -> None:
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # one more Ctrl-C does not wait
            loop.call_soon_threadsafe(working.stop)
            interrupt_running_tool()

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, stop)
        print(f"The worker {working.name} is ready.", flush=True)
        await working.run()
    print("It has handed its work on.")


def copy(home: Path | None = None, /) -> None:
    """Copy the SQLite log into the Postgres at PLANLOOM_DATABASE_URL.

    The SQLite log stays as it is, and so do runs that Postgres already has.

    Args:
        home: The folder that holds the log. By default PLANLOOM_HOME.
    """
    settings = Settings()
    if not settings.get("PLANLOOM_DATABASE_URL"):
        raise UsageError("Set PLANLOOM_DATABASE_URL to the Postgres database to copy into.")
    folder = home.expanduser().absolute() if home else settings.home
    source = Sqlite(folder.parent if folder.name == FILE_NAME else folder)
    if not source.path.is_file():
        raise UsageError(f"There is no log at {source.path}. Name the folder that holds {FILE_NAME}.")
    with closing(source), closing(connector(settings)()) as target:
        results = copy_runs(source, target, partial(Bars(), "Copying runs"))
    print(f"Runs copied: {results['copied']:,}. Already there: {results['present']:,}.")
    if results["running"]:
        print(f"Still running, so left out: {results['running']:,}. Copy again when they have stopped.")
