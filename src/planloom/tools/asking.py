"""The tool with which an agent asks the user."""

from collections.abc import Sequence

from planloom.tools.base import ToolContext


async def ask_user(question: str, run: ToolContext, choices: Sequence[str] = ()) -> str:
    """Ask the user, only if you cannot find out and a wrong guess is costly."""
    return await run.ask(question, choices)
