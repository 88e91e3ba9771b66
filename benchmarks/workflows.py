"""Real task graphs, run as plans of direct steps that sleep for their recorded times, scaled down.

    python -m benchmarks.workflows FOLDER

FOLDER holds JSON files of the form {"tasks": [{"id": …, "seconds": …, "parents": […]}, …]}, such as can be
made from the WfCommons project's WfInstances. A run is timed from `Engine.run` to its last step's end, with
the log on SQLite. The last two columns are computed and have no overhead, so they compare orders alone.
"""

import argparse
import asyncio
import heapq
import json
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path

from planloom import Engine, Plan, Step, tool
from planloom.testing import ScriptedModel

SLOTS = 5


@dataclass(frozen=True)
class Workflow:
    seconds: dict[str, float]
    parents: dict[str, list[str]]

    @classmethod
    def read(cls, path: Path) -> "Workflow":
        tasks = json.loads(path.read_text(encoding="utf-8"))["tasks"]
        return cls(
            {task["id"]: task["seconds"] for task in tasks}, {task["id"]: task["parents"] for task in tasks}
        )

    def lower_bound(self, slots: int) -> float:
        """The critical path, or the work shared evenly among the slots if that takes longer."""
        ends: dict[str, float] = {}
        for id_ in TopologicalSorter(self.parents).static_order():
            ends[id_] = self.seconds[id_] + max((ends[parent] for parent in self.parents[id_]), default=0)
        return max(*ends.values(), sum(self.seconds.values()) / slots)

    def chains(self) -> dict[str, int]:
        lengths = dict.fromkeys(self.seconds, 1)
        for id_ in reversed(list(TopologicalSorter(self.parents).static_order())):
            for parent in self.parents[id_]:
                lengths[parent] = max(lengths[parent], lengths[id_] + 1)
        return lengths

    def computed(self, slots: int, rank: Callable[[str], object]) -> float:
        """Its time over the lower bound, if a free slot always took the ready task of lowest rank."""
        graph, now, ready, running = TopologicalSorter(self.parents), 0.0, [], []
        graph.prepare()
        while graph.is_active():
            for id_ in graph.get_ready():
                heapq.heappush(ready, (rank(id_), id_))
            while ready and len(running) < slots:
                id_ = heapq.heappop(ready)[1]
                heapq.heappush(running, (now + self.seconds[id_], id_))
            now, id_ = heapq.heappop(running)
            graph.done(id_)
        return now / self.lower_bound(slots)


async def measured(workflow: Workflow, slots: int, bound: float) -> float:
    """The time taken over the lower bound, with times scaled so that the bound is `bound` seconds."""
    scale, ends = bound / workflow.lower_bound(slots), []

    @tool(read_only=True)
    async def work(seconds: float) -> None:
        await asyncio.sleep(seconds)
        ends.append(time.perf_counter())

    steps = [
        Step(
            id=id_,
            task=id_,
            dependencies=workflow.parents[id_],
            tool_hint="work",
            tool_arguments={"seconds": seconds * scale},
        )
        for id_, seconds in workflow.seconds.items()
    ]
    with tempfile.TemporaryDirectory() as home:
        settings = {"MAX_CONCURRENCY": slots, "PLANLOOM_HOME": home, "DAG_STEP_TIMEOUT": bound * 100}
        async with Engine([work], model=ScriptedModel(), settings=settings) as engine:
            await engine.run("Open the log", mode="direct")
            began = time.perf_counter()
            await engine.run("Run the workflow", plan=Plan(steps=steps))
    if len(ends) != len(steps):
        raise SystemExit(f"{len(ends)} calls were made for {len(steps)} tasks.")
    return (max(ends) - began) / bound


async def report(files: list[Path], bound: float) -> None:
    print(
        f"| Workflow | Tasks | Unlimited slots, over the critical path | {SLOTS} slots, over the lower bound "
        "| Computed: longest chain first | Computed: by id |"
    )
    print("|---|--:|--:|--:|--:|--:|")
    for file in files:
        workflow = Workflow.read(file)
        chains, size = workflow.chains(), len(workflow.seconds)
        ratios = [
            await measured(workflow, size, bound),
            await measured(workflow, SLOTS, bound),
            workflow.computed(SLOTS, lambda id_, chains=chains: -chains[id_]),
            workflow.computed(SLOTS, str),
        ]
        print(f"| {file.stem} | {size} | {' | '.join(f'{ratio:.3f}' for ratio in ratios)} |", flush=True)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seconds", type=float, default=5, help="what each run's lower bound is scaled to")
    options = parser.parse_args(arguments)
    if not (files := sorted(options.folder.glob("*.json"))):
        parser.error(f"{options.folder} holds no .json files")
    asyncio.run(report(files, options.seconds))


if __name__ == "__main__":
    main()
