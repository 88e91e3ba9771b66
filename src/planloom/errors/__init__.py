"""Errors that users see. Each message names the cause and the fix, so front ends print it as it is."""

from collections.abc import Iterator
from contextlib import contextmanager

# What `planloom` always has, and `planloom-slim` only with an extra
MODULES = {
    "cli": ("cyclopts", "prompt_toolkit", "rich"),
    "server": ("ag_ui", "fastapi", "sse_starlette", "starlette", "uvicorn"),
    "mcp": ("mcp", "mcp_types"),
    "python": ("pydantic_monty",),
    "web": ("bs4", "ddgs", "markdownify", "trafilatura"),
    "knowledge": ("markdown_it", "numpy"),
    "local": ("filelock", "gguf", "huggingface_hub", "tqdm", "xllamacpp"),
}


class PlanloomError(Exception):
    """The base of every error that planloom raises on purpose."""


class UsageError(PlanloomError, ValueError):
    """Bad arguments, settings or input files."""


class MissingExtra(UsageError):
    def __init__(self, needed_for: str, extra: str, *, slim: bool = False) -> None:
        full = f'`uv sync --extra {extra}` or `pip install ".[{extra}]"`, or for planloom-slim '
        super().__init__(
            f"{needed_for} needs planloom's '{extra}' extra. In planloom's folder, run "
            f'{"" if slim else full}`pip install "./slim[{extra}]"`.'
        )


class SignInNeeded(UsageError):
    """A tool's server turned a request away unread, for want of a sign-in or a valid token."""


class InvalidPlan(UsageError):
    """A plan that cannot run, such as one with a cycle."""


class UnknownRun(UsageError):
    """The log has no run with this id."""


class RunConflict(UsageError):
    """The run is in no state for this: it has ended, or a live process drives it."""


class StoreError(PlanloomError):
    """The log cannot be read or written."""


class Fenced(StoreError):
    """Another process has taken over this run or step."""


class BudgetSpent(PlanloomError):
    """The run's budget allows no further model call."""


class LimitReached(PlanloomError):
    """An owner has as many runs under way, or has spent as much today, as is allowed."""

    def __init__(self, message: str, retry_after: int | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after  # seconds, where the wait is known


class ToolError(PlanloomError):
    """A tool's own report of failure. The model reads the message."""


def missing_extra(error: BaseException, needed_for: str, extra: str | None = None) -> MissingExtra | None:
    module = (error.name or "").partition(".")[0] if isinstance(error, ModuleNotFoundError) else None
    found = next((name for name, modules in MODULES.items() if module in modules), None)
    return MissingExtra(needed_for, extra or found, slim=True) if found else None


@contextmanager
def naming_extras(needed_for: str, extra: str | None = None) -> Iterator[None]:
    """Turns a missing module into an error that names the extra to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise missing_extra(error, needed_for, extra) or error from None
