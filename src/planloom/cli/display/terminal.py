"""Terminal basics: sanitizes and formats text, and manages standard output and standard error."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TextIO

# Control characters but tab and newline, the marks that reorder a line, and lone surrogates.
CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    """Leaves nothing that a terminal would take as a command."""
    return CONTROLS.sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(text: str, limit: int = 200) -> str:
    line = plain(" ".join(text[: limit * 10].split()))
    return line if len(line) <= limit else line[: limit - 1] + "…"


def json_line(text: str) -> str:
    """The same JSON, with the control characters that JSON allows written as escapes."""
    return CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 59.95:
        return f"{seconds:.1f}s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m{rest:02}s" if minutes < 60 else f"{minutes // 60}h{minutes % 60:02}m"


def money(cost: float | None) -> str:
    if cost is None:
        return "unknown"
    if 0 < cost < 0.0001:
        return "<$0.0001"
    return f"${cost:.4f}" if 0 < cost < 1 else f"${cost:,.2f}"


def say(*lines: str) -> None:
    """To the person at the terminal, on standard error."""
    for line in lines:
        print(plain(line), file=sys.stderr, flush=True)


@contextmanager
def reserved_stdout() -> Iterator[TextIO]:
    """Yields the only way to standard output. What tools and their children print goes to standard error.

    The descriptor is not given back, since a tool's thread may outlive the run and print later.
    """
    sys.stdout.flush()
    with open(os.dup(1), "w", encoding="utf-8", errors="replace") as out, redirect_stdout(sys.stderr):
        os.dup2(2, 1)
        yield out


def can_draw() -> bool:
    return os.isatty(2) and os.environ.get("TERM") != "dumb"


def can_ask() -> bool:
    if not (sys.stdin and sys.stdin.isatty() and os.isatty(2)):
        return False
    try:
        # A job in the background would be stopped as soon as it read the terminal.
        return sys.platform == "win32" or os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except OSError:  # a terminal, though not the one that controls this process
        return True
