"""Keeps documents' text on disk by the hash of their content, so that a rerun parses nothing again."""

import hashlib
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress

from planloom.common.settings import Settings
from planloom.tools.files import readers

FILE_NAME = "text-cache-1.db"  # the number is the format's version
MAX_BYTES = 500_000_000
MAX_SECONDS = 30 * 86_400  # since the last use
SCHEMA = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS texts (key TEXT PRIMARY KEY, used REAL, reply BLOB);
    CREATE INDEX IF NOT EXISTS by_use ON texts (used);
"""
USED_BYTES = """
    SELECT (page_count - freelist_count) * page_size
    FROM pragma_page_count, pragma_freelist_count, pragma_page_size
"""


class TextCache:
    """One for each owner. Its methods block. A cache that cannot be used costs time, and is no error."""

    def __init__(self, settings: Settings) -> None:
        self.file = settings.owner_home / FILE_NAME

    @staticmethod
    def key(data: bytes, suffix: str, task: str, pages: Sequence[int]) -> str:
        return f"{readers.VERSION} {hashlib.sha256(data).hexdigest()} {suffix} {task} {list(pages)}"

    def get(self, key: str) -> bytes | None:
        with suppress(OSError, sqlite3.Error), self._open() as database:
            found = database.execute("SELECT used, reply FROM texts WHERE key = ?", [key]).fetchall()
            for used, reply in found:
                if used < time.time() - 3_600:  # so that a rerun need not write
                    database.execute("UPDATE texts SET used = ? WHERE key = ?", [time.time(), key])
                return bytes(reply)
        return None

    def put(self, key: str, reply: bytes) -> None:
        with suppress(OSError, sqlite3.Error), self._open() as database:
            database.execute("REPLACE INTO texts VALUES (?, ?, ?)", [key, time.time(), reply])
            database.execute("DELETE FROM texts WHERE used < ?", [time.time() - MAX_SECONDS])
            oldest = "DELETE FROM texts WHERE used = (SELECT min(used) FROM texts)"
            while database.execute(USED_BYTES).fetchone()[0] > MAX_BYTES:
                if not database.execute(oldest).rowcount:
                    break

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        if not self.file.exists():
            self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.file.touch(mode=0o600)
        try:
            with closing(sqlite3.connect(self.file, timeout=1)) as database, database:
                database.executescript(SCHEMA)
                yield database
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                self.file.unlink()
            raise
