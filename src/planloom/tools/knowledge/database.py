"""The knowledge base's SQLite file. Each use opens its own connection, so any thread or process may."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from planloom.errors import StoreError

VERSION = 1  # covers the tables, how text is cut into terms, and how vectors are packed
SCHEMA = f"""
PRAGMA journal_mode = WAL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS state (embedding_model TEXT, revision BLOB);
INSERT INTO state SELECT NULL, randomblob(8) WHERE NOT EXISTS (SELECT 1 FROM state);
CREATE TABLE IF NOT EXISTS documents (location TEXT PRIMARY KEY, digest TEXT NOT NULL, added REAL NOT NULL);
CREATE TABLE IF NOT EXISTS passages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    location TEXT NOT NULL REFERENCES documents ON DELETE CASCADE,
    label TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS passages_by_location ON passages (location);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(
    terms, tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* M*'"
);
CREATE TRIGGER IF NOT EXISTS forget_words AFTER DELETE ON passages
    BEGIN DELETE FROM words WHERE rowid = old.id; END;
CREATE TABLE IF NOT EXISTS vectors (
    id INTEGER PRIMARY KEY REFERENCES passages ON DELETE CASCADE,
    signs BLOB NOT NULL,
    vector BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS all_signs ON vectors (id, signs);
PRAGMA user_version = {VERSION};
COMMIT;
"""


@contextmanager
def connect(path: Path, *, write: bool = False) -> Iterator[sqlite3.Connection]:
    """One transaction. A knowledge base that does not exist reads as empty until the first write."""
    try:
        if write and not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.touch(mode=0o600)  # SQLite gives its side files the same mode
        target = path if path.exists() else ":memory:"
        with closing(sqlite3.connect(target, timeout=30, isolation_level=None)) as db:
            [version] = db.execute("PRAGMA user_version").fetchone()
            if version > VERSION:
                raise StoreError(
                    f"{path} was written by a newer planloom (format {version}). Upgrade planloom."
                )
            if version == 0:
                db.executescript(SCHEMA)
            db.executescript("PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL;")
            db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield db
            if db.total_changes and write:
                db.execute("UPDATE state SET revision = randomblob(8)")  # outdates what searches remember
            db.execute("COMMIT")
    except (sqlite3.OperationalError, OSError) as error:
        raise StoreError(f"The knowledge base {path} cannot be used: {error}.") from error
    except sqlite3.DatabaseError as error:
        raise StoreError(
            f"The knowledge base {path} is damaged ({error}). Delete it and add your files again."
        ) from error
