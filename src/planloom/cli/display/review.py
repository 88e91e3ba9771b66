"""Prints a stored run: its graph, timeline, costs and answer, or its model requests."""

import json
import sys
from collections.abc import Iterator
from datetime import datetime

from pydantic_core import to_json
from rich.console import Console
from rich.text import Text

from planloom.api.report import Report
from planloom.api.result import RecordedRequest
from planloom.cli.display import narration, questions
from planloom.cli.display.graph import errors, graph, heading
from planloom.cli.display.markdown import markdown
from planloom.cli.display.tables import STATUS_COLOURS, print_table
from planloom.cli.display.terminal import json_line, one_line, plain
from planloom.core.events import RunStatus
from planloom.core.messages import Message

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


def print_requests(requests: list[RecordedRequest], as_json: bool) -> None:
    for number, request in enumerate(requests, 1):
        print(
            json_line(to_json(request).decode()) if as_json else plain("\n".join(_describe(number, request)))
        )


def _describe(number: int, request: RecordedRequest) -> Iterator[str]:
    location = f" of step {request.step_id}" if request.step_id else ""
    yield f"=== {number}. {request.purpose}{location}, {request.model}{' (reused)' * request.reused} ==="
    if not request.messages:
        yield "(The request was not kept.)"
    for schema in [*request.tools, *filter(None, [request.schema])]:
        yield f"--- {'schema' if schema is request.schema else 'tool'} {schema.name} ---"
        yield f"{schema.description}\n{json.dumps(schema.parameters, ensure_ascii=False)}".strip()
    for message in request.messages:
        yield from _message(message.role, message)
    if request.reply:
        yield from _message("reply", request.reply.as_message())
    else:
        yield f"--- no reply ---\n{request.error}"


def _message(title: str, message: Message) -> Iterator[str]:
    yield f"--- {title} ---"
    yield from filter(None, [message.content])
    yield from (f"(picture {image.sha256})" for image in message.images)
    yield from (f"{call.name}({call.arguments})" for call in message.tool_calls)
