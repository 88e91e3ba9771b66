"""Tracks tool calls with side effects, so that none is repeated without the user's approval."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from planloom.core.events import InDoubt, StepProgress, ToolResult
from planloom.core.steps import StepState


def signature(tool: str | None, arguments: dict[str, Any] | None) -> str:
    return f"{tool} {json.dumps(arguments, sort_keys=True, ensure_ascii=False)}"


def short_hash(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def calls_of(step: StepState) -> Iterator[tuple[StepProgress, ToolResult]]:
    """The step's tool calls that began and have a result."""
    calls = {entry.call_id: entry for entry in step.journal if isinstance(entry, StepProgress)}
    results = (entry for entry in step.journal if isinstance(entry, ToolResult))
    return ((calls[result.call_id], result) for result in results if result.call_id in calls)


@dataclass(slots=True)
class Effect:
    step: StepState
    call: StepProgress
    follow_ups: int  # how many its step had read
    result: ToolResult | None = None
    settled: bool = False  # the user's decision has ended the doubt
    after_question: str | None = None  # the approval that ended the try before this one

    @property
    def signature(self) -> str:
        return signature(self.call.tool, self.call.arguments)

    @property
    def unknown(self) -> bool:
        """Begun, with no result: in doubt, unless it is running at this moment."""
        return self.result is None and not self.settled


class Effects:
    def __init__(self, inherited: Mapping[str, str] = {}) -> None:
        """`inherited` is what `in_doubt` gave for the conversation's last run."""
        self._inherited, self._doubted = inherited, set(inherited)
        self.suspended: Counter[tuple[StepState, str | None]] = Counter()
        self.calls: dict[tuple[StepState, str | None], Effect] = {}
        self.made: Counter[tuple[str, str]] = Counter()  # those that succeeded, by step and signature
        self.first: dict[str, Effect] = {}  # the first that succeeded, by signature
        self.ended: list[Effect] = []
        self.written_anew: set[str] = set()  # files that the run has changed
        self._decision: InDoubt | None = None  # given in advance, for the calls in `_covered`
        self._covered: Counter[str] = Counter()
        self._unknown: dict[tuple[StepState, str | None], Effect] = {}
        self._questions: dict[tuple[StepState, str | None], str] = {}

    def begin(self, step: StepState, call: StepProgress) -> None:
        self.calls[step, call.call_id] = self._unknown[step, call.call_id] = Effect(
            step, call, step.follow_ups, after_question=self._questions.pop((step, call.call_id), None)
        )

    def end(self, step: StepState, result: ToolResult) -> None:
        if effect := self._unknown.pop((step, result.call_id), None):
            effect.result = result
            self.made[step.stable_id, effect.signature] += result.ok
            self.ended.append(effect)
            if result.ok:
                self.first.setdefault(effect.signature, effect)
            self.written_anew.update(change.path for change in result.changes)

    def suspend(self, step: StepState, call_id: str | None, approval_id: str) -> None:
        """The tool stopped to ask the user, so it is not in doubt, and begins again with the reply."""
        self._questions[step, call_id] = approval_id
        if self._unknown.pop((step, call_id), None):
            del self.calls[step, call_id]
            self.suspended[step, call_id] += 1

    def stopped_at(self, step: StepState, call_id: str) -> str | None:
        """The question at which a running call's last try stopped, if it did."""
        effect = self.calls.get((step, call_id))
        return effect.after_question if effect else self._questions.get((step, call_id))

    def doubted(self, wanted: str) -> bool:
        """Whether the same call may have happened in a step that has ended, or in an earlier run."""
        return bool(self._abandoned(wanted) or (self._doubted and short_hash(wanted) in self._doubted))

    def first_key(self, run_id: str, wanted: str) -> str | None:
        """The idempotency key under which this call was first left without a result."""
        lost = (each for each in self._unknown.values() if each.signature == wanted)
        keys = (short_hash(run_id, each.step.work.key, each.call.call_id) for each in lost)
        return self._inherited.get(short_hash(wanted)) or next(keys, None)

    def in_doubt(self, run_id: str) -> dict[str, str]:
        """For the conversation's next run. Hashed, so that no text outlives the deletion of this one."""
        own = {each.signature for each in self._unknown.values() if each.unknown}
        keys = {short_hash(wanted): key for wanted in sorted(own) if (key := self.first_key(run_id, wanted))}
        return {call: key for call, key in self._inherited.items() if call in self._doubted} | keys

    def _abandoned(self, wanted: str) -> Effect | None:
        """The same call, left without a result by a step that has since ended."""
        ended = (effect for effect in self._unknown.values() if effect.step.finished)
        return next((effect for effect in ended if effect.unknown and effect.signature == wanted), None)

    def decide_in_advance(self, decision: InDoubt | None) -> None:
        own = (short_hash(effect.signature) for effect in self._unknown.values())
        self._decision, self._covered = decision, Counter([*own, *self._doubted])

    def decision_on(self, wanted: str) -> InDoubt | None:
        return self._decision if self._covered[short_hash(wanted)] > 0 else None

    def settle(self, wanted: str, decision: InDoubt | None) -> None:
        self._covered[short_hash(wanted)] -= 1
        # A call that the user failed may still have happened, so the next one like it is asked about too.
        if decision != "fail":
            self._doubted.discard(short_hash(wanted))
            if effect := self._abandoned(wanted):
                effect.settled = True
