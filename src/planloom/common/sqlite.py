"""Switches an SQLite file to write-ahead logging, while others may be opening it too."""

import sqlite3
import time


def use_wal(db: sqlite3.Connection, seconds: float) -> None:
    """This is the one statement for which SQLite does not wait its turn."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL").fetchall()
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
