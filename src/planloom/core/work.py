"""The commands that the core gives the runtime."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

WorkKind = Literal["route", "plan", "step", "reassign", "analyze", "answer"]


class Work(NamedTuple):
    """One task of the runtime. It can be begun again from the log at any time."""

    kind: WorkKind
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
