"""A conversation's turns, read from the logs of their own runs. No run keeps a copy of an earlier one."""

from dataclasses import dataclass, field
from typing import Any

from planloom.core.columns import TABLE_FIELDS
from planloom.core.state import with_follow_ups
from planloom.store.claims import is_driven
from planloom.store.database import Database, Row, chunks, key, marks
from planloom.store.rows import read_fields
from planloom.store.summaries import summary_events, summary_of

SUMMARY_CALL = '%"purpose":"history"%'
THROUGH = "history/through/"  # in a summary's key, before the id of the last run that it covers
LISTED_STEPS = 30
STEP_EVENTS_READ = 2000


@dataclass
class Turn:
    run_id: str
    last_seq: int
    created: float
    updated: float
    request: str  # the goal with its follow-ups
    answer: str  # with the run's status, unless it was achieved
    workspace: str | None
    achieved: bool = True
    read: dict[str, None] = field(default_factory=dict)
    written: dict[str, float] = field(default_factory=dict)  # with the time of the last write
    changes: list[tuple[str, str | None, str | None]] = field(default_factory=list)  # path, before, after
    steps: dict[str, str] = field(default_factory=dict)  # the first that completed, with their tasks
    tables: list[dict[str, Any]] = field(default_factory=list)  # the fields that define its table steps
    summary: tuple[str, str] | None = None  # made in this run: the last run that it covers, and its text


def earlier_runs(db: Database, owner: str, conversation_id: str, created: float, run_id: str) -> list[Row]:
    """Oldest first."""
    return db.execute(
        """SELECT run_id, conversation_id, created, updated, last_seq, usage, status, placed FROM runs
           WHERE owner = ? AND conversation_id = ? AND (created, run_id) < (?, ?) ORDER BY created, run_id""",
        [owner, key(conversation_id), created, run_id],
    )


def begin_with(db: Database, run_id: str) -> None:
    db.execute(
        "UPDATE runs SET conversation_id = run_id WHERE run_id = ? AND conversation_id IS NULL", [key(run_id)]
    )


def read_turns(db: Database, runs: list[Row], known: list[Turn]) -> list[Turn]:
    """Reads only what is not among the `known` turns, which were read before."""
    turns = {turn.run_id: turn for turn in known}
    if turns.keys() - {run[0] for run in runs}:  # deleting a run changes the later ones too
        turns = {}
    new = [run for run in runs if run[0] not in turns or turns[run[0]].last_seq != run[4]]
    events = summary_events(db, [run[0] for run in new])
    for *row, status, placed in new:
        lost = status == "running" and not placed and not is_driven(db, row[0], "", ())
        run = summary_of([*row, "interrupted" if lost else status], events[row[0]])
        note = "" if run.status == "achieved" else f"\n\n[Status: {run.status.replace('_', ' ')}]"
        workspace = next((e.options.workspace for e in events[run.run_id] if e.type == "run_started"), None)
        request, answer = with_follow_ups(run.goal, run.follow_ups), f"{run.answer}{note}".strip()
        turns[run.run_id] = Turn(
            run.run_id, run.last_seq, run.created, run.updated, request, answer, workspace, not note
        )
        _read_steps(db, turns[run.run_id])
    for chunk in chunks([run[0] for run in new]):
        for run_id, kind, body in db.execute(
            f"""SELECT run_id, type, body FROM events WHERE run_id IN {marks(chunk)}
                AND (type IN ('tool_result', 'document') OR type = 'model_call' AND body LIKE ?)
                ORDER BY run_id, seq""",
            [*chunk, SUMMARY_CALL],
        ):
            _note(turns[run_id], kind, read_fields(db, run_id, body, without=["content"]))
    return [turns[run[0]] for run in runs]


def step_result(db: Database, run_id: str, step_id: str) -> str | None:
    """Of the last step with this id that completed."""
    for [body] in db.execute(
        "SELECT body FROM events WHERE run_id = ? AND type = 'step_progress' ORDER BY seq DESC", [run_id]
    ):
        fields = read_fields(db, run_id, body, without=["result", "arguments"])
        if (fields.get("step_id"), fields.get("status")) == (step_id, "completed"):
            return read_fields(db, run_id, body).get("result") or ""
    return None


def _note(turn: Turn, kind: str, fields: dict[str, Any]) -> None:
    if kind == "model_call":
        reply, through = fields.get("reply"), fields.get("key", "").partition(THROUGH)[2]
        if through and reply and reply["finish"] == "stop":
            turn.summary = through, reply["text"]
        return
    paths = [fields["path"]] if "path" in fields else fields.get("files", ())
    turn.written |= dict.fromkeys(paths, fields.get("time", 0.0))
    turn.changes += [(c["path"], c.get("before"), c.get("after")) for c in fields.get("changes", ())]
    turn.read |= {
        source["location"]: None for source in fields.get("sources", ()) if source["kind"] == "file"
    }


def _read_steps(db: Database, turn: Turn) -> None:
    tasks = {}
    for [body] in db.execute(
        """SELECT body FROM events WHERE run_id = ? AND type IN ('step_planned', 'step_progress')
           ORDER BY seq LIMIT ?""",
        [turn.run_id, STEP_EVENTS_READ],
    ):
        fields = read_fields(db, turn.run_id, body, without=["result", "arguments", "tool_arguments"])
        if fields.get("columns"):
            turn.tables.append({name: fields[name] for name in TABLE_FIELDS if fields.get(name)})
        if fields.get("kind") == "task" and not fields.get("parent"):
            tasks[fields["step_id"]] = " ".join(fields["task"][:100].split())
        elif fields.get("status") == "completed" and fields["step_id"] in tasks:
            turn.steps[fields["step_id"]] = tasks[fields["step_id"]]
            if len(turn.steps) == LISTED_STEPS:
                break
