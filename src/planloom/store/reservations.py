"""A budget that several workers share. A call is reserved here until its event is in the log."""

from collections.abc import Callable
from typing import NamedTuple

from planloom.core.messages import Usage
from planloom.store.claims import fenced
from planloom.store.database import Database


class Spending(NamedTuple):
    usage: Usage = Usage()
    tool_calls: int = 0


def reserve(
    db: Database, run_id: str, token: str, id_: str, wanted: Spending, check: Callable[[Spending], object]
) -> Spending:
    """Returns all that is spent or reserved, `wanted` included, unless `check` raises on it."""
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
