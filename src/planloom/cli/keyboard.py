"""Handles keyboard input during a run: it answers an open approval, or else sends a follow-up."""

import unicodedata
from collections.abc import Callable
from typing import TYPE_CHECKING

from rich.console import RenderableType
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from planloom.api.plan_file import dump_plan, parse_plan
from planloom.cli.display import questions, table_progress
from planloom.cli.display.screen import Interrupted, Screen
from planloom.cli.display.terminal import can_ask, one_line, plain
from planloom.cli.editor import edit
from planloom.core.events import Approval, InDoubt
from planloom.core.plan import Plan
from planloom.core.state import RunState
from planloom.errors import RunConflict, UsageError

if TYPE_CHECKING:
    from planloom.api.run import Run

REVIEW = "y approve · e edit · n cancel the run · or type what to change"
CHOICES = {
    "plan": REVIEW,
    "document": REVIEW,
    "tool": "y allow · n deny · or type why not",
    "in_doubt": "r run it again · d treat it as done · f fail it",
    "estimate": "y continue · n stop with these results · or type what to change",
    "question": "type your reply, or the number of a choice",
}
TITLES = {"question": "Question", "estimate": "The first results"}
YES = ("y", "yes", "ok", "approve", "allow")
NO = ("n", "no", "cancel", "deny")
IN_DOUBT_KEYS: dict[str, InDoubt] = {"r": "rerun", "d": "done", "f": "fail"}


class Keyboard:
    def __init__(
        self, run: "Run", state: RunState, screen: Screen, frame: Callable[[], list[Text]] | None
    ) -> None:
        self.run, self.state, self.screen, self.frame = run, state, screen, frame
        self.asked: Approval | None = None
        self._answered: set[str] = set()
        self._edits: dict[str, str] = {}  # by question; one that was refused stays, to be fixed
        self._present = can_ask()

    async def listen(self, on_interrupt: Callable[[], None]) -> bool:
        """Without a frame, returns once no question is open. True if the user leaves the run waiting."""
        while self._put_question() or self.frame:
            try:
                line = (await self.screen.read(self._above, self._hint)).strip()
                if line and self.asked:
                    await self._answer(self.asked, line)
                elif line:
                    await self._follow_up(line)
            except Interrupted:
                self._answered |= self.state.approvals.open.keys()
                on_interrupt()
            except EOFError:
                if self.state.lifecycle.waiting or not can_ask():  # the terminal may be gone
                    return self.state.lifecycle.waiting
            except UsageError as error:
                self.screen.print(Text(plain(str(error)), "red"))
        return False

    def _put_question(self) -> Approval | None:
        """A line keeps the meaning it had when its first key was typed, so nothing changes under it."""
        if self._present and not self.screen.typed:
            approvals = self.state.approvals.open
            waiting = (approval.request for id_, approval in approvals.items() if id_ not in self._answered)
            asked = next((each for each in waiting if self._needs_a_person(each)), None)
            if asked and asked is not self.asked:
                self.screen.print(panel(asked))
            self.asked = asked
        return self.asked

    def _needs_a_person(self, asked: Approval) -> bool:
        approvals = self.state.approvals
        return (approvals.policy == "ask" and not approvals.covers(asked.grant)) or asked.kind == "in_doubt"

    def _above(self) -> Text:
        lines = self.frame() if self.frame else []
        if asked := self._put_question():
            question = "Approve your edit?" if asked.approval_id in self._edits else questions.question(asked)
            for text in Text(question, "bold yellow"), Text(_keys(asked), "dim"):
                lines += text.wrap(self.screen.console, self.screen.console.width - 1)
        return Text("\n").join([*lines, Text("› " if self._present else "", "yellow" if asked else "cyan")])

    def _hint(self) -> str:
        if self.asked:
            return "Ctrl-D leaves it for later." if self.state.lifecycle.waiting else ""
        return "Type to add to the request. Ctrl-C stops." if self._present else ""

    async def _follow_up(self, line: str) -> None:
        self.screen.unsent = line
        try:
            await self.run.follow_up(line)
        except RunConflict:
            return  # the run has just ended
        self.screen.unsent = ""

    async def _answer(self, asked: Approval, line: str) -> None:
        word, id_ = unicodedata.normalize("NFKC", line).lower(), asked.approval_id
        edited = self._edits.get(id_)
        if asked.kind == "in_doubt":
            choice = IN_DOUBT_KEYS.get(word[0])
            if not choice or not choice.startswith(word):
                raise UsageError("Type r, d or f.")
            await self.run.answer(id_, choice != "fail", in_doubt=choice)
        elif asked.kind == "question":
            await self.run.answer(id_, comment=questions.chosen(asked, line))
        elif word in YES:
            await self.run.answer(id_, plan=edited)
        elif word in ("a", "always") and asked.kind == "tool":
            if not asked.grant:
                raise UsageError("This asks every time. Type y to allow it once.")
            await self.run.answer(id_, always=True)
            approvals = self.state.approvals.open.items()  # the run answers those that this covers
            self._answered |= {other for other, each in approvals if each.request.grant == asked.grant}
        elif word in NO:
            await self.run.answer(id_, False)
        elif word in ("e", "edit"):
            return await self._edit(asked)
        elif len(word) == 1 and word.isascii():  # a typo is no comment
            raise UsageError(f"Type {_keys(asked)}.")
        else:
            await self.run.answer(id_, False, comment=line, plan=edited)
        self._answered.add(id_)
        return None

    async def _edit(self, asked: Approval) -> None:
        """Shows the edit and asks again, so that closing an editor never starts work."""
        if asked.kind == "tool":
            raise UsageError("A call cannot be edited. Type what should be different, and the model is told.")
        if asked.kind == "estimate":
            raise UsageError(f"An estimate cannot be edited. Type {CHOICES[asked.kind]}.")
        shown = dump_plan(asked.plan, "yaml") if asked.plan else asked.document or ""
        self.screen.held = True
        try:
            text = await edit(self._edits.get(asked.approval_id, shown), ".yaml" if asked.plan else ".md")
        finally:
            self.screen.held = False
        if text == shown:
            self._edits.pop(asked.approval_id, None)
            raise UsageError("Nothing was changed.")
        self._edits[asked.approval_id] = text
        change = {"plan": parse_plan(text)} if asked.plan else {"document": text}
        self.screen.print(panel(asked.model_copy(update=change | {"subject": f"{asked.subject}, as edited"})))


def _keys(asked: Approval) -> str:
    if asked.grant:
        return f"y allow · a always allow {one_line(asked.grant)} · n deny · or type why not"
    return "type your reply" if asked.kind == "question" and not asked.choices else CHOICES[asked.kind]


def panel(asked: Approval) -> Panel:
    body: RenderableType = _steps(asked.plan) if asked.plan else questions.details(asked)
    if asked.estimate:
        body = table_progress.sample_grid(asked.estimate)
    title = Text(TITLES.get(asked.kind) or one_line(asked.tool or asked.subject), "bold")
    return Panel(body, title=title, title_align="left", border_style="yellow")


def _steps(plan: Plan) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", max_width=20, overflow="fold")
    table.add_column(overflow="fold")
    for step in plan.steps:
        notes = plain(questions.step_notes(step))
        table.add_row(Text(plain(step.id)), Text.assemble(plain(step.task), (notes and f"\n{notes}", "dim")))
    return table
