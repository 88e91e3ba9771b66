"""Runs a tool's subprocess with no API keys in its environment, and kills it when the call ends."""

import asyncio
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress

from planloom.common.concurrency import in_thread

INHERITED = ("PATH", "HOME", "LANG", "PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH", "SYSTEMROOT", "APPDATA")
# numpy would otherwise reserve memory for a thread on every core, and so pass a limit on memory.
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}


def minimal_environment() -> dict[str, str]:
    return {name: os.environ[name] for name in INHERITED if name in os.environ} | ONE_THREAD


async def run_process(
    command: Sequence[str],
    stdin: bytes,
    *,
    seconds: float,
    max_bytes: int = -1,
    stderr: int = subprocess.DEVNULL,
) -> tuple[int | None, bytes]:
    """The exit status and output of a program that reads all its input first.

    It is killed on a cancel, after `seconds` (TimeoutError), or at `max_bytes` of output (status None).
    """
    process = subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=stderr,
        env=minimal_environment(),
        start_new_session=True,  # so it has no terminal to type into, and its children end with it
    )

    def exchange() -> tuple[int | None, bytes]:
        assert process.stdin and process.stdout
        with suppress(OSError), process.stdin:  # it has ended early, and its output says why
            process.stdin.write(stdin)
        with process.stdout:
            output = process.stdout.read(max_bytes)
        return None if len(output) == max_bytes else process.wait(), output

    try:
        async with asyncio.timeout(seconds):
            return await in_thread(exchange)
    finally:
        if process.returncode is None:
            kill(process)
            await in_thread(process.wait)


def kill(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            process.kill()
        else:  # bubblewrap ties the sandbox's life to its own only once that has been set up
            os.killpg(process.pid, signal.SIGKILL)
