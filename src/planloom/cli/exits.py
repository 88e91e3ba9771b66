"""Exit statuses."""

from enum import IntEnum


class Exit(IntEnum):
    ACHIEVED = 0
    NOT_ACHIEVED = 1
    USAGE = 2
    FAILED = 3
    WAITING = 4
    CANCELLED = 130
    BROKEN_PIPE = 141  # what a shell reports for SIGPIPE
    TERMINATED = 143  # and for SIGTERM
