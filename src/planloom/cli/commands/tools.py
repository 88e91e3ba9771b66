"""`planloom tools`."""

import difflib
import json
import secrets
from typing import Any, TextIO

from planloom.api.engine import Engine
from planloom.cli import Exit
from planloom.cli.display.tables import print_table
from planloom.cli.display.terminal import one_line, plain, reserved_stdout, say
from planloom.cli.options import ALL_TOOLS, ToolOptions
from planloom.errors import ToolError, UsageError
from planloom.tools.base import OutcomeUnknown, Tool, ToolContext
from planloom.tools.call import call_tool
from planloom.tools.files.changes import apply, with_changes
from planloom.tools.files.workspace import Workspace


async def tools(
    name: str | None = None,
    arguments: str | None = None,
    /,
    *,
    options: ToolOptions = ALL_TOOLS,
) -> int:
    """List, describe or call tools.

    Args:
        name: A tool to describe.
        arguments: A JSON object. The tool is called with it at once, and what a model would get is printed.
    """
    with reserved_stdout() as out:
        async with options.engine() as engine:
            offered = await _offered(engine, options)
            if name is None:
                _list(list(offered.values()), out)
            elif name not in offered:
                guess = "".join(
                    f" Did you mean {near}?" for near in difflib.get_close_matches(name, offered, 1)
                )
                raise UsageError(f"There is no tool '{name}'.{guess} `planloom tools` lists them.")
            elif arguments is None:
                _describe(offered[name], out)
            else:
                return await _call(engine, offered[name], _read_arguments(arguments), out)
    return 0


async def _offered(engine: Engine, options: ToolOptions) -> dict[str, Tool]:
    found = await engine.toolbox()
    say(*(one_line(notice, 2000) for notice in engine.tool_notices))
    barred = options.barred(found)
    current = (
        (tool.current and tool.current()) or tool for name, tool in found.items() if name not in barred
    )
    return {tool.name: tool for tool in current}


def _effects(tool: Tool) -> str:
    if tool.approval:
        return "may ask first" if callable(tool.approval) else "asks first"
    return "read-only" if tool.read_only else "side effects"


def _list(offered: list[Tool], out: TextIO) -> None:
    rows = [(tool.name, _effects(tool), tool.description.strip().partition("\n")[0]) for tool in offered]
    print_table(out, ("Tool", "Kind", "What it does"), rows)


def _describe(tool: Tool, out: TextIO) -> None:
    schema = json.dumps(tool.parameters, indent=2, ensure_ascii=False)
    parts = (f"{one_line(tool.name)} ({_effects(tool)})", tool.description, tool.catalog, schema)
    print(plain("\n\n".join(filter(None, parts))), file=out)


def _read_arguments(text: str) -> dict[str, Any]:
    example = """Write them as '{"path": "notes.txt"}', in single quotes."""
    try:
        arguments = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"The arguments are not JSON ({error}). {example}") from None
    if not isinstance(arguments, dict):
        raise UsageError(f"The arguments are not a JSON object. {example}")
    return arguments


async def _call(engine: Engine, tool: Tool, arguments: dict[str, Any], out: TextIO) -> int:
    try:
        valid = tool.validate(arguments)
    except ToolError as error:
        raise UsageError(str(error)) from None
    context = ToolContext(workspace=engine.workspace, idempotency_key=secrets.token_hex(16))
    try:
        succeeded, output = await call_tool(tool, valid, context, engine.settings)
    except OutcomeUnknown as error:
        raise ToolError(f"The call was sent, but its result was lost: {error}") from None
    if output.changes and not output.saved:  # whoever typed the call has agreed to it
        apply(Workspace(engine.workspace, engine.settings), output.changes)
        output = with_changes(output, output.changes, summarize=bool(tool.code_parameter))
    print(plain(output.shown).removesuffix("\n"), file=out)
    return 0 if succeeded else Exit.NOT_ACHIEVED
