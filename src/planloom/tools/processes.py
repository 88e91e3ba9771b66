"""Child processes of tools: they get no keys, and never outlive their call."""

import asyncio
import os
import subprocess
from collections.abc import Sequence

from planloom.tools.threads import in_thread

PASSED_ON = (
    "PATH",
    "HOME",
    "LANG",
    "TZ",
    "PYTHONPATH",
    "PYTHONHOME",
    "LD_LIBRARY_PATH",
    "SYSTEMROOT",
    "APPDATA",
)


def keyless_environment() -> dict[str, str]:
    # numpy would otherwise reserve memory for a thread on every core, and so pass a limit on memory.
    return {name: os.environ[name] for name in PASSED_ON if name in os.environ} | {
        "OPENBLAS_NUM_THREADS": "1"
    }


async def run_process(command: Sequence[str], stdin: bytes, *, seconds: float) -> tuple[int, bytes]:
    """The exit status and standard output. The process is killed on a cancel, or with TimeoutError."""
    process = subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=keyless_environment(),
    )
    try:
        async with asyncio.timeout(seconds):
            output, _ = await in_thread(process.communicate, stdin)
        return process.returncode, output
    finally:
        process.kill()
        await in_thread(process.wait)
