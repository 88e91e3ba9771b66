"""The CPU time that a command takes to start, by the size of the workspace: `python -m benchmarks.shell`."""

import argparse
import asyncio
import resource
import statistics
import tempfile
import time
from pathlib import Path

from planloom.common.settings import Settings
from planloom.tools.base import ToolContext
from planloom.tools.code.hiding import SETTLED_NS
from planloom.tools.code.shell import shell_tools
from planloom.tools.files.workspace import Workspace

FILES_A_FOLDER, ROUNDS = 20, 15


def cpu_time() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, nargs=2, default=[2_000, 20_000], help="in the two workspaces")
    sizes = parser.parse_args().files
    settings = Settings({"PLANLOOM_SHELL": "sandbox"})
    with tempfile.TemporaryDirectory() as folder:
        shells, times = {}, {size: [] for size in sizes}
        for size in sizes:
            for number in range(size):
                file = Path(folder, str(size), str(number // FILES_A_FOLDER), f"{number}.txt")
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text("x")
            [shells[size]] = shell_tools(Workspace(Path(folder, str(size)), settings), settings)
        await asyncio.sleep(SETTLED_NS / 1e9)  # folders that have only just changed are listed every time
        await shell_tools(Workspace(Path(folder, str(sizes[0]), "0"), settings), settings)[0].run(
            {"command": "true"}, ToolContext()
        )
        for _ in range(ROUNDS):
            for size in sizes:
                started = cpu_time()
                await shells[size].run({"command": "true"}, ToolContext())
                times[size].append((cpu_time() - started) * 1000)
    medians = [statistics.median(times[size][1:]) for size in sizes]
    for size, median in zip(sizes, medians, strict=True):
        print(f"{size:>7,} files: first command {times[size][0]:.0f} ms, later ones {median:.0f} ms")
    print(f"ratio {medians[1] / medians[0]:.2f}")


if __name__ == "__main__":
    asyncio.run(main())
