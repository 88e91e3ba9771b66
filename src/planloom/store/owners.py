"""Tenants' daily usage, and the server's user accounts."""

import hashlib
import time
from collections import defaultdict
from collections.abc import Iterable

from planloom.core.events import ModelCall
from planloom.errors import UsageError
from planloom.store.database import Database, key

NO_OWNER = ""  # in the tables, so that it compares like any other
DAY = 86_400
ADD_USAGE = """ON CONFLICT (owner, day) DO UPDATE
    SET tokens = daily_usage.tokens + excluded.tokens, cost = daily_usage.cost + excluded.cost"""


def charge(db: Database, calls: Iterable[tuple[str, ModelCall]]) -> None:
    """Kept apart from the runs, so that deleting one gives nothing back."""
    totals: dict[tuple[str, int], list[float]] = defaultdict(lambda: [0, 0.0])
    for owner, call in calls:
        total = totals[owner, int(call.time // DAY)]
        total[0] += call.usage.input_tokens + call.usage.output_tokens
        total[1] += call.usage.cost or 0
    db.insert("daily_usage", [(*owner_day, *total) for owner_day, total in sorted(totals.items())], ADD_USAGE)


def used_today(db: Database, owner: str) -> tuple[int, float]:
    """Tokens and US dollars since midnight UTC."""
    rows = db.execute(
        "SELECT tokens, cost FROM daily_usage WHERE owner = ? AND day = ?", [owner, int(time.time() // DAY)]
    )
    return (rows[0][0], rows[0][1]) if rows else (0, 0.0)


def add_user(db: Database, name: str, token: str) -> None:
    if db.execute("SELECT 1 FROM users WHERE lower(name) = lower(?)", [name]):
        raise UsageError(f"There is a user '{name}' already. For a new token, remove and add them again.")
    db.insert("users", [(name, _hashed(token), time.time())])


def remove_user(db: Database, name: str) -> None:
    if not db.execute("SELECT 1 FROM users WHERE name = ?", [key(name)]):
        raise UsageError(f"There is no user '{name}'. `planloom users list` shows them.")
    db.execute("DELETE FROM users WHERE name = ?", [name])


def list_users(db: Database) -> dict[str, float]:
    """Each with the time of being added."""
    return {row[0]: row[1] for row in db.execute("SELECT name, created FROM users ORDER BY name")}


def user_with(db: Database, token: str) -> str | None:
    rows = db.execute("SELECT name FROM users WHERE token_sha256 = ?", [_hashed(token)])
    return rows[0][0] if rows else None


def _hashed(token: str) -> str:
    """A token is 192 random bits, so it needs no salt and no slow hash."""
    return hashlib.sha256(token.encode()).hexdigest()
