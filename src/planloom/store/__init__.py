"""The log of every run, on SQLite or Postgres."""

from planloom.settings import Settings
from planloom.store.log import Log
from planloom.store.sqlite import Sqlite
from planloom.store.summaries import ConversationSummary, RunSummary
from planloom.store.writer import Writer

__all__ = ["ConversationSummary", "Log", "RunSummary", "Writer", "open_log"]


def open_log(settings: Settings) -> Log:
    """A log for one event loop. It does no I/O until it is used."""
    return Log(lambda: Sqlite(settings.home))
