"""Finds the libraries and files that a piece of code names, before it runs in the sandbox."""

import os
import re
import sys
from contextlib import suppress
from importlib.util import find_spec

from planloom.core.messages import Source
from planloom.errors import ToolError
from planloom.tools.files.workspace import Workspace
from planloom.tools.processes import run_process

LIBRARIES = {  # by the name that is imported
    "pandas": "pandas",
    "openpyxl": "openpyxl",
    "xlsxwriter": "xlsxwriter",
    "docx": "python-docx",
    "pptx": "python-pptx",
    "matplotlib": "matplotlib",
}
COMPILE_SECONDS = 60
NAMES = (r"'([^'\n]{1,300})'", r'"([^"\n]{1,300})"', r"""([^\s'"<>|;&(),=]{1,300})""")
MAX_NAMES = 500


async def compile_imported(code: str) -> None:
    """uv installs no bytecode and the sandbox cannot write any, so every command would compile these anew."""
    modules = [
        "matplotlib.pyplot" if name == "matplotlib" else name
        for name in LIBRARIES
        if name in code and _can_be_compiled(name)
    ]
    if modules:
        with suppress(TimeoutError):
            command = [sys.executable, "-I", "-c", f"import {', '.join(modules)}"]
            await run_process(command, b"", seconds=COMPILE_SECONDS)


def _can_be_compiled(name: str) -> bool:
    spec = find_spec(name)
    if not (spec and spec.origin and spec.cached) or os.path.exists(spec.cached):
        return False
    return os.access(os.path.dirname(spec.origin), os.W_OK)


def named_files(code: str, workspace: Workspace) -> tuple[Source, ...]:
    names = dict.fromkeys(name for pattern in NAMES for name in re.findall(pattern, code) if "." in name)
    found: dict[Source, None] = {}
    for name in list(names)[:MAX_NAMES]:
        with suppress(ToolError, OSError):
            if (file := workspace.resolve(name)).is_file():
                found[Source(kind="file", location=workspace.name(file))] = None
    return tuple(found)
