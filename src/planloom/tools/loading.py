"""Loads the tools in a user's Python file (`--tools FILE.py`)."""

import hashlib
import inspect
import sys
import traceback
from contextlib import redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from planloom.errors import UsageError
from planloom.tools.base import Tool
from planloom.tools.frameworks import from_framework
from planloom.tools.function import tool

WRAPPED = ("function", "func", "coroutine", "__wrapped__")  # where each framework keeps a tool's function


class ToolsFile(NamedTuple):
    tools: list[Tool]
    hooks: Any
    context_for: Any


def load_tools(path: Path) -> list[Tool]:
    return load_file(path).tools


def load_file(path: Path) -> ToolsFile:
    """The file's tools with its own public functions, its `hooks` and its `context_for`."""
    module = _import(path)
    context_for = getattr(module, "context_for", None)  # never a tool: it would give out anyone's context
    public = [value for name, value in vars(module).items() if name[0] != "_" and value is not context_for]
    made = [(value if isinstance(value, Tool) else from_framework(value), value) for value in public]
    # Ours come last, so that `safe = tool(theirs, approval=True)` takes the place of theirs.
    tools = {each.name: each for each, value in sorted(made, key=lambda pair: pair[0] is pair[1]) if each}
    # After `safe = tool(delete, approval=True)`, the bare function must not be offered without approval.
    wrapped = [getattr(value, key, None) for each, value in made if each for key in WRAPPED]
    for value in public:
        defined_here = inspect.isroutine(value) and getattr(value, "__module__", None) == module.__name__
        if defined_here and value not in wrapped and value.__name__ != "<lambda>":
            tools.setdefault(value.__name__, tool(value))
    hooks = getattr(module, "hooks", ())
    if not (tools or hooks or context_for):
        raise UsageError(f"{path} has no tools. Define a function in it whose name does not begin with '_'.")
    hooks = () if callable(hooks) or inspect.ismodule(hooks) else hooks
    return ToolsFile(list(tools.values()), hooks, context_for)


def _import(path: Path) -> ModuleType:
    file = path.expanduser().resolve()
    if not file.is_file():
        raise UsageError(f"The tools file {path} does not exist. Give the path of a Python file.")
    module = ModuleType(f"planloom_tools_{hashlib.sha256(bytes(file)).hexdigest()[:8]}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module  # dataclasses and pydantic look their module up
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))  # last, so that its neighbours can be imported but shadow nothing
    try:
        with redirect_stdout(sys.stderr):  # standard output is for the answer
            exec(compile(file.read_bytes(), file, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        del sys.modules[module.__name__]
        lines = [
            each.lineno for each in traceback.extract_tb(error.__traceback__) if each.filename == str(file)
        ]
        where = f" (line {lines[-1]})" if lines else ""
        raise UsageError(
            f"The tools file {path} does not import{where}. {type(error).__name__}: {error}"
        ) from None
    return module
