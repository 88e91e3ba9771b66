"""The final answer: steps' results inserted into it, fallback answers, and the event that ends a run."""

import re
from collections import Counter
from collections.abc import Mapping

from planloom.core.events import Answer, Done, EndStatus, Event
from planloom.core.fan_out import FAILURES_NAMED
from planloom.core.gaps import describe
from planloom.core.state import RunState
from planloom.core.steps import StepState
from planloom.core.table import Table
from planloom.core.table_text import changes

NOTHING_FOUND = "(goal not achieved)"
PLACEHOLDER = re.compile(r"\s*\$\{([^{}]+)\}\s*")
BEGINNING = re.compile(r"\s*(?:\$(?:\{[^{}]*(?:\}\s*)?)?)?")
LINE = re.compile(r"[^\n]*\n|[^\n]+")
LONGEST_LINE = 1000  # a longer one is no placeholder, so it is not held back


def show(state: RunState, text: str) -> list[Event]:
    """The events that turn the answer as shown into `text`, never doubling any of it."""
    shown = state.answer.text
    if text.startswith(shown):
        return [Answer(status="delta", content=text[len(shown) :])] if text != shown else []
    return (
        [Answer(status="reset"), Answer(status="delta", content=text)] if text else [Answer(status="reset")]
    )


def done(state: RunState, status: EndStatus, error: str | None = None) -> Done:
    return Done(
        status=status,
        answer=state.answer.text,
        error=error,
        usage=state.usage.total,
        partial=status in ("cancelled", "failed") and bool(state.answer.pieces),
        files=tuple(state.outputs.files),
        sources=tuple(state.outputs.sources),
    )


def findings(state: RunState) -> str:
    """The completed steps' results, each under its id."""
    steps = [step for round_ in state.rounds for step in round_.steps if step.status == "completed"]
    uses = Counter(step.id for step in steps)

    def heading(step: StepState) -> str:
        return f"{step.id} (round {step.round})" if uses[step.id] > 1 else step.id

    sections = (f"### {state.mode.heading(step) or heading(step)}\n\n{readable(step)}" for step in steps)
    return "\n\n---\n\n".join(sections) or NOTHING_FOUND


def warnings(state: RunState) -> list[str]:
    steps = (step for step in state.steps if step.status == "completed" and step.warnings)
    return [f"Step {step.id}: {' '.join((step.warnings or '').split())}" for step in steps]


def postscript(state: RunState) -> str:
    """What the reader must be told, whatever the model wrote."""
    gaps = map(describe, state.rounds[-1].gaps if state.rounds else ())
    tables = _last_tables(state)
    counts = [f"{f'Table {id_}: ' * (len(tables) > 1)}{table.coverage()}." for id_, table in tables.items()]
    notes = [f"> {note}" for note in [*counts, *gaps, *warnings(state)]]
    notes += filter(None, map(changes, tables.values()))
    return "".join(f"\n\n{note}" for note in notes + state.mode.postscript(state))


def _last_tables(state: RunState) -> dict[str, Table]:
    """Those of the last round that made any, by their steps' ids."""
    made = [step for step in state.steps if step.table and step.status != "skipped"]
    return {step.id: step.table for step in made if step.table and step.round == made[-1].round}


def missed(state: RunState, error: str | None = None, found: str | None = None) -> list[Event]:
    answer = (found or findings(state)) + postscript(state)
    return show(state, answer) or [done(state, "not_achieved", error)]


def with_output(state: RunState, output: StepState) -> list[Event]:
    failed = [step for step in state.steps if step.status == "failed"]
    error = None
    if failed:
        first = next((step for step in failed if step.timer.started is not None), failed[0])
        error = f"{len(failed):,} of the steps failed: {', '.join(s.id for s in failed[:FAILURES_NAMED])}. "
        error += f"'{first.id}': {first.error}"
    elif output.status != "completed":
        error = f"The output step '{output.id}' was skipped, because {output.reason or output.error}."
    text = output.result or "" if output.status == "completed" else findings(state)
    if table := output.table:  # the counts come last too, since a long sample pushes them out of sight
        text = "\n\n".join(filter(None, [text, changes(table), f"> {table.coverage()}."]))
    return show(state, text) or [done(state, "not_achieved" if error else "achieved", error)]


def cut_short(state: RunState) -> list[Event]:
    """Ends a run that was cancelled, met an error or spent its budget."""
    if state.lifecycle.cancelled or not state.lifecycle.halt:
        return [done(state, "cancelled")]
    if state.lifecycle.halt.cause == "error":
        return [done(state, "failed", state.lifecycle.halt.error)]
    round_ = state.rounds[-1] if state.rounds else None
    answering = round_ is not None and round_.answering.started
    under_way = (work for work in state.work if work.kind != "answer" or answering)
    if state.lifecycle.halt.cause == "budget" and any(
        work.key not in state.lifecycle.stalled for work in under_way
    ):
        return []  # those calls are paid for, so they may finish
    judged = round_.verdict.final_answer if round_ and round_.verdict else None
    return missed(state, state.lifecycle.halt.error, judged or state.mode.unfinished(state))


class ResultInserter:
    """Replaces each line of a streamed answer that holds only `${id}` with that step's whole result.

    What it has inserted is never scanned again.
    """

    def __init__(self, steps: Mapping[str, StepState]) -> None:
        items = {
            label + item.id.removeprefix(step.id): item
            for label, step in steps.items()
            for item in (step.children if step.spec.for_each else ())
        }
        self._steps, self.placed = items | dict(steps), set[str]()
        self._held, self._at_line_start = "", True

    def feed(self, piece: str) -> str:
        shown = []
        for part in LINE.findall(piece):
            line, self._held = self._held + part, ""
            if not self._at_line_start:
                shown.append(line)
            elif line.endswith("\n"):
                shown.append(self._expand(line))
            elif len(line) < LONGEST_LINE and BEGINNING.fullmatch(line):
                self._held = line
                continue
            else:
                shown.append(line)
            self._at_line_start = line.endswith("\n")
        return "".join(shown)

    def finish(self) -> str:
        line, self._held = self._held, ""
        return self._expand(line)

    def _expand(self, line: str) -> str:
        found = PLACEHOLDER.fullmatch(line) if len(line) <= LONGEST_LINE else None
        if not found or not (step := self._steps.get(label := found[1].strip())):
            return line
        self.placed.add(label)
        return readable(step) + line[len(line.rstrip("\r\n")) :]


def readable(step: StepState) -> str:
    """A step's result for a person: a fan-out's item by item, and a failed step's with its error."""
    if step.spec.for_each and step.children:
        return "\n\n".join(map(readable, step.children))
    if step.status == "completed":
        return step.result or ""
    return f"({step.spec.item or step.id}: {step.status}. {step.error or step.reason})"
