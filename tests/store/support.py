import subprocess
import sys
import textwrap
import time
from contextlib import contextmanager

from planloom.core.events import Done, Notice, RunStarted
from tests.support import ROOT

DONE = Done(status="achieved", answer="42")
PRELUDE = f"""
import asyncio, sys
sys.path.insert(0, {str(ROOT)!r})
from planloom.errors import *
from planloom.common.settings import Settings
from planloom.store import open_log
from tests.helpers import until
from tests.store.support import *
async def main(log):
"""


def started(run_id="run", goal="Find out.", **fields):
    return RunStarted(**{"run_id": run_id, "goal": goal, "mode": "dag", "time": time.time()} | fields)


def note(message):
    return Notice(message=str(message), time=time.time())


def notes(events):
    return [event.message for event in events if event.type == "notice"]


async def collect(events):
    return [event async for event in events]


async def finished_run(log, run_id="run", *events, **fields):
    writer = log.create(started(run_id, **fields))
    for event in events:
        writer.append(event)
    assert await writer.finish(DONE.model_copy(update={"time": fields.get("time", time.time())}))


def sql(log, statement, *parameters):
    return log.writing.write(lambda db: db.execute(statement, parameters))


class Heard:
    def __init__(self, writer):
        self.events, self.errors = [], []
        writer.listen(self.events.append, self.errors.append)


@contextmanager
def process(body, *arguments):
    """Runs `body` in another process, with a `log` of its own."""
    code = (
        PRELUDE + textwrap.indent(textwrap.dedent(body), "    ") + "\nasyncio.run(main(open_log(Settings())))"
    )
    with subprocess.Popen(
        [sys.executable, "-c", code, *arguments], stdout=subprocess.PIPE, text=True
    ) as child:
        try:
            yield child
        finally:
            child.kill()
