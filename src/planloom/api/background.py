"""Reads what a new run is told of its surroundings: the project's instructions, the memory and git."""

import os

from planloom.agent.truncation import head
from planloom.api.backend import Backend
from planloom.common.concurrency import in_thread
from planloom.core.options import Background
from planloom.errors import ToolError
from planloom.tools.code.git_status import git_status
from planloom.tools.files import instructions
from planloom.tools.files.documents import read_text
from planloom.tools.files.workspace import Workspace
from planloom.tools.memory import MemoryFile

PROMPT_SHARE = 0.15  # of the smallest window, for each of the two files


async def read_background(engine: Backend, *, has_shell: bool) -> tuple[Background, list[str]]:
    """With notices of what was left out."""
    in_git = has_shell and (engine.workspace / ".git").exists()
    if not (in_git or engine.project_instructions or engine.memory):
        return Background(), []
    return await in_thread(_read, engine, in_git)


def _read(engine: Backend, in_git: bool) -> tuple[Background, list[str]]:
    workspace, notices = Workspace(engine.workspace, engine.settings), []

    def fitted(name: str, text: str) -> str:
        text = engine.settings.redact(text).strip()
        window = min(engine.roles[role].budget for role in ("general", "smart"))
        if (kept := head(text, int(window * PROMPT_SHARE))) != text:
            notices.append(f"{name} is too long for this model, which gets only its start. Shorten it.")
        return kept

    project, names = "", instructions.NAMES if engine.project_instructions else ()
    if name := next((name for name in names if os.path.lexists(workspace.root / name)), None):
        try:
            project = fitted(name, read_text(workspace.resolve(name))[0])
        except (OSError, ToolError) as error:
            notices.append(f"{name} is not followed, as it cannot be read. {error}")
    memory = fitted("The memory", MemoryFile(engine.settings).read()) if engine.memory else ""
    git = engine.settings.redact(git_status(workspace)) if in_git else ""
    return Background(project=project, memory=memory, git=git), notices
