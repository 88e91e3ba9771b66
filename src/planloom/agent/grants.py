"""What an answer of "always" may grant for the rest of a conversation, and what asks every time."""

import re
import stat
from collections.abc import Sequence

from planloom.agent.tool_call import ToolCallContext
from planloom.tools.base import Change
from planloom.tools.files.changes import is_hidden
from planloom.tools.files.instructions import holds_instructions

FILE_EDITS = "file edits"
# What commits and branches write. The rest of `.git`, such as hooks and settings, can name programs.
GIT_HISTORY = re.compile(
    r"\.git/(objects/[0-9a-f]{2}(/[0-9a-f]+)?|(refs|logs)(/.*)?|index|COMMIT_EDITMSG|(ORIG_)?HEAD|AUTO_MERGE)"
)


def grant_for_call(call: ToolCallContext) -> str | None:
    """Built-in tools that name no files ask for the network, the host or the memory, so they have none."""
    if not call.tool.builtin:
        return call.name
    targets = call.targets
    return FILE_EDITS if targets and all(_is_ordinary(call, name) for name in targets) else None


def grant_for_changes(call: ToolCallContext, changes: Sequence[Change]) -> str | None:
    """`changes` are those that need a review."""
    for change in changes:
        is_link = change.after and stat.S_ISLNK(change.after.mode)
        is_commit = call.tool.code_parameter and change.after and GIT_HISTORY.fullmatch(change.path)
        if is_link or not (is_commit or _is_ordinary(call, change.path)):
            return None
    if not call.tool.confined:
        return None
    return call.name if call.tool.code_parameter else FILE_EDITS


def _is_ordinary(call: ToolCallContext, name: str) -> bool:
    return not (is_hidden(name) or holds_instructions(call.session.resources.workspace, name))
