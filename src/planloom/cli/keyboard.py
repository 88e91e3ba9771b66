"""What is typed during a run: an answer if a question is showing, and otherwise a follow-up."""

import unicodedata
from collections.abc import Callable
from typing import TYPE_CHECKING

from rich.panel import Panel
from rich.text import Text

from planloom.cli import questions
from planloom.cli.editor import edit
from planloom.cli.screen import Interrupted, Screen
from planloom.cli.streams import can_ask
from planloom.cli.text import one_line, plain
from planloom.core.events import Approval, InDoubt
from planloom.core.state import RunState
from planloom.errors import RunConflict, UsageError
from planloom.plan_file import dump_plan

if TYPE_CHECKING:
    from planloom.run import Run

REVIEW = "y approve · e edit · n cancel the run · or type a comment to send it back"
CHOICES = {
    "plan": REVIEW,
    "document": REVIEW,
    "tool": "y allow · n deny · or type why not",
    "in_doubt": "r run it again · d treat it as done · f fail it",
}
WORDS: dict[str, InDoubt] = {"r": "rerun", "d": "done", "f": "fail"}


class Keyboard:
    def __init__(
        self, run: "Run", state: RunState, screen: Screen, frame: Callable[[], list[Text]] | None
    ) -> None:
        self.run, self.state, self.screen, self.frame = run, state, screen, frame
        self.asked: Approval | None = None
        self._answered: set[str] = set()
        self._edits: dict[str, str] = {}  # by question, so that an edit that was refused is not lost
        self._present = can_ask()

    async def listen(self, on_interrupt: Callable[[], None]) -> bool:
        """With no frame to draw, returns once no question is open. True if the user leaves the run waiting."""
        while self._put_question() or self.frame:
            try:
                line = (await self.screen.read(self._above, self._hint)).strip()
                if line and self.asked:
                    await self._answer(self.asked, line)
                elif line:
                    await self._follow_up(line)
            except Interrupted:
                self._answered |= self.state.open_gates.keys()
                on_interrupt()
            except EOFError:
                if self.state.waiting:
                    return True
            except UsageError as error:
                self.screen.print(Text(plain(str(error)), "red"))
        return False

    def _put_question(self) -> Approval | None:
        """A line keeps the meaning it had when its first key was typed, so nothing changes under it."""
        if self._present and not self.screen.typed:
            gates = self.state.open_gates
            waiting = (gate.request for id_, gate in gates.items() if id_ not in self._answered)
            asked = next((each for each in waiting if self._needs_a_person(each)), None)
            if asked and asked is not self.asked:
                title = Text(one_line(asked.tool or asked.subject), "bold")
                details = Text(questions.details(asked))
                self.screen.print(Panel(details, title=title, title_align="left", border_style="yellow"))
            self.asked = asked
        return self.asked

    def _needs_a_person(self, asked: Approval) -> bool:
        return self.state.approvals == "ask" or asked.kind == "in_doubt"

    def _above(self) -> Text:
        lines = self.frame() if self.frame else []
        if asked := self._put_question():
            lines += [Text(questions.question(asked), "bold yellow"), Text(CHOICES[asked.kind], "dim")]
        return Text("\n").join([*lines, Text("› " if self._present else "", "yellow" if asked else "cyan")])

    def _hint(self) -> str:
        return "" if self.asked or not self._present else "Type to add to the request. Ctrl-C stops."

    async def _follow_up(self, line: str) -> None:
        self.screen.unsent = line
        try:
            await self.run.follow_up(line)
        except RunConflict:
            return  # the run has just ended
        self.screen.unsent = ""

    async def _answer(self, asked: Approval, line: str) -> None:
        word, id_ = unicodedata.normalize("NFKC", line).lower(), asked.approval_id
        if asked.kind == "in_doubt":
            choice = WORDS.get(word[0])
            if not choice or not choice.startswith(word):
                raise UsageError("Type r, d or f.")
            await self.run.answer(id_, choice != "fail", in_doubt=choice)
        elif word in ("y", "yes", "n", "no"):
            await self.run.answer(id_, word[0] == "y")
        elif word in ("e", "edit") and asked.kind != "tool":
            await self.run.answer(id_, plan=await self._edit(asked))
        else:
            await self.run.answer(id_, False, comment=line)
        self._answered.add(id_)

    async def _edit(self, asked: Approval) -> str:
        shown = dump_plan(asked.plan, "yaml") if asked.plan else asked.document or ""
        self.screen.held = True
        try:
            text = await edit(self._edits.get(asked.approval_id, shown), ".yaml" if asked.plan else ".md")
        finally:
            self.screen.held = False
        if text == shown:
            raise UsageError("Nothing was changed.")
        self._edits[asked.approval_id] = text
        return text
