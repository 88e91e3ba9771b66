"""JSON as models write it: after a preamble, in a fence, slightly broken, or not finished yet."""

import json
import re
from collections.abc import Iterator
from typing import Any

import jiter

OPENING = re.compile(r"""\{\s*(?:["'}]|\w+\s*:|\Z)|\[\s*(?:[{"]|\Z)""")
FENCED = re.compile(r"^```\w*[ \t]*\r?\n(.*?)^```", re.DOTALL | re.MULTILINE)
MOST_CANDIDATES = 20  # keeps the search linear in the text's length


def compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def partial_json(text: str) -> Any:
    """What is complete so far in a reply that is still arriving, or None."""
    if opening := OPENING.search(text):
        try:
            return jiter.from_json(text[opening.start() :].encode(errors="replace"), partial_mode=True)
        except ValueError:
            pass
    return None


def is_json(text: str) -> bool:
    try:
        jiter.from_json(text.encode(errors="replace"))
    except ValueError:
        return False
    return True


def is_cut_off(text: str) -> bool:
    """Whether the text is the beginning of a JSON value, and no more."""
    try:
        jiter.from_json(text.encode(errors="replace"))
    except ValueError as error:
        return str(error).startswith("EOF while parsing")
    return False


def json_values(text: str) -> Iterator[Any]:
    """The JSON values in a text, likeliest first. Slips are mended; a value that was cut off never is."""
    if is_json(text):
        yield jiter.from_json(text.encode(errors="replace"))
        return
    for part in [*FENCED.findall(text)[:MOST_CANDIDATES], text]:
        position = 0
        for _ in range(MOST_CANDIDATES):
            opening = OPENING.search(part, position)
            end = opening and _closing(part, opening.start())
            if not opening or not end:
                break
            yield from _mended(part[opening.start() : end])
            position = end


def _closing(text: str, start: int) -> int | None:
    """Where the bracket at `start` is closed."""
    depth = 0
    for token in re.compile(r'"(?:[^"\\]|\\.)*+"?|[][{}]', re.DOTALL).finditer(text, start):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if depth == 0:
            return token.end()
    return None


def _mended(candidate: str) -> Iterator[Any]:
    if is_json(candidate):
        yield jiter.from_json(candidate.encode(errors="replace"))
        return
    import json_repair

    try:
        yield json_repair.loads(candidate)
    except (ValueError, RecursionError):
        return
