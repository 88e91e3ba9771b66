"""Schema migrations. Format N is what the first N of them make; a released one never changes.

A migration is a list of steps: SQL that both databases take, or a function of the connection. Functions work
on events' raw fields, so that they do not depend on today's event classes.
"""

from collections import defaultdict
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from planloom.core.state import with_follow_ups
from planloom.errors import StoreError
from planloom.store.database import Database
from planloom.store.rows import read_fields, rewrite


def _drop_copied_turns(db: Database) -> None:
    """Format 1 copied a conversation's earlier turns into each run's `history`. Now none is copied."""
    conversations: dict[tuple[str, str], list[str]] = defaultdict(list)
    for owner, conversation_id, run_id in db.execute(
        "SELECT owner, conversation_id, run_id FROM runs WHERE conversation_id IS NOT NULL "
        "ORDER BY created, run_id"
    ):
        conversations[owner, conversation_id].append(run_id)
    for run_ids in conversations.values():
        earlier: list[tuple[set[str], set[str]]] = []
        for run_id in run_ids:
            rewrite(db, run_id, "run_started", "%", partial(_drop_turns, earlier))
            earlier.append(_versions_of_turn(db, run_id))


def _versions_of_turn(db: Database, run_id: str) -> tuple[set[str], set[str]]:
    """Each request and each answer that a run has had, since it may have been copied at any time."""
    found: dict[str, list[str]] = {"goal": [], "content": [], "answer": []}
    for [body] in db.execute(
        """SELECT body FROM events WHERE run_id = ? AND type IN ('run_started', 'follow_up', 'done')
           ORDER BY seq""",
        [run_id],
    ):
        fields = read_fields(db, run_id, body, without=["options"])
        for name in found.keys() & fields.keys():
            found[name].append(fields[name])
    follow_ups = found["content"]
    requests = {
        with_follow_ups(goal, follow_ups[:n]) for goal in found["goal"] for n in range(len(follow_ups) + 1)
    }
    return requests, {"", *(answer.strip() for answer in found["answer"])}


def _drop_turns(turns: list[tuple[set[str], set[str]]], started: dict[str, Any]) -> bool:
    """What stays is the caller's own history, which came first, and copies of runs that no longer exist."""
    options = started.get("options", {})
    history = [] if options.get("recalls") else options.get("history", [])  # format 2 made no copies
    length = len(history)
    for requests, answers in reversed(turns):
        for n in reversed(range(len(history) - 1)):
            asked, told = history[n : n + 2]
            if asked["role"] == "user" and asked["content"] in requests:
                answer = f"\n\n{told['content']}".rsplit("\n\n[Status: ", 1)[0].strip()
                if told["content"] in answers or answer in answers:
                    del history[n : n + 2]
                    break
    return len(history) < length


def _group_options(db: Database) -> None:
    """Format 3 keeps three options under `unstored`. No digest of a context was stored before it."""

    def group(started: dict[str, Any]) -> bool:
        options = started.get("options", {})
        moved = {name: options.pop(name) for name in ("output_type", "hooks") if name in options}
        options["unstored"] = moved | {"context": "" if options.pop("has_context", False) else None}
        return True

    for [run_id] in db.execute("SELECT run_id FROM runs"):
        rewrite(db, run_id, "run_started", "%", group)


MIGRATIONS: list[list[str | Callable[[Database], None]]] = [
    [
        """CREATE TABLE runs (
            run_id TEXT PRIMARY KEY,
            conversation_id TEXT,
            created DOUBLE PRECISION NOT NULL,
            updated DOUBLE PRECISION NOT NULL,
            status TEXT NOT NULL,
            last_seq BIGINT NOT NULL,
            usage TEXT NOT NULL,
            tool_calls BIGINT NOT NULL,
            placed INTEGER NOT NULL)""",
        "CREATE INDEX runs_by_age ON runs (created, run_id)",
        "CREATE INDEX runs_by_conversation ON runs (conversation_id, created, run_id)",
        "CREATE INDEX runs_under_way ON runs (created) WHERE status = 'running'",
        """CREATE TABLE events (
            run_id TEXT NOT NULL,
            seq BIGINT NOT NULL,
            type TEXT NOT NULL,
            body TEXT NOT NULL,
            PRIMARY KEY (run_id, seq))""",
        """CREATE INDEX events_in_summaries ON events (run_id, seq)
            WHERE type IN ('run_started', 'follow_up', 'done')""",
        """CREATE TABLE claims (
            token TEXT PRIMARY KEY,
            run_id TEXT NOT NULL,
            scope TEXT NOT NULL,
            owner BIGINT NOT NULL,
            rank DOUBLE PRECISION NOT NULL,
            UNIQUE (run_id, scope))""",
        """CREATE TABLE reservations (
            id TEXT PRIMARY KEY,
            run_id TEXT NOT NULL,
            token TEXT NOT NULL,
            usage TEXT NOT NULL,
            tool_calls BIGINT NOT NULL)""",
        "CREATE INDEX reservations_by_run ON reservations (run_id)",
    ],
    [
        "CREATE TABLE content (sha256 TEXT PRIMARY KEY, data BYTEA NOT NULL)",
        """CREATE TABLE content_refs (
            run_id TEXT NOT NULL,
            sha256 TEXT NOT NULL,
            PRIMARY KEY (run_id, sha256))""",
        "CREATE INDEX content_refs_by_hash ON content_refs (sha256)",
        "ALTER TABLE runs ADD COLUMN owner TEXT NOT NULL DEFAULT ''",
        "CREATE INDEX runs_by_owner ON runs (owner, created, run_id)",
        "CREATE INDEX conversations_by_owner ON runs (owner, conversation_id, created, run_id)",
        """CREATE TABLE daily_usage (
            owner TEXT NOT NULL,
            day BIGINT NOT NULL,
            tokens BIGINT NOT NULL,
            cost DOUBLE PRECISION NOT NULL,
            PRIMARY KEY (owner, day))""",
        """CREATE TABLE users (
            name TEXT PRIMARY KEY,
            token_sha256 TEXT NOT NULL UNIQUE,
            created DOUBLE PRECISION NOT NULL)""",
    ],
    [_group_options, _drop_copied_turns],
]


def is_current(version: int, name: str) -> bool:
    if version > len(MIGRATIONS):
        raise StoreError(
            f"{name} has format {version}, from a newer release of planloom; this one reads up to format "
            f"{len(MIGRATIONS)}. Upgrade planloom. Nothing was changed."
        )
    return version == len(MIGRATIONS)


def migrate(db: Database, version: int, writers: Collection[int] = ()) -> int:
    """Brings the tables up to date, in the caller's transaction. Returns the new version.

    `writers` are the processes that have written to the store. One that is alive must be of an older release.
    """
    if version and db.alive({*writers, *(owner for [owner] in db.execute("SELECT owner FROM claims"))}):
        raise StoreError(
            f"An older release of planloom is still using the log, and an upgrade from format {version} to "
            f"{len(MIGRATIONS)} would stop it. Let its runs end, stop its servers and workers, and try "
            "again. Nothing was changed."
        )
    for migration in MIGRATIONS[version:]:
        for step in migration:
            db.execute(step) if isinstance(step, str) else step(db)
    return len(MIGRATIONS)
