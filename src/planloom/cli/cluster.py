"""`planloom worker` and `planloom copy`."""

from contextlib import closing
from functools import partial
from pathlib import Path

from planloom.cli.bars import Bars
from planloom.errors import UsageError


def copy(home: Path | None = None, /) -> None:
    """Copy the SQLite log into the Postgres at PLANLOOM_DATABASE_URL.

    The SQLite log stays as it is, and so do runs that Postgres already has.

    Parameters
    ----------
    home
        The folder that holds the log. By default PLANLOOM_HOME.
    """
    from planloom.settings import Settings
    from planloom.store import connector
    from planloom.store.copy import copy_runs
    from planloom.store.sqlite import FILE_NAME, Sqlite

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
