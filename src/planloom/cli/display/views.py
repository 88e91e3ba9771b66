"""Ways to show a run that need no terminal: lines of progress, and JSON lines."""

from typing import TextIO

from planloom.api.report import Report
from planloom.cli.display import narration, questions, table_progress
from planloom.cli.display.terminal import json_line, plain, say
from planloom.core.events import Event


class View:
    """Plain progress on standard error, and the answer on standard output once it is whole."""

    def __init__(self, report: Report, out: TextIO) -> None:
        self.report, self.state, self.out = report, report.state, out
        self.tables = table_progress.Progress(report)

    def show(self, event: Event) -> None:
        """The report has already taken the event in."""
        if (
            line := narration.remark(event)
            or narration.progress(self.report, event)
            or self.tables.follow(event)
        ):
            say(line)

    def end(self) -> None:
        """The run is done, waits for the user, or is being left."""
        done = self.state.done
        if done and done.answer and not done.partial:
            print(plain(done.answer), file=self.out, flush=True)
        say(*narration.files_written(self.state), narration.totals(self.state, self.status), *self.advice())

    @property
    def status(self) -> str:
        return self.state.lifecycle.stopped_as

    def advice(self) -> list[str]:
        return (
            questions.how_to_answer(self.state)
            if self.state.lifecycle.waiting
            else narration.advice(self.state)
        )


class JsonView(View):
    def show(self, event: Event) -> None:
        print(json_line(event.model_dump_json()), file=self.out, flush=True)

    def end(self) -> None:
        say(*self.advice())
