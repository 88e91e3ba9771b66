"""Races planloom against LangGraph and Pydantic AI on the simulated model, with the log on.

    python -m benchmarks.race [--alone] [--crowd 200] [--throng 2000]

It measures orchestration, never intelligence. The peers are installed in a temporary folder, apart from
planloom, and are written the usual way, with the shortest prompts and no durable state.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks.peers import peers
from benchmarks.race.heat import Heat, heat
from benchmarks.workloads import JOBS

FIVE, DIAMOND = list(JOBS.values()), JOBS["diamond"]
OPTIONS = {
    "dag, DAG_EAGER_ANSWER": {"DAG_EAGER_ANSWER": "true"},
    "auto": {"RACE_MODE": "auto"},
}


@dataclass(frozen=True)
class Entry:
    alone: Heat
    crowd: Heat

    @property
    def cold_s(self) -> float:
        return min(self.alone.cold_s, self.crowd.cold_s)


def enter(engine: str, python: str, crowd: int, pace: float) -> Entry:
    entry = Entry(heat(engine, python, FIVE, pace), heat(engine, python, [DIAMOND] * crowd, pace))
    alone, many = entry.alone, entry.crowd
    each = "  ".join(f"{job} {ratio:.2f}" for job, ratio in zip(JOBS, alone.ratios, strict=True))
    print(f"{engine}\n  first token over the floor: {alone.mean:.3f} ({each})")
    print(f"  {alone.calls} model calls, {alone.chars:,} characters; cold start {entry.cold_s:.2f} CPU s")
    print(f"  {crowd} at once: {load(many)}", flush=True)
    return entry


def load(many: Heat) -> str:
    return (
        f"p95 {many.p95:.2f} over the floor, all done in {many.seconds:.1f} s, "
        f"{many.cpu_ms:.0f} CPU ms a run, {many.memory_mb:.0f} MB"
    )


def help_seconds() -> float:
    def once() -> float:
        began = time.perf_counter()
        subprocess.run(
            [Path(sys.executable).with_name("planloom"), "--help"], check=True, capture_output=True
        )
        return time.perf_counter() - began

    return statistics.median(once() for _ in range(5))


def compare(ours: Entry, langgraph: Entry) -> None:
    print("\nplanloom over LangGraph (target)")
    print(f"  CPU a run   {ours.crowd.cpu_ms / langgraph.crowd.cpu_ms:.2f} (0.33)")
    print(f"  cold start  {ours.cold_s / langgraph.cold_s:.2f} (0.33)")
    print(f"  memory      {ours.crowd.memory_mb / langgraph.crowd.memory_mb:.2f} (0.6)")
    seconds = help_seconds()
    print(f"  --help      {seconds / langgraph.cold_s:.2f} of its cold start (0.25); {seconds:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--alone", action="store_true", help="leave the peers out")
    parser.add_argument("--crowd", type=int, default=200, help="runs at once, for every engine")
    parser.add_argument("--throng", type=int, default=2000, help="runs at once, for planloom; 0 for none")
    parser.add_argument("--pace", type=float, default=1, help="multiplies the simulated times")
    options = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # every engine starts from bytecode, as users' do
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 65_536), most_files))

    print("floor: " + "  ".join(f"{name} {job.floor():.1f} s" for name, job in JOBS.items()))
    ours = enter("planloom", sys.executable, options.crowd, options.pace)
    if options.throng:
        throng = heat("planloom", sys.executable, [DIAMOND] * options.throng, options.pace)
        print(f"  {options.throng} at once: {load(throng)}")
    for name, settings in OPTIONS.items():
        one = heat("planloom", sys.executable, FIVE, options.pace, settings)
        print(
            f"  {name}: {one.mean:.3f} over the floor, {one.calls} calls, {one.chars:,} characters",
            flush=True,
        )
    if not options.alone:
        with peers() as python:
            langgraph = enter("langgraph", python, options.crowd, options.pace)
            enter("pydantic_ai", python, options.crowd, options.pace)
        compare(ours, langgraph)


if __name__ == "__main__":
    main()
