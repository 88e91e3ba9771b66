"""The knowledge base: documents as passages, searched by words and by meaning."""

import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from planloom.common.settings import Section, Settings
from planloom.tools.files.documents import Part
from planloom.tools.knowledge import embeddings
from planloom.tools.knowledge.database import MAX_QUERY_CHARS, connect, index_text
from planloom.tools.knowledge.passages import Passage, split
from planloom.tools.knowledge.ranking import Ranker, fuse, pack

Method = Literal["fused", "words", "meaning"]
EMBEDDING_BATCH = 32


class KnowledgeSettings(Section):
    planloom_embedding_model: str = embeddings.DEFAULT_MODEL  # or "none"


def embedding_model(settings: Settings) -> str | None:
    name = settings.read(KnowledgeSettings).planloom_embedding_model
    return None if name.lower() == "none" else name


@dataclass(frozen=True)
class Document:
    location: str
    passages: int
    added: float


@dataclass(frozen=True)
class Hit:
    location: str
    label: str
    text: str

    @property
    def citation(self) -> str:
        return f"{self.location}, {self.label}" if self.label else self.location


@dataclass(frozen=True)
class Found:
    hits: list[Hit]
    notice: str | None = None  # why search by meaning was left out


class KnowledgeBase:
    """Every method blocks, and may be called from any thread."""

    def __init__(self, path: Path, settings: Settings) -> None:
        self.path = path
        self.embedding_model = embedding_model(settings)
        self._ranker = Ranker(b"")

    def documents(self) -> list[Document]:
        with connect(self.path) as db:
            rows = db.execute(
                """SELECT location, count(id), added FROM documents LEFT JOIN passages USING (location)
                   GROUP BY location ORDER BY location"""
            )
            return [Document(*row) for row in rows]

    def hashes(self) -> dict[str, str]:
        with connect(self.path) as db:
            return dict(db.execute("SELECT location, digest FROM documents"))

    def put(self, location: str, content_hash: str, passages: Sequence[Passage]) -> None:
        """Adds or replaces a document. Passages that it already had keep their vectors."""
        with connect(self.path, write=True) as db:
            db.execute(
                "INSERT INTO documents VALUES (?, ?, ?) "
                "ON CONFLICT (location) DO UPDATE SET digest = excluded.digest, added = excluded.added",
                (location, content_hash, time.time()),
            )
            rows = db.execute("SELECT label, text, id FROM passages WHERE location = ?", (location,))
            old = {Passage(label, text): passage_id for label, text, passage_id in rows}
            for passage in dict.fromkeys(passages):
                if old.pop(passage, None) is None:
                    row = db.execute("INSERT INTO passages VALUES (NULL, ?, ?, ?)", (location, *passage))
                    terms = index_text(_titled(location, *passage))
                    db.execute("INSERT INTO words (rowid, terms) VALUES (?, ?)", (row.lastrowid, terms))
            db.executemany("DELETE FROM passages WHERE id = ?", [(gone,) for gone in old.values()])

    def put_texts(self, texts: Iterable[tuple[str, str]]) -> None:
        """Adds texts that have a title and no file. Those with the same title make one document."""
        documents: dict[str, list[Part]] = defaultdict(list)
        for title, text in texts:
            documents[title].append(Part(None, text))
        for title, parts in documents.items():
            self.put(title, "", split(parts))

    def remove(self, locations: Sequence[str]) -> None:
        if locations:
            with connect(self.path, write=True) as db:
                db.executemany("DELETE FROM documents WHERE location = ?", [(each,) for each in locations])

    def embed(self, progress: Callable[[int, int], None] = lambda done, total: None) -> None:
        """Gives a vector to each passage that lacks one. Raises `NoEmbeddings`; stopping loses one batch."""
        if self.embedding_model is None or not self.path.exists():
            return
        embedder = embeddings.load(self.embedding_model, download=True)
        with connect(self.path, write=True) as db:
            if db.execute("SELECT embedding_model FROM state").fetchone() != (embedder.name,):
                db.execute("DELETE FROM vectors")
                db.execute("UPDATE state SET embedding_model = ?", (embedder.name,))
            waiting = [
                each for (each,) in db.execute("SELECT id FROM passages EXCEPT SELECT id FROM vectors")
            ]
        for start in range(0, len(waiting), EMBEDDING_BATCH):
            progress(start, len(waiting))
            self._embed_batch(embedder, waiting[start : start + EMBEDDING_BATCH])
        if waiting:
            progress(len(waiting), len(waiting))

    def _embed_batch(self, embedder: embeddings.Embedder, ids: list[int]) -> None:
        with connect(self.path) as db:
            found = _passages(db, ids)
        if not found:
            return
        vectors = embedder.passages([_titled(hit.location, hit.label, hit.text) for hit in found.values()])
        with connect(self.path, write=True) as db:
            # Another process may meanwhile have removed a passage or changed the model.
            db.executemany(
                "INSERT OR IGNORE INTO vectors SELECT id, ?, ? FROM passages, state "
                "WHERE id = ? AND embedding_model = ?",
                [(*pack(v), each, embedder.name) for each, v in zip(found, vectors, strict=True)],
            )

    def search(self, query: str, limit: int = 5, method: Method = "fused") -> Found:
        query = query[:MAX_QUERY_CHARS].encode(errors="replace").decode()
        by_words: list[int] = []
        by_meaning: list[int] = []
        notice = None
        with connect(self.path) as db, ThreadPoolExecutor(1) as beside:
            model, revision = db.execute("SELECT embedding_model, revision FROM state").fetchone()
            ranker = self._ranker = self._ranker if self._ranker.revision == revision else Ranker(revision)
            embedding = None
            if method != "words" and model and self.embedding_model:
                # The query takes the model that made the stored vectors, whatever the setting says by now.
                embedding = beside.submit(lambda: embeddings.load(model, download=False).query(query))
            if method != "meaning":
                by_words = ranker.by_words(db, query)
            try:
                if embedding and (vector := embedding.result()) is not None:
                    by_meaning = ranker.by_meaning(db, vector)
            except embeddings.NoEmbeddings as error:
                notice = f"Search by meaning was left out. {error}"
            if method == "meaning" and not embedding:
                notice = "There are no embeddings to search. `planloom kb add` makes them, or says why not."
            return Found(list(_passages(db, fuse(by_words, by_meaning)[:limit]).values()), notice)


def _passages(db: sqlite3.Connection, ids: Sequence[int]) -> dict[int, Hit]:
    sql = "SELECT location, label, text FROM passages WHERE id = ?"
    return {each: Hit(*row) for each in ids for row in db.execute(sql, (each,))}


def _titled(location: str, label: str, text: str) -> str:
    """A passage is also found by its document's name and its heading."""
    name = Path(location).stem if Path(location).is_absolute() else location
    return "\n".join(filter(None, (name, label, text)))
