"""Unpacks a release's fixture: its store (`.sql`), and its files and what it read of each run (`.json`)."""

import json
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

from planloom import Engine
from planloom.testing import ScriptedModel
from tests.golden.cases import CASES
from tests.helpers import text_of

STORES = Path(__file__).with_name("stores")
RELEASES = sorted(path.stem for path in STORES.glob("*.sql"))
FILE_NAME = "log.sqlite3"
ROOT = "/STORE"  # stands for the folder that holds the home and the workspaces


def settings_for(case, root):
    shell = "sandbox" if case and case.act[0].name == "shell" else "off"
    return {"PLANLOOM_HOME": root / "home", "MAX_CONCURRENCY": 1, "PLANLOOM_SHELL": shell}


class Stored:
    def __init__(self, release, root):
        record = json.loads((STORES / f"{release}.json").read_text(encoding="utf-8"))
        self.root, self.runs, self.database = root, record["runs"], root / "home" / FILE_NAME
        self.cases = {name: CASES[name] for name in self.runs}
        self.database.parent.mkdir()
        for name, text in record["files"].items():
            if text is None:
                (root / name).mkdir(parents=True)
            else:
                (root / name).write_text(text, encoding="utf-8")
        with closing(sqlite3.connect(self.database)) as db:
            db.executescript((STORES / f"{release}.sql").read_text(encoding="utf-8").replace(ROOT, str(root)))
            [self.format] = db.execute("PRAGMA user_version").fetchone()

    def engine(self, case=None, shop=None, model=None, **options):
        tools = case.tools(shop) if case else []
        settings = settings_for(case, self.root)
        return Engine(tools, model=model or ScriptedModel(), settings=settings, **options)


async def as_read(engine, run_id):
    """What a user can read of a run. A long text is given by its checksum."""
    run = engine.handle(run_id)
    result, events = await run.result(), await engine.log.read(run_id)
    usage = result.usage
    read = {
        "run_id": run_id,
        "status": result.status,
        "answer": _short(result.answer),
        "usage": [usage.calls, usage.input_tokens, usage.output_tokens],
        "steps": [[step.id, step.round, _status(step), _short(step.result)] for step in result.steps],
        "approvals": [[each.approval_id, each.kind, each.tool] for each in result.approvals],
        "files": list(result.files),
        "tool results": [_short(event.content) for event in events if event.type == "tool_result"],
        "side effects": [
            f"{event.tool} {event.arguments['order']}"
            for event in events
            if event.type == "step_progress" and event.side_effect and "order" in event.arguments
        ],
        "replies": [
            [event.purpose, event.step_id, event.round]
            for event in events
            if event.type == "model_call" and event.reply
        ],
        "events": " ".join(event.type for event in events),
    }
    if hasattr(run, "requests"):  # the first release has neither these nor reuse
        read["requests"] = [_short(text_of(request)) for request in await run.requests()]
        read["reused"] = [step.id for step in result.steps if step.reused]
    return read


def _status(step):
    """The first release showed a step that was cut off as running."""
    return "stopped" if step.status == "running" else step.status


def _short(text):
    return text if len(text or "") < 60 else f"{len(text)} characters, CRC {zlib.crc32(text.encode()):08x}"
