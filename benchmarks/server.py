"""Load on `planloom serve`, with the simulated model.

    python -m benchmarks.server [--crowd 200] [--runs 2000]

The crowd starts its runs at once, each with a listener, and reports the time to the answer's first
token over the floor. Then many short runs go through a fresh server, whose memory is read from /proc.
"""

import argparse
import asyncio
import json
import math
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import aiohttp

from benchmarks.modelsim import ModelSim
from benchmarks.race import simtools
from benchmarks.workloads import JOBS, Job, Step, one_round

CROWD_JOB = JOBS["diamond"]
SHORT_JOB = one_round("short", Step("a", calls=(0.0,)), Step("b", ("a",)))
AT_ONCE = 20  # short runs in flight
MOST_OVER_FLOOR = 1.5
MOST_GROWTH = 1.02  # of memory, over the second half of the short runs


@dataclass(frozen=True)
class Server:
    pid: int
    url: str
    token: str

    def memory_mb(self) -> float:
        return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text())[0]) / 1024

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@dataclass(frozen=True)
class Heard:
    run_id: str
    first_token: float
    stream: bytes


@contextmanager
def serving(sim: ModelSim) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "planloom", "serve", "--port", "0", "--tools", simtools.__file__]
        command += ["--allow-tool", "lookup"]  # as in the race
        env = os.environ | sim.env | {"PLANLOOM_HOME": str(Path(folder, "home"))}
        with subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.PIPE, text=True) as process:
            try:
                link = re.search(r"(http://\S+)/#token=(\S+)", process.stdout.readline())
                if not link:
                    sys.exit("The server did not start.")
                yield Server(process.pid, link[1], link[2])
            finally:
                process.terminate()


async def listen_to_run(session: aiohttp.ClientSession, job: Job) -> Heard:
    began, first, stream = time.monotonic(), 0.0, bytearray()
    async with session.post("/api/runs", json={"goal": job.goal, "mode": "dag"}) as response:
        run_id = (await response.json())["run_id"]
    async with session.get(f"/api/runs/{run_id}/events") as response:
        async for piece in response.content.iter_any():
            stream += piece
            if not first and b"event: answer\n" in stream[-len(piece) - 20 :]:
                first = time.monotonic() - began
    return Heard(run_id, first, bytes(stream))


def events_in(stream: bytes) -> list[dict]:
    return [json.loads(line[6:]) for line in stream.split(b"\n") if line.startswith(b"data: ")]


def check_answer(heard: Heard, job: Job) -> None:
    events = events_in(heard.stream)
    answer = "".join(event["content"] for event in events if event["type"] == "answer")
    if answer.strip() != job.answer or events[-1].get("status") != "achieved":
        sys.exit(f"Run {heard.run_id} went wrong: {events[-1]}")


async def crowd(session: aiohttp.ClientSession, server: Server, size: int) -> bool:
    cpu, own_cpu = server.cpu_seconds(), time.process_time()
    runs = await asyncio.gather(*(listen_to_run(session, CROWD_JOB) for _ in range(size)))
    cpu, own_cpu = server.cpu_seconds() - cpu, time.process_time() - own_cpu
    total = wrong = 0
    for heard in runs:
        check_answer(heard, CROWD_JOB)
        async with session.get(f"/api/runs/{heard.run_id}/events") as response:
            logged = events_in(await response.read())
        total += len(logged)
        numbered = [event["seq"] for event in logged] == list(range(1, len(logged) + 1))
        wrong += not numbered or events_in(heard.stream) != logged
    ratios = sorted(heard.first_token / CROWD_JOB.floor() for heard in runs)
    p95 = ratios[math.ceil(0.95 * size) - 1]
    print(f"{size} runs at once, each with a listener (floor {CROWD_JOB.floor():.1f} s)")
    print(f"  first token over the floor: median {statistics.median(ratios):.2f}, p95 {p95:.2f}")
    print(f"  {total:,} events; listeners whose stream differs from the log: {wrong}")
    print(f"  server: {cpu / size * 1000:.0f} CPU ms a run, {server.memory_mb():.0f} MB")
    print(f"  the simulator and the listeners: {own_cpu / size * 1000:.0f} CPU ms a run", flush=True)
    if wrong:
        sys.exit("A listener lost or repeated events.")
    return p95 <= MOST_OVER_FLOOR


async def endurance(session: aiohttp.ClientSession, server: Server, size: int) -> bool:
    async def client(turns: Iterator[int]) -> None:
        for _ in turns:
            check_answer(await listen_to_run(session, SHORT_JOB), SHORT_JOB)

    memory, cpu = [], server.cpu_seconds()
    for _ in range(4):
        turns = iter(range(size // 4))
        await asyncio.gather(*(client(turns) for _ in range(AT_ONCE)))
        memory.append(server.memory_mb())
    print(f"{size} short runs, {AT_ONCE} at a time")
    print(f"  memory after each quarter: {', '.join(f'{mb:.1f}' for mb in memory)} MB")
    print(f"  at the end, over halfway: {memory[-1] / memory[1]:.3f}")
    print(f"  server: {(server.cpu_seconds() - cpu) / size * 1000:.0f} CPU ms a run", flush=True)
    return memory[-1] <= memory[1] * MOST_GROWTH


def measure(part, size: int, pace: float) -> bool:
    async def as_client(sim: ModelSim, server: Server) -> bool:
        async with aiohttp.ClientSession(
            server.url,
            headers={"Authorization": f"Bearer {server.token}"},
            connector=aiohttp.TCPConnector(limit=0),
            raise_for_status=True,
        ) as session:
            await listen_to_run(session, SHORT_JOB)  # warms the server up
            sim.pace = pace
            return await part(session, server, size)

    with ModelSim([CROWD_JOB, SHORT_JOB], pace=0) as sim, serving(sim) as server:
        return asyncio.run(as_client(sim, server))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--crowd", type=int, default=200, help="runs at once; 0 leaves this part out")
    parser.add_argument("--runs", type=int, default=2000, help="short runs; 0 leaves this part out")
    options = parser.parse_args()
    parts = [(crowd, options.crowd, 1.0), (endurance, options.runs, 0.0)]
    met = [measure(part, size, pace) for part, size, pace in parts if size]
    print("Every target was met." if all(met) else "A target was missed.")


if __name__ == "__main__":
    main()
