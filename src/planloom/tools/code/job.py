"""The messages between the engine and a command's supervisor process."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

MAX_OUTPUT_BYTES = 100_000
MAX_SAVED_FILES = 10_000
MAX_SAVED_BYTES = 200_000_000

Found = tuple[bytes, int, int | None]  # a path's content, mode and date
Limit = Literal["time", "memory", "output", "processes", "scratch", "saved"]


@dataclass(frozen=True)
class Limits:
    seconds: float
    memory_mb: int
    processes: int
    scratch_mb: int


@dataclass(frozen=True)
class Sandbox:
    kind: Literal["bubblewrap", "seatbelt", "host"]
    program: tuple[str, ...] = ()


@dataclass(frozen=True)
class Job:
    command: list[str]
    sandbox: Sandbox
    limits: Limits
    root: Path  # the workspace
    folder: Path  # an empty one, for the scratch space
    hidden: list[str]  # in the workspace
    readable: list[str]  # beyond it
    environment: dict[str, str]
    files: dict[str, bytes]  # to put in the temporary folder
    stdin: bytes = b""
    overlay: bool = True
    network: bool = False
    split_stderr: bool = False


@dataclass
class Outcome:
    status: int = 0
    output: bytes = b""
    exceeded: Limit | None = None
    changed: dict[str, Found | None] = field(default_factory=dict)  # None if it is gone
    stderr: bytes = b""  # if it was split from the output
    copied: bool = False  # there was no overlay
    commits: tuple[str, ...] = ()  # the new ones, in words
