"""The log alone: listing many runs, taking up long ones, and the cost of an event.

python -m benchmarks.store [--runs 10000] [--steps 500] [--crowd 200] [--postgres]
"""

import argparse
import asyncio
import secrets
import statistics
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack

from planloom.common.settings import Settings
from planloom.core import events as ev
from planloom.core.messages import Reply, Usage
from planloom.modes import state_from
from planloom.store import Log, Writer, open_log

TEXT = "plain words fill this text " * 10
USAGE = Usage(calls=1, input_tokens=900, output_tokens=70)


def chain(steps: int) -> Iterator[ev.Event]:
    """The events of a round whose steps each make one tool call."""
    yield ev.Phase(name="planning", status="start", round=1)
    for number in range(steps):
        step = {"step_id": str(number), "round": 1}
        needs = {"dependencies": (str(number - 1),), "dependency_rounds": (1,)} if number else {}
        call = {"purpose": "turn", "key": str(number), "role": "general", "model": "m", "seconds": 1}
        yield ev.StepPlanned(**step, **needs, task=TEXT)
        yield ev.StepProgress(**step, event="started")
        yield ev.ModelCall(**step, **call, usage=USAGE, reply=Reply(text=TEXT))
        yield ev.StepProgress(**step, event="iteration", call_id="1", tool="lookup", arguments={"key": "k"})
        yield ev.ToolResult(**step, call_id="1", tool="lookup", ok=True, content=TEXT)
        yield ev.StepProgress(**step, event="completed", status="completed", result=TEXT)


def begin(log: Log, conversation: str | None = None) -> Writer:
    run_id = secrets.token_hex(6)
    return log.create(
        ev.RunStarted(run_id=run_id, time=time.time(), goal=TEXT, mode="dag", conversation_id=conversation)
    )


def done() -> ev.Done:
    return ev.Done(status="achieved", answer=TEXT, time=time.time())


async def milliseconds(action: Callable[[], Awaitable[object]]) -> float:
    times = []
    for _ in range(5):
        began = time.perf_counter()
        await action()
        times.append(time.perf_counter() - began)
    return statistics.median(times) * 1000


async def listing(log: Log, runs: int) -> None:
    events = list(chain(3))
    for first in range(0, runs, 500):
        writers = [begin(log, f"c{number // 3}") for number in range(first, min(first + 500, runs))]
        for writer in writers:
            for event in events:
                writer.append(event)
        await asyncio.gather(*(writer.finish(done()) for writer in writers))
    oldest = (await log.runs(conversation_id="c30"))[0].run_id
    print(f"With {runs:,} runs of {len(events) + 2} events stored, median of 5:")
    for name, action in {
        "the newest 50 runs": log.runs,
        "50 of the oldest": lambda: log.runs(before=oldest),
        "a status that no run has": lambda: log.runs(status="interrupted"),
        "one conversation's runs": lambda: log.runs(conversation_id="c30"),
        "the newest 50 conversations": log.conversations,
    }.items():
        print(f"  {name:30}{await milliseconds(action):8.1f} ms")


async def resuming(log: Log, least_steps: int) -> None:
    print("Claiming a run, reading its log and folding it:")
    base = None
    for steps in (least_steps, least_steps * 4, least_steps * 16):
        writer = begin(log)
        for event in chain(steps):
            writer.append(event)
        await writer.release()

        async def resume(run_id: str = writer.run_id, steps: int = steps) -> None:
            claimed = await log.claim(run_id)
            assert len(state_from(claimed.past).steps) == steps
            await claimed.release()

        spent = await milliseconds(resume)
        base = base or spent / writer.seen
        ratio = spent / writer.seen / base
        print(f"  {writer.seen:8,} events {spent:8.1f} ms, {ratio:.2f} times the first's per event")


async def writing(log: Log, runs: int) -> None:
    events, delays = list(chain(21)), []

    async def one_run(number: int) -> None:
        await asyncio.sleep(number / runs)
        writer = begin(log)
        listener = asyncio.create_task(listen(writer.run_id))
        for index, event in enumerate(events):
            writer.append(event)
            await asyncio.sleep(0.2 if index % 6 == 0 else 0)
        writer.append(ev.Answer(status="delta", content="a", time=time.perf_counter()))
        await writer.finish(done())
        await listener

    async def listen(run_id: str) -> None:
        async for event in log.follow(run_id):
            if event.type == "answer":
                delays.append((time.perf_counter() - event.time) * 1000)

    began = time.process_time()
    await asyncio.gather(*map(one_run, range(runs)))
    cpu = (time.process_time() - began) * 1000 / runs
    print(f"{runs} runs at once, each with {len(events) + 3} events and a listener:")
    print(f"  {cpu:.1f} ms of this process's CPU a run, the benchmark's own sleeping included")
    median, p95 = statistics.median(delays), statistics.quantiles(delays, n=20)[-1]
    print(f"  the first token reaches its listener in {median:.1f} ms (median), {p95:.1f} ms (p95)")


async def measure(settings: Settings, runs: int, steps: int, crowd: int) -> None:
    log = open_log(settings)
    try:
        await listing(log, runs)
        await resuming(log, steps)
        await writing(log, crowd)
    finally:
        await log.aclose()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10_000, help="runs stored before listing; at least 100")
    parser.add_argument("--steps", type=int, default=500, help="steps of the shortest run that is resumed")
    parser.add_argument("--crowd", type=int, default=200, help="runs that are written at once")
    parser.add_argument("--postgres", action="store_true", help="start a Postgres and use it")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        settings = Settings({"PLANLOOM_HOME": stack.enter_context(tempfile.TemporaryDirectory())})
        settings.values.pop("PLANLOOM_DATABASE_URL", None)  # never fill the user's own database
        if arguments.postgres:
            from benchmarks.servers import PostgresServer

            settings.values["PLANLOOM_DATABASE_URL"] = stack.enter_context(PostgresServer()).url()
        asyncio.run(measure(settings, arguments.runs, arguments.steps, arguments.crowd))


if __name__ == "__main__":
    main()
