"""The words and numbers in a text, for matching a goal with files, lines and tools."""

import re

from planloom.tools.workspace import fold

NUMBER = re.compile(r"(?<![\w.])(?:\d{1,3}(?:,\d{3})+(?!\d|,\d)|\d+)(?:\.\d+)?")
FILE_NAME = re.compile(r"(?:[\w.~-]*[/\\])*[\w.-]*\w\.[A-Za-z][A-Za-z0-9]{1,4}\b")
COMMON = re.compile(
    r"a|an|the|and|or|of|in|on|at|to|for|by|from|with|as|is|are|was|were|be|do|does|did|has|have|had|it|its"
    r"|this|that|there|what|which|who|how|many|much|me|my|i|we|you|s|if|than|then|per|all|each|file|files"
    r"|read|tell|using|according"
)
STEM_LETTERS = 5


def terms(text: str) -> set[str]:
    """The words that carry meaning, cut so that `Returns` matches `returned`."""
    words = re.findall(r"[^\W\d_]+|\d+", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)))
    return {
        word if word.isdigit() else word.removesuffix("s")[:STEM_LETTERS]
        for word in words
        if not COMMON.fullmatch(word)
    }


def without_files(text: str) -> str:
    return FILE_NAME.sub(" ", text)


def numbers(text: str) -> list[str]:
    """As Python writes them: `1,944` is `1944`."""
    return [re.sub(r"^0+(?=\d)", "", found.replace(",", "")) for found in NUMBER.findall(text)]
