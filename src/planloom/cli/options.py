"""The options that commands share. A command takes them as `options: EngineOptions = DEFAULTS`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Group, Parameter

from planloom.api.arguments import barred_tools
from planloom.cli.display.terminal import can_ask
from planloom.core.events import InDoubt
from planloom.errors import UsageError
from planloom.tools.base import Tool

if TYPE_CHECKING:
    from planloom.api.engine import Engine

TOOLS = Group("Model and tools", sort_key=2)
RunId = Annotated[str, Parameter(help="The run's id, the start of it, or `last`.")]
Yes = Annotated[bool, Parameter(alias="-y", help="Grant every approval. It never covers a call in doubt.")]
CONFIRM_TOKENS = 500_000
ConfirmTokens = Annotated[
    int | None,
    Parameter(
        metavar="N",
        help="Show five results and ask, before a table or fan-out that would take more tokens than this. "
        f"On a terminal, {CONFIRM_TOKENS:,} by default.",
    ),
]
InDoubtChoice = Annotated[
    InDoubt | None,
    Parameter(help="For a call with side effects that was cut off: rerun it, treat it as done, or fail it."),
]


@Parameter(name="*", group=TOOLS)
@dataclass(frozen=True, kw_only=True)
class EngineOptions:
    model: Annotated[str | None, Parameter(metavar="NAME")] = None
    """The general model, as provider:name. By default LLM_MODEL, or else the embedded one."""
    workspace: Annotated[Path | None, Parameter(metavar="DIR")] = None
    """The folder that tools may read and write. By default the current one."""
    tools: Annotated[tuple[Path, ...], Parameter(consume_multiple=False, metavar="FILE.py")] = ()
    """A Python file whose tools and public functions are added. May be repeated."""
    mcp: Annotated[Path | None, Parameter(metavar="FILE.json")] = None
    """A JSON file with mcpServers, whose tools are added."""

    def engine(
        self,
        settings: Mapping[str, Any] | None = None,
        more_tools: Iterable[Any] = (),
        *,
        memory: bool = False,
    ) -> "Engine":
        from planloom.api.engine import Engine
        from planloom.cli.display.bars import Bars
        from planloom.tools.loading import load_file

        files = [load_file(path.expanduser()) for path in self.tools]
        return Engine(
            model=self.model,
            workspace=self.workspace,
            extra_tools=[*(tool for file in files for tool in file.tools), *more_tools],
            hooks=[hook for file in files for hook in file.hooks],
            context_for=next((file.context_for for file in files if file.context_for), None),
            mcp=self.mcp and self.mcp.expanduser(),
            project_instructions=True,
            memory=memory,
            settings=settings,
            progress=Bars(),
        )


@Parameter(name="*", group=TOOLS)
@dataclass(frozen=True, kw_only=True)
class ToolOptions(EngineOptions):
    allow_tool: Annotated[tuple[str, ...], Parameter(consume_multiple=False, metavar="NAME")] = ()
    """Offer only the tools named. May be repeated, or a list with commas."""
    deny_tool: Annotated[tuple[str, ...], Parameter(consume_multiple=False, metavar="NAME")] = ()
    """Never offer this tool. May be repeated, or a list with commas."""

    def arguments(self) -> dict[str, Any]:
        """For `Engine.start`."""
        allowed = _names(self.allow_tool) if self.allow_tool else None
        return {"allow_tools": allowed, "deny_tools": _names(self.deny_tool)}

    def barred(self, tools: Mapping[str, Tool]) -> set[str]:
        given = self.arguments()
        return barred_tools(given["allow_tools"], given["deny_tools"], tools)


@Parameter(name="*", group=Group("Budget for the whole run", sort_key=3))
@dataclass(frozen=True, kw_only=True)
class BudgetOptions:
    max_calls: int | None = None
    """Model calls."""
    max_tool_calls: int | None = None
    """Tool calls."""
    max_tokens: int | None = None
    """Input and output tokens."""
    max_cost: float | None = None
    """US dollars. The models' prices must be known."""
    max_seconds: float | None = None
    """Time, apart from waiting for you."""

    def arguments(self) -> dict[str, Any]:
        """For `Engine.start` and `Run.resume`."""
        given = {name: limit for name, limit in vars(self).items() if limit is not None}
        for name, limit in given.items():
            if not 0 < limit < float("inf"):
                raise UsageError(f"--{name.replace('_', '-')} must be a number above 0, not {limit}.")
        return given


DEFAULTS, ALL_TOOLS, NO_BUDGET = EngineOptions(), ToolOptions(), BudgetOptions()


def confirm_above(tokens: int | None) -> int | None:
    """A script gets no estimate unless it asks for one, since nobody would answer."""
    if tokens is not None and tokens < 0:
        raise UsageError(f"--confirm-tokens must be 0 or more, not {tokens}.")
    return CONFIRM_TOKENS if tokens is None and can_ask() else tokens


def _names(values: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for value in values for name in value.replace(",", " ").split())
