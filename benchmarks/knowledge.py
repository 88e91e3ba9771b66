"""The knowledge base's speed and recall.

    python -m benchmarks.knowledge speed [--passages 100000]
    python -m benchmarks.knowledge recall hotpotqa_comparison.jsonl hotpotqa_bridge.jsonl

`speed` uses made-up passages whose words follow Zipf's law, as English does. Their vectors are random,
since embedding them would take an hour; each query is embedded by the real model.
`recall` puts every paragraph of the given HotpotQA files into one knowledge base, and counts the questions
whose top five hits hold the answer. Questions answered yes or no are left out.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

from planloom.common.settings import Settings
from planloom.evaluation.questions import read_questions
from planloom.evaluation.scoring import contains
from planloom.tools.knowledge import embeddings, ranking
from planloom.tools.knowledge.base import KnowledgeBase
from planloom.tools.knowledge.database import connect
from planloom.tools.knowledge.passages import Passage

METHODS = ("words", "meaning", "fused")
VOCABULARY, PASSAGE_WORDS, PASSAGES_A_DOCUMENT = 100_000, 120, 500


def speed(base, passages, queries):
    random = np.random.default_rng(1)
    letters = np.array(list("abcdefghijklmnopqrstuvwxyz"))
    words = np.array(["".join(random.choice(letters, size)) for size in random.integers(3, 9, VOCABULARY)])
    shares = np.cumsum(1 / np.arange(1, VOCABULARY + 1))

    def text(length):
        return " ".join(words[np.searchsorted(shares, random.random(length) * shares[-1])].tolist())

    began = time.perf_counter()
    for start in range(0, passages, PASSAGES_A_DOCUMENT):
        count = min(PASSAGES_A_DOCUMENT, passages - start)
        base.put(f"document {start}", "", [Passage("", text(PASSAGE_WORDS)) for _ in range(count)])
    print(f"{passages:,} passages of {PASSAGE_WORDS} words indexed in {time.perf_counter() - began:.0f} s")
    width = len(embeddings.load(base.embedding_model, download=True).query("width"))
    with connect(base.path, write=True) as db:
        db.execute("UPDATE state SET embedding_model = ?", (base.embedding_model,))
        vectors = (random.standard_normal(width, dtype=np.float32) / width**0.5 for _ in range(passages))
        rows = ((number, *ranking.pack(vector)) for number, vector in enumerate(vectors, 1))
        db.executemany("INSERT INTO vectors VALUES (?, ?, ?)", rows)

    texts = [text(length) for length in random.integers(2, 21, queries)]
    print(f"{queries} queries of 2 to 20 words; {base.path.stat().st_size / 1e6:.0f} MB on disk")
    print(f"{'method':8}  {'first':>7}  {'median':>7}  {'p95':>7}  {'CPU':>7}  (ms)")
    for method in METHODS:
        times, cpu = [], []
        for query in texts:
            began, used = time.perf_counter(), time.process_time()
            base.search(query, method=method)
            times.append((time.perf_counter() - began) * 1000)
            cpu.append((time.process_time() - used) * 1000)
        figures = (
            times[0],
            statistics.median(times),
            statistics.quantiles(times, n=20)[-1],
            statistics.median(cpu),
        )
        print(f"{method:8}", *(f"{figure:7.1f}" for figure in figures), sep="  ")


def recall(base, files, limit):
    sets = {file.name: read_questions(file)[:limit] for file in files}
    paragraphs = {each for questions in sets.values() for question in questions for each in question.context}
    base.put_texts(sorted(paragraphs))
    base.embed()
    print(f"{len(paragraphs):,} paragraphs; questions whose top five hits hold the answer:")
    for name, questions in sets.items():
        asked = [question for question in questions if question.answers[0] not in ("yes", "no")]
        for method in METHODS:
            held = sum(
                any(
                    contains(hit.text, question.answers[0])
                    for hit in base.search(question.text, 5, method).hits
                )
                for question in asked
            )
            print(f"{name}  {method:8} {held:3} of {len(asked)}  {held / len(asked):.0%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    measure_speed = commands.add_parser("speed")
    measure_speed.add_argument("--passages", type=int, default=100_000)
    measure_speed.add_argument("--queries", type=int, default=200)
    measure_recall = commands.add_parser("recall")
    measure_recall.add_argument("files", type=Path, nargs="+")
    measure_recall.add_argument("--questions", type=int, help="how many of each file; all by default")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        base = KnowledgeBase(Path(folder, "knowledge.db"), Settings())
        if arguments.command == "speed":
            speed(base, arguments.passages, arguments.queries)
        else:
            recall(base, arguments.files, arguments.questions)


if __name__ == "__main__":
    main()
