"""Draws a round's graph as text: each step's edges, state, tool, duration and timeline bar."""

import time
from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import TypeVar

from rich.cells import cell_len
from rich.text import Text

from planloom.api.report import Report
from planloom.cli.display.terminal import duration, one_line
from planloom.core.events import StepProgress, ToolResult
from planloom.core.rounds import Round
from planloom.core.steps import StepState

SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
# state -> mark and colour, in the order that a shortened graph keeps them
STYLES = {
    "paused": ("◆", "yellow"),
    "running": ("", "cyan"),
    "stopped": ("■", "yellow"),
    "failed": ("✗", "red"),
    "pending": ("○", "bright_black"),
    "completed": ("✓", "green"),
    "skipped": ("–", "bright_black"),
}
WAITS_FOR = {
    "approval": "needs you",
    "plan": "awaits plan",
    "lead": "with the lead",
    "provider": "provider failed",
}
MAX_ROWS_WITH_EDGES = 80
MAX_ERRORS = 5
NODE = "●"
MAX_COLUMNS = 8

Key = TypeVar("Key", bound=Hashable)


def spinner() -> str:
    return SPINNER[int(time.time() * 10) % len(SPINNER)]


def heading(round_: Round) -> Text:
    """Why there is another round, and which earlier work it builds on."""
    text = Text.assemble((f"Round {round_.number}", "bold"), "  ", one_line(round_.reasoning or "", 400))
    needs = (need for step in round_.steps for need in step.needs)
    if kept := dict.fromkeys(need.id for need in needs if need.round < round_.number):
        text.append(f"  Keeps {one_line(', '.join(kept))}.", "green")
    return text


def errors(round_: Round) -> list[Text]:
    failed = [step for step in round_.graph.steps.values() if step.error and step.status == "failed"]
    lines = [f"{one_line(step.id, 40)}: {one_line(step.error or '', 300)}" for step in failed[:MAX_ERRORS]]
    if len(failed) > MAX_ERRORS:
        lines.append(f"… and {len(failed) - MAX_ERRORS:,} more that failed")
    return [Text(line, "red") for line in lines]


def graph(
    report: Report,
    round_: Round,
    width: int,
    height: int,
    now: float | None = None,
    critical: Collection[StepState] = (),
) -> list[Text]:
    """At most `height` lines. `now` is the time at work of a live run; None means it has stopped."""
    steps = [each for step in round_.graph.steps.values() if not step.parent for each in step.family()]
    states = {step: _state(step, going=now is not None, ended=bool(report.state.done)) for step in steps}
    shown = _most_relevant(states, height - 1) if len(steps) > height else steps
    if not shown:
        return []
    drawn = _edges(steps) if shown is steps and len(steps) <= MAX_ROWS_WITH_EDGES else None
    edges = drawn or [("  " if step.parent else "") + NODE for step in shown]
    ids, doings = (
        [one_line(step.id, 24) for step in shown],
        [one_line(_doing(step, states[step]), 24) for step in shown],
    )
    spans = [report.span(step, now) for step in shown]
    first = min((span[0] for span in spans if span), default=0)
    last = max((span[1] for span in spans if span), default=0)

    edge_width, id_width = max(map(len, edges)), min(max(map(cell_len, ids)), width // 5)
    bar_width = min(width // 6, 24) if width >= 70 else 0
    doing_width = min(max(10, *map(cell_len, doings)), width // 4)
    free_width = min(width, 140) - edge_width - id_width - doing_width - bar_width - (14 if bar_width else 12)
    tasks = [one_line(step.spec.item or step.task) for step in shown]
    # Edges alone do not tell a chain from unrelated neighbours, so dependencies are named too.
    afters = [_after(step, free_width // 2) if free_width >= 30 or not drawn else "" for step in shown]
    task_width = max(min(free_width, max(cell_len(a + b) for a, b in zip(tasks, afters, strict=True))), 5)

    lines = []
    for step, edge, id_, task, needs, doing, span in zip(
        shown, edges, ids, tasks, afters, doings, spans, strict=True
    ):
        mark, colour = STYLES[states[step]]
        before, after = edge.ljust(edge_width).split(NODE)
        quiet = states[step] in ("pending", "skipped")
        line = Text.assemble((before, "bright_black"), (mark or spinner(), colour), (after, "bright_black"))
        line += _cell(id_, id_width, "dim" if quiet else "bold", gap=1)
        taken = min(cell_len(task), max(task_width - cell_len(needs), 1))
        line += _cell(task, taken, "dim" if quiet else "")
        line += (
            _cell(needs, task_width - taken, "bright_black", gap=0) if needs else " " * (task_width - taken)
        )
        line += _cell(doing, doing_width, "dim" if step.finished or quiet else colour)
        if span:
            line.append(f"{duration(report.seconds(step, now)):>7}  ", "dim")
            line.append(_bar(span, first, last, bar_width), "magenta" if step in critical else colour)
        line.rstrip()
        lines.append(line)
    if shown is not steps:
        hidden = Counter(states.values()) - Counter(states[step] for step in shown)
        lines.append(Text("… and " + ", ".join(f"{n:,} {state}" for state, n in hidden.items()), "dim"))
    return lines


def _state(step: StepState, going: bool, ended: bool) -> str:
    if step.status == "running" or (step.pause and step.pause.waits_for == "children"):
        return "running" if going else "stopped"
    return "stopped" if ended and step.status == "paused" else step.status


def _most_relevant(states: dict[StepState, str], rows: int) -> list[StepState]:
    """The steps most worth seeing: those at work or in trouble, the next ones, the last ones done."""
    order = list(STYLES)
    ranked = sorted(states, key=lambda step: (order.index(states[step]), -(step.timer.ended or 0)))
    chosen = set(ranked[: max(rows, 1)])
    return [step for step in states if step in chosen]


def _edges(steps: list[StepState]) -> list[str] | None:
    def edges(step: StepState) -> list[StepState]:
        near = [need for need in _direct_needs(step) if need.round == step.round]
        return near or ([step.parent] if step.parent else [])

    return draw_edges({step: edges(step) for step in steps})


def _direct_needs(step: StepState) -> list[StepState]:
    """Without those that it has through another, or through the step that it is part of."""
    own = [need for need in step.needs if need.parent is step.parent]
    implied = {further for need in own for further in need.needs}
    return [need for need in own if need not in implied]


def _after(step: StepState, limit: int) -> str:
    needs = _direct_needs(step)
    names = one_line(", ".join(need.id for need in needs[:10]))
    if len(needs) > 1 and (len(needs) > 10 or cell_len(names) + 3 > limit):
        names = f"{len(needs):,} steps"
    return names and f" ← {one_line(names, max(limit - 3, 8))}"


def _doing(step: StepState, state: str) -> str:
    if state == "paused" and step.pause and step.pause.waits_for in WAITS_FOR:
        return WAITS_FOR[step.pause.waits_for]
    if step.reused:
        return "reused"
    if step.not_taken:
        return "not taken"
    if step.table and step.table.total:
        return f"{step.table.coverage().done:,} of {step.table.total:,}"
    if step.children:
        return f"{sum(child.finished for child in step.children):,} of {len(step.children):,}"
    tools = [entry.tool or "" for entry in step.journal if isinstance(entry, StepProgress)]
    answered = sum(isinstance(entry, ToolResult) for entry in step.journal)
    if state == "running":
        doing = tools[-1] if len(tools) > answered else "thinking"
    elif tools:
        doing = ", ".join(tool if n == 1 else f"{tool} ×{n}" for tool, n in Counter(tools).items())
    else:
        doing = "" if step.timer.started else step.spec.tool_hint or ""
    who = f"pass {step.attempt}" if step.spec.repetition else step.agent
    return f"{who}: {doing}".removesuffix(": ") if who else doing


def _cell(content: str, width: int, style: str, gap: int = 2) -> Text:
    text = Text(content)
    text.truncate(width, overflow="ellipsis", pad=True)
    return Text.assemble(" " * gap, (text.plain, style))


def _bar(span: tuple[float, float], first: float, last: float, width: int) -> str:
    if not width:
        return ""
    start, end = (round((moment - first) / max(last - first, 1e-9) * width) for moment in span)
    start = min(start, width - 1)
    return " " * start + "━" * max(end - start, 1)


def draw_edges(needs: Mapping[Key, Sequence[Key]]) -> list[str] | None:
    """One string for each node, as `git log --graph` draws them. None if too wide or out of order.

    ●        a
    │ ●      b
    ●─╯      c, which needs a and b
    """
    last_use = {need: node for node, wanted in needs.items() for need in wanted}
    columns: list[Key | None] = []  # the node whose edge runs down each column
    rows = []
    for node, wanted in needs.items():
        joining = [column for column, held in enumerate(columns) if held is not None and held in wanted]
        if len(joining) < len(set(wanted)):
            return None
        ending = [column for column in joining if last_use[columns[column]] == node]  # type: ignore[index]
        own = ending[0] if ending else [*columns, None].index(None)
        if own == MAX_COLUMNS:
            return None
        columns += [None] * (own + 1 - len(columns))
        left, right = min([own, *joining]), max([own, *joining])
        row = ""
        for column, held in enumerate(columns):
            shape = 0 if column == left else 2 if column == right else 1
            if column == own:
                row += NODE
            elif column in joining:
                row += ("╰┴╯" if column in ending else "├┼┤")[shape]
            else:
                row += "│" if held is not None else "─" if left < column < right else " "
            row += "─" if left <= column < right else " "
        rows.append(row.rstrip())
        for column in ending:
            columns[column] = None
        columns[own] = node if node in last_use else None
    return rows
