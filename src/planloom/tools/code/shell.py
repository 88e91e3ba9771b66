"""The `shell` tool."""

import shutil
from collections.abc import Collection
from dataclasses import replace
from importlib.util import find_spec
from typing import Literal

from pydantic import Field

from planloom.common.concurrency import in_thread
from planloom.common.settings import Section, Settings
from planloom.core.fan_out import printed_items
from planloom.core.messages import Source
from planloom.errors import ToolError
from planloom.tools.base import Change, Tool, ToolContext, ToolOutput
from planloom.tools.code.hiding import HiddenFiles
from planloom.tools.code.inspection import LIBRARIES, compile_imported, named_files
from planloom.tools.code.job import Limits, Sandbox
from planloom.tools.code.sandbox import NoSandbox, Runner, find_sandbox
from planloom.tools.files import changes
from planloom.tools.files.workspace import Workspace
from planloom.tools.function import builtin_tool

SUPERSEDES = ("read_file", "write_file", "python")
SANDBOXED = "Offline by default. The user reviews edits, so edit, test and commit in one command."
ACTIVATE = '[ -d .venv/bin ] && export VIRTUAL_ENV="$PWD/.venv" PATH="$PWD/.venv/bin:$PATH"'
ON_HOST = "PLANLOOM_SHELL=host gives a shell with no sandbox, which asks before every command."


class ShellSettings(Section):
    shell: Literal["sandbox", "host", "off"] = "sandbox"
    shell_seconds: float = Field(120, gt=0, le=86_400)
    shell_memory_mb: int = Field(2048, ge=16, le=1024**2)
    shell_processes: int = Field(256, ge=8)
    shell_scratch_mb: int = Field(1024, ge=1, le=1024**2)

    @property
    def limits(self) -> Limits:
        return Limits(self.shell_seconds, self.shell_memory_mb, self.shell_processes, self.shell_scratch_mb)


def shell_notices(settings: Settings) -> list[str]:
    """Why there is no shell, unless the user has switched it off."""
    try:
        if settings.read(ShellSettings, "PLANLOOM_").shell == "sandbox":
            find_sandbox()
    except NoSandbox as error:
        return [f"No shell is offered. {error} {ON_HOST} PLANLOOM_SHELL=off hides this notice."]
    return []


def shell_tools(workspace: Workspace, settings: Settings) -> list[Tool]:
    chosen = settings.read(ShellSettings, "PLANLOOM_")
    if chosen.shell == "off":
        return []
    # Owners grant their own commands, so without the sandbox they would reach each other's files.
    is_host = chosen.shell == "host" and settings.owner is None
    try:
        sandbox = Sandbox("host") if is_host else find_sandbox()
    except NoSandbox:
        return []
    runner = Runner(sandbox, HiddenFiles(workspace, dotfiles=False), chosen.limits, "The command")

    async def shell(command: str, context: ToolContext, network: bool = False) -> ToolOutput:
        if network and settings.owner is not None:  # they would reach the server's own network
            raise ToolError("Commands cannot use the network on an engine that has several users.")
        if "\0" in command:
            raise ToolError("A command cannot hold a NUL character.")
        files = {
            f"inputs/{name.replace('/', '_')}": text.encode(errors="replace")
            for name, text in context.inputs.items()
        }
        # An argument may be no longer than 128 kB, and the input must stay empty for the command's own use.
        files["command"] = command.encode(errors="replace")
        start = [shutil.which("bash", path="/bin:/usr/bin") or shutil.which("bash") or "sh"]
        start += ["-c", f'{ACTIVATE}; eval "$(cat "$TMPDIR/command")"']
        sources = await in_thread(named_files, command, workspace)
        await compile_imported(command)
        if is_host:
            return await _on_host(runner, workspace, start, files, sources, context.listing)
        finished = await runner.run(start, files=files, network=network, split_stderr=context.listing)
        return ToolOutput(
            finished.printed,
            sources,
            note=finished.stderr,
            changes=tuple(finished.changes),
            commits=finished.commits,
        )

    def among(names: Collection[str]) -> Tool | None:
        return made if all(name in names for name in SUPERSEDES) else None

    has_own = (workspace.root / ".venv/bin").is_dir()
    python = "the project's .venv on PATH, and $PLANLOOM_PYTHON" if has_own else "python"
    has = ", ".join([python, *(name for module, name in LIBRARIES.items() if find_spec(module))])
    description = (
        f"Run bash in the workspace. Has {has}{', git' * bool(shutil.which('git'))}. "
        f"{'The user approves each command.' if is_host else SANDBOXED} "
        "Only workspace files persist. The file $INPUTS/step_id is a dependency's result."
    )
    made: Tool = replace(
        builtin_tool(shell, description=description, approval=is_host),
        code_parameter="command",
        among=among,
        items=lambda output: printed_items(output.text),
    )
    return [made]


async def _on_host(
    runner: Runner,
    workspace: Workspace,
    start: list[str],
    files: dict[str, bytes],
    sources: tuple[Source, ...],
    split_stderr: bool,
) -> ToolOutput:
    """The command works in place, so what it replaces is lost: only its new files can be undone."""
    from planloom.tools.code.scratch import snapshot

    before = await in_thread(snapshot, workspace.root)
    finished = await runner.run(start, files=files, split_stderr=split_stderr)

    def report() -> ToolOutput:
        new, replaced, bytes_left = [], [], changes.MAX_BYTES
        for name, stamp in snapshot(workspace.root).items():
            is_shown = name.isprintable() and not changes.is_hidden(name)
            if stamp != before.get(name) and is_shown and not workspace.is_private(workspace.root / name):
                if name not in before and (bytes_left := bytes_left - stamp[0]) >= 0:
                    new.append(Change(name, None, changes.read_version(workspace.root / name)))
                elif not (workspace.root / name).is_dir():
                    replaced.append(name)
        output = changes.with_changes(ToolOutput(finished.printed, sources, note=finished.stderr), new)
        return replace(output, files=(*output.files, *replaced))

    return await in_thread(report)
