"""A team builds a library in eight phases, on a scripted model with the real file tools."""

import asyncio
import subprocess
import sys
from pathlib import Path

from planloom.testing import ScriptedModel, call
from tests.helpers import asked, text_of
from tests.modes.support import answer, events_of

BLOCKED_BY = {
    "embedding": [],
    "reranker": [],
    "loaders": [],
    "chunking": [],
    "store": ["embedding", "chunking"],
    "retrieval": ["store", "reranker", "loaders"],
    "backend": ["retrieval"],
    "front": ["backend"],
}
CODE = {
    "embedding": "def embed(text):\n    return set(text.lower().split())\n",
    "reranker": "def rerank(query, hits):\n    return sorted(hits, key=lambda hit: query not in hit)\n",
    "loaders": "import glob\ndef load(at):\n    return [open(f).read() for f in glob.glob(at + '/*')]\n",
    "chunking": "def chunks(text):\n    return text.split(';')\n",  # wrong, and mended by a second teammate
    "store": (
        "from chunking import chunks\nfrom embedding import embed\n"
        "def nearest(texts, query):\n"
        "    pieces = [piece for text in texts for piece in chunks(text)]\n"
        "    return sorted(pieces, key=lambda piece: -len(embed(piece) & embed(query)))[:2]\n"
    ),
    "retrieval": (
        "from loaders import load\nfrom reranker import rerank\nfrom store import nearest\n"
        "def retrieve(folder, query):\n    return rerank(query, nearest(load(folder), query))\n"
    ),
    "backend": "from retrieval import retrieve\ndef search(text):\n    return retrieve('corpus', text)[0]\n",
    "front": "import sys\nfrom backend import search\nprint(search(sys.argv[1]))\n",
}
FIRST_PHASES = [phase for phase, needs in BLOCKED_BY.items() if not needs]


def script():
    """Its waits end only if the first four phases overlap, and the store and the reranker."""
    all_began, store_written = asyncio.Barrier(len(FIRST_PHASES)), asyncio.Event()

    async def turn(request):
        phase, turns = request.step_id, sum(message.role == "assistant" for message in request.messages)
        if "Split at line ends" in request.messages[1].content.partition("Your task:")[2]:
            return (
                "Mended."
                if turns
                else call("edit_file", path="chunking.py", old_text="';'", new_text="'\\n'")
            )
        if not turns:
            if phase in FIRST_PHASES:
                await all_began.wait()
            docs = [call("write_file", path="README.md", content="Run front.py.")] if phase == "front" else []
            reads = [call("read_file", path=f"{need}.py") for need in BLOCKED_BY[phase]]
            return [*reads, call("write_file", path=f"{phase}.py", content=CODE[phase]), *docs]
        if phase == "store":
            assert "text.split('\\n')" in text_of(request)
            store_written.set()
        if phase == "reranker":
            await store_written.wait()
        return (
            call("report_failure", reason="the texts have no semicolons")
            if phase == "chunking"
            else f"{phase}.py is written."
        )

    return ScriptedModel(
        [
            {"id": phase, "task": f"Write {phase}.py", "blocked_by": needs}
            for phase, needs in BLOCKED_BY.items()
        ],
        replies={"turn": turn, "reassignment": {"retry": True, "advice": "Split at line ends."}},
    )


async def test_phases_overlap_a_failed_one_is_reassigned_and_the_library_works(make_engine):
    engine = make_engine(model := script())
    result = await answer(engine, await engine.run("Build a retrieval library", mode="team"))
    assert result.status == "achieved"
    assert set(result.files) == {"README.md", *(f"{phase}.py" for phase in BLOCKED_BY)}

    progress = await events_of(engine, result.run_id, "step_progress")
    began = {event.step_id: event.seq for event in progress if event.event == "started"}
    ended = {event.step_id: event.seq for event in progress if event.status == "completed"}
    assert all(ended[need] < began[phase] for phase, needs in BLOCKED_BY.items() for need in needs)
    assert began["reranker"] < began["store"] < ended["reranker"]
    chunkers = [event.agent for event in progress if (event.step_id, event.event) == ("chunking", "started")]
    assert len(chunkers) == len(set(chunkers)) == 2
    assert "no semicolons" in asked(model, step_id="chunking")[-1]
    assert all(event.ok for event in await events_of(engine, result.run_id, "tool_result"))

    Path("corpus").mkdir()
    Path("corpus/a.txt").write_text("tea that is green\ncoffee is brown\nwe sell green tea")
    found = subprocess.run(
        [sys.executable, "front.py", "green tea"], capture_output=True, text=True, check=True
    )
    assert found.stdout == "we sell green tea\n"
