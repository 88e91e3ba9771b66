"""The history and the completion of the line on which `chat` takes a goal."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory

from planloom.common.settings import Settings

MENTION_BEGUN = re.compile(r"(?<![\w@/.+-])@((?:\\.|\S)*)$")


class GoalHistory(FileHistory):
    """Holds only what `add` is given, and so none of the answers to approvals."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings.home / "chat-history")
        self._redact = settings.redact

    def append_string(self, string: str) -> None:
        pass

    def add(self, line: str) -> None:
        with suppress(OSError):  # the chat continues without a history
            Path(str(self.filename)).touch(0o600)
            super().append_string(self._redact(line))


class GoalCompleter(Completer):
    def __init__(self, commands: Iterable[str], workspace: Path) -> None:
        self._commands = list(commands)
        self._paths = PathCompleter(get_paths=lambda: [str(workspace)], expanduser=True)

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        typed = document.text_before_cursor
        if mention := MENTION_BEGUN.search(typed):
            path = Document(re.sub(r"\\(.)", r"\1", mention[1]))
            for each in self._paths.get_completions(path, complete_event):
                if each.display_text.isprintable():
                    rest = each.text.replace(" ", "\\ ") + "/" * each.display_text.endswith("/")
                    yield Completion(rest, display=each.display)
        elif typed.startswith("/"):
            yield from (Completion(name, -len(typed)) for name in self._commands if name.startswith(typed))
