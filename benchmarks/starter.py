"""How many held-out goals a real model gets right: `python -m benchmarks.starter [--model NAME]`."""

import argparse
import asyncio
import os
import re
import tempfile
import time
from pathlib import Path

from benchmarks.starter_goals import FILES, GOALS
from planloom import Engine


def is_right(answer: str, expected: float | str) -> bool:
    if isinstance(expected, str):
        return expected.lower() in answer.lower()
    figures = re.findall(r"-?\d+(?:\.\d+)?", answer.replace(",", ""))
    return -expected not in map(float, figures) and any(
        abs(float(figure) - expected) < 0.005 for figure in figures
    )


async def main(model: str | None, limit: int, folder: Path) -> None:
    workspace = folder / "workspace"
    workspace.mkdir()
    for name, text in FILES.items():
        (workspace / name).parent.mkdir(exist_ok=True)
        (workspace / name).write_text(text, encoding="utf-8")
    os.environ["PLANLOOM_HOME"] = str(folder / "home")
    right = misreported = 0
    async with Engine(model=model, workspace=workspace) as engine:
        for goal, expected in GOALS[:limit]:
            start = time.monotonic()
            result = await engine.run(goal, deny_tools=["web_*"])
            achieved = result.status == "achieved"
            good = achieved and is_right(result.answer, expected)
            right, misreported = right + good, misreported + (achieved and not good)
            print(f"{'right' if good else 'WRONG'} {time.monotonic() - start:5.1f} s  {goal}")
            print(f"{'':15}{result.status}: {result.answer[:160]!r}", flush=True)
    print(f"{right} of {len(GOALS[:limit])} right; {misreported} wrong but reported as achieved")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="by default the embedded one")
    parser.add_argument("--limit", type=int, default=len(GOALS))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(arguments.model, arguments.limit, Path(scratch)))
