"""Conversation memory: the earlier turns, and the files and results that they made."""

import os
from collections.abc import Container, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from planloom.core.messages import Message
from planloom.store import Turn

LISTED_FILES = 40
LISTED_RESULTS = 40


@dataclass(frozen=True)
class Memory:
    turns: Sequence[Turn] = ()
    written: dict[str, float] = field(default_factory=dict)  # in this workspace, with the last write's time
    read: Sequence[str] = ()
    created: frozenset[str] = frozenset()
    unchanged: frozenset[str] = frozenset()  # those created that nobody else has changed since

    def own_files(self, written_now: Container[str]) -> frozenset[str]:
        """Those that a run may change without approval."""
        return self.unchanged | {name for name in self.created if name in written_now}

    def work(self) -> str:
        """For a prompt, with the latest first."""
        lines = [
            f"Files that earlier turns {verb}: {_listed(names)}"
            for verb, names in (("wrote", list(self.written)), ("read", self.read))
            if names
        ]
        steps: list[str] = []
        for turn in reversed(self.turns):
            steps += [f"- {turn.run_id}/{id_}: {task}" for id_, task in turn.steps.items()]
            if len(steps) >= LISTED_RESULTS:
                break
        if steps:
            lines.append("Earlier turns' results, which an agent can get with read_result(id, offset=0):")
        return "\n".join(lines + steps[:LISTED_RESULTS])


def as_messages(turns: Iterable[Turn]) -> list[Message]:
    return [
        message
        for turn in turns
        for message in (
            Message(role="user", content=turn.request),
            Message(role="assistant", content=turn.answer),
        )
    ]


def memory_of(turns: Sequence[Turn], workspace: Path, before: float | None = None) -> Memory:
    """Looks at the disk. Turns from `before` on are not recalled, but their files stay the conversation's."""
    if before is not None:
        whole = memory_of(turns, workspace)
        recalled = memory_of([turn for turn in turns if turn.created < before], workspace)
        return replace(recalled, created=whole.created, unchanged=whole.unchanged)
    here = [turn for turn in turns if turn.workspace == str(workspace)]
    written: dict[str, float] = {}
    for turn in reversed(here):
        for name, time in turn.written.items():
            written[name] = max(time, written.get(name, time))
    read = dict.fromkeys(name for turn in reversed(here) for name in turn.read)
    created = frozenset(name for turn in here for name in turn.new_files)
    unchanged = set()
    for name in created & written.keys():
        with suppress(OSError):
            found = os.stat(workspace / name)
            if max(found.st_mtime, found.st_ctime) <= written[name]:  # a file moved here keeps its mtime
                unchanged.add(name)
    return Memory(turns, written, list(read), created, frozenset(unchanged))


def _listed(names: Sequence[str]) -> str:
    more = len(names) - LISTED_FILES
    return ", ".join(names[:LISTED_FILES]) + (f", and {more:,} more" if more > 0 else "")
