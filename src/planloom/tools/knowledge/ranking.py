"""Ranks passages by words, by meaning, and by both. Each ranking is a list of passage ids, best first."""

import json
import sqlite3
from collections import defaultdict
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from planloom.tools.knowledge.database import query_terms

DEPTH = 50  # how many passages each method puts forward
MAX_SCORED = 5000  # BM25 costs a microsecond or two for each passage that matches
SHORTLIST = 400  # passages whose whole vectors are compared with the query's
MIN_SIMILARITY = 0.15  # below this, the nearest passage is about something else


def pack(vector: NDArray[np.float32]) -> tuple[bytes, bytes]:
    """A vector as it is stored: its signs, padded to whole 64-bit words, and its values."""
    signs = np.packbits(vector > 0).tobytes()
    return signs + bytes(-len(signs) % 8), vector.astype("<f4").tobytes()


class Ranker:
    """Remembers what makes searching quick, for as long as the knowledge base stays at one revision."""

    def __init__(self, revision: bytes) -> None:
        self.revision = revision
        self._common: set[str] = set()
        self._signs: Signs | None = None

    def by_words(self, db: sqlite3.Connection, query: str) -> list[int]:
        """BM25 over the query's rarest terms. In a large index, the commonest cost most and say least."""
        counts = {term: count for term in query_terms(query) if (count := self._count(db, term))}
        terms = sorted(counts, key=counts.__getitem__)
        rare = terms[: sum(total <= MAX_SCORED for total in accumulate(counts[term] for term in terms))]
        if rare:
            return _best(db, " OR ".join(rare))
        return (_best(db, " AND ".join(terms)) or _best(db, terms[0])) if terms else []

    def by_meaning(self, db: sqlite3.Connection, query: NDArray[np.float32]) -> list[int]:
        self._signs = self._signs or Signs(db)
        sql = "SELECT id, vector FROM vectors WHERE id IN (SELECT value FROM json_each(?))"
        rows = db.execute(sql, (json.dumps(self._signs.nearest(query)),)).fetchall()
        vectors = np.frombuffer(b"".join(vector for _, vector in rows), dtype="<f4").reshape(-1, len(query))
        similarities = np.einsum("ij,j->i", vectors, query)  # too small a product to be worth BLAS's threads
        return [rows[i][0] for i in np.argsort(-similarities)[:DEPTH] if similarities[i] >= MIN_SIMILARITY]

    def _count(self, db: sqlite3.Connection, term: str) -> int:
        """How many passages have the term, counting no further than matters."""
        if term in self._common:
            return MAX_SCORED + 1
        sql = "SELECT count(*) FROM (SELECT 1 FROM words WHERE words MATCH ? LIMIT ?)"
        [count] = db.execute(sql, (term, MAX_SCORED + 1)).fetchone()
        if count > MAX_SCORED:
            self._common.add(term)
        return int(count)


def _best(db: sqlite3.Connection, expression: str) -> list[int]:
    sql = """SELECT id FROM (SELECT rowid AS id, bm25(words) AS score FROM words WHERE words MATCH ? LIMIT ?)
             ORDER BY score, id LIMIT ?"""
    return [passage for (passage,) in db.execute(sql, (expression, MAX_SCORED, DEPTH))]


class Signs:
    """One bit for each dimension of every vector: small enough to keep in memory and scan for each query."""

    def __init__(self, db: sqlite3.Connection) -> None:
        rows = db.execute("SELECT id, signs FROM vectors INDEXED BY all_signs").fetchall()
        self._ids = np.array([passage for passage, _ in rows], dtype=np.int64)
        words = np.frombuffer(b"".join(signs for _, signs in rows), dtype=np.uint64)
        self._columns = words.reshape(len(rows), -1 if rows else 0).T.copy()

    def nearest(self, query: NDArray[np.float32]) -> list[int]:
        if len(self._ids) <= SHORTLIST:
            return list(self._ids.tolist())
        distances = np.zeros(len(self._ids), dtype=np.uint16)
        for column, word in zip(self._columns, np.frombuffer(pack(query)[0], dtype=np.uint64), strict=True):
            distances += np.bitwise_count(column ^ word)
        return list(self._ids[np.argpartition(distances, SHORTLIST)[:SHORTLIST]].tolist())


def fuse(*rankings: list[int]) -> list[int]:
    """Reciprocal rank fusion, with its customary constant."""
    scores: dict[int, float] = defaultdict(float)
    for ranking in rankings:
        for rank, passage in enumerate(ranking, 1):
            scores[passage] += 1 / (60 + rank)
    return sorted(scores, key=scores.__getitem__, reverse=True)
