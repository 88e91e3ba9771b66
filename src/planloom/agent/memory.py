"""Conversation memory: the earlier turns, and the files and results that they made."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from planloom.core.messages import Message
from planloom.core.reducers import Written
from planloom.store import Turn

LISTED_FILES = 40
LISTED_RESULTS = 40


@dataclass(frozen=True)
class Memory:
    turns: Sequence[Turn] = ()
    written: dict[str, float] = field(default_factory=dict)  # in this workspace, with the last write's time
    read: Sequence[str] = ()
    created: Mapping[str, str] = field(default_factory=dict)  # files that only its turns wrote, with hashes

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
    """Turns from `before` on are not recalled, but their files stay the conversation's."""
    if before is not None:
        whole = memory_of(turns, workspace)
        recalled = memory_of([turn for turn in turns if turn.created < before], workspace)
        return replace(recalled, created=whole.created)
    here = [turn for turn in turns if turn.workspace == str(workspace)]
    written: dict[str, float] = {}
    for turn in reversed(here):
        for name, time in turn.written.items():
            written[name] = max(time, written.get(name, time))
    read = dict.fromkeys(name for turn in reversed(here) for name in turn.read)
    created: dict[str, str] = {}
    for name, old, new in (change for turn in here for change in turn.changes):
        if created.pop(name, None) == old or old is None:
            created |= {name: new} if new else {}
    return Memory(turns, written, list(read), created)


class OwnFiles(Mapping[str, str]):
    """The files that only the run or its conversation has written, with the hash of what it last wrote."""

    def __init__(self, memory: Memory, written: Mapping[str, Written]) -> None:
        self._earlier, self._written = memory.created, written

    def __getitem__(self, name: str) -> str:
        if not (last := self._written.get(name)):
            return self._earlier[name]
        if last.after and last.hashes[0] in (None, self._earlier.get(name)):
            return last.after
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return (name for name in dict.fromkeys([*self._earlier, *self._written]) if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _listed(names: Sequence[str]) -> str:
    more = len(names) - LISTED_FILES
    return ", ".join(names[:LISTED_FILES]) + (f", and {more:,} more" if more > 0 else "")
