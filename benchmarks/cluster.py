"""What a cluster costs: time added to a step, throughput by workers, and the work behind one run.

    python -m benchmarks.cluster [steps] [throughput] [cost]

It starts Postgres, Temporal's development server and the workers on this machine, with the simulated model.
"""

import argparse
import asyncio
import json
import os
import statistics
import time
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path

from benchmarks.modelsim import ModelSim
from benchmarks.servers import OUR_SETTINGS, Cluster, LocalServer, PostgresServer, TemporalServer
from benchmarks.workloads import JOBS
from planloom import Engine
from planloom.tools.loading import load_tools

TOOLS = Path(__file__).with_name("cluster_tools.py")
JOB = JOBS["diamond"]
SLOTS, STEP_SECONDS = 4, 2  # a worker's fixed capacity, small enough that four fit on two cores


def engine_for(cluster: Cluster, **settings: str | None) -> Engine:
    return Engine(load_tools(TOOLS), workspace=cluster.workspace, settings=cluster.settings | settings)


def waiting(number: int, seconds: float, *needs: int) -> dict[str, object]:
    arguments = {"tool_hint": "wait", "tool_arguments": json.dumps({"seconds": seconds})}
    return {"id": f"s{number}", "task": "Wait.", "dependencies": [f"s{need}" for need in needs], **arguments}


async def step_times(engine: Engine, length: int) -> list[float]:
    """Milliseconds from the end of one step to the end of the next, when the steps take no time."""
    chain = [waiting(0, 0), *(waiting(number, 0, number - 1) for number in range(1, length + 1))]
    ends = [
        event.time
        async for event in engine.stream(JOB.goal, plan={"steps": chain})
        if event.type == "step_progress" and event.status == "completed"
    ]
    assert len(ends) == len(chain)
    return [(later - earlier) * 1000 for earlier, later in pairwise(ends)]


async def steps(cluster: Cluster, sizes: argparse.Namespace) -> None:
    for _ in range(2):
        cluster.launch("worker", "--tools", TOOLS)
    async with engine_for(cluster, PLANLOOM_TEMPORAL_ADDRESS=None, PLANLOOM_DATABASE_URL=None) as engine:
        alone = statistics.median(await step_times(engine, sizes.chain))
    async with engine_for(cluster) as engine:
        times = [each - alone for _ in range(3) for each in await step_times(engine, sizes.chain)]
    median, p95 = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    print(f"A step in a chain of {sizes.chain} takes {alone:.1f} ms in one process.")
    print(f"Two workers add {median:.0f} ms (median), {p95:.0f} ms (p95).")


async def throughput(cluster: Cluster, sizes: argparse.Namespace) -> None:
    plan = {"steps": [waiting(number, STEP_SECONDS) for number in range(SLOTS)]}
    print(f"Runs of {SLOTS} steps of {STEP_SECONDS} s, on workers with room for {SLOTS} steps:")
    started, base = 0, None
    async with engine_for(cluster) as engine:
        for workers in sizes.workers:
            for _ in range(workers - started):
                cluster.launch("worker", "--tools", TOOLS, PLANLOOM_WORKER_STEPS=str(SLOTS))
            started, runs, began = workers, sizes.runs * workers, time.perf_counter()
            results = await asyncio.gather(*(engine.run(JOB.goal, plan=plan) for _ in range(runs)))
            assert {result.status for result in results} == {"achieved"}
            rate = runs / (time.perf_counter() - began)
            base, use = base or rate, rate * STEP_SECONDS / workers
            print(f"  {workers}: {rate * 60:5.1f} runs a minute ({rate / base:.2f}×), {use:.0%} of capacity")


def cpu_seconds(server: LocalServer) -> float:
    """Of a process and its living children. Linux only."""
    assert server.process
    ticks = 0
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            fields = path.read_text().rpartition(")")[2].split()
        except OSError:
            continue  # it has just ended
        if server.process.pid in (int(path.parent.name), int(fields[1])):
            ticks += int(fields[11]) + int(fields[12])
    return ticks / os.sysconf("SC_CLK_TCK")


def counters(cluster: Cluster, parts: Mapping[str, LocalServer]) -> dict[str, float]:
    query = f"TaskQueue STARTS_WITH '{cluster.settings['PLANLOOM_TEMPORAL_QUEUE']}'"
    while True:  # the list is a moment behind
        listed = json.loads(cluster.temporal.command("workflow", "list", "-q", query, "-o", "json").stdout)
        if listed and all("closeTime" in workflow for workflow in listed):
            break
    [[events, size, seconds, commits, journal]] = cluster.query(
        """SELECT count(*), sum(length(body)), (SELECT sum(updated - created) FROM runs),
           (SELECT sum(number) FROM last_commits), pg_current_wal_lsn() - '0/0' FROM events"""
    )
    return {
        "seconds": seconds,
        "events": events,
        "kB of events": size / 1000,
        "Postgres commits, shared with other runs": float(commits),
        "kB of Postgres's write-ahead log": float(journal) / 1000,
        "activities, each in a workflow of its own": len(listed),
        "Temporal history events": sum(int(workflow["historyLength"]) for workflow in listed),
        "Temporal state transitions": sum(int(workflow["stateTransitionCount"]) for workflow in listed),
    } | {f"ms of CPU in {name}": cpu_seconds(part) * 1000 for name, part in parts.items()}


async def cost(cluster: Cluster, sizes: argparse.Namespace) -> None:
    worker, runs = cluster.launch("worker", "--tools", TOOLS), sizes.costed
    parts = {"the worker": worker, "Postgres": cluster.postgres, "Temporal": cluster.temporal}
    async with engine_for(cluster) as engine:
        await engine.run(JOB.goal, mode="dag")
        before = counters(cluster, parts)
        results = await asyncio.gather(*(engine.run(JOB.goal, mode="dag") for _ in range(runs)))
        assert {result.status for result in results} == {"achieved"}
        after = counters(cluster, parts)
    print(f"A run of {len(JOB.steps)} steps and {results[0].usage.calls} model calls, {runs} at once:")
    for name in after:
        print(f"  {(after[name] - before[name]) / runs:8.1f} {name}")


def main() -> None:
    parts = {"steps": (steps, 0), "throughput": (throughput, 0), "cost": (cost, 1)}  # with the model's pace
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", help="all three by default")
    parser.add_argument("--chain", type=int, default=40, help="steps in the chain")
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2, 4], help="for throughput, rising")
    parser.add_argument("--runs", type=int, default=12, help="runs for each worker, for throughput")
    parser.add_argument("--costed", type=int, default=30, help="runs at once, for cost")
    sizes = parser.parse_args()
    chosen = sizes.parts or parts
    if unknown := set(chosen) - parts.keys():
        parser.error(f"there is no part {unknown.pop()}")
    for name in list(filter(OUR_SETTINGS.match, os.environ)):
        del os.environ[name]
    with PostgresServer() as postgres, TemporalServer() as temporal:
        for measure, pace in map(parts.__getitem__, chosen):
            with ModelSim([JOB], pace=pace) as sim, Cluster(postgres, temporal, sim.env) as cluster:
                os.chdir(cluster.workspace)  # away from any .env
                asyncio.run(measure(cluster, sizes))
                os.chdir(TOOLS.parent)


if __name__ == "__main__":
    main()
