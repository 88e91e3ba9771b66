"""The log in one SQLite file, which any number of processes on one machine may share."""

import errno
import json
import sqlite3
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from planloom.common.sqlite import use_wal
from planloom.errors import StoreError
from planloom.store.database import Database, DiskFull, Row, T
from planloom.store.migrations import is_current, migrate

FILE_NAME = "log.sqlite3"
APPLICATION_ID = int.from_bytes(b"loom")
BUSY_SECONDS = 30
DISK_ERRORS = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
_creating = threading.Lock()


class Sqlite(Database):
    poll_seconds = 0.05

    def __init__(self, home: Path) -> None:
        super().__init__()
        self.path = home / FILE_NAME
        self._owners = home / "owners"
        self._connection: sqlite3.Connection | None = None
        self._owner_lock: sqlite3.Connection | None = None
        self._watcher: sqlite3.Connection | None = None  # for `revision`
        self._durable = False

    def read(self, work: Callable[[Database], T]) -> T:
        try:
            if self._connection is None:
                self._open()
            return work(self)
        except (sqlite3.Error, OSError) as error:
            if _code(error) in DISK_ERRORS or getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
                raise DiskFull(
                    f"The disk that holds {self.path} is full or failing ({error}). "
                    "What was saved is intact. Free some space: even deleting a run needs a little."
                ) from error
            raise StoreError(_explain(error, self.path)) from error

    def write(self, work: Callable[[Database], T], durable: bool = False) -> T:
        def commit(_: Database) -> T:
            self._owner_lock = self._owner_lock or self._lock_owner_file()
            if durable != self._durable:
                self.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
                self._durable = durable
            with self._transaction():
                if durable:  # SQLite syncs, earlier commits included, only if this one writes a page
                    self.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                return work(self)

        return self.read(commit)

    def execute(self, sql: str, parameters: Row = ()) -> list[Row]:
        assert self._connection
        return self._connection.execute(sql, parameters).fetchall()

    def lock(self, run_ids: Collection[str]) -> None:
        """A write transaction already has the whole file to itself."""

    def heads(self, run_ids: Collection[str]) -> list[Row]:
        # One value, because fetching each row gives up the GIL, and a busy event loop is slow to return it.
        [[packed]] = self.execute(
            """SELECT json_group_array(json_array(run_id, last_seq, status, usage, placed, runs.owner, token))
               FROM runs LEFT JOIN claims USING (run_id) WHERE run_id IN (SELECT value FROM json_each(?))""",
            [json.dumps(list(run_ids))],
        )
        return list(json.loads(packed))

    def alive(self, owners: Collection[int]) -> set[int]:
        return {owner for owner in owners if _is_locked(self._owners / str(owner))}

    def revision(self) -> int | None:
        with suppress(sqlite3.Error):
            if watcher := self._watcher:  # it reads only the write-ahead log's index, in shared memory
                return int(watcher.execute("PRAGMA data_version").fetchone()[0])
        return None

    def erase_traces(self) -> None:
        self.execute("PRAGMA busy_timeout = 500")  # a long read elsewhere must not hold up our commits
        with suppress(sqlite3.Error):
            self.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        self.execute(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000}")

    def close(self) -> None:
        if self._watcher:
            self._watcher.close()
        if self._connection:
            self._connection.close()
        if self._owner_lock:
            self._owner_lock.close()
            with suppress(OSError):
                (self._owners / str(self.owner)).unlink()
        self._connection = self._watcher = self._owner_lock = None

    def _open(self) -> None:
        self._connection = _connect_privately(self.path)
        try:
            current = self._is_current()
            use_wal(self._connection, BUSY_SECONDS)
            self.execute("PRAGMA synchronous = NORMAL")
            self.execute("PRAGMA fullfsync = ON")  # macOS
            self.execute("PRAGMA secure_delete = ON")
            if not current:
                with self._transaction():
                    [[version]] = self.execute("PRAGMA user_version")
                    if not self._is_current():
                        writers = [int(path.name) for path in self._owners.glob("*") if path.name.isdecimal()]
                        self.execute(f"PRAGMA user_version = {migrate(self, version, writers)}")
                        self.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            self._watcher = sqlite3.connect(self.path, timeout=0, check_same_thread=False)
            self.revision()  # opens its files here, off the event loop
        except BaseException:
            self.close()
            raise

    def _is_current(self) -> bool:
        [[version, application, tables]] = self.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version, pragma_application_id"
        )
        if tables and application != APPLICATION_ID:
            raise StoreError(f"{self.path} is another program's database. Choose another PLANLOOM_HOME.")
        return is_current(version, f"The log {self.path}")

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        assert self._connection
        with self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    def _lock_owner_file(self) -> sqlite3.Connection:
        """Locks an empty database: a portable lock that ends with the process and that no child inherits."""
        lock = _connect_privately(self._owners / str(self.owner))
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        for path in self._owners.iterdir():
            with suppress(OSError):  # the age spares a file that another process is about to lock
                if path.stat().st_mtime < time.time() - 60 and not _is_locked(path):
                    path.unlink()
        return lock


def _connect_privately(path: Path) -> sqlite3.Connection:
    # Closing a file drops the process's locks on it, so no thread may connect while it is being made.
    with _creating:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):
            path.touch(mode=0o600, exist_ok=False)
    return sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None)


def _is_locked(path: Path) -> bool:
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", timeout=0, uri=True)) as probe:
            probe.execute("PRAGMA user_version")
    except sqlite3.Error as error:
        return _code(error) == sqlite3.SQLITE_BUSY
    return False


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _explain(error: Exception, path: Path) -> str:
    match _code(error):
        case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
            return (
                f"The log {path} is damaged ({error}). Restore it from a backup, or move it away to start "
                "an empty one; `sqlite3 FILE .recover` saves what it can."
            )
        case sqlite3.SQLITE_BUSY:
            return (
                f"Another process has kept {path} locked for {BUSY_SECONDS} s. Continue or stop that "
                "process, then try again."
            )
    return f"The log {path} cannot be used ({error}). Set PLANLOOM_HOME to a folder that you can write to."
