"""One stored run, for a reader at a terminal: its graph and timeline, critical path, costs and answer."""

import sys
from datetime import datetime

from rich.console import Console
from rich.text import Text

from planloom.api.report import Report
from planloom.cli.display import narration
from planloom.cli.display.graph import errors, graph, heading
from planloom.cli.display.markdown import markdown
from planloom.cli.display.tables import STATUS_COLOURS, print_table
from planloom.cli.display.text import one_line, plain
from planloom.cli.prompts import questions
from planloom.core.events import RunStatus

MAX_ROWS = 200  # of a round's graph, and of a table
PIPED_WIDTH = 120


def print_review(report: Report, status: RunStatus) -> None:
    state, console = report.state, Console(markup=False, emoji=False, highlight=False)

    def say(*lines: str, style: str = "") -> None:
        for line in lines:
            console.print(Text(line, style), soft_wrap=True)

    say(plain(state.request()), style="bold")
    within = f" · conversation {one_line(state.conversation_id)}" if state.conversation_id else ""
    started = f"{datetime.fromtimestamp(state.lifecycle.started):%Y-%m-%d %H:%M}"
    say(f"{state.run_id} · {state.mode.name} · {started}{within}", style="dim")
    say(narration.totals(state, status), style=STATUS_COLOURS[status])

    critical, now = set(report.critical_path()), state.lifecycle.elapsed if status == "running" else None
    width = console.width if console.is_terminal else PIPED_WIDTH
    for round_ in state.rounds:
        if lines := graph(report, round_, width, MAX_ROWS, now, critical) + errors(round_):
            console.print(Text(), heading(round_), *lines, sep="\n", soft_wrap=True)
    if critical:
        say("", f"Critical path: {narration.critical_path(report)}", style="magenta")
    for header, rows in narration.cost_tables(report):
        say("")
        print_table(sys.stdout, header, rows[:MAX_ROWS], range(1, len(header)))
        if len(rows) > MAX_ROWS:
            say(f"… and {len(rows) - MAX_ROWS:,} more, which --export markdown lists", style="dim")
    if state.answer.text:
        say("", "Answer" if state.done and not state.done.partial else "Answer so far", style="bold")
        if console.is_terminal:
            console.print(
                Text("\n").join(markdown(state.answer.text, console, console.width)), soft_wrap=True
            )
        else:
            say(plain(state.answer.text))
    last = narration.files_written(state)
    if state.approvals.open and not state.done:
        last += questions.how_to_answer(state)
    elif status != "running":
        last += narration.advice(state)
    if last:
        say("", *last)
