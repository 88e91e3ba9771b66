"""The interface that SQLite and Postgres implement, and the thread that keeps it off the event loop."""

import asyncio
import hashlib
import re
import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from planloom.errors import StoreError

T = TypeVar("T")
Row = Sequence[Any]
ROWS_PER_STATEMENT = 1000  # keeps well under both databases' limits on parameters


class DiskFull(StoreError):
    """Whoever was writing adds what to do next."""


class Database(ABC):
    """One blocking connection, opened on first use and used by one thread."""

    poll_seconds: float  # how often to look for other processes' events
    for_update = ""  # ends a SELECT that must lock its rows

    def __init__(self) -> None:
        # Names this connection in claims. From its first write, a lock shows others that it is alive.
        self.owner = secrets.randbits(62)

    @abstractmethod
    def read(self, work: Callable[["Database"], T]) -> T:
        """Runs `work` outside a transaction. Failures become `StoreError`."""

    @abstractmethod
    def write(self, work: Callable[["Database"], T], durable: bool = False) -> T:
        """Commits `work` exactly once, though it may be called again after a rollback."""

    @abstractmethod
    def execute(self, sql: str, parameters: Row = ()) -> list[Row]:
        """Runs a statement whose parameters are marked `?`."""

    @abstractmethod
    def lock(self, run_ids: Collection[str]) -> None:
        """Keeps other writers off these runs until the transaction ends."""

    @abstractmethod
    def heads(self, run_ids: Collection[str]) -> list[Row]:
        """For each run and claim: run_id, last_seq, status, usage, placed, the run's owner, token."""

    @abstractmethod
    def alive(self, owners: Collection[int]) -> set[int]:
        """Those of the owners that still hold their lock."""

    @abstractmethod
    def close(self) -> None: ...

    def revision(self) -> int | None:
        """A number that changes with every commit, if one can be had without blocking. For the event loop."""
        return None

    def erase_traces(self) -> None:  # noqa: B027
        """Removes deleted text from the files, where that is in our hands."""

    def insert(self, table: str, rows: Sequence[Row], on_conflict: str = "") -> None:
        for chunk in chunks(rows):
            values = ",".join([marks(chunk[0])] * len(chunk))
            self.execute(
                f"INSERT INTO {table} VALUES {values} {on_conflict}", [v for row in chunk for v in row]
            )


def chunks(values: Sequence[T]) -> Iterator[Sequence[T]]:
    """As many at a time as one statement takes."""
    return (values[start : start + ROWS_PER_STATEMENT] for start in range(0, len(values), ROWS_PER_STATEMENT))


def marks(values: Collection[Any]) -> str:
    return f"({','.join('?' * len(values)) or 'NULL'})"


def key(text: str) -> str:
    """An id from outside, as one that an indexed text column can hold."""
    if len(text) <= 200 and not re.search("[\0\ud800-\udfff]", text):
        return text
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


class DatabaseThread:
    """A connection with a thread of its own."""

    def __init__(self, db: Database) -> None:
        self.db = db
        self._thread: ThreadPoolExecutor | None = None
        self._closed = False

    def run(self, job: Callable[[Database], T]) -> asyncio.Future[T]:
        loop = asyncio.get_running_loop()
        if self._closed:
            refused = loop.create_future()
            refused.set_exception(closed_log())
            return refused
        self._thread = self._thread or ThreadPoolExecutor(1, "planloom-log")
        return loop.run_in_executor(self._thread, job, self.db)

    def read(self, work: Callable[[Database], T]) -> asyncio.Future[T]:
        return self.run(lambda db: db.read(work))

    def write(self, work: Callable[[Database], T]) -> asyncio.Future[T]:
        return self.run(lambda db: db.write(work))

    async def aclose(self) -> None:
        thread, self._thread, self._closed = self._thread, None, True
        if thread:
            await asyncio.get_running_loop().run_in_executor(thread, self.db.close)
            thread.shutdown()


def closed_log() -> StoreError:
    return StoreError("The engine was closed. Unfinished runs can be resumed.")
