"""The DAG scheduler: one round's graph of steps, and which of them runs next.

Each change costs time in proportion to the edges that it touches, however large the graph is.
"""

import heapq
import re
from itertools import count

from planloom.core.events import StepStatus
from planloom.core.steps import StepState

DIGITS = re.compile(r"\d{1,18}")


def _fails(step: StepState, need: StepState) -> bool:
    """Whether a dependency that has ended keeps the step from running."""
    return not (need.status == "completed" or need.not_taken or step.spec.partial)


def _awaits_loop(step: StepState) -> bool:
    return any(need.spec.repeat and not need.finished for need in step.needs)


class Graph:
    def __init__(self) -> None:
        self.steps: dict[str, StepState] = {}
        self.running: dict[StepState, None] = {}
        self.unfinished: dict[StepState, None] = {}
        self.doomed: dict[StepState, None] = {}  # pending, with a dependency that did not complete
        self.repeating: dict[StepState, None] = {}  # have sent their loop back
        self._queue: list[tuple[int, str, int, StepState]] = []
        self._arrivals = count()
        self._chains_known = True

    def add(self, step: StepState) -> None:
        self.steps[step.id] = step
        self.unfinished[step] = None
        if step.parent:
            step.parent.children.append(step)
            step.parent.node.waiting_on += 1
        for need in step.needs:
            self._wait_for(step, need)
        self._chains_known = False
        if not step.node.waiting_on:
            self.enqueue(step)

    def block(self, step: StepState, need: StepState) -> None:
        """Gives a step that has not started one more dependency."""
        step.needs.append(need)
        step.node.queued = False
        self._wait_for(step, need)

    def replace(self, old: StepState, new: StepState) -> None:
        """Puts a new attempt in a step's place, so that its dependents keep waiting."""
        ended = old not in self.unfinished
        self._forget(old)
        for child in list(old.family())[1:]:
            self.remove(child)
        new.earlier, new.node.dependents = old, old.node.dependents
        for dependent in old.node.dependents:
            dependent.needs[dependent.needs.index(old)] = new
            dependent.node.waiting_on += ended
        self.add(new)

    def remove(self, step: StepState) -> None:
        self._forget(step)
        del self.steps[step.id]

    def start(self, step: StepState) -> None:
        step.status, step.pause, step.node.queued = "running", None, False
        self.running[step] = None

    def pause(self, step: StepState) -> None:
        step.status = "paused"
        if step.pause and step.pause.waits_for == "repeat":
            self.repeating[step] = None
        self.running.pop(step, None)

    def finish(self, step: StepState, status: StepStatus) -> None:
        step.status, step.pause = status, None
        self._retire(step)
        for dependent in step.node.dependents:
            if dependent.status != "pending":
                continue
            # What failed in one pass of a loop may complete in the next, so that is judged at the loop's end.
            ended = dependent.needs if step.spec.repeat else [step]
            failed = any(need.finished and _fails(dependent, need) for need in ended)
            if failed and not _awaits_loop(dependent):
                self.doomed[dependent] = None
                continue
            dependent.node.waiting_on -= 1
            if not dependent.node.waiting_on:
                self.enqueue(dependent)
        if parent := step.parent:
            parent.node.waiting_on -= 1
            if not parent.node.waiting_on and parent.pause and parent.pause.waits_for == "children":
                self.enqueue(parent)

    def enqueue(self, step: StepState) -> None:
        """The step lacks nothing now but a slot."""
        if not step.node.queued:
            step.node.queued = True
            heapq.heappush(self._queue, self._priority(step))

    def next_step(self, slots: int) -> StepState | None:
        """The step with the longest chain behind it, then the lowest id."""
        free = slots - len(self.running)
        if free <= 0:
            return None
        if len(self._queue) > free and not self._chains_known:
            self._measure_chains()
        while self._queue and not self._queue[0][-1].node.queued:
            heapq.heappop(self._queue)
        return self._queue[0][-1] if self._queue else None

    def _priority(self, step: StepState) -> tuple[int, str, int, StepState]:
        by_id = DIGITS.sub(lambda digits: digits[0].zfill(18), step.id)  # 2 goes before 10
        return -step.node.chain, by_id, next(self._arrivals), step

    def _wait_for(self, step: StepState, need: StepState) -> None:
        if need.finished and not _fails(step, need):
            return
        step.node.waiting_on += 1
        if need.finished:
            self.doomed[step] = None
        else:
            need.node.dependents.append(step)

    def _retire(self, step: StepState) -> None:
        step.node.queued = False
        for group in (self.running, self.unfinished, self.doomed, self.repeating):
            group.pop(step, None)

    def _forget(self, step: StepState) -> None:
        self._retire(step)
        for need in step.needs:
            if step in need.node.dependents:
                need.node.dependents.remove(step)

    def _measure_chains(self) -> None:
        """Walks from the last steps to the first."""
        before: dict[StepState, list[StepState]] = {step: [] for step in self.unfinished}
        after = dict.fromkeys(self.unfinished, 0)
        for step in self.unfinished:
            step.node.chain = 1
            for earlier in (*step.needs, *step.children):
                if earlier in after:
                    before[step].append(earlier)
                    after[earlier] += 1
        measured = [step for step, later in after.items() if not later]
        for step in measured:
            for earlier in before[step]:
                earlier.node.chain = max(earlier.node.chain, step.node.chain + 1)
                after[earlier] -= 1
                if not after[earlier]:
                    measured.append(earlier)
        self._queue = sorted(self._priority(step) for step in self.unfinished if step.node.queued)
        self._chains_known = True
