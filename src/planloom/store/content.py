"""Content-addressed storage: large data is kept once, by its SHA-256, for as long as a run refers to it.

An event's long values go there too, so that a log grows with what is new in it. Such a value is cut into
chunks, and its index is the list of their hashes. The event's body has `null` in the value's place, and lists
under `KEY` the path, the form and the index of each one.
"""

import hashlib
import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from pydantic_core import to_json

from planloom.errors import UsageError
from planloom.store.database import Database, chunks, key, marks

Content = dict[str, bytes]  # by hash
REQUEST_MARK = b"request\0"  # begins every stored part of a request, so that those can be deleted alone
MAX_CONTENT_BYTES = 200_000_000
MAX_SHARED_STATEMENT_BYTES = 100_000  # anything larger is inserted alone
# Postgres locks a row that is already there, so that nobody frees it before the reference is committed.
KEEP = "ON CONFLICT (sha256) DO UPDATE SET sha256 = excluded.sha256 WHERE FALSE"
KEY = "$long"
LONG = 4096  # characters
MAX_WIDTH, MAX_DEPTH = 32, 8  # a wider or deeper list or object is stored as one value
MIN_CHUNK, MAX_CHUNK = 2048, 65536
MULTIPLIER = 0x9E3779B97F4A7C15F39CC0605CEDC835
BOUNDARY = re.compile(rb"\xa5[\x10-\x1f]")  # once in 4,096 bytes
REMEMBERED_VALUES = 8

Path = list[str | int]
Load = Callable[[Collection[str]], Content]


def content_hash(data: bytes) -> str:
    if len(data) > MAX_CONTENT_BYTES:
        raise UsageError(
            f"{len(data):,} bytes are too many to store with a run; the limit is {MAX_CONTENT_BYTES:,}."
        )
    return hashlib.sha256(data).hexdigest()


def save(db: Database, by_run: Mapping[str, Content]) -> None:
    rows = sorted({sha256: data for content in by_run.values() for sha256, data in content.items()}.items())
    db.insert("content", [row for row in rows if len(row[1]) <= MAX_SHARED_STATEMENT_BYTES], KEEP)
    for row in rows:
        if len(row[1]) > MAX_SHARED_STATEMENT_BYTES:
            db.insert("content", [row], KEEP)
    references = [(run_id, sha256) for run_id, content in by_run.items() for sha256 in content]
    db.insert("content_refs", references, "ON CONFLICT DO NOTHING")


def load(db: Database, run_id: str, hashes: Collection[str]) -> Content:
    """Those of the hashes that the run refers to."""
    return {
        sha256: data
        for chunk in chunks([key(sha256) for sha256 in hashes])
        for sha256, data in db.execute(
            f"""SELECT sha256, data FROM content_refs JOIN content USING (sha256)
                WHERE run_id = ? AND sha256 IN {marks(chunk)}""",
            [key(run_id), *chunk],
        )
    }


def referred_to(db: Database, run_id: str) -> list[str]:
    return [sha256 for [sha256] in db.execute("SELECT sha256 FROM content_refs WHERE run_id = ?", [run_id])]


def requests_of(db: Database, run_id: str) -> list[str]:
    rows = db.execute(
        """SELECT sha256 FROM content_refs JOIN content USING (sha256)
           WHERE run_id = ? AND substr(data, 1, ?) = ?""",
        [run_id, len(REQUEST_MARK), REQUEST_MARK],
    )
    return [sha256 for [sha256] in rows]


def release(db: Database, run_id: str, hashes: Collection[str]) -> None:
    """Drops the run's references, and the content that they were the last to keep."""
    for chunk in chunks(sorted(hashes)):
        among = f"sha256 IN {marks(chunk)}"
        db.execute(f"SELECT 1 FROM content WHERE {among} ORDER BY sha256 {db.for_update}", chunk)
        db.execute(f"DELETE FROM content_refs WHERE run_id = ? AND {among}", [run_id, *chunk])
        db.execute(
            f"""DELETE FROM content WHERE {among}
                AND NOT EXISTS (SELECT 1 FROM content_refs WHERE content_refs.sha256 = content.sha256)""",
            chunk,
        )


class Packer:
    """Gathers the content that one run has yet to commit."""

    def __init__(self) -> None:
        self.new: Content = {}
        self._known: set[str] = set()
        self._indexes: dict[str, str] = {}  # of the latest values, since a fan-out repeats them

    def put(self, data: bytes) -> str:
        sha256 = content_hash(data)
        if sha256 not in self._known:
            self._known.add(sha256)
            self.new[sha256] = data
        return sha256

    def take(self) -> Content:
        new, self.new = self.new, {}
        return new

    def pack(self, body: str) -> str:
        if len(body) < LONG:
            return body
        moved: list[tuple[Path, str, str]] = []
        fields = {name: self._shorten(value, [name], moved) for name, value in json.loads(body).items()}
        return to_json(fields | {KEY: moved}).decode() if moved else body

    def _shorten(self, value: Any, path: Path, moved: list[tuple[Path, str, str]]) -> Any:
        if not isinstance(value, str | list | dict):
            return value
        if not isinstance(value, str) and len(value) <= MAX_WIDTH and len(path) < MAX_DEPTH:
            if isinstance(value, list):
                return [self._shorten(each, [*path, n], moved) for n, each in enumerate(value)]
            return {name: self._shorten(each, [*path, name], moved) for name, each in value.items()}
        form, text = ("text", value) if isinstance(value, str) else ("json", to_json(value).decode())
        if len(text) < LONG:
            return value
        moved.append((path, form, self._index(text)))
        return None

    def _index(self, text: str) -> str:
        index = self._indexes.pop(text, None)
        index = index or self.put(" ".join(map(self.put, split(text.encode()))).encode())
        self._indexes[text] = index
        if len(self._indexes) > REMEMBERED_VALUES:
            del self._indexes[next(iter(self._indexes))]
        return index


class Unpacker:
    """Puts long values back. Events that hold the same one share it."""

    def __init__(self, load: Load) -> None:
        self._load = load
        self._values: dict[tuple[str, str], Any] = {}

    def unpack(self, fields: dict[str, Any]) -> None:
        for path, form, index in fields.pop(KEY):
            if (form, index) not in self._values:
                hashes = self.chunks_of(index)
                found = self._load(set(hashes))
                text = b"".join(found[sha256] for sha256 in hashes).decode()
                self._values[form, index] = text if form == "text" else json.loads(text)
            holder: Any = fields
            for part in path[:-1]:
                holder = holder[part]
            holder[path[-1]] = self._values[form, index]

    def chunks_of(self, index: str) -> list[str]:
        return self._load([index])[index].decode().split()


def split(data: bytes) -> Iterator[bytes]:
    """Content-defined chunking: texts that differ in one place share all their other chunks."""
    # A rolling hash in one multiplication: each byte of the product depends on the 16 or so before it.
    hashes = (int.from_bytes(data, "little") * MULTIPLIER).to_bytes(len(data) + 16, "little")
    start = 0
    while start < len(data):
        boundary = BOUNDARY.search(hashes, start + MIN_CHUNK, start + MAX_CHUNK)
        end = boundary.end() if boundary else start + MAX_CHUNK
        yield data[start:end]
        start = end
