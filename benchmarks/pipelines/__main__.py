"""Written plans beside LangGraph, in CPU time: many direct steps, and running a batch again.

    python -m benchmarks.pipelines [direct] [reuse] [--steps 1000 10000] [--items 300 3000]

Each figure comes from a process of its own, after a small run that warms it up. Both engines keep their state
in SQLite. The batch's model is a function that answers at once.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.peers import peers

MAX_SECONDS = 120


def measure(python: str, engine: str, *arguments: object) -> dict:
    with tempfile.TemporaryDirectory() as home:
        command = [python, Path(__file__).with_name(f"with_{engine}.py"), *map(str, arguments)]
        environment = os.environ | {"PLANLOOM_HOME": f"{home}/log", "LANGSMITH_TRACING": "false"}
        options = {"env": environment, "cwd": home, "stdout": subprocess.PIPE, "timeout": MAX_SECONDS}
        done = subprocess.run(command, check=True, **options)
    return json.loads(done.stdout)


def direct(python: str, sizes: list[int]) -> None:
    """Ten chains side by side, in which each step adds one to the last."""
    for steps in sizes:
        ours = measure(sys.executable, "planloom", "direct", steps)["cpu"]
        try:
            theirs = measure(python, "langgraph", "direct", steps)["cpu"]
        except subprocess.TimeoutExpired:
            print(f"{steps:>6} steps: planloom {ours:.2f} s; LangGraph had not ended after {MAX_SECONDS} s")
            continue
        print(
            f"{steps:>6} steps: planloom {ours:.2f} s, LangGraph {theirs:.2f} s, {ours / theirs:.2f}x",
            flush=True,
        )


def reuse(python: str, sizes: list[int]) -> None:
    """An agent reads each file. Then 2% of them change and it runs again, for planloom a month later too."""
    for items in sizes:
        for engine, its_python in ("planloom", sys.executable), ("langgraph", python):
            try:
                found = measure(its_python, engine, "reuse", items)
            except subprocess.TimeoutExpired:
                print(f"{items:>5} items, {engine}: had not ended after {MAX_SECONDS} s")
                continue
            print(
                f"{items:>5} items, {engine}: {found['again']} of {found['first']} calls "
                f"({found['again'] / found['first']:.1%}), {found['cpu']:.2f} CPU s, "
                f"noticed {found['noticed']} of {items // 50} changes",
                flush=True,
            )
            if "later" in found:
                print(
                    f"30 days later: {found['later']} calls ({found['later'] / found['first']:.1%}), "
                    f"noticed {found['noticed_later']} of {items // 50} further changes"
                )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", help="both by default")
    parser.add_argument("--steps", type=int, nargs="+", default=[1000, 10_000], help="multiples of 10")
    parser.add_argument("--items", type=int, nargs="+", default=[300, 3000], help="multiples of 50")
    options = parser.parse_args()
    parts = {"direct": (direct, options.steps), "reuse": (reuse, options.items)}
    if unknown := set(options.parts) - parts.keys():
        parser.error(f"there is no part {unknown.pop()}")
    with peers() as python:
        for benchmark, sizes in map(parts.__getitem__, options.parts or parts):
            benchmark(python, sizes)


if __name__ == "__main__":
    main()
