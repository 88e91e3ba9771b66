"""Progress bars on standard error, as for a model's download."""

import shutil
import sys
import threading
import time

from planloom.cli.display.terminal import one_line

REDRAW_SECONDS = 0.1


class Bars:
    """Call it with a label, how much is done and the total, from any thread.

    A terminal gets a bar, anything else a line at every tenth. It keeps no thread and never hides
    the cursor, so work that is interrupted needs no clean-up.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._label: str | None = None
        self._began, self._first = 0.0, 0
        self._drawn, self._tenth = 0.0, -1

    def __call__(self, label: str, done: int, total: int) -> None:
        share, now = min(done / total, 1) if total else 0, time.monotonic()
        with self._lock:
            if label != self._label:
                self._label, self._began, self._first, self._drawn, self._tenth = label, now, done, 0, -1
            if not sys.stderr.isatty():
                if int(share * 10) != self._tenth:
                    print(f"{one_line(label)}: {share:.0%}", file=sys.stderr, flush=True)
            elif self._tenth != 10 if share == 1 else now - self._drawn >= REDRAW_SECONDS:
                self._drawn = now
                _draw(label, done, total, now - self._began, self._first)
            self._tenth = int(share * 10)


def _draw(label: str, done: int, total: int, seconds: float, first: int) -> None:
    from tqdm import tqdm  # type: ignore[import-untyped]

    name, whole = one_line(label, max(shutil.get_terminal_size().columns - 45, 10)), 0 < total <= done
    form = "{bar:24} {percentage:3.0f}%" + ("" if whole or done <= first else " {remaining_s:.0f} s left")
    bar = tqdm.format_meter(min(done, total), total or 1, seconds, ascii=" ━", bar_format=form, initial=first)
    print(f"\r\x1b[K{name} {bar}", end="\n" if whole else "\r", file=sys.stderr, flush=True)
