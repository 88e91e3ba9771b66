"""Deleting a run, and what the later runs of its conversation hold of it."""

from collections.abc import Collection
from typing import Any

from planloom.store import content
from planloom.store.claims import lock_undriven
from planloom.store.conversation import SUMMARY_CALL
from planloom.store.database import Database, key
from planloom.store.rows import rewrite

PAGED_RESULT = '%"tool":"read_result"%'
FORGOTTEN = "[This came from a run that has been deleted.]"


def paged_from(run_id: str) -> str:
    """Begins a page of an earlier turn's result, so that it can be found again."""
    return f"[From run {run_id}]\n"


def delete(db: Database, run_id: str, abandoned: Collection[str]) -> None:
    later = [
        later_id
        for [later_id] in db.execute(
            """SELECT later.run_id FROM runs JOIN runs AS later USING (owner, conversation_id)
               WHERE runs.run_id = ? AND (later.created, later.run_id) > (runs.created, runs.run_id)""",
            [key(run_id)],
        )
    ]
    db.lock([key(run_id), *later])
    lock_undriven(db, run_id, abandoned)
    for later_id in later:
        forget_in(db, later_id, run_id)
    content.release(db, run_id, content.referred_to(db, run_id))
    for table in ("events", "reservations", "claims", "runs"):
        db.execute(f"DELETE FROM {table} WHERE run_id = ?", [run_id])


def forget_in(db: Database, run_id: str, deleted: str) -> None:
    """Removes a run's summaries of the conversation, its requests, and what it read of a deleted run."""

    def drop_summary(fields: dict[str, Any]) -> bool:
        return fields.get("purpose") == "history" and fields.pop("reply", None) is not None

    def drop_page(fields: dict[str, Any]) -> bool:
        if found := str(fields.get("content")).startswith(paged_from(deleted)):
            fields["content"] = FORGOTTEN
        return found

    rewrite(db, run_id, "model_call", SUMMARY_CALL, drop_summary)
    rewrite(db, run_id, "tool_result", PAGED_RESULT, drop_page)
    content.release(db, run_id, content.requests_of(db, run_id))
