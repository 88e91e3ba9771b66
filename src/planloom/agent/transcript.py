"""A step's conversation with its model, read from its journal."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Self

from planloom.agent.images import count_fitting, omitted_note
from planloom.agent.truncation import cut
from planloom.core.events import ModelCall, StepNote, ToolResult
from planloom.core.messages import Message, Reply, ToolCall
from planloom.core.steps import StepState
from planloom.models.tokens import Measured, image_tokens

PICTURE_SHARE = 0.8  # of the room for a turn's results
FINDINGS_TOKENS = 2500
REVIEWS = ("check", "citations", "search", "output", "unread", "figure")  # the notes that send a result back
TOOL_TURNS_BEFORE_CHECK = 3
CHECK = (
    "\n\n[Before your final reply, check that it covers the whole task, and its figures against the results.]"
)
REPORT_FAILURE = "report_failure"
CONFIRMATION_CHARS = 400


@dataclass
class Turn:
    reply: Reply
    results: dict[str, ToolResult] = field(default_factory=dict)
    pieces: int = 1  # more, if its text was cut off and continued
    reminds: bool = False  # its last result carries the completion check

    @property
    def calls(self) -> tuple[ToolCall, ...]:
        """Calls in a reply that was cut off are never run, and never shown to the model again."""
        return () if self.reply.finish == "length" else self.reply.tool_calls


Block = Turn | StepNote  # the unit of compaction, so that a call is never parted from its result


class Transcript:
    def __init__(self, step: StepState | None, *, checks: bool = False) -> None:
        self.blocks: list[Block] = []
        self.turns: list[Turn] = []
        self.summary: StepNote | None = None
        self.tools: tuple[str, ...] | None = None  # those chosen for the step, if it had too many
        self.was_cut = False
        self._journal, self._checks = step.journal if step else [], checks
        self._read = self._tool_turns = self._shown = self._turns_renewed = 0
        self._notes = Counter[str]()
        self._messages = Measured()
        self._basis: tuple[list[Message], int, StepNote | None] | None = None
        self.update()

    def update(self) -> Self:
        """Takes in what is new in the journal, so that a turn does not cost more for every turn before it."""
        new, self._read = self._journal[self._read :], len(self._journal)
        for entry in new:
            last = self.blocks[-1] if self.blocks else None
            if (
                isinstance(entry, ModelCall)
                and entry.reply
                and isinstance(last, Turn)
                and last.reply.is_cut_text
            ):
                last.reply, last.pieces = last.reply.continued_by(entry.reply), last.pieces + 1
                self._basis = None
            elif isinstance(entry, ModelCall) and entry.reply:
                self._tool_turns += bool(entry.reply.tool_calls)
                reminds = self._checks and self._tool_turns == TOOL_TURNS_BEFORE_CHECK
                self.turns.append(Turn(entry.reply, reminds=reminds))
                self.blocks.append(self.turns[-1])
            elif isinstance(entry, ToolResult) and self.turns:
                self.turns[-1].results[entry.call_id] = entry
            elif isinstance(entry, StepNote) and entry.kind == "compaction":
                self.summary = entry
            elif isinstance(entry, StepNote) and entry.kind == "tools":
                self.tools = entry.tools
            elif isinstance(entry, StepNote):
                self.blocks.append(entry)
                self._notes[entry.kind] += 1
                if entry.kind == "turns" and entry.count:
                    self._turns_renewed = entry.count
        return self

    @property
    def compacted(self) -> int:
        return self.summary.count if self.summary else 0

    def unanswered(self) -> list[ToolCall]:
        last = self.turns[-1:]
        return [call for turn in last for call in turn.calls if call.id not in turn.results]

    def reported_failure(self) -> ToolCall | None:
        return self.only_call(REPORT_FAILURE)

    def only_call(self, name: str) -> ToolCall | None:
        """A call that ends the step counts only alone, since others' results might change the ending."""
        calls = self.turns[-1].calls if self.unanswered() else ()
        return calls[0] if len(calls) == 1 and calls[0].name == name else None

    def final_reply(self) -> Reply | None:
        """The model's last reply, if it called nothing and has not been answered."""
        last = self.blocks[-1] if self.blocks else None
        return last.reply if isinstance(last, Turn) and not last.calls else None

    def sent_back(self) -> bool:
        """Whether the model has given a result, and has yet to reply to a review of it."""
        last = self.blocks[-1] if self.blocks else None
        return isinstance(last, StepNote) and last.kind in REVIEWS

    def result(self) -> str:
        texts = [turn.reply.text for turn in self.turns if not turn.reply.tool_calls]
        # Stored runs may hold a `check` note, which asked for "OK" in a turn of its own.
        confirms = self.notes("check") and len(texts) > 1 and len(texts[-1]) < CONFIRMATION_CHARS
        return texts[-2] if confirms and "OK" in texts[-1].upper() else texts[-1]

    def notes(self, kind: str) -> int:
        return self._notes[kind]

    def last_note(self, kind: str) -> StepNote | None:
        """The note of this kind, if it is the last thing that the model was told."""
        last = self.blocks[-1] if self.blocks else None
        return last if isinstance(last, StepNote) and last.kind == kind else None

    def turns_left(self, limit: int) -> int:
        """The limit begins again when a run that reached it is resumed."""
        return limit - (len(self.turns) - self._turns_renewed)

    def made(self, start: int = 0, end: int | None = None) -> list[tuple[ToolCall, ToolResult]]:
        turns = self.turns[start:end]
        return [(c, turn.results[c.id]) for turn in turns for c in turn.calls if c.id in turn.results]

    def messages(self, first: list[Message], tokens_a_turn: int) -> list[Message]:
        """Continues from the last call's, unless the beginning or the room has changed."""
        if self._basis != (basis := (first, tokens_a_turn, self.summary)):
            self._basis, self._shown = basis, self.compacted
            self._messages = self._with(Measured().followed_by(first), self.summary, tokens_a_turn)
        for block in self.blocks[self._shown :]:
            self._messages = self._with(self._messages, block, tokens_a_turn)
            self._shown += 1
        return self._messages.followed_by([])  # a copy

    def _with(self, messages: Measured, block: Block | None, tokens: int) -> Measured:
        if isinstance(block, StepNote) and messages[-1].role == "user":  # some templates need alternation
            joined = messages[-1].model_copy(update={"content": f"{messages[-1].content}\n\n{block.content}"})
            return Measured().followed_by([*messages[:-1], joined])
        return messages.followed_by(self.render(block, tokens)) if block else messages

    def render(self, block: Block, tokens: int) -> list[Message]:
        if isinstance(block, StepNote):
            return [Message(role="user", content=block.content)]
        if block.reply.finish == "length":
            return []
        results = [block.results[call.id] for call in block.calls]

        def mark(index: int, start: int, end: int, length: int) -> str:
            self.was_cut = True
            rest = f'read_result(id="{results[index].call_id}", offset={start})'
            return f"[Cut from {start:,} to {end:,} of {length:,} characters; {rest} gives that.]"

        images = [image for result in results for image in result.images]
        left = count_fitting(images, int(tokens * PICTURE_SHARE))
        tokens = max(tokens - sum(map(image_tokens, images[:left])), int(tokens * (1 - PICTURE_SHARE)))
        texts = cut([r.content if r.ok else f"Error: {r.content}" for r in results], tokens=tokens, mark=mark)
        shown = []
        for index, result in enumerate(results):
            shown.append(result.images[:left])
            texts[index] += omitted_note(result.images[left:]) if result.images[left:] else ""
            left -= len(shown[-1])
        if block.reminds and texts:
            texts[-1] += CHECK
        return [
            block.reply.as_message(),
            *(
                Message(role="tool", content=text, tool_call_id=result.call_id, images=own)
                for result, text, own in zip(results, texts, shown, strict=True)
            ),
        ]

    def findings(self) -> str | None:
        """What a step that did not complete had found."""
        said = [turn.reply.text for turn in self.turns if turn.reply.text.strip()]
        got = [f"{call.name}({call.arguments[:200]}): {res.content}" for call, res in self.made() if res.ok]
        return "\n\n".join(cut([*said[-3:], *dict.fromkeys(got[-20:])], tokens=FINDINGS_TOKENS)) or None
