"""`plan`: the agent looks around and writes a checklist. You review it, and the work ticks it off."""

import asyncio
import tempfile
from pathlib import Path

from reviewing import run_with_reviews

from planloom import Engine

NOTES = (
    "Monday: order 40 desks by Friday (Ann).\nTuesday: the lift is out of order, call the service (Ken).\n"
)


async def main() -> None:
    workspace = Path(tempfile.mkdtemp(prefix="planloom-"))
    (workspace / "notes.txt").write_text(NOTES)
    async with Engine(workspace=workspace) as engine:
        await run_with_reviews(engine, "Turn notes.txt into todo.md, with a section for each person.", "plan")


asyncio.run(main())
