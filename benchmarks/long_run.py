"""The CPU time and log size of a long `react` run against a short one: `python -m benchmarks.long_run`.

The model is scripted. Each turn reads 2 kB, or makes a call with a side effect.
"""

import argparse
import asyncio
import itertools
import sqlite3
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from planloom import Engine, tool
from planloom.testing import FunctionModel, call


@tool(read_only=True)
def read(page: int) -> str:
    return " ".join(str(hash((page, word)) % 10**7) for word in range(250))


def write(page: int) -> str:
    return f"Wrote page {page}."


def stored_bytes(home: Path) -> int:
    with closing(sqlite3.connect(home / "log.sqlite3")) as db:
        tables = [name for [name] in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        rows = (row for table in tables for row in db.execute(f"SELECT * FROM {table}"))
        return sum(len(value) for row in rows for value in row if isinstance(value, str | bytes))


async def measure(turns: int) -> tuple[float, int]:
    pages = itertools.count(1)

    def reply(request):
        if request.purpose != "turn":
            return "Notes."
        return call(("read", "write")[page % 2], page=page) if (page := next(pages)) < turns else "Done."

    with tempfile.TemporaryDirectory() as home:
        settings = {"PLANLOOM_HOME": home, "REACT_MAX_ITERATIONS": turns}
        async with Engine([read, write], model=FunctionModel(reply), settings=settings) as engine:
            await engine.runs()  # opening the log is no part of a run
            started = time.process_time()
            result = await engine.run("Go through the pages.", mode="react")
            seconds = time.process_time() - started
        assert result.status == "achieved", result.error
        return seconds, stored_bytes(Path(home))


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, nargs=2, default=[10, 100])
    parser.add_argument("--rounds", type=int, default=9)
    given = parser.parse_args()
    await measure(2)  # imports and templates
    rounds = [[await measure(turns) for turns in given.turns] for _ in range(given.rounds)]
    print("| Turns | CPU ms | Log bytes |\n|---|---|---|")
    medians = [list(map(statistics.median, zip(*runs, strict=True))) for runs in zip(*rounds, strict=True)]
    for turns, (seconds, size) in zip(given.turns, medians, strict=True):
        print(f"| {turns} | {seconds * 1000:.1f} | {size:.0f} |")
    short, long = medians
    print(f"| ratio | {long[0] / short[0]:.1f} | {long[1] / short[1]:.1f} |")


if __name__ == "__main__":
    asyncio.run(main())
