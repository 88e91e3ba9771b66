"""Lists of runs and conversations, made without reading whole logs."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from planloom.core.events import Done, Event, FollowUp, RunStarted, RunStatus
from planloom.core.messages import Frozen, Usage
from planloom.errors import StoreError, UsageError
from planloom.store.database import Database, Row, chunks, key, marks
from planloom.store.rows import decode, unknown_run

SEARCHED = {"run_started": "goal", "follow_up": "content", "done": "answer"}


class RunSummary(Frozen):
    run_id: str
    goal: str
    follow_ups: tuple[str, ...]
    mode: str
    conversation_id: str | None
    status: RunStatus
    created: float
    updated: float
    answer: str
    error: str | None
    usage: Usage
    last_seq: int
    owner: str | None = None


class ConversationSummary(Frozen):
    conversation_id: str
    title: str
    updated: float
    runs: int
    excerpt: str = ""  # in a search, the words around a match


def list_runs(
    db: Database,
    abandoned: Collection[str],
    *,
    limit: int = 1,
    run_id: str | None = None,
    before: str | None = None,
    conversation_id: str | None = None,
    status: str | None = None,
    owner: str | None = None,
) -> list[RunSummary]:
    claims = db.execute("SELECT DISTINCT owner FROM claims WHERE scope = ''")
    drivers = {driver for [driver] in claims}
    dead = drivers - db.alive(drivers)
    listed = f"""SELECT run_id, conversation_id, created, updated, last_seq, usage,
            CASE WHEN status = 'running' AND placed = 0
                AND (token IS NULL OR token IN {marks(abandoned)} OR drivers.owner IN {marks(dead)})
            THEN 'interrupted' ELSE status END AS status
        FROM runs LEFT JOIN (SELECT * FROM claims WHERE scope = '') AS drivers USING (run_id)
        {"" if owner is None else "WHERE runs.owner = ?"}"""
    conditions = ["TRUE"]
    parameters: list[Any] = [*abandoned, *dead, *([] if owner is None else [owner])]
    for column, value in ("run_id", run_id), ("conversation_id", conversation_id), ("status", status):
        if value is not None:
            conditions.append(f"{column} = ?")
            parameters.append(key(value))
    if before is not None:
        found = db.execute("SELECT created, run_id FROM runs WHERE run_id = ?", [key(before)])
        if not found:
            raise unknown_run(before)
        conditions.append("(created, run_id) < (?, ?)")
        parameters += found[0]
    rows = db.execute(
        f"""SELECT * FROM ({listed}) AS listed WHERE {" AND ".join(conditions)}
            ORDER BY created DESC, run_id DESC LIMIT ?""",
        [*parameters, max(limit, 0)],
    )
    events = summary_events(db, [row[0] for row in rows])
    return [summary_of(row, events[row[0]]) for row in rows if row[0] in events]


def list_conversations(db: Database, owner: str, limit: int, before: str | None) -> list[ConversationSummary]:
    having, parameters = "", []
    if before is not None:
        [[updated]] = db.execute(
            "SELECT max(updated) FROM runs WHERE owner = ? AND conversation_id = ?", [owner, key(before)]
        )
        if updated is None:
            raise UsageError(f"There is no conversation {before!r}.")
        having, parameters = "HAVING (max(updated), conversation_id) < (?, ?)", [updated, key(before)]
    rows = db.execute(
        f"""SELECT conversation_id, latest, run_count, (
                SELECT run_id FROM runs WHERE owner = ? AND conversation_id = page.conversation_id
                ORDER BY created, run_id LIMIT 1)
            FROM (SELECT conversation_id, max(updated) AS latest, count(*) AS run_count FROM runs
                  WHERE owner = ? AND conversation_id IS NOT NULL GROUP BY conversation_id {having}
                  ORDER BY latest DESC, conversation_id DESC LIMIT ?) AS page
            ORDER BY latest DESC, conversation_id DESC""",
        [owner, owner, *parameters, max(limit, 0)],
    )
    events = summary_events(db, [first_run for *_, first_run in rows])
    return [
        ConversationSummary(
            conversation_id=started.conversation_id or joined, title=started.goal, updated=updated, runs=count
        )
        for joined, updated, count, first_run in rows
        for started in events[first_run]
        if isinstance(started, RunStarted)
    ]


def mentioning(
    db: Database, owner: str, conversations: list[ConversationSummary], text: str
) -> list[ConversationSummary]:
    """Those whose goals, follow-ups and answers have every term. SQL would miss long values, kept by hash."""
    ids, words = [key(each.conversation_id) for each in conversations], _terms(text)
    runs = db.execute(
        f"SELECT run_id, conversation_id FROM runs WHERE owner = ? AND conversation_id IN {marks(ids)}",
        [owner, *ids],
    )
    events, missing = summary_events(db, [run_id for run_id, _ in runs]), dict.fromkeys(ids, words)
    matched: dict[str, str] = {}
    for run_id, id_ in runs:
        for event in events[run_id]:
            said = _normalised(written := getattr(event, SEARCHED[event.type]))
            if words and words[0] in said:
                matched.setdefault(id_, written)
            missing[id_] = [word for word in missing[id_] if word not in said]
    return [
        each.model_copy(update={"excerpt": _excerpt(matched[id_], words[0])})
        for each, id_ in zip(conversations, ids, strict=True)
        if id_ in matched and not missing[id_]
    ]


def _terms(text: str) -> list[str]:
    """Its words, and each quoted phrase as one."""
    found = re.findall(r'["“„]([^"“”]*)["”“]|([^\s"“”„]+)', _normalised(text))
    return [term for phrase, word in found if (term := phrase.strip() or word)]


def _excerpt(text: str, term: str) -> str:
    words = text.split()
    normalised = [_normalised(word) for word in words]
    whole = " ".join(normalised)
    position = whole.count(" ", 0, max(whole.find(term), 0))
    start = max(position - 3, 0)
    return ("… " if start else "") + " ".join(words[start : start + 20])[:200]


def _normalised(text: str) -> str:
    """Without case, accents, runs of white space, or the Markdown marks that a reader does not see."""
    bare = re.sub("[\u0300-\u036f*`]", "", unicodedata.normalize("NFKD", text))
    return " ".join(unicodedata.normalize("NFC", bare).casefold().split())


def summary_events(db: Database, run_ids: list[str]) -> dict[str, list[Event]]:
    """The few events of each run that a summary shows, which have an index of their own."""
    found: dict[str, list[Event]] = defaultdict(list)
    for chunk in chunks(run_ids):
        rows = db.execute(
            f"""SELECT run_id, seq, type, body FROM events WHERE run_id IN {marks(chunk)}
                AND type IN ('run_started', 'follow_up', 'done') ORDER BY run_id, seq""",
            chunk,
        )
        for row in rows:
            with suppress(StoreError):  # one unreadable run must not hide the others, nor its own id
                found[row[0]].extend(decode(db, [row]))
    return found


def summary_of(row: Row, events: list[Event]) -> RunSummary:
    run_id, joined, created, updated, last_seq, usage, status = row
    unreadable = RunStarted(goal="(cannot be read)", mode="auto")
    started = next((event for event in events if isinstance(event, RunStarted)), unreadable)
    done = next((event for event in events if isinstance(event, Done) and event.seq == last_seq), None)
    return RunSummary(
        run_id=run_id,
        goal=started.goal,
        follow_ups=tuple(event.content for event in events if isinstance(event, FollowUp)),
        mode=started.mode,
        conversation_id=started.conversation_id or joined,  # a run may have begun one later
        status=status,
        created=created,
        updated=updated,
        answer=done.answer if done else "",
        error=done.error if done else None,
        usage=Usage.model_validate_json(usage),
        last_seq=last_seq,
        owner=started.options.owner,
    )
