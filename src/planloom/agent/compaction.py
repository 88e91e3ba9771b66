"""Compaction: keeps a step's requests within the context window by summarising its older turns."""

from planloom.agent.images import with_images
from planloom.agent.outcomes import optional_call
from planloom.agent.prompting import prompt
from planloom.agent.session import Session
from planloom.agent.transcript import Block, Transcript
from planloom.agent.truncation import cut, head, tail, truncate_to_fit
from planloom.core.events import StepNote
from planloom.core.messages import Message
from planloom.core.steps import StepState
from planloom.models.protocol import Request
from planloom.models.tokens import request_tokens
from planloom.tools.files.images import MAX_IMAGES

# Parts of the space for a step's messages
FIRST_MESSAGES, TURN, SUMMARY = 0.55, 0.25, 0.1
RECENT = 0.35  # of what the first messages leave; any more, and the next compaction would soon be due
SUMMARISED = "Your earlier turns were replaced by these notes on them:\n"
PICTURES_GONE = "\n[Those turns' pictures are no longer shown. Read one again if you need it.]"
USER_SAID = "\n\n[What the user has said since you began, word for word]\n"
DROPPED = "\n[Earlier turns were cut to save room. They made these calls: {calls}]"


async def compact(
    session: Session, step: StepState, transcript: Transcript, first: list[Message], space: int
) -> bool:
    """Compacts all but the latest turns. False if there is nothing to compact."""
    rendered = [
        transcript.render(block, int(space * TURN)) for block in transcript.blocks[transcript.compacted :]
    ]
    if not rendered:
        return False
    sizes = [request_tokens(Request(block)) for block in rendered]
    kept = (space - request_tokens(Request(first))) * RECENT
    # The model has not seen the last turn's results yet, so that turn goes only when no other is left.
    older = max(len(sizes) - 1, 1)
    shown = [len(Request(block).images) for block in rendered]
    while older > 1 and sum(sizes[older - 1 :]) <= kept and sum(shown[older - 1 :]) <= MAX_IMAGES // 2:
        older -= 1
    while older > 1 and sum(shown[:older]) > MAX_IMAGES:  # the summary's writer must see them all
        older -= 1
    count, limit = transcript.compacted + older, int(space * SUMMARY)
    messages = [message for block in rendered[:older] for message in block]
    images = Request(messages).images
    before = transcript.summary.content if transcript.summary else ""
    said = _users_words(session, step, transcript.blocks[:count], limit)

    def render(texts: list[str]) -> Request:
        asked = prompt("agent/prompts/compaction.md", task=step.task, words=limit // 2, turns=texts)
        return Request(asked, "compaction")

    def build(token_budget: int) -> Request:
        texts = [before, *map(_as_text, messages)]
        return with_images(lambda left: truncate_to_fit(render, texts, left), token_budget, images)

    calls = "; ".join(f"{call.name}({call.arguments[:100]})" for m in messages for call in m.tool_calls)
    summary = head(before.partition(USER_SAID)[0], limit // 2) + DROPPED.format(calls=tail(calls, limit // 2))
    with optional_call():
        reply = await session.text(session.resources.roles["fast"], step.work, f"compaction/{count}", build)
        if reply.finish == "stop":
            summary = SUMMARISED + head(reply.text, limit)
    summary += (PICTURES_GONE if images else "") + said
    session.record(step.event(StepNote, kind="compaction", content=summary.strip(), count=count))
    return True


def _users_words(session: Session, step: StepState, blocks: list[Block], tokens: int) -> str:
    """Follow-ups, replies and remarks are not left to the summary's writer. The task is never compacted."""
    approvals = session.state.approvals
    said = [block.content for block in blocks if isinstance(block, StepNote) and block.kind == "follow_up"]
    said += approvals.remarks[approvals.remarks_at_start.get(step, 0) :]
    return USER_SAID + "\n".join(cut(said, tokens=tokens)) if said else ""


def _as_text(message: Message) -> str:
    calls = "".join(f"\ncalled {call.name}({call.arguments})" for call in message.tool_calls)
    return f"{message.role}: {message.content}{calls}"
