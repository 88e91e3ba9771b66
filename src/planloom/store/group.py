"""A group commit: one transaction that numbers and stores the events of many runs."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from planloom.core.events import Approval, Done, Event, FollowUp, RunStarted, RunWaiting
from planloom.core.messages import Usage
from planloom.errors import PlanloomError, RunConflict, StoreError
from planloom.store.claims import fenced
from planloom.store.content import Content, save
from planloom.store.database import Database, Row, key, marks
from planloom.store.owners import NO_OWNER, charge
from planloom.store.rows import Encoded, Head, read_events, read_heads, unknown_run

UPDATE_RUN = """ON CONFLICT (run_id) DO UPDATE SET updated = excluded.updated,
    status = excluded.status, last_seq = excluded.last_seq, usage = excluded.usage,
    tool_calls = runs.tool_calls + excluded.tool_calls"""


@dataclass(slots=True)
class Batch:
    """What one writer, or one post, brings to a group."""

    run_id: str
    events: list[Encoded]
    token: str | None = None  # a post has none
    seen: int = 0  # the writer knows the log up to here; 0 makes a new run
    final_event: Encoded | None = None  # added, and the run let go, only if the writer has missed nothing
    release: bool = False
    durable: bool = False
    placed: bool = False  # of a new run
    settled: Sequence[str] = ()  # reservations whose calls are among these events, or were not made
    content: Content = field(default_factory=dict)

    @property
    def writes(self) -> bool:
        return bool(
            self.events or self.final_event or self.release or self.durable or self.settled or self.content
        )


@dataclass(slots=True)
class Outcome:
    error: PlanloomError | None = None
    missed: list[Event] = field(default_factory=list)  # what others appended after `seen`
    stored: list[Event] = field(default_factory=list)
    last_seq: int = 0
    finished: bool = False


def commit(db: Database, batches: Sequence[Batch], abandoned: Collection[str]) -> list[Outcome]:
    if not any(batch.writes for batch in batches):
        return db.read(lambda db: _Group(db, batches, ()).store())
    durable = any(batch.durable for batch in batches)
    return db.write(lambda db: _Group(db, batches, abandoned).store(), durable)


class _Group:
    def __init__(self, db: Database, batches: Sequence[Batch], abandoned: Collection[str]) -> None:
        self.db, self.batches = db, batches
        db.lock({batch.run_id for batch in batches if batch.writes})
        self.heads = read_heads(db, {batch.run_id for batch in batches})
        self.added: dict[str, list[Event]] = defaultdict(list)
        self.event_rows: list[Row] = []
        self.content: dict[str, Content] = defaultdict(dict)
        self.new_claims: list[Row] = []
        self.old_tokens = list(abandoned)
        self.released: list[str] = []  # placed runs that have ended or begun to wait

    def store(self) -> list[Outcome]:
        outcomes = []
        for batch in self.batches:
            try:
                outcomes.append(self._write(batch, batch.token) if batch.token else self._post(batch))
                if batch.content:
                    self.content[batch.run_id] |= batch.content
            except PlanloomError as error:  # raised before the batch changes anything
                outcomes.append(Outcome(error))
        self.db.insert("runs", [self._run_row(*item) for item in self.added.items()], UPDATE_RUN)
        self.db.insert("events", self.event_rows)
        if self.content:
            save(self.db, self.content)
        owned = ((self.heads[run_id].owner, events) for run_id, events in self.added.items())
        if calls := [(who, e) for who, events in owned if who for e in events if e.type == "model_call"]:
            charge(self.db, calls)
        self.db.insert("claims", self.new_claims)
        self._delete("claims", "token", self.old_tokens)
        self._delete("reservations", "id", [id_ for batch in self.batches for id_ in batch.settled])
        self._delete("reservations", "run_id", self.released)
        return outcomes

    def _delete(self, table: str, column: str, values: Sequence[str]) -> None:
        if values:
            self.db.execute(f"DELETE FROM {table} WHERE {column} IN {marks(values)}", values)

    def _post(self, batch: Batch) -> Outcome:
        head = self.heads.get(batch.run_id)
        if head is None:
            raise unknown_run(batch.run_id)
        if head.ended:
            raise RunConflict(f"Run {batch.run_id} has already ended ({head.status}).")
        if batch.seen and isinstance(answer := batch.events[0][0], Approval):
            for earlier in self._missed(batch):
                if isinstance(earlier, Approval) and earlier.approval_id == answer.approval_id:
                    raise RunConflict(f"The approval {answer.approval_id} has been answered already.")
                if isinstance(earlier, FollowUp) and answer.kind != "in_doubt":
                    raise RunConflict(f"A follow-up has just withdrawn the approval {answer.approval_id}.")
        if head.placed:  # it needs a worker now, even if the sender dies before it has told Temporal
            head.status = "running"
        return Outcome(stored=self._append(batch.run_id, batch.events), last_seq=head.last_seq)

    def _write(self, batch: Batch, token: str) -> Outcome:
        if batch.seen == 0:
            if batch.run_id in self.heads:
                raise StoreError(f"The log already has a run {batch.run_id}.")
            first = batch.events[0][0] if batch.events else None
            owner = (isinstance(first, RunStarted) and first.options.owner) or NO_OWNER
            self.heads[batch.run_id] = Head(
                0, "running", Usage().model_dump_json(), batch.placed, owner, {token}
            )
            self.new_claims.append((token, batch.run_id, "", self.db.owner, 0))
        head = self.heads.get(batch.run_id)
        if head is None or token not in head.tokens:
            raise fenced(batch.run_id)
        missed = self._missed(batch)
        final_event = [batch.final_event] if batch.final_event and not missed else []
        stored = self._append(batch.run_id, batch.events + final_event)
        if stored:
            head.status = _status_after(stored[-1])
        if final_event:  # a step's worker that comes back late is fenced too
            self.old_tokens += head.tokens
            head.tokens.clear()
            self.released += [batch.run_id] if head.placed else []
        elif batch.release:
            self.old_tokens.append(token)
        return Outcome(None, missed, stored, head.last_seq, bool(final_event))

    def _missed(self, batch: Batch) -> list[Event]:
        in_group, last = self.added.get(batch.run_id, []), self.heads[batch.run_id].last_seq
        return read_events(self.db, batch.run_id, batch.seen, last - len(in_group)) + in_group

    def _append(self, run_id: str, events: list[Encoded]) -> list[Event]:
        head, stored = self.heads[run_id], []
        for event, body in events:
            head.last_seq += 1
            stored.append(event.model_copy(update={"run_id": run_id, "seq": head.last_seq}))
            self.event_rows.append((run_id, head.last_seq, event.type, body))
        if stored:
            self.added[run_id] += stored
        return stored

    def _run_row(self, run_id: str, events: list[Event]) -> Row:
        head, first, last = self.heads[run_id], events[0], events[-1]
        usage = head.usage
        if isinstance(last, Done):
            usage = last.usage.model_dump_json()
        elif spent := [event.usage for event in events if event.type == "model_call"]:
            usage = sum(spent, Usage.model_validate_json(usage)).model_dump_json()
        conversation = first.conversation_id if isinstance(first, RunStarted) else None
        conversation = conversation and key(conversation)
        tool_calls = sum(event.type == "step_progress" and event.event == "iteration" for event in events)
        counts = head.last_seq, usage, tool_calls
        return run_id, conversation, first.time, last.time, head.status, *counts, int(head.placed), head.owner


def _status_after(event: Event) -> str:
    if isinstance(event, Done):
        return event.status
    return "waiting" if isinstance(event, RunWaiting) else "running"
