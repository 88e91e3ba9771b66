"""Real worker processes around a scripted model. The test's own engine plays a server's part."""

import asyncio
import subprocess
import sys
from collections import Counter
from pathlib import Path

from planloom import Engine
from planloom.testing import ScriptedModel
from planloom.tools.loading import load_tools
from tests.helpers import until

TOOLS = Path(__file__).with_name("tools.py")


class Rig:
    def __init__(self, cluster, models):
        self.cluster, self.models = cluster, models

    def script(self, *arguments, **options):
        self.models.model = ScriptedModel(*arguments, **options)
        self.models.requests.clear()

    def engine(self, **settings):
        cluster = self.cluster
        return Engine(load_tools(TOOLS), workspace=cluster.workspace, settings=cluster.settings | settings)

    def worker(self, *words, **settings):
        return self.cluster.launch("worker", "--tools", TOOLS, *words, **settings)

    async def command(self, *words, **settings):
        from benchmarks.servers import environment

        return await asyncio.to_thread(
            subprocess.run,
            [sys.executable, "-m", "planloom", *map(str, words)],
            env=environment(self.cluster.settings | settings),
            cwd=self.cluster.workspace,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )

    def ledger(self, run_id):
        """What the tools did for a run, and in which process."""
        path = self.cluster.workspace / "ledger.txt"
        lines = [line.split() for line in path.read_text().splitlines()] if path.exists() else []
        return [(what, int(pid)) for run, what, pid in lines if run == run_id]

    def did(self, run_id):
        return Counter(what for what, _ in self.ledger(run_id))

    async def doing(self, run, what, times=1):
        await until(lambda: self.did(run.id)[what] >= times)

    def let_go(self, run):
        (self.cluster.workspace / f"{run.id}.go").touch()

    def asked(self, purpose):
        return sum(request.purpose == purpose for request in self.models.requests)

    def open_workflows(self):
        queue = self.cluster.settings["PLANLOOM_TEMPORAL_QUEUE"]
        query = f"ExecutionStatus = 'Running' AND TaskQueue IN ('{queue}-runs', '{queue}-steps')"
        counted = self.cluster.temporal.command("workflow", "count", "--query", query)
        return int(counted.stdout.split()[-1])


def steps(*ids, **needs):
    return [{"id": id_, "task": f"Do {id_}.", "dependencies": needs.get(id_, [])} for id_ in ids]
