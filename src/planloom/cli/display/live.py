"""A run on a terminal: the graph as it grows, then the answer as it is written."""

import time
from typing import TextIO

from rich.console import Console
from rich.text import Text

from planloom.api.report import Report
from planloom.cli.display import narration
from planloom.cli.display.graph import errors, graph, heading, spinner
from planloom.cli.display.markdown import markdown
from planloom.cli.display.screen import Screen
from planloom.cli.display.terminal import count, duration, money, one_line
from planloom.cli.display.views import View
from planloom.core.events import Event, ModelCall

MAX_ROWS = 24  # of a graph that is left on the screen; `planloom runs ID` shows more
STATUS_STYLES = {"achieved": ("✓", "green"), "not_achieved": ("✗", "yellow"), "failed": ("✗", "red")}
DOING = {"executing": "Working", "analyzing": "Checking the results", "answering": "Answering"}


class LiveView(View):
    def __init__(self, report: Report, out: TextIO, screen: Screen) -> None:
        super().__init__(report, out)
        self.screen = screen
        self._rounds_printed = 0
        self._call_error: str | None = None  # shown, since a wait to try again looks like a hang
        self._answer: list[Text] = []
        self._answer_source = ("", 0)

    def show(self, event: Event) -> None:
        self._print_rounds(len(self.state.rounds) - 1)
        self.tables.follow(event)
        if isinstance(event, ModelCall):
            self._call_error = event.error if event.error != "cancelled" else None
        if line := narration.remark(event):
            self.screen.print(Text(line, "dim"))

    def frame(self) -> list[Text]:
        """What is redrawn above the input line."""
        width, height = self.screen.console.size
        max_lines, state = max(height - 5, 2), self.state
        clock = state.lifecycle
        now = clock.elapsed + (
            0 if clock.waiting or not clock.updated else max(time.time() - clock.updated, 0)
        )
        lines: list[Text] = []
        if state.rounds:
            round_ = state.rounds[-1]
            if round_.number > 1:
                lines += heading(round_).wrap(self.screen.console, width - 1)
            lines += graph(self.report, round_, width - 1, min(max(max_lines - len(lines), 2), MAX_ROWS), now)
            for step in round_.graph.steps.values():
                if step.table and step.table.total and step.status == "running":
                    lines.append(self.tables.bar(step, step.table, now, width))
        if state.answer.pieces:
            lines += [Text(), *self._answer_lines(width - 1, max_lines)]
        lines = [*lines[-max_lines:], Text(), self._status(now)]
        for line in lines:
            line.truncate(width - 1, overflow="ellipsis")
        return lines

    def end(self) -> None:
        state, say = self.state, self.screen.print
        self._print_rounds(len(state.rounds))
        if state.answer.text:
            console = Console(file=self.out)
            console.print(
                Text("\n").join(markdown(state.answer.text, console, console.width)), soft_wrap=True
            )
            say(Text("(The answer stops here.)\n" if not state.done or state.done.partial else "", "dim"))
        say(*(Text(line, "cyan") for line in narration.files_written(state)))
        mark, colour = STATUS_STYLES.get(self.status, ("■", "yellow"))
        status, _, figures = narration.totals(state, self.status).partition(" ·")
        say(Text.assemble((f"{mark} {status}", f"bold {colour}"), (f" ·{figures} · {state.run_id}", "dim")))
        for line in self.advice():  # a command is not wrapped, so that it can be copied
            style = "red" if line.startswith("Error: ") else ""
            self.screen.console.print(Text(line, style), soft_wrap="planloom " in line)

    def _print_rounds(self, last: int) -> None:
        """Lets rounds that are over scroll away."""
        for round_ in self.state.rounds[self._rounds_printed : max(last, 0)]:
            lines = graph(self.report, round_, self.screen.console.width - 1, MAX_ROWS) + errors(round_)
            if lines := [heading(round_), *lines] if round_.number > 1 else lines:
                self.screen.print(*lines, Text())
            self._rounds_printed = round_.number

    def _answer_lines(self, width: int, height: int) -> list[Text]:
        if (source := (self.state.answer.text, width)) != self._answer_source:
            self._answer = markdown(source[0], self.screen.console, width, height)[-height:]
            self._answer_source = source
        return self._answer

    def _status(self, now: float) -> Text:
        state, usage = self.state, self.state.usage.total
        begun = state.rounds[-1].running_phases if state.rounds else []
        doing = "Planning" if "planning" in begun else DOING.get(begun[-1] if begun else "", "Thinking")
        if state.lifecycle.cancelled:
            doing = "Stopping"
        elif state.rounds and state.outdated(state.rounds[-1]):
            doing = "Finishing what has started"
        figures = [duration(now)]
        if state.rounds and (total := len(state.rounds[-1].graph.steps)) > 1:
            figures.append(f"{total - len(state.rounds[-1].graph.unfinished):,} of {total:,} steps")
        if usage.calls:
            figures.append(count(usage.input_tokens + usage.output_tokens, "token"))
        if usage.cost:
            figures.append(money(usage.cost))
        news = (
            ("◆ Waiting for you", "yellow") if state.lifecycle.waiting else (f"{spinner()} {doing}", "cyan")
        )
        error = f" · {one_line(self._call_error)}" if self._call_error and not state.lifecycle.waiting else ""
        return Text.assemble(news, (" · " + " · ".join(figures), "dim"), (error, "yellow"))
