"""The exceptions that end a step or a run without a result."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from planloom.models.protocol import ModelError
from planloom.models.structured import Unreadable


class StepFailed(Exception):
    def __init__(self, reason: str, findings: str | None = None) -> None:
        super().__init__(reason)
        self.findings = findings


class RunFailed(Exception):
    """Fails the whole run. It is not a `PlanloomError`, because stages recover from some of those."""


class Paused(Exception):
    """The step cannot continue yet. Its task ends, and it is begun again from the log."""

    def __init__(self, waits_for: Literal["approval", "plan", "children"], approval_id: str | None = None):
        self.waits_for, self.approval_id = waits_for, approval_id


@contextmanager
def optional_call() -> Iterator[None]:
    """For a model call that the run can do without. A refused key or a spent budget still ends it."""
    try:
        yield
    except Unreadable:
        pass
    except ModelError as error:
        if error.ends_run:
            raise
