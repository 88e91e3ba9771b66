"""Work items: the tasks that the core tells the runtime to begin and to stop."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple


class Work(NamedTuple):
    """One task of the runtime. It can be begun again from the log at any time."""

    kind: str  # a key of its mode's `work`, such as plan, step, analyze or answer
    round: int = 0
    version: int = 0
    step_id: str = ""

    @property
    def key(self) -> str:
        return f"{self.kind}/{self.round}/{self.version}/{self.step_id}"


@dataclass(frozen=True, slots=True)
class Begin:
    work: Work


@dataclass(frozen=True, slots=True)
class Stop:
    work: Work


Command = Begin | Stop


class OpenWork:
    """The work that has begun and not finished. Each change to it is also a command for the runtime."""

    def __init__(self) -> None:
        self._open: dict[Work, None] = {}
        self._commands: list[Command] = []

    def __iter__(self) -> Iterator[Work]:
        return iter(self._open)

    def __contains__(self, work: object) -> bool:
        return work in self._open

    def __len__(self) -> int:
        return len(self._open)

    def begin(self, work: Work) -> None:
        if work not in self._open:
            self._open[work] = None
            self._commands.append(Begin(work))

    def stop(self, work: Work) -> None:
        if work in self._open:
            del self._open[work]
            self._commands.append(Stop(work))

    def stop_all(self, *kinds: str) -> None:
        for work in [work for work in self._open if work.kind in kinds]:
            self.stop(work)

    def take_commands(self) -> list[Command]:
        commands, self._commands = self._commands, []
        return commands
