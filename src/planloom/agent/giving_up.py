"""How an agent says that it could not do its task. It is a call, so no text is ever taken for a status."""

from planloom.agent.outcomes import StepFailed
from planloom.agent.schemas import TEXT, schema_of
from planloom.agent.transcript import REPORT_FAILURE
from planloom.core.messages import ToolCall
from planloom.models.json_text import json_values

SCHEMA = schema_of(
    REPORT_FAILURE,
    "End here if any of the task cannot be done.",
    reason=TEXT,
    reply=TEXT,
)


def failure_of(call: ToolCall, said: str) -> StepFailed:
    """`said` is the text of the same turn."""
    written = next((value for value in json_values(call.arguments) if isinstance(value, dict)), {})
    reason, reply = (str(written.get(name) or "").strip() for name in ("reason", "reply"))
    findings = "\n\n".join(filter(None, ["" if said.strip() in reply else said, reply]))
    return StepFailed(reason or "It gave up.", findings or reason or None)
