"""Condenses a fan-out's results, in stages, until they fit the prompt of a step that needs them all."""

from collections.abc import Iterable, Iterator

from planloom.agent.outcomes import optional_call
from planloom.agent.prompting import prompt
from planloom.agent.session import Session, fixed_request
from planloom.agent.truncation import head
from planloom.core.fan_out import entries
from planloom.core.steps import StepState
from planloom.models.protocol import Request
from planloom.models.tokens import estimate_tokens

MAX_STAGES = 4
BATCH_TOKENS = 24_000
SHORTEST_SUMMARY = 300  # tokens
CONDENSED = "[The results of {count:,} items, condensed to fit. read_result gives them whole.]\n"
CUT_OFF = "\n[This summary was cut off, so items are missing from it.]"


def batches(texts: Iterable[str], tokens: int) -> Iterator[str]:
    """All of the texts, joined or split into pieces of at most `tokens`."""
    batch: list[str] = []
    size = 0
    for text in texts:
        while text:
            piece = head(text[: tokens * 4], tokens) or text[0]
            text, more = text[len(piece) :], estimate_tokens(piece) + 1
            if batch and size + more > tokens:
                yield "\n".join(batch)
                batch, size = [], 0
            batch.append(piece)
            size += more
    if batch:
        yield "\n".join(batch)


async def reduced(session: Session, step: StepState, source: StepState, tokens: int) -> str:
    """The items of a fan-out share one, which is made for their common task."""
    step = step.parent if step.parent and step.spec.item is not None else step
    name = f"reduce/{step.work.key}/{source.work.key}/{tokens}"
    return await session.once(name, lambda: _reduce(session, step, source, tokens))


async def _reduce(session: Session, step: StepState, source: StepState, tokens: int) -> str:
    """If a stage fails, what the stage before it gave is left to be cut like any other result."""
    role, texts, heading = session.resources.roles["fast"], entries(source), ""
    batch_size = min(session.token_budget(role) * 2 // 3, BATCH_TOKENS)
    with optional_call():
        for stage in range(MAX_STAGES):
            if sum(map(estimate_tokens, texts)) <= tokens * 0.9:
                break
            parts, summaries = list(batches(texts, batch_size)), []
            share = min(max(tokens // len(parts), SHORTEST_SUMMARY), batch_size // 3)
            for number, part in enumerate(parts):  # one at a time: the step holds a single slot
                messages = prompt("steps/prompts/reduce.md", task=step.task, batch=part, words=share // 2)
                name = f"reduce/{source.id}/{batch_size}/{stage}/{number}"
                reply = await session.text(
                    role, step.work, name, fixed_request(Request(messages, "reduction"))
                )
                summaries.append(reply.text + CUT_OFF * (reply.finish == "length"))
            texts, heading = summaries, CONDENSED.format(count=len(source.children))
    return heading + "\n".join(texts)
