"""Lets a step read on in a result that was cut, and read the results of earlier turns."""

from collections.abc import Callable
from typing import Any

from planloom.agent.calls import Action
from planloom.agent.schemas import TEXT, schema_of
from planloom.agent.session import Session
from planloom.agent.truncation import head
from planloom.core.steps import StepState, as_input
from planloom.errors import ToolError
from planloom.store import paged_from

PAGE_CHARS = 40_000
READ_RESULT = schema_of(
    "read_result",
    "Read on in a cut result.",
    id=TEXT,
    offset={"type": "integer"},
)


def paging_action(session: Session, step: StepState, tokens: Callable[[], int]) -> Action:
    async def read(arguments: dict[str, Any], call_id: str) -> str:
        texts = {result.call_id: result.content for result in step.tool_results()}
        texts |= {need.id: as_input(need) for need in step.needs}
        id_ = arguments["id"]
        heading, text = ("", texts[id_]) if id_ in texts else await _from_earlier_turn(session, id_)
        start = max(int(arguments["offset"]), 0)
        end = start + len(head(text[start : start + PAGE_CHARS], tokens()))
        rest = (
            f"[Go on with offset={end}; there are {len(text):,} characters.]" if end < len(text) else "[End.]"
        )
        return f"{heading}{text[start:end]}\n{rest}"

    return Action(READ_RESULT, read)


async def _from_earlier_turn(session: Session, id_: str) -> tuple[str, str]:
    """`id_` is `RUN_ID/STEP_ID`, or a step's id alone for the latest such step."""
    for turn in reversed(session.memory.turns):
        step_id = id_.removeprefix(f"{turn.run_id}/")
        named = step_id != id_ or step_id in turn.steps
        if named and (text := await session.journal.log.step_result(turn.run_id, step_id)) is not None:
            return paged_from(turn.run_id), text
    raise ToolError(f"No result has the id '{id_}'. Use the id in the note on the cut.")
