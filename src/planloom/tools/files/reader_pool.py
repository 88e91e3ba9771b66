"""Keeps reader processes between documents, since starting one takes longer than reading most files."""

import asyncio
import atexit
import json
import os
import subprocess
import sys
import threading
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from weakref import WeakValueDictionary

from planloom.common.concurrency import in_thread
from planloom.tools.files import readers
from planloom.tools.processes import kill, minimal_environment

AT_ONCE = min(max(os.cpu_count() or 1, 2), 8)
SLOW_SECONDS = 3  # after this a document gives up its turn, so one that hangs holds up no others
IDLE_SECONDS = 20
MAX_DOCUMENTS = 200  # for one process, since parsers leak
FAILURES = (b'{"problem"', b'{"missing"')

_idle: list["ReaderProcess"] = []
_lock = threading.Lock()  # loops in several threads share the pool
_turns: WeakValueDictionary[int, asyncio.Semaphore] = WeakValueDictionary()  # by loop


class ReaderProcess:
    def __init__(self, kind: object) -> None:
        self.kind, self.documents = kind, 0
        self.idle_timer: threading.Timer | None = None
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", readers.__name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=minimal_environment(),
            start_new_session=True,
        )

    def exchange(self, header: bytes, data: bytes) -> bytes:
        """The reply, or nothing if the process has died. Blocking."""
        assert self.process.stdin and self.process.stdout
        self.documents += 1
        with suppress(OSError, ValueError):
            self.process.stdin.writelines([header, b"\n", data])
            self.process.stdin.flush()
            if (reply := self.process.stdout.readline()).endswith(b"\n"):
                return reply
        return b""

    def stop(self) -> None:
        kill(self.process)
        with suppress(OSError), self.process:  # closes the pipes, and waits
            pass
        self.process.wait()


async def ask(data: bytes, suffix: str, task: str, pages: Sequence[int], seconds: float) -> bytes:
    """What `readers.convert` gives, as JSON, or nothing after a crash. Raises `TimeoutError`."""
    request = {"size": len(data), "suffix": suffix, "task": task, "pages": list(pages), "seconds": seconds}
    header = json.dumps(request).encode()
    # OCR keeps its models in memory, which would count against the next document's limit.
    kind = (task == "ocr", minimal_environment())
    async with _turn():
        if reader := _take(kind):
            reply = await _use(reader, header, data, seconds)
            # A failure may be due to an earlier document, so only a new process has the last word.
            if reply and not reply.startswith(FAILURES):
                return reply
        return await _use(ReaderProcess(kind), header, data, seconds)


@asynccontextmanager
async def _turn() -> AsyncIterator[None]:
    loop = asyncio.get_running_loop()
    turns = _turns.setdefault(id(loop), asyncio.Semaphore(AT_ONCE))
    await turns.acquire()
    with ExitStack() as held:
        held.callback(turns.release)
        held.callback(loop.call_later(SLOW_SECONDS, held.close).cancel)
        yield


async def _use(reader: ReaderProcess, header: bytes, data: bytes, seconds: float) -> bytes:
    reply = b""
    try:
        async with asyncio.timeout(seconds):
            reply = await in_thread(reader.exchange, header, data)
        return reply
    finally:
        if not (reply and not reply.startswith(FAILURES) and _keep(reader)):
            await in_thread(reader.stop)


def _take(kind: object) -> ReaderProcess | None:
    with _lock:
        if reader := next((each for each in reversed(_idle) if each.kind == kind), None):
            _idle.remove(reader)
            assert reader.idle_timer
            reader.idle_timer.cancel()
        return reader


def _keep(reader: ReaderProcess) -> bool:
    with _lock:
        if reader.documents >= MAX_DOCUMENTS or len(_idle) > AT_ONCE:
            return False
        _idle.append(reader)
        reader.idle_timer = threading.Timer(IDLE_SECONDS, stop_idle, [reader])
        reader.idle_timer.daemon = True
        reader.idle_timer.start()
        return True


@atexit.register
def stop_idle(only: ReaderProcess | None = None) -> None:
    with _lock:
        stopping = [each for each in _idle if only in (None, each)]
        _idle[:] = [each for each in _idle if each not in stopping]
    for reader in stopping:
        reader.stop()


def _forget() -> None:
    """A forked child must not talk to its parent's readers."""
    global _lock
    _lock = threading.Lock()
    _idle.clear()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_forget)
