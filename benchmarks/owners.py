"""A short question, alone and beside another owner's 1,000-item fan-out: `python -m benchmarks.owners`.

The model is simulated: each call takes a fixed time, and `LLM_MAX_REQUESTS` bounds the calls in flight.
"""

import argparse
import asyncio
import json
import statistics
import tempfile
import time

from planloom import Engine, Plan, Step
from planloom.models.protocol import Request
from planloom.testing import ScriptedModel

ITEMS, CONCURRENCY, CALL_SECONDS = 1000, 20, 0.2
CASES = [(4, 0.2), (4, 2.0), (16, 0.2), (1, 0.2)]  # slots, and the seconds of an item's call


def model(item_seconds: float, pace: float) -> ScriptedModel:
    async def reply(request: Request) -> object:
        await asyncio.sleep(pace * (item_seconds if "[" in (request.step_id or "") else CALL_SECONDS))
        if request.step_id == "list":
            return json.dumps([f"item {number}" for number in range(ITEMS)])
        return {"mode": "react"} if request.purpose == "route" else "Done."

    return ScriptedModel(replies=dict.fromkeys(["route", "turn", "answer"], reply))


async def question(engine: Engine, rounds: int) -> float:
    times = []
    for _ in range(rounds):
        began = time.perf_counter()
        assert (await engine.run("What is a bill of lading?")).status == "achieved"
        times.append(time.perf_counter() - began)
    return statistics.median(times)


async def measure(slots: int, item_seconds: float, rounds: int, pace: float) -> None:
    each = Step(id="each", task="Check ${item}.", for_each="list")
    plan, simulated = Plan(steps=[Step(id="list", task="List them."), each]), model(item_seconds, pace)
    with tempfile.TemporaryDirectory() as home:
        settings = {"PLANLOOM_HOME": home, "LLM_MAX_REQUESTS": slots, "MAX_CONCURRENCY": CONCURRENCY}
        async with Engine([], model=simulated, settings=settings) as engine:
            ada, bob = engine.scoped(owner="ada"), engine.scoped(owner="bob")
            alone = await question(bob, rounds)
            wide = await ada.start("Check them all.", plan=plan)
            async for event in wide.events():
                if event.type == "model_call" and event.step_id == "list":
                    break
            beside = await question(bob, rounds)
            behind = await question(ada, 1)  # one queue for all, as without owners
            assert await ada.runs(status="running"), "the fan-out ended too soon"
            await wide.cancel()
    print(f"| {slots} | {item_seconds} s | {alone:.2f} s | {beside / alone:.2f} | {behind / alone:.1f} |")


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="questions behind each median")
    parser.add_argument("--pace", type=float, default=1, help="multiplies the time of each call")
    options = parser.parse_args()
    print("| Slots | An item's call | Alone | Beside, as a ratio | In one queue, as a ratio |")
    for case in CASES:
        await measure(*case, options.rounds, options.pace)


if __name__ == "__main__":
    asyncio.run(main())
