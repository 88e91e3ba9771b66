"""Drives a run in a process of its own, which is killed or finds its disk full at its Nth operation."""

import asyncio
import errno
import multiprocessing
import os
import signal
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from planloom import Engine, PlanloomError
from planloom.errors import StoreError
from planloom.store.database import Database
from planloom.testing import ScriptedModel

FILE_OPERATIONS = {"os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.chmod", "os.utime", "os.symlink"}
KEY = "sk-made-up-for-this-test"
FAULTED = 3  # the exit status of a process whose disk was full

processes = multiprocessing.get_context("forkserver")
# These take most of a second to import.
processes.set_forkserver_preload(
    ["planloom.api.engine", "planloom.tools.builtin", "planloom.testing", "pytest"]
)


@dataclass
class Job:
    folder: Path  # holds the workspace and the log
    turns: list
    settings: dict = field(default_factory=dict)

    @property
    def workspace(self):
        return self.folder / "workspace"

    def engine(self):
        settings = {"PLANLOOM_HOME": str(self.folder / "home"), "LLM_API_KEY": KEY} | self.settings
        model = ScriptedModel(steps={"react": [*self.turns, "Done."]})
        return Engine(model=model, workspace=self.workspace, settings=settings)

    async def in_process(self, action, *arguments, fault=None):
        """Runs `action(engine, *arguments)`. Returns whether the fault, such as ("kill", 3), came."""
        process = processes.Process(target=_work, args=(self, action, arguments, fault))
        process.start()
        await asyncio.to_thread(process.join, 120)
        status = process.exitcode
        process.kill()
        assert status in (0, FAULTED, -signal.SIGKILL)
        return status != 0


async def start(engine, approvals):
    await engine.run("Change the files.", mode="react", approvals=approvals, conversation_id="one")


async def resume(engine, run_id):
    await engine.resume(run_id, in_doubt="rerun")


async def answer(engine, run_id, approval_id, granted):
    run = engine.handle(run_id)
    await run.answer(approval_id, granted, comment="Noted.")
    await run.result()


async def undo(engine, run_id):
    await engine.handle(run_id).undo()


def _work(job, action, arguments, fault):
    os.chdir(job.folder)
    kind, number = fault or ("", 0)
    done = 0

    def operation(error):
        """A disk stays full for a few operations, so that taking a write back can fail too."""
        nonlocal done
        done += 1
        if kind == "kill" and done == number:
            os.kill(os.getpid(), signal.SIGKILL)
        if kind == "full" and error and number <= done <= number + 3 * (number % 3):
            raise error

    def on_audit(event, values):
        is_write = event in FILE_OPERATIONS or (event == "open" and values[2] & (os.O_WRONLY | os.O_RDWR))
        if is_write and any(str(value).startswith(str(job.workspace)) for value in values[:2]):
            needs_space = event not in ("os.remove", "os.rmdir")
            operation(needs_space and OSError(errno.ENOSPC, "No space left on device"))

    def insert(database, table, *rest, real=Database.insert):
        if table == "events":
            operation(StoreError("The disk is full."))
        return real(database, table, *rest)

    async def main():
        async with job.engine() as engine:
            await action(engine, *arguments)

    sys.addaudithook(on_audit)
    Database.insert = insert
    with suppress(*[PlanloomError] * (kind == "full")):
        asyncio.run(main())
    os._exit(FAULTED if 0 < number <= done else 0)
