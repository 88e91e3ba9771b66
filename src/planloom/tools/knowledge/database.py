"""The knowledge base's SQLite file, and how text is tokenized for its full-text index.

Each use opens its own connection, so any thread or process may use it.
"""

import re
import sqlite3
import unicodedata
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from planloom.common.sqlite import use_wal
from planloom.errors import StoreError
from planloom.tools.files.workspace import normalize

VERSION = 1  # covers the tables, how text is cut into terms, and how vectors are packed
SCHEMA = f"""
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
# Scripts whose words are not set apart by spaces: Thai, Lao, Myanmar, Khmer, kana, Han and Hangul.
UNSPACED = re.compile(
    "[\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ece\u1000-\u103f\u1780-\u17d3\u3005-\u3007\u3041-\u3096\u309d-\u309f"
    "\u30a1-\u30fa\u30fc-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7a3\uf900-\ufaff\U00020000-\U000323af]+"
)
MAX_QUERY_CHARS = 2000
MAX_QUERY_TERMS = 64
BUSY_SECONDS = 30


@contextmanager
def connect(path: Path, *, write: bool = False) -> Iterator[sqlite3.Connection]:
    """One transaction. A knowledge base that does not exist reads as empty until the first write."""
    try:
        if write and not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.touch(mode=0o600)  # SQLite gives its side files the same mode
        target = path if path.exists() else ":memory:"
        with closing(sqlite3.connect(target, timeout=BUSY_SECONDS, isolation_level=None)) as db:
            [version] = db.execute("PRAGMA user_version").fetchone()
            if version > VERSION:
                raise StoreError(
                    f"{path} was written by a newer planloom (format {version}). Upgrade planloom."
                )
            if version == 0:
                use_wal(db, BUSY_SECONDS)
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


def index_text(text: str) -> str:
    """Unspaced scripts become overlapping pairs, then their last letter, so every letter starts a term."""
    return UNSPACED.sub(lambda run: f" {' '.join(_pairs(run[0]))} {run[0][-1]} ", normalize(text))


def query_terms(query: str) -> list[str]:
    """The query's words, each quoted for FTS5, so that nothing typed is read as syntax."""
    text = UNSPACED.sub(
        lambda run: f" {' '.join(_pairs(run[0])) or run[0]} ", normalize(query[:MAX_QUERY_CHARS])
    )
    words = "".join(c if unicodedata.category(c)[0] in "LNM" else " " for c in text).split()
    quoted = (f'"{word}"*' if len(word) == 1 and UNSPACED.match(word) else f'"{word}"' for word in words)
    return list(dict.fromkeys(quoted))[:MAX_QUERY_TERMS]


def _pairs(run: str) -> list[str]:
    return [run[start : start + 2] for start in range(len(run) - 1)]
