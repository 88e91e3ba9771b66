"""Two servers and three workers keep 100 runs in flight on the simulated model, while each part is broken.

    python -m benchmarks.chaos [--runs 100] [--pace 6]

Each user starts a run on one server, listens on the other, and starts the next when that one ends or waits.
At the end, calls in doubt are answered as a user would: by looking whether the message went.
"""

import argparse
import asyncio
import json
import signal
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import aiohttp

from benchmarks.modelsim import ModelSim
from benchmarks.servers import Cluster, Planloom, PostgresServer, TemporalServer
from benchmarks.workloads import Step, one_round

TOOLS = Path(__file__).with_name("cluster_tools.py")
JOB = one_round(
    "orders",
    Step("a", calls=(0.5,)),
    Step("b", calls=(0.5,), tool="send"),
    Step("c", ("a", "b"), calls=(0.5,), tool="send"),
)
MESSAGES = ("orders/b/0", "orders/c/0")
PATIENCE_SECONDS = 400  # for any one thing to happen
Event = dict[str, Any]


@dataclass
class Findings:
    heard: dict[str, list[Event]] = field(default_factory=dict)  # by each run's listener
    logs: dict[str, list[Event]] = field(default_factory=dict)
    sent: Counter[tuple[str, ...]] = field(default_factory=Counter)  # by run and message
    in_flight: dict[str, int] = field(default_factory=dict)  # at each fault
    moved: dict[str, tuple[int, float]] = field(default_factory=dict)  # a lost worker's jobs, and the seconds
    in_doubt: int = 0
    rejoined: int = 0  # streams that broke off

    def faults(self) -> Iterator[str]:
        for run_id, log in self.logs.items():
            if log[-1].get("status") != "achieved" or log[-1].get("answer") != JOB.answer:
                yield f"{run_id} ended with {log[-1]}"
            if self.heard.get(run_id, log) != log:  # it has no listener if the reply to its start was lost
                yield f"{run_id}'s listener did not get each event once"
            if (times := [self.sent[run_id, message] for message in MESSAGES]) != [1, 1]:
                yield f"{run_id} sent its two messages {times} times"
            replies = Counter(
                event["key"] for event in log if event["type"] == "model_call" and event["reply"]
            )
            if any(count != (2 if key.endswith("#turn") else 1) for key, count in replies.items()):
                yield f"{run_id} asked again for a recorded reply: {replies}"


class Scenario:
    def __init__(self, cluster: Cluster, http: aiohttp.ClientSession, users: int, pace: float) -> None:
        self.cluster, self.http, self.users, self.pace = cluster, http, users, pace
        self.findings = Findings()
        self.servers: list[Planloom] = []
        self._stopped = 0  # runs that have ended or wait
        self._breaking = True

    async def play(self) -> Findings:
        self.servers = [await self._launch("serve") for _ in range(2)]
        workers = [await self._launch("worker") for _ in range(3)]
        async with asyncio.TaskGroup() as group:
            for number in range(self.users):
                group.create_task(self._keep_a_run_going(number))
            await self._break_things(workers)
            self._breaking = False
        await self._until(lambda: not self._runs("status = 'running'"))
        await asyncio.gather(*map(self._settle_doubts, self._runs("status = 'waiting'")))
        for run_id, seq, body in self.cluster.query("SELECT run_id, seq, body FROM events ORDER BY 1, 2"):
            self.findings.logs.setdefault(run_id, []).append(
                json.loads(body) | {"run_id": run_id, "seq": seq}
            )
        self.findings.sent = self._sent()
        return self.findings

    async def _break_things(self, workers: list[Planloom]) -> None:
        await self._before("kill -9 of a worker")
        victim = self._busiest(workers)
        await self._lose("killed", victim, victim.stop)
        await asyncio.to_thread(victim.start)

        await self._before("a frozen worker")
        victim = self._busiest(workers)
        await self._lose("frozen", victim, lambda: victim.send(signal.SIGSTOP))
        victim.send(signal.SIGCONT)

        parts = {
            "a server": self.servers[0],
            "Postgres": self.cluster.postgres,
            "Temporal": self.cluster.temporal,
        }
        for name, part in parts.items():
            await self._before(f"a restart of {name}")
            await asyncio.to_thread(part.restart)
        await self._before("the end")
        for process in (*workers, *self.servers):
            assert process.process and process.process.poll() is None, process.output

    async def _before(self, fault: str) -> None:
        """Waits until runs are getting through again, and nearly every user has one in flight."""
        goal = self._stopped + max(self.users // 10, 1)
        await self._until(lambda: self._stopped >= goal)
        await self._until(lambda: len(self._runs("status = 'running'")) >= self.users * 0.9)
        self.findings.in_flight[fault] = len(self._runs("status = 'running'"))

    async def _lose(self, how: str, worker: Planloom, lose: Callable[[], None]) -> None:
        """Times how long it takes until all that the worker held is in other hands."""
        owner = self.cluster.owner(worker)
        lose()
        began, held = time.monotonic(), self.cluster.claims(owner)
        await self._until(lambda: not self.cluster.claims(owner))
        self.findings.moved[how] = len(held), time.monotonic() - began

    async def _keep_a_run_going(self, user: int) -> None:
        await asyncio.sleep(JOB.floor() * self.pace * user / self.users)  # so that runs are in every phase
        while self._breaking:
            user += 1
            try:
                run_id = (await self._post(user % 2, "runs", goal=JOB.goal, mode="dag"))["run_id"]
            except aiohttp.ClientError:
                await asyncio.sleep(0.2)
                continue
            await self._listen(run_id, (user + 1) % 2)
            self._stopped += 1

    async def _listen(self, run_id: str, server: int) -> None:
        """Until the run ends or waits. A stream that breaks off is rejoined on the other server."""
        heard = self.findings.heard.setdefault(run_id, [])
        async with asyncio.timeout(PATIENCE_SECONDS):
            while True:
                url = f"{self.servers[server].url}/api/runs/{run_id}/events"
                last = {"Last-Event-ID": str(heard[-1]["seq"] if heard else 0)}
                with suppress(aiohttp.ClientError):
                    async with self.http.get(url, headers=last) as response:
                        async for line in response.content:
                            if line.startswith(b"data:") and line.endswith(b"\n"):
                                heard.append(json.loads(line[5:]))
                                if heard[-1]["type"] in ("done", "run_waiting"):
                                    return
                self.findings.rejoined += 1
                server = 1 - server
                await asyncio.sleep(0.2)

    async def _settle_doubts(self, run_id: str) -> None:
        heard = self.findings.heard.setdefault(run_id, [])
        while not heard or heard[-1]["type"] != "done":
            for id_ in heard[-1]["approval_ids"][:1] if heard else ():
                asked = next(event for event in heard if event.get("approval_id") == id_)
                word = "done" if self._sent()[run_id, asked["arguments"]["key"]] else "rerun"
                await self._post(1, f"runs/{run_id}/approvals/{id_}", granted=True, in_doubt=word)
                self.findings.in_doubt += 1
            await self._listen(run_id, 0)

    async def _post(self, server: int, path: str, **body: object) -> Any:
        async with self.http.post(f"{self.servers[server].url}/api/{path}", json=body) as response:
            return await response.json()

    async def _launch(self, command: str) -> Planloom:
        return await asyncio.to_thread(self.cluster.launch, command, "--tools", TOOLS)

    async def _until(self, condition: Callable[[], object]) -> None:
        async with asyncio.timeout(PATIENCE_SECONDS):
            while not await asyncio.to_thread(condition):
                await asyncio.sleep(0.25)

    def _busiest(self, workers: list[Planloom]) -> Planloom:
        return max(workers, key=lambda worker: len(self.cluster.claims(self.cluster.owner(worker))))

    def _runs(self, condition: str) -> list[str]:
        return [run_id for [run_id] in self.cluster.query(f"SELECT run_id FROM runs WHERE {condition}")]

    def _sent(self) -> Counter[tuple[str, ...]]:
        lines = (self.cluster.workspace / "sent.txt").read_text().splitlines()
        return Counter(tuple(line.split()) for line in lines)


def chaos(
    postgres: PostgresServer, temporal: TemporalServer, users: int, pace: float, **settings: str
) -> Findings:
    async def play(cluster: Cluster) -> Findings:
        async with aiohttp.ClientSession(
            headers={"Authorization": f"Bearer {cluster.settings['PLANLOOM_TOKEN']}"},
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(),
            raise_for_status=True,
        ) as http:
            return await Scenario(cluster, http, users, pace).play()

    with ModelSim([JOB], pace=pace) as sim, Cluster(postgres, temporal, sim.env | settings) as cluster:
        return asyncio.run(play(cluster))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=100, help="runs in flight")
    parser.add_argument("--pace", type=float, default=6, help="slows the model, so that two cores keep up")
    parser.add_argument("--heartbeat", help="seconds of silence after which a worker counts as lost")
    arguments = parser.parse_args()
    settings = {"PLANLOOM_TEMPORAL_HEARTBEAT_SECONDS": arguments.heartbeat} if arguments.heartbeat else {}
    with PostgresServer() as postgres, TemporalServer() as temporal:
        found = chaos(postgres, temporal, arguments.runs, arguments.pace, **settings)
    for fault, runs in found.in_flight.items():
        print(f"In flight at {fault}: {runs}")
    for how, (jobs, seconds) in found.moved.items():
        print(f"The {how} worker held {jobs} runs and steps; the last moved on after {seconds:.1f} s.")
    print(f"Runs: {len(found.logs)}. Calls in doubt: {found.in_doubt}. Streams rejoined: {found.rejoined}.")
    faults = list(found.faults())
    print(*faults or ["Every run was achieved, sent each message once, and was heard in full."], sep="\n")
    raise SystemExit(bool(faults))


if __name__ == "__main__":
    main()
