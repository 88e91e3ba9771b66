"""User callbacks that inspect or change model requests, tool calls and the answer."""

import inspect
import logging
from collections.abc import Iterable
from typing import Any

from planloom.agent.outcomes import RunFailed
from planloom.common.concurrency import in_thread
from planloom.errors import ToolError, UsageError
from planloom.models.protocol import Request
from planloom.tools.base import ToolContext

logger = logging.getLogger("planloom")


class Hooks:
    """Override any of these, as a plain or an async method. Returning None leaves things as they are."""

    def before_model(self, request: Request, run: ToolContext[Any]) -> Any:
        """May return a `Request` to send instead."""

    def before_tool(self, name: str, arguments: dict[str, Any], run: ToolContext[Any]) -> Any:
        """May return other arguments, or raise `ToolError` to refuse the call."""

    def after_tool(self, name: str, result: str, run: ToolContext[Any]) -> Any:
        """May return the text to use, and to log, instead."""

    def before_answer(self, answer: str, run: ToolContext[Any]) -> Any:
        """May return another answer. With this hook, nothing of the answer is shown before it."""


RETURNS = {"before_model": Request, "before_tool": dict, "after_tool": str, "before_answer": str}


class HookChain:
    """An engine's hooks, in order. Each gets what the one before it gave."""

    def __init__(self, hooks: Iterable[Hooks] = ()) -> None:
        listed = list(hooks) if isinstance(hooks, Iterable) else [None]
        if not all(isinstance(each, Hooks) for each in listed):
            raise UsageError(
                "Give instances of subclasses of Hooks in a list, as in Engine(hooks=[Redact()])."
            )
        self.names = tuple(type(each).__name__ for each in listed)
        self._methods = {
            name: [method for each in listed if not _is_default(method := getattr(each, name), name)]
            for name in RETURNS
        }

    def has(self, name: str) -> bool:
        return bool(self._methods[name])

    async def apply(self, name: str, *subject: Any, run: ToolContext[Any]) -> Any:
        """The last of `subject` is what the hooks may replace."""
        *about, value = subject
        for method in self._methods[name]:
            hook = getattr(method, "__qualname__", name)
            try:
                if inspect.iscoroutinefunction(method):
                    given = await method(*about, value, run)
                else:  # it may block, as a plain tool may
                    given = await in_thread(method, *about, value, run)
            except Exception as error:
                if isinstance(error, ToolError) and name == "before_tool":
                    raise
                logger.debug("%s failed", hook, exc_info=True)
                raise RunFailed(f"The hook {hook} raised {type(error).__name__}: {error}") from error
            if not (given is None or isinstance(given, RETURNS[name])):
                raise RunFailed(f"The hook {hook} must return a {RETURNS[name].__name__} or None.")
            value = value if given is None else given
        return value


def _is_default(method: Any, name: str) -> bool:
    return getattr(method, "__func__", None) is getattr(Hooks, name)
