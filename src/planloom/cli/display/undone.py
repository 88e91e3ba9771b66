"""Says what an undo did."""

from collections.abc import Callable

from planloom.api.undo import UndoResult
from planloom.cli.display.terminal import one_line, say


def say_undone(result: UndoResult, show: Callable[[str], None]) -> None:
    for verb, paths in (("Restored", result.restored), ("Removed", result.removed)):
        for path in paths:
            show(f"{verb} {one_line(path, 2000)}")
    for path, reason in result.refused.items():
        say(one_line(f"Left {path} as it is: {reason}.", 2000))
    if not (result.restored or result.removed or result.refused):
        say("There is nothing to undo.")
