"""Under a `before_answer` hook, front ends get no text that could become the answer.

The log keeps that text, since a run resumes from it. Its events are marked `draft`, and lose it when shown.
"""

from typing import Any

from planloom.core.events import Event

WITHHELD: dict[str, dict[str, Any]] = {
    "model_call": {"reply": None},
    "step_progress": {"result": None, "data": None},
    "table_rows": {"items": ()},
    "step_paused": {"result": None},
    "step_note": {"content": ""},
    "team_message": {"content": ""},
    "tool_result": {"content": "", "note": ""},
    "saving": {"result": None},
    "verdict": {"final_answer": None, "reasoning": ""},
    "phase": {"reasoning": None},
}


def marked(event: Event) -> Event:
    # An agent's tool output is `after_tool`'s to mask, unless it is a step's result.
    is_own_output = event.type == "tool_result" and event.call_id != "direct" and event.tool != "read_result"
    return event.model_copy(update={"draft": True}) if event.type in WITHHELD and not is_own_output else event


def shown(event: Event) -> Event:
    if not event.draft:
        return event
    blanks = WITHHELD[event.type]
    if event.type == "verdict":
        blanks = blanks | {"criteria": tuple(c.model_copy(update={"evidence": ""}) for c in event.criteria)}
    return event.model_copy(update=blanks)
