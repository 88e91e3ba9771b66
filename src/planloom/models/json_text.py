"""Parses JSON as models write it: after a preamble, in a code fence, slightly broken, or incomplete."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal

import jiter

OPENING = re.compile(r"""\{\s*(?:["'}]|\w+\s*:|\Z)|\[\s*(?:[{"]|\Z)""")
FENCED = re.compile(r"^```\w*[ \t]*\r?\n(.*?)^```", re.DOTALL | re.MULTILINE)
MAX_CANDIDATES = 20  # keeps the search linear in the text's length


def compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def _parse(text: str, *, partial: bool | Literal["trailing-strings"] = False) -> Any:
    return jiter.from_json(text.encode(errors="replace"), partial_mode=partial)


def partial_json(text: str) -> Any:
    """What is complete so far in a reply that is still arriving, or None."""
    if opening := OPENING.search(text):
        with suppress(ValueError):
            return _parse(text[opening.start() :], partial=True)
    return None


def string_so_far(text: str, key: str) -> str | None:
    """What has arrived of the string, if the text is an object with only this key."""
    with suppress(ValueError):
        written = _parse(text, partial="trailing-strings")
        if isinstance(written, dict) and list(written) == [key] and isinstance(written[key], str):
            return str(written[key])
    return None


def is_json(text: str) -> bool:
    try:
        _parse(text)
    except ValueError:
        return False
    return True


def is_cut_off(text: str) -> bool:
    """Whether the text is the beginning of a JSON value, and no more."""
    try:
        _parse(text)
    except ValueError as error:
        return str(error).startswith("EOF while parsing")
    return False


def json_values(text: str) -> Iterator[Any]:
    """The JSON values in a text, likeliest first. Typos are repaired; a value that was cut off never is."""
    if is_json(text):
        yield _parse(text)
        return
    for part in [*FENCED.findall(text)[:MAX_CANDIDATES], text]:
        position = 0
        for _ in range(MAX_CANDIDATES):
            opening = OPENING.search(part, position)
            end = opening and _closing(part, opening.start())
            if not opening or not end:
                break
            yield from _repaired(part[opening.start() : end])
            position = end


def _closing(text: str, start: int) -> int | None:
    """Where the bracket at `start` is closed."""
    depth = 0
    for token in re.compile(r'"(?:[^"\\]|\\.)*+"?|[][{}]', re.DOTALL).finditer(text, start):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if depth == 0:
            return token.end()
    return None


def _repaired(candidate: str) -> Iterator[Any]:
    if is_json(candidate):
        yield _parse(candidate)
        return
    import json_repair

    with suppress(ValueError, RecursionError):
        yield json_repair.loads(candidate)
