"""The `today` tool. A step's prompt has no date, so that a step which needs none can be reused on any day."""

from contextlib import suppress
from datetime import date

from planloom.core.values import TODAY
from planloom.tools.base import ToolContext


async def today(run: ToolContext) -> str:
    """The date."""
    text = run.inputs.get(TODAY) or date.today().isoformat()
    with suppress(ValueError):  # a parameter of that name may hold anything
        return f"{text} ({date.fromisoformat(text):%A})"
    return text
