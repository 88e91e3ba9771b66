"""Strips the <think> blocks that some servers leave in a model's text."""

import re

from planloom.models.json_text import is_json

OPEN, CLOSE = "<think>", "</think>"
# A tag that an answer merely mentions follows a space or a quote, and the line continues after it.
LONE_CLOSE = re.compile(r"""(?<![ `"'])</think>|</think>(?=\r?\n)""")


class ThinkingFilter:
    """Holds back the start of a stream until it is known not to be thinking."""

    def __init__(self) -> None:
        self.passing = False
        self._thinking = False
        self._held = ""

    def feed(self, piece: str) -> str:
        self._held = (self._held + piece).lstrip()
        if self._held.startswith(OPEN):
            self._thinking = True
        if self._thinking:
            _, closed, after = self._held.partition(CLOSE)
            self._thinking = not closed
            self._held = after.lstrip() if closed else self._held[-len(CLOSE) :]
        if self._thinking or OPEN.startswith(self._held):
            return ""
        self.passing = True
        return self._held

    def rest(self) -> str:
        """What is still held at the end of the stream."""
        return "" if self.passing or self._thinking else self._held


def after_lone_close(text: str) -> str:
    """Where the chat template opens the thinking, the reply has the closing tag alone."""
    if CLOSE not in text or not (close := LONE_CLOSE.search(text)):
        return text
    before = text[: close.start()]
    if OPEN in before or before.count("```") % 2 or is_json(text):
        return text
    return text[close.end() :].lstrip()
