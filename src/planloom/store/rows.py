"""Events as rows of the `events` table: encoding, reading and rewriting them, and each run's latest state."""

import json
import sys
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, get_args

from pydantic_core import from_json, to_json

from planloom.core.events import EndStatus, Event, event_adapter
from planloom.errors import StoreError, UnknownRun
from planloom.store import content
from planloom.store.content import KEY, Packer, Unpacker
from planloom.store.database import Database, Row, key

Encoded = tuple[Event, str]
KNOWN_TYPES = {get_args(kind.__annotations__["type"])[0] for kind in get_args(get_args(Event)[0])}
COLUMNS = {"run_id", "seq"}
ENDED = get_args(EndStatus)


def encode(event: Event, packer: Packer) -> Encoded:
    """The event as it will be read back, and its text. Its long values go to `packer`."""
    event, body = _to_json(event)
    return event, packer.pack(body)


def _to_json(event: Event) -> Encoded:
    try:
        return event, event.model_dump_json(exclude=COLUMNS)
    except ValueError:
        pass
    try:  # UTF-8 has no lone surrogates, so they become U+FFFD
        text = json.dumps(event.model_dump(), ensure_ascii=False)
        valid = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        event = event.model_validate(json.loads(valid))
        return event, event.model_dump_json(exclude=COLUMNS)
    except (ValueError, TypeError, RecursionError) as error:
        raise StoreError(f"A `{event.type}` event cannot be saved as JSON: {error}") from error


def decode(db: Database, rows: Iterable[Row]) -> list[Event]:
    """Reads rows of run_id, seq, type and body. Types and fields of a newer release are left out."""
    events = []
    unpackers: dict[str, Unpacker] = {}
    for run_id, seq, kind, body in rows:
        if kind in KNOWN_TYPES:
            try:
                fields = _from_json(body) | {"run_id": sys.intern(run_id), "seq": seq}
                if KEY in fields:
                    unpackers.setdefault(run_id, unpacker_for(db, run_id)).unpack(fields)
                events.append(event_adapter().validate_python(fields))
            except (ValueError, TypeError, LookupError) as error:
                raise StoreError(
                    f"Event {seq} of run {run_id} cannot be read: it is damaged, or from a newer release of "
                    "planloom. Upgrade planloom, or delete the run."
                ) from error
    return events


def _from_json(body: str) -> Any:
    try:
        return from_json(body)  # which shares short strings, such as ids, among events
    except ValueError:
        return json.loads(body)  # it takes deeper nests


def read_fields(db: Database, run_id: str, body: str, without: Collection[str] = ()) -> dict[str, Any]:
    """A body's fields, unchecked, less the long values of those named. None of them if it is damaged."""
    try:
        fields: dict[str, Any] = json.loads(body) | {}
        if KEY in fields:
            fields[KEY] = [moved for moved in fields[KEY] if moved[0][0] not in without]
            unpacker_for(db, run_id).unpack(fields)
    except (ValueError, TypeError, LookupError):
        return {}
    return fields


def unpacker_for(db: Database, run_id: str) -> Unpacker:
    return Unpacker(partial(content.load, db, run_id))


@dataclass(slots=True)
class Head:
    """Where a run's log stands."""

    last_seq: int
    status: str
    usage: str
    placed: bool
    owner: str
    tokens: set[str] = field(default_factory=set)

    @property
    def ended(self) -> bool:
        return self.status in ENDED


def unknown_run(run_id: str) -> UnknownRun:
    return UnknownRun(f"There is no run {run_id!r}. `planloom runs` lists them.")


def read_heads(db: Database, run_ids: Collection[str]) -> dict[str, Head]:
    heads: dict[str, Head] = {}
    for run_id, last_seq, status, usage, placed, owner, token in db.heads(run_ids):
        head = heads.setdefault(run_id, Head(last_seq, status, usage, bool(placed), owner))
        if token:
            head.tokens.add(token)
    return heads


def read_head(db: Database, run_id: str) -> Head:
    if head := read_heads(db, [key(run_id)]).get(run_id):
        return head
    raise unknown_run(run_id)


def read_events(db: Database, run_id: str, after: int, last: int) -> list[Event]:
    if after >= last:
        return []
    after = max(after, 0)
    rows = db.execute(
        "SELECT run_id, seq, type, body FROM events WHERE run_id = ? AND seq > ? AND seq <= ? ORDER BY seq",
        [run_id, after, last],
    )
    if len(rows) < last - after:
        read_head(db, run_id)  # it may just have been deleted
        present = {row[1] for row in rows}
        first = next(seq for seq in range(after + 1, last + 1) if seq not in present)
        end = min((seq for seq in present if seq > first), default=last + 1) - 1
        lost = f"event {first} is" if first == end else f"events {first} to {end} are"
        raise StoreError(
            f"The log of run {run_id} is damaged: {lost} missing. Restore it, or delete the run."
        )
    return decode(db, rows)


def matching(db: Database, prefix: str, limit: int) -> list[str]:
    rows = db.execute(
        "SELECT run_id FROM runs WHERE run_id >= ? ORDER BY run_id LIMIT ?", [key(prefix), limit]
    )
    return [run_id for [run_id] in rows if run_id.startswith(prefix)]


def rewrite(db: Database, run_id: str, kind: str, like: str, edit: Callable[[dict[str, Any]], bool]) -> None:
    """Changes stored events. `edit` alters the fields of each that matches, and says whether it did."""
    rows = db.execute(
        "SELECT seq, body FROM events WHERE run_id = ? AND type = ? AND body LIKE ?", [run_id, kind, like]
    )
    packer, freed = Packer(), set()
    for seq, body in rows:
        if (fields := read_fields(db, run_id, body)) and edit(fields):
            freed |= _hashes(db, run_id, body)
            new_body = packer.pack(to_json(fields).decode())
            db.execute("UPDATE events SET body = ? WHERE run_id = ? AND seq = ?", [new_body, run_id, seq])
    content.save(db, {run_id: packer.take()})
    if freed:
        for [body] in db.execute(
            "SELECT body FROM events WHERE run_id = ? AND body LIKE ?", [run_id, f"%{KEY}%"]
        ):
            freed -= _hashes(db, run_id, body)
        content.release(db, run_id, freed)


def _hashes(db: Database, run_id: str, body: str) -> set[str]:
    indexes = {index for _, _, index in json.loads(body).get(KEY, ())}
    return indexes.union(*map(unpacker_for(db, run_id).chunks_of, indexes))
