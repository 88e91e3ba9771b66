"""An engine's tools, and which of them a run gets."""

import copy
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from glob import escape
from os import PathLike
from pathlib import Path
from typing import Any

from planloom.api.arguments import barred_tools, matching_tools
from planloom.common.settings import Settings
from planloom.errors import UsageError
from planloom.tools.base import Tool
from planloom.tools.frameworks import FrameworkTool
from planloom.tools.function import FunctionTool, tool
from planloom.tools.memory import MemoryFile

ToolLike = Tool | Callable[..., Any] | FrameworkTool
REMEMBERED_WORKSPACES = 256
McpConfig = str | PathLike[str] | Mapping[str, Any]


class Toolbox:
    def __init__(
        self,
        settings: Settings,
        workspace: Path,
        tools: Iterable[ToolLike] | None,
        extra: Iterable[ToolLike],
        mcp: McpConfig | None,
        memory: bool = False,
    ) -> None:
        self._memory = memory
        self._settings, self._workspace, self._with_builtins = settings, workspace, tools is None
        self._own = _by_name([*_listed(tools or ()), *_listed(extra)])
        self._owner: str | None = None
        self._builtins = lru_cache(REMEMBERED_WORKSPACES)(self._make_builtins)
        self._builtins(None, workspace)  # a bad setting is reported now
        self._servers = None
        if mcp is not None:
            from planloom.tools.mcp import McpServers

            self._servers = McpServers(mcp if isinstance(mcp, Mapping) else Path(mcp), settings)

    @property
    def notices(self) -> list[str]:
        notices = list(self._servers.notices) if self._servers else []
        if self._with_builtins and "shell" not in self._builtin | self._own:
            from planloom.tools.code.shell import shell_notices

            notices += shell_notices(self._settings)
        return notices

    def of(self, owner: str | None, workspace: Path) -> "Toolbox":
        """The same tools, with the built-in ones on this owner's files and knowledge."""
        view = copy.copy(self)
        view._owner, view._workspace = owner, workspace
        return view

    @property
    def _builtin(self) -> dict[str, Tool]:
        return self._builtins(self._owner, self._workspace)

    async def all(self, began_with: Iterable[str] = ()) -> dict[str, Tool]:
        """A run that began with the memory on keeps `remember`, wherever it continues."""
        served = {each.name: each for each in await self._servers.tools()} if self._servers else {}
        memory = self._remember() if self._memory or "remember" in began_with else {}
        return self._builtin | memory | served | self._own

    async def for_new_run(
        self, allow: Iterable[str] | None, deny: Iterable[str], *, questions: bool = True
    ) -> dict[str, Tool]:
        tools = await self.all()
        self._check_sign_ins()
        denied = matching_tools(deny, tools)
        if allow is None and not questions:
            denied |= {"ask_user"} & (self._builtin.keys() - self._own.keys())
        barred = barred_tools(allow, map(escape, denied), tools)
        tools = {name: each for name, each in tools.items() if name not in barred}
        present = (_as_it_is(each, tools) for each in tools.values())
        return {each.name: each for each in present if each}

    async def for_old_run(self, names: Iterable[str]) -> dict[str, Tool]:
        tools = await self.all(names)
        if missing := [name for name in names if name not in tools]:
            self._check_sign_ins()
            raise UsageError(
                f"The run began with tools that are missing here: {', '.join(missing)}. "
                "Resume it where they are given (`tools=`, --tools or --mcp)."
            )
        found = {name: tools[name] for name in names}
        return {name: _as_it_is(each, found) or each for name, each in found.items()}

    async def aclose(self) -> None:
        if self._servers:
            await self._servers.aclose()

    def _remember(self) -> dict[str, Tool]:
        return _by_name([replace(MemoryFile(self._settings.of_owner(self._owner)).tool(), builtin=True)])

    def _check_sign_ins(self) -> None:
        if self._servers:
            self._servers.check_sign_ins()

    def _make_builtins(self, owner: str | None, workspace: Path) -> dict[str, Tool]:
        if not self._with_builtins:
            return {}
        from planloom.tools.builtin import builtin_tools

        made = builtin_tools(self._settings.of_owner(owner), workspace)
        return _by_name(replace(each, builtin=True) for each in made)


def _as_it_is(given: Tool, others: Mapping[str, Tool]) -> Tool | None:
    fitted = (given.among and given.among(others)) or given
    now = fitted.current() if fitted.current else fitted
    return replace(now, builtin=True) if now and given.builtin and not now.builtin else now


def _listed(tools: Iterable[ToolLike]) -> Iterable[ToolLike]:
    if isinstance(tools, str) or hasattr(tools, "name") or not isinstance(tools, Iterable):
        raise UsageError("Give the tools as a list of functions, as in Engine(tools=[lookup]).")
    return tools


def _by_name(tools: Iterable[ToolLike]) -> dict[str, Tool]:
    named: dict[str, Tool] = {}
    for each in (given if isinstance(given, Tool) else tool(given) for given in tools):
        if isinstance(each, FunctionTool) and each.unbound:
            raise UsageError(f"The tool '{each.name}' is a method. Take it from an instance of its class.")
        if named.setdefault(each.name, each) is not each:
            raise UsageError(f"Two tools are called '{each.name}'. Rename one, with tool(name=…).")
    return named
