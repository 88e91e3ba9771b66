"""The processor time that one step costs, in graphs of 100 to 10,000 steps on five slots.

    python -m benchmarks.scheduler

"Core" is the scheduler and the run's state alone. "Engine" is a whole run of direct steps whose tool does
nothing, with the log on SQLite. Small graphs are repeated, so that every figure covers as many steps.
"""

import argparse
import asyncio
import random
import tempfile
import time
from collections.abc import Callable

from planloom import Engine, Plan, Step, tool
from planloom.core.decide import decide
from planloom.core.events import RunStarted
from planloom.core.options import Options
from planloom.modes import state_from
from planloom.testing import ScriptedModel

LAYER = 20
# The steps that each step depends on.
SHAPES: dict[str, Callable[[int, random.Random], list[int]]] = {
    "chain": lambda n, _: [n - 1] if n else [],
    "side by side": lambda n, _: [],
    "layers": lambda n, dice: (
        dice.sample(range(n - n % LAYER - LAYER, n - n % LAYER), 3) if n >= LAYER else []
    ),
}


def graph(shape: str, size: int) -> Plan:
    dice = random.Random(0)
    steps = (
        Step(
            id=str(n),
            task="Nothing",
            dependencies=SHAPES[shape](n, dice),
            tool_hint="nothing",
            tool_arguments={},
        )
        for n in range(size)
    )
    return Plan(steps=tuple(steps))


def in_the_core(plan: Plan, repeats: int) -> float:
    began = time.process_time()
    for _ in range(repeats):
        state = state_from([RunStarted(goal="Nothing", mode="dag", options=Options(plan=plan))])
        for _ in plan.steps:
            while events := decide(state):
                for event in events:
                    state.apply(event)
            state.apply(next(iter(state.rounds[0].graph.running)).ending("completed", result=""))
    return time.process_time() - began


def in_the_engine(plan: Plan, repeats: int) -> float:
    @tool(read_only=True)
    async def nothing() -> None:
        pass

    async def runs(home: str) -> float:
        async with Engine([nothing], model=ScriptedModel(), settings={"PLANLOOM_HOME": home}) as engine:
            await engine.run("Warm up", plan=graph("chain", 2))
            began = time.process_time()
            for _ in range(repeats):
                result = await engine.run("Nothing", plan=plan)
                if [step.status for step in result.steps] != ["completed"] * len(plan.steps):
                    raise SystemExit(f"Not every step completed: {result.error}")
            return time.process_time() - began

    with tempfile.TemporaryDirectory() as home:
        return asyncio.run(runs(home))


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 1000, 10_000])
    sizes = parser.parse_args(arguments).sizes
    print(f"| µs a step | {' | '.join(f'{size:,} steps' for size in sizes)} | Last over first |")
    print("|---|" + "--:|" * (len(sizes) + 1))
    for where, measure in ("Core", in_the_core), ("Engine", in_the_engine):
        for shape in SHAPES:
            costs = []
            for size in sizes:
                repeats = max(sizes) // size
                costs.append(measure(graph(shape, size), repeats) / (repeats * size) * 1e6)
            figures = " | ".join(f"{cost:.0f}" for cost in costs)
            print(f"| {where}, {shape} | {figures} | {costs[-1] / costs[0]:.2f} |", flush=True)


if __name__ == "__main__":
    main()
