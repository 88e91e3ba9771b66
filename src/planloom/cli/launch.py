"""Records a run's command-line options in the log, never a key, so that it resumes with the same setup."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from planloom.cli.options import EngineOptions, ToolOptions
from planloom.common.settings import Settings
from planloom.core.options import Options
from planloom.errors import UsageError

if TYPE_CHECKING:
    from planloom.api.engine import Engine

LOG_SETTINGS = ("PLANLOOM_DATABASE_URL", "PLANLOOM_TEMPORAL_ADDRESS")


class Launch(BaseModel):
    """Empty for a run that began elsewhere. Paths are absolute. The engine itself keeps the workspace."""

    version: int = 1
    folder: Path | None = None  # where .env and planloom.toml were read, and MCP servers started
    tools: tuple[Path, ...] = ()
    mcp: Path | None = None
    model: str | None = None  # --model
    model_setting: str | None = None  # LLM_MODEL
    plan_file: Path | None = None
    table_file: Path | None = None  # --out of `planloom table`
    allow_tool: tuple[str, ...] = ()
    deny_tool: tuple[str, ...] = ()


def record(
    options: ToolOptions, engine: "Engine", plan_file: Path | None = None, table_file: Path | None = None
) -> dict[str, Any]:
    return Launch(
        folder=Path.cwd(),
        plan_file=plan_file,
        table_file=table_file,
        tools=tuple(path.expanduser().absolute() for path in options.tools),
        allow_tool=options.allow_tool,
        deny_tool=options.deny_tool,
        mcp=options.mcp and options.mcp.expanduser().absolute(),
        model=options.model,
        model_setting=engine.settings.get("LLM_MODEL"),
    ).model_dump(mode="json")


def restore(recorded: dict[str, Any], given: EngineOptions) -> "Engine":
    """The engine that a run began with, in the folder where it began. Options given now come first."""
    launch, here = Launch.model_validate(recorded), Settings()
    if gone := [path for path in launch.tools if not (given.tools or path.is_file())]:
        raise UsageError(
            f"This run began with the tools in {gone[0]}, which is gone. "
            "Put it back, or say where it is now: planloom resume RUN_ID --tools FILE.py"
        )
    now = replace(
        given,
        model=given.model or launch.model,
        workspace=given.workspace and given.workspace.expanduser().absolute(),
        tools=tuple(path.expanduser().absolute() for path in given.tools) or launch.tools,
        mcp=given.mcp.expanduser().absolute() if given.mcp else launch.mcp,
    )
    same_log = {"PLANLOOM_HOME": str(here.home)} | {name: here.get(name) for name in LOG_SETTINGS}
    if launch.folder and launch.folder.is_dir():
        os.chdir(launch.folder)
    engine = now.engine(same_log)
    engine.moves_runs = given.workspace is not None
    if launch.model_setting and not (now.model or engine.settings.get("LLM_MODEL")):
        raise UsageError(
            f"This run began with LLM_MODEL={launch.model_setting}, which is not set now. "
            "Set it again, with its address and key, or choose a model: planloom resume RUN_ID --model NAME"
        )
    return engine


def as_before(earlier: Options, given: ToolOptions) -> ToolOptions:
    """The tools and the workspace of a run that is reused, unless others are given now."""
    launch, workspace = Launch.model_validate(earlier.launch), Path(earlier.workspace or ".")
    return replace(
        given,
        tools=given.tools or launch.tools,
        allow_tool=given.allow_tool or launch.allow_tool,
        deny_tool=given.deny_tool + (() if given.allow_tool else launch.deny_tool),
        mcp=given.mcp or launch.mcp,
        model=given.model or launch.model,
        workspace=given.workspace or (workspace if workspace.is_dir() else None),
    )
