"""`spec`: requirements, a design and tasks, each reviewed. The answer shows each criterion's evidence."""

import asyncio
import tempfile
from pathlib import Path

from reviewing import run_with_reviews

from planloom import Engine

CONTACTS = "name,email\nAnn,ann@example.com\nKen,ken@example.com\nAnn,ANN@example.com\n"


async def main() -> None:
    workspace = Path(tempfile.mkdtemp(prefix="planloom-"))
    (workspace / "contacts.csv").write_text(CONTACTS)
    async with Engine(workspace=workspace) as engine:
        await run_with_reviews(engine, "Make clean.csv from contacts.csv, with each address once.", "spec")


asyncio.run(main())
