"""The state of one step, which is a node of the plan's graph."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from planloom.core.events import (
    ModelCall,
    StepEvent,
    StepNote,
    StepPaused,
    StepPlanned,
    StepProgress,
    StepStatus,
    ToolResult,
)
from planloom.core.messages import ImageRef, Source
from planloom.core.table import Table
from planloom.core.work import Work

Entry = ModelCall | StepProgress | ToolResult | StepNote
E = TypeVar("E", bound=StepEvent)


@dataclass(slots=True)
class Timer:
    started: float | None = None
    ended: float | None = None
    running_since: float = 0.0
    worked: float = 0.0  # seconds before the last pause, which count against the timeout


@dataclass(slots=True)
class Node:
    """What the scheduler keeps for a step."""

    dependents: list["StepState"] = field(default_factory=list)
    waiting_on: int = 0  # dependencies that have not completed; once started, children that have not ended
    queued: bool = False
    chain: int = 1  # the length of the longest chain of steps that begins here


@dataclass(eq=False, repr=False, slots=True)
class StepState:
    spec: StepPlanned
    needs: list["StepState"] = field(default_factory=list)
    parent: "StepState | None" = None
    children: list["StepState"] = field(default_factory=list)
    earlier: "StepState | None" = None  # the failed attempt, or the loop's pass, that this one replaces
    status: Literal["pending", "running", "paused", StepStatus] = "pending"
    pause: StepPaused | None = None
    result: str | None = None
    error: str | None = None
    warnings: str | None = None  # the event's `doubts`
    reason: str | None = None  # why its branch was not taken
    data: str | None = None  # a typed result's JSON
    reused: bool = False
    start: StepProgress | None = None  # the event that started it
    agent: str | None = None
    timer: Timer = field(default_factory=Timer)
    node: Node = field(default_factory=Node)
    journal: list[Entry] = field(default_factory=list)  # its turns, tool calls, their results, and notes
    follow_ups: int = 0  # how many of the user's its agent has read
    table: Table | None = None  # once a table step has listed its items

    @property
    def id(self) -> str:
        return self.spec.step_id

    @property
    def round(self) -> int:
        return self.spec.round

    @property
    def task(self) -> str:
        return self.spec.task

    @property
    def finished(self) -> bool:
        return self.status in ("completed", "failed", "skipped")

    @property
    def not_taken(self) -> bool:
        return self.status == "skipped" and self.reason is not None

    @property
    def role(self) -> str | None:
        return self.start.role if self.start else None

    @property
    def model(self) -> str | None:
        return self.start.model if self.start else None

    @property
    def work(self) -> Work:
        return Work("step", self.round, self.spec.version, self.id)

    @property
    def stable_id(self) -> str:
        """Its id, but with each item in place of its position, so that it is the same in another run."""
        if not self.parent:
            return self.id
        own = self.id.removeprefix(self.parent.id) if self.spec.item is None else f"[{self.spec.item}]"
        return self.parent.stable_id + own

    @property
    def depth(self) -> int:
        """How many sub-plans lie above it."""
        return self.parent.depth + (self.spec.item is None) if self.parent else 0

    @property
    def attempt(self) -> int:
        return self.earlier.attempt + 1 if self.earlier else 1

    @property
    def output_lost(self) -> bool:
        """Its result should be a call's output, of which the user could only say that it took effect."""
        if self.spec.for_each:
            return any(child.output_lost for child in self.children)
        return any(isinstance(last, ToolResult) and last.lost for last in self.journal[-1:])

    def results_given(self) -> dict[str, str]:
        """Those of its dependencies that completed, by the ids that its plan knows them by."""
        done = (need for need in self.needs if need.status == "completed" and not need.output_lost)
        return {n.id.removeprefix(f"{n.parent.id}/" if n.parent else ""): as_input(n) for n in done}

    def family(self) -> Iterator["StepState"]:
        yield self
        for child in self.children:
            yield from child.family()

    def tool_results(self) -> list[ToolResult]:
        """Its own, its children's and its earlier attempts'."""
        own = [entry for step in self.family() for entry in step.journal if isinstance(entry, ToolResult)]
        return self.earlier.tool_results() + own if self.earlier else own

    def images(self) -> list[ImageRef]:
        """The images in its result: those of a direct call, its own or its items'."""
        direct = [step for step in self.family() if not any(isinstance(e, ModelCall) for e in step.journal)]
        results = [entry for step in direct for entry in step.journal if isinstance(entry, ToolResult)]
        return [image for result in results for image in result.images]

    def sources(self) -> list[Source]:
        return list(dict.fromkeys(source for result in self.tool_results() for source in result.sources))

    def event(self, kind: type[E], /, **fields: Any) -> E:
        return kind(step_id=self.id, round=self.round, version=self.spec.version, **fields)

    def ending(self, status: StepStatus, **fields: Any) -> StepProgress:
        return self.event(StepProgress, event="completed", status=status, **fields)

    def __repr__(self) -> str:
        return f"<step {self.id!r} of round {self.round}: {self.status}>"


def as_input(step: StepState) -> str:
    """A step's result as data for the steps that depend on it. A table's own result shows only a sample."""
    return step.table.as_json() if step.table and step.status == "completed" else step.result or ""
