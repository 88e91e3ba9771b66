"""`team`: a lead writes a task list, you approve it, and teammates build the parts side by side."""

import asyncio
import tempfile

from reviewing import run_with_reviews

from planloom import Engine

GOAL = """Build a small retrieval library in plain Python, in eight phases: embedding,
reranker, loaders, chunking, vector store, retrieval, backend, and front end with docs. The vector store needs
embedding and chunking. Retrieval needs the vector store, the reranker and the loaders."""


async def main() -> None:
    async with Engine(workspace=tempfile.mkdtemp(prefix="planloom-")) as engine:
        await run_with_reviews(engine, GOAL, "team")


asyncio.run(main())
