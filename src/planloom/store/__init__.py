"""The event store: every run's log, in SQLite or Postgres. It does a checkpointer's job."""

from collections.abc import Callable

from planloom.common.settings import Settings
from planloom.errors import MissingExtra
from planloom.store.claims import Spending
from planloom.store.content import content_hash
from planloom.store.conversation import THROUGH, Turn
from planloom.store.database import Database
from planloom.store.deletion import paged_from
from planloom.store.log import Log, Writer
from planloom.store.sqlite import Sqlite
from planloom.store.summaries import ConversationSummary, RunSummary

__all__ = [
    "THROUGH",
    "ConversationSummary",
    "Log",
    "RunSummary",
    "Spending",
    "Turn",
    "Writer",
    "content_hash",
    "open_log",
    "paged_from",
]


def open_log(settings: Settings) -> Log:
    """A log for one event loop. It does no I/O until it is used."""
    return Log(connector(settings))


def connector(settings: Settings) -> Callable[[], Database]:
    url = settings.get("PLANLOOM_DATABASE_URL")
    if url is None:
        return lambda: Sqlite(settings.home)
    try:
        from planloom.store.postgres import Postgres, Server
    except ImportError:
        raise MissingExtra("PLANLOOM_DATABASE_URL", "cluster") from None
    server = Server.at(url)
    return lambda: Postgres(server)
