"""Fencing tokens, which say who may write to a run, and the budget reservations that are held under them.

A claim's token is good until the next claim on the same run or step. A run is *placed* while a cluster has
it: Temporal then makes sure that a worker takes it up.
"""

from collections.abc import Callable, Collection
from typing import NamedTuple

from planloom.core.messages import Usage
from planloom.errors import Fenced, RunConflict
from planloom.store.database import Database, key, marks
from planloom.store.rows import Head, read_head

TAKE_OVER = """ON CONFLICT (run_id, scope) DO UPDATE
    SET token = excluded.token, owner = excluded.owner, rank = excluded.rank"""


def fenced(run_id: str) -> Fenced:
    return Fenced(f"Another process has taken over run {run_id}, so this one has stopped.")


def claim(db: Database, run_id: str, token: str, placed: bool, abandoned: Collection[str]) -> Head:
    """Takes a whole run that no live process drives."""
    head = lock_undriven(db, run_id, abandoned)
    if head.placed and not placed:  # its steps are about to run here
        db.execute("DELETE FROM claims WHERE run_id = ?", [run_id])
    if head.placed != placed:
        status = "running" if placed and head.status == "waiting" else head.status
        db.execute("UPDATE runs SET placed = ?, status = ? WHERE run_id = ?", [int(placed), status, run_id])
        head.placed = placed
    db.insert("claims", [(token, run_id, "", db.owner, 0)], TAKE_OVER)
    return head


def claim_as_worker(db: Database, run_id: str, scope: str, token: str, rank: float) -> Head:
    """Takes a placed run, or one of its steps, from any holder of a lower rank, alive or not."""
    db.lock([key(run_id)])
    head = read_head(db, run_id)
    if not head.placed or head.status != "running":
        raise RunConflict(f"Run {run_id} has no work for the cluster.")
    if db.execute("SELECT 1 FROM claims WHERE run_id = ? AND scope = ? AND rank > ?", [run_id, scope, rank]):
        raise fenced(run_id)
    db.insert("claims", [(token, run_id, scope, db.owner, rank)], TAKE_OVER)
    return head


def lock_undriven(db: Database, run_id: str, abandoned: Collection[str]) -> Head:
    db.lock([key(run_id)])
    head = read_head(db, run_id)
    if is_driven(db, run_id, "", abandoned):
        raise RunConflict(
            f"Run {run_id} is still running in a process that is alive. Wait for it, or cancel it first."
        )
    return head


def is_driven(db: Database, run_id: str, scope: str, abandoned: Collection[str]) -> bool:
    claims = db.execute("SELECT token, owner FROM claims WHERE run_id = ? AND scope = ?", [run_id, scope])
    return any(token not in abandoned and db.alive([owner]) for token, owner in claims)


def unclaimed(db: Database, quiet_since: float, limit: int) -> list[str]:
    """The oldest placed runs that need a worker and have none."""
    owners = {owner for [owner] in db.execute("SELECT DISTINCT owner FROM claims")}
    alive = db.alive(owners) or {0}
    rows = db.execute(
        f"""SELECT run_id FROM runs WHERE status = 'running' AND placed = 1 AND updated < ?
            AND run_id NOT IN (SELECT run_id FROM claims WHERE scope = '' AND owner IN {marks(alive)})
            ORDER BY created LIMIT ?""",
        [quiet_since, *alive, limit],
    )
    return [run_id for [run_id] in rows]


class Spending(NamedTuple):
    usage: Usage = Usage()
    tool_calls: int = 0


def reserve(
    db: Database, run_id: str, token: str, id_: str, wanted: Spending, check: Callable[[Spending], object]
) -> Spending:
    """Reserves a call against a budget that several workers share, until the call's event is in the log.

    Returns all that is spent or reserved, `wanted` included, unless `check` raises on it.
    """
    db.lock([run_id])
    if not db.execute("SELECT 1 FROM claims WHERE token = ?", [token]):
        raise fenced(run_id)
    rows = db.execute(  # the join frees what a dead worker held, once its work is taken over
        """SELECT usage, tool_calls FROM runs WHERE run_id = ? UNION ALL
           SELECT usage, tool_calls FROM reservations JOIN claims USING (run_id, token) WHERE run_id = ?""",
        [run_id, run_id],
    )
    total = Spending(
        sum((Usage.model_validate_json(usage) for usage, _ in rows), wanted.usage),
        sum((calls for _, calls in rows), wanted.tool_calls),
    )
    check(total)
    db.insert("reservations", [(id_, run_id, token, wanted.usage.model_dump_json(), wanted.tool_calls)])
    return total
