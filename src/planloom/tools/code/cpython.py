"""The `python` tool in full CPython, in the shell's sandbox."""

import json
import sys
import time
from dataclasses import replace
from importlib.util import find_spec

from planloom.common.concurrency import in_thread
from planloom.core.fan_out import printed_items
from planloom.errors import UsageError
from planloom.tools.base import Tool, ToolContext, ToolOutput
from planloom.tools.code.hiding import HiddenFiles
from planloom.tools.code.inspection import compile_imported, named_files
from planloom.tools.code.job import Limits
from planloom.tools.code.python import PythonSettings
from planloom.tools.code.sandbox import NoSandbox, Runner, find_sandbox
from planloom.tools.files.workspace import Workspace
from planloom.tools.files.writing import replacing
from planloom.tools.function import builtin_tool

LIBRARIES = ("pandas", "numpy", "matplotlib", "scipy", "openpyxl")
RUNNER = """
import ast, json, linecache, os, sys, traceback
job = json.load(sys.stdin)
linecache.cache["<code>"] = (0, None, job["code"].splitlines(True), "<code>")
names = {"__name__": "__main__", "inputs": job["inputs"]}
sys.path.append("")
def keep_read_only(event, arguments, root=os.getcwd() + "/"):
    if event == "open" and not isinstance(arguments[0], int) and arguments[2] & (os.O_WRONLY | os.O_RDWR):
        path = os.path.realpath(os.fsdecode(arguments[0]))
        is_old = path.startswith(root) and os.path.isfile(path) and os.stat(path).st_ctime < job["time"]
        if is_old and path[len(root):] not in job["writable"]:
            raise PermissionError(f"{arguments[0]} is read-only. To change it, list it in `overwrite`.")
sys.addaudithook(keep_read_only)  # only for an early error: what is saved is decided outside
try:
    tree = compile(job["code"], "<code>", "exec", ast.PyCF_ONLY_AST)
    last = tree.body.pop().value if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    exec(compile(tree, "<code>", "exec"), names)
    if last and (value := eval(compile(ast.Expression(last), "<code>", "eval"), names)) is not None:
        print(value)
except Exception as error:
    traceback.print_exception(type(error), error, error.__traceback__.tb_next, limit=3)
    sys.exit(1)
"""


def cpython_tool(workspace: Workspace, chosen: PythonSettings, limits: Limits) -> Tool:
    try:
        sandbox = find_sandbox()
    except NoSandbox as error:
        raise UsageError(f"PLANLOOM_PYTHON_SANDBOX=bubblewrap cannot be had. {error} Or unset it.") from None
    limits = replace(limits, seconds=chosen.python_seconds, memory_mb=chosen.python_memory_mb)
    runner = Runner(sandbox, HiddenFiles(workspace, dotfiles=True), limits, "The code")

    async def python(code: str, context: ToolContext, overwrite: tuple[str, ...] = ()) -> ToolOutput:
        writable = {*context.created, *(workspace.name(workspace.resolve(path)) for path in overwrite)}
        sources = await in_thread(named_files, code, workspace)
        await compile_imported(code)
        job = {"code": code, "inputs": dict(context.inputs), "writable": list(writable), "time": time.time()}
        command = [sys.executable, "-I", "-u", "-B", "-X", "utf8", "-c", RUNNER]
        finished = await runner.run(command, stdin=json.dumps(job).encode(), split_stderr=context.listing)
        return ToolOutput(finished.printed, sources, note=finished.stderr, changes=tuple(finished.changes))

    description = (
        "Run Python and get what it prints. "
        f"Has {', '.join(['the standard library', *filter(find_spec, LIBRARIES)])}. "
        "No network, and no state is kept. It can create files, and change those listed in `overwrite`. "
        "inputs[step_id] is a dependency's result."
    )
    tool = replace(
        builtin_tool(python, description=description),
        code_parameter="code",
        items=lambda output: printed_items(output.text),
    )
    return replacing(tool, workspace, lambda arguments: list(arguments["overwrite"]))
