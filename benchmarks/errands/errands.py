"""The errands. Every text carries a marker, by which the simulator tells what a request is about."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchmarks.workloads import prose


@dataclass(frozen=True)
class Errand:
    name: str
    parts: int = 0  # independent of each other
    lookups: tuple[float, ...] = ()  # each part's calls, one after another, in seconds
    fact_tokens: int = 120  # what one call returns
    piece_tokens: int = 0  # what must be written for each part
    saved: bool = False  # the pieces go to files, not into the answer
    closing_tokens: int = 60

    @property
    def wide(self) -> bool:
        return self.parts > 1 and self.piece_tokens > 0

    @property
    def goal(self) -> str:
        return prose(f"[goal:{self.name}]", 30)

    @property
    def closing(self) -> str:
        return prose(f"[closing:{self.name}]", self.closing_tokens)

    def piece(self, part: int) -> str:
        return prose(f"[piece:{self.name}/{part}]", self.piece_tokens) + " [end]" if self.piece_tokens else ""

    def shown(self, parts: Sequence[int]) -> list[str]:
        return [] if self.saved else [self.piece(part) for part in parts if self.piece_tokens]


ERRANDS = (
    Errand("hello", closing_tokens=30),
    Errand("one-look-up", 1, (0.5,)),
    Errand("five-look-ups", 5, (1.0,), closing_tokens=150),
    Errand("three-in-a-row", 1, (0.5, 0.5, 0.5), closing_tokens=100),
    Errand("four-sections", 4, (1.0,), 2000, 700, closing_tokens=100),
    Errand("five-files", 5, (0.2,), 1000, 600, saved=True),
    Errand("ten-briefs", 10, (1.0, 1.0), 3000, 250, closing_tokens=150),
)
# Others of the same kinds, to show that nothing is fitted to the seven above
OTHERS = (
    Errand("two-look-ups", 2, (0.8,), 300, closing_tokens=80),
    Errand("five-in-a-row", 1, (0.3,) * 5, 200, closing_tokens=60),
    Errand("six-sections", 6, (0.5,), 1500, 500, closing_tokens=60),
    Errand("four-files", 4, (0.5,), 500, 800, saved=True),
    Errand("fifteen-briefs", 15, (0.5,), 1000, 250, closing_tokens=100),
)
TINY = (
    Errand("a-look-up", 1, (0.0,), 10, closing_tokens=10),
    Errand("two-notes", 2, (0.0,), 10, 20, closing_tokens=10),
)
