"""The conversation's earlier turns, summarised if they are long. The goal is never part of that."""

from collections.abc import Sequence

from planloom.agent.memory import as_messages
from planloom.agent.outcomes import optional_call
from planloom.agent.prompting import prompt
from planloom.agent.session import Session
from planloom.agent.truncation import cut, head, tail
from planloom.core.messages import Message
from planloom.core.work import Work
from planloom.models.protocol import Request
from planloom.models.roles import Role
from planloom.models.tokens import estimate_tokens
from planloom.stages.last_turn import unfinished_work
from planloom.store import THROUGH, Turn

SUMMARISE_ABOVE = 16_000  # tokens
KEPT_CHARS = 20_000
SUMMARY_WORDS = 800
MAX_SUMMARY_CALLS = 8  # in one run
READERS = ("smart", "general", "reasoning")
START_CUT = "[The start of the conversation was cut.]\n"
SUMMARY = "[A summary of the conversation so far]\n"
HISTORY = Work("route", version=1)  # belongs to no round: every stage shares the one summary


def as_text(messages: Sequence[Message]) -> str:
    return "\n\n".join(f"{message.role.capitalize()}: {message.content}" for message in messages)


async def history_text(session: Session) -> str:
    return as_text(await history(session))


async def history(session: Session) -> list[Message]:
    return await session.once("history", lambda: _history(session))


async def _history(session: Session) -> list[Message]:
    memory, roles = await session.load_memory(), session.resources.roles
    limit = min(SUMMARISE_ABOVE, *(session.token_budget(roles[name]) // 3 for name in READERS))
    if given := session.state.options.history:
        messages = await _shortened(session, [*given, *as_messages(memory.turns)], limit)
    else:
        messages = await _conversation(session, memory.turns, limit)
    if messages:  # the next turn begins with the same
        messages[-1] = messages[-1].model_copy(update={"shared": len(messages[-1].content)})
    work = [earlier_work(session, roles["smart"]), await unfinished_work(session, limit // 3)]
    return messages + _told("\n\n".join(filter(None, work)))


def earlier_work(session: Session, role: Role) -> str:
    """The files and results of the earlier turns."""
    return cut([session.memory.work()], tokens=session.token_budget(role) // 10)[0]


async def _shortened(session: Session, messages: list[Message], limit: int) -> list[Message]:
    """A caller's own history may be another one next time, so its summary serves this run alone."""
    if estimate_tokens(text := as_text(messages)) <= limit:
        return messages
    summary = await _summarise(session, text, "history", limit)
    return _told(_only_the_end(text, limit) if summary is None else SUMMARY + summary)


async def _conversation(session: Session, turns: Sequence[Turn], limit: int) -> list[Message]:
    """The last summary and the turns since. When those grow too long, the older ones join the summary."""
    summary, covered = _last_summary(turns)
    summary, turns = head(summary, limit // 2), turns[covered:]
    sizes = [estimate_tokens(turn.request + turn.answer) + 5 for turn in turns]
    if estimate_tokens(summary) + sum(sizes) > limit:
        older = len(turns)
        while older > 1 and sum(sizes[older - 1 :]) <= limit // 4:
            older -= 1
        room = (
            session.token_budget(session.resources.roles["fast"]) - min(limit // 2, SUMMARY_WORDS * 2) - 400
        )
        batches = _batches(turns[:older], sizes, room)
        lost = START_CUT if len(batches) > MAX_SUMMARY_CALLS else ""
        for batch in batches[-MAX_SUMMARY_CALLS:]:
            new = cut([lost + as_text(as_messages(batch))], tokens=room)[0]
            text = f"{SUMMARY}{summary}\n\n{new}" if summary else new
            extended = await _summarise(session, text, THROUGH + batch[-1].run_id, limit // 2)
            if extended is None:
                rest = _only_the_end(as_text(as_messages(turns)), limit // 2)
                return _told(f"{SUMMARY}{summary}\n\n{rest}" if summary else rest)
            summary, lost = extended, ""
        turns = turns[older:]
    return _told(summary and SUMMARY + summary) + as_messages(turns)


def _last_summary(turns: Sequence[Turn]) -> tuple[str, int]:
    """With the number of turns that it covers. It is out of date if one of those has gone on since."""
    counts = {turn.run_id: count for count, turn in enumerate(turns, 1)}
    for turn in reversed(turns):
        count = counts.get(turn.summary[0], 0) if turn.summary else 0
        if turn.summary and count and all(each.updated <= turn.created for each in turns[:count]):
            return turn.summary[1], count
    return "", 0


def _batches(turns: Sequence[Turn], sizes: Sequence[int], room: int) -> list[list[Turn]]:
    batches: list[list[Turn]] = [[]]
    used = 0
    for turn, size in zip(turns, sizes, strict=False):
        if batches[-1] and used + size > room:
            batches.append([])
            used = 0
        batches[-1].append(turn)
        used += size
    return batches


async def _summarise(session: Session, text: str, name: str, limit: int) -> str | None:
    def build(room: int) -> Request:
        words = min(SUMMARY_WORDS, limit // 2)
        shown = tail(text, room - 300)
        shown = shown if shown == text else START_CUT + shown
        return Request(prompt("stages/prompts/history.md", history=shown, words=words), "history")

    with optional_call():
        reply = await session.text(session.resources.roles["fast"], HISTORY, name, build)
        if session.memory.turns:  # one of them may have been deleted while the model wrote
            await session.journal.log.forget_deleted(session.state.run_id, session.memory.turns)
        if reply.finish == "stop":
            return head(reply.text, limit)
    return None


def _only_the_end(text: str, limit: int) -> str:
    return START_CUT + tail(text[-KEPT_CHARS:], limit)


def _told(text: str) -> list[Message]:
    return [Message(role="user", content=text), Message(role="assistant", content="Noted.")] if text else []
