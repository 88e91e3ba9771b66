"""An owner's memory: one Markdown file that they can edit, and the `remember` tool, which adds to it."""

import threading

from planloom.common.settings import Settings
from planloom.errors import ToolError, UsageError
from planloom.tools.base import Tool
from planloom.tools.files.documents import read_text
from planloom.tools.function import builtin_tool

MAX_CHARS = 50_000
_lock = threading.RLock()


class MemoryFile:
    def __init__(self, settings: Settings) -> None:
        self._settings, self.path = settings, settings.owner_home / "memory.md"

    def read(self) -> str:
        try:
            return read_text(self.path)[0] if self.path.exists() else ""
        except (OSError, ToolError) as error:
            raise UsageError(f"The memory in {self.path} cannot be read. Fix or delete it. {error}") from None

    def write(self, text: str) -> None:
        with _lock:
            self._settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.parent.mkdir(parents=True, exist_ok=True)
            draft = (target := self.path.resolve()).with_suffix(".tmp")
            draft.write_bytes(self._settings.redact(text).encode(errors="replace"))
            draft.replace(target)

    def remember(self, text: str) -> str:
        """Keep a lasting fact or wish of the user's for later conversations."""
        if not text.strip():
            raise ToolError("Give the text to remember.")
        with _lock:
            lines, line = self.read().splitlines(), f"- {' '.join(text.split())}"
            if line not in lines:
                if len(whole := "\n".join([*lines, line, ""])) > MAX_CHARS:
                    raise ToolError(f"The memory is full at {MAX_CHARS:,} characters. The user can trim it.")
                self.write(whole)
        return "Remembered."

    def tool(self) -> Tool:
        return builtin_tool(self.remember, approval=True, pinned=True)
