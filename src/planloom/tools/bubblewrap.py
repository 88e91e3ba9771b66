"""The `python` tool in full CPython, shut in by bubblewrap.

The workspace is mounted read-only. The code runs in a scratch folder of links to its files, and what it
writes there is saved afterwards, under the same rules as `write_file`. So a crash, a cancel or an error
in the code changes nothing.
"""

import json
import os
import shutil
import stat
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any

from planloom.core.messages import Source
from planloom.errors import ToolError, UsageError
from planloom.threads import in_thread
from planloom.tools.base import Tool, ToolContext, ToolOutput
from planloom.tools.function import tool
from planloom.tools.processes import run_process
from planloom.tools.python import MOST_PRINTED, PythonSettings, too_much_output, too_slow
from planloom.tools.workspace import Workspace
from planloom.tools.writing import change_needs_approval, save

MOST_FILES = 20_000
MOST_SAVED_FILES = 1_000
MOST_SAVED_BYTES = 200_000_000
LIBRARIES = ("pandas", "numpy", "matplotlib", "scipy", "openpyxl")
# Not all of /usr, since applications and their keys often live there too.
SYSTEM = (
    "/lib",
    "/lib64",
    "/usr/lib",
    "/usr/lib64",
    "/usr/share/zoneinfo",
    "/usr/share/fonts",
    "/etc/ld.so.cache",
)
ENVIRONMENT = {"HOME": "/tmp", "MPLBACKEND": "Agg", "OPENBLAS_NUM_THREADS": "1"}

RUNNER = """
import ast, json, linecache, resource, sys, traceback
job = json.load(sys.stdin)
for name, most in job["limits"].items():
    resource.setrlimit(getattr(resource, name), (most, most))
linecache.cache["<code>"] = (0, None, job["code"].splitlines(True), "<code>")
names = {"__name__": "__main__", "inputs": job["inputs"]}
sys.path.append("")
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


def bubblewrap_tool(workspace: Workspace, limits: PythonSettings) -> Tool:
    program = shutil.which("bwrap")
    if program is None:
        raise UsageError(
            "PLANLOOM_PYTHON_SANDBOX=bubblewrap needs the `bwrap` program, which exists only for Linux. "
            "Install the bubblewrap package, or unset the setting."
        )

    def needs_approval(arguments: dict[str, Any], context: ToolContext) -> bool:
        return any(change_needs_approval(workspace, path, context) for path in arguments["overwrite"])

    async def python(code: str, context: ToolContext, overwrite: tuple[str, ...] = ()) -> ToolOutput:
        writable = context.created | {workspace.name(workspace.resolve(path)) for path in overwrite}
        caps = {
            "RLIMIT_AS": limits.python_memory_mb * 1024**2,
            "RLIMIT_FSIZE": MOST_SAVED_BYTES,
            "RLIMIT_CORE": 0,
            # The caller stops it sooner; this holds even if the engine is killed.
            "RLIMIT_CPU": int(limits.python_seconds * (os.cpu_count() or 1)) + 1,
        }
        job = json.dumps({"code": code, "inputs": dict(context.inputs), "limits": caps}).encode()
        folder = tempfile.TemporaryDirectory(prefix="planloom-", ignore_cleanup_errors=True)
        scratch = Path(folder.name)
        try:
            names = await in_thread(_fill, scratch, workspace, writable)
            command = [program, *await in_thread(_arguments, scratch, workspace)]
            try:
                status, output = await run_process(
                    command,
                    job,
                    seconds=limits.python_seconds,
                    most_bytes=MOST_PRINTED,
                    stderr=subprocess.STDOUT,
                )
            except TimeoutError:
                raise too_slow(limits) from None
            printed = output.decode(errors="replace").rstrip("\n")
            _check(status, printed)
            sources = tuple(Source(kind="file", location=name) for name in names if name in code)
            return await in_thread(_keep, scratch, workspace, writable, ToolOutput(printed, sources), context)
        finally:
            await in_thread(folder.cleanup)

    description = (
        "Run Python in the workspace; returns what it prints and its last expression. "
        f"Has {', '.join(['the standard library', *filter(find_spec, LIBRARIES)])}; no network. "
        "New files are kept, and variables are not. "
        "Existing files are read-only unless listed in `overwrite`. inputs[step_id] is a dependency's result."
    )
    return replace(tool(python, description=description, approval=needs_approval), code_parameter="code")


def _check(status: int | None, printed: str) -> None:
    if status is None:
        raise too_much_output(printed)
    if status and printed.startswith("bwrap:"):
        raise ToolError(f"The sandbox did not start; this system may forbid user namespaces. {printed}")
    if status:
        hint = " To change a file, list it in `overwrite`." if "Read-only file system" in printed else ""
        raise ToolError(
            f"{printed}\n[The code failed with status {status}. No file was saved.{hint}]".lstrip()
        )


def _fill(scratch: Path, workspace: Workspace, writable: frozenset[str]) -> list[str]:
    """Links the workspace's files into the scratch folder, and copies those that may be changed."""
    files = list(islice(workspace.walk(workspace.root), MOST_FILES + 1))
    if len(files) > MOST_FILES:
        raise ToolError(f"The sandbox takes a workspace of up to {MOST_FILES:,} files. Choose a smaller one.")
    for file in files:
        stand_in = scratch / workspace.name(file)
        stand_in.parent.mkdir(parents=True, exist_ok=True)
        if workspace.name(file) in writable:
            shutil.copyfile(file, stand_in)
        else:
            stand_in.symlink_to(f"/original/{workspace.name(file.resolve())}")
    return [workspace.name(file) for file in files]


def _arguments(scratch: Path, workspace: Workspace) -> list[str]:
    arguments = ["--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--clearenv"]
    for name, value in ENVIRONMENT.items():
        arguments += ["--setenv", name, value]
    arguments += ["--dev", "/dev", "--tmpfs", "/tmp"]
    for path in dict.fromkeys([*SYSTEM, *_interpreter_paths()]):
        arguments += ["--ro-bind-try", path, path]
    arguments += ["--ro-bind", str(workspace.root), "/original", *_masks(workspace)]
    arguments += ["--bind", str(scratch), "/workspace", "--chdir", "/workspace", "--remount-ro", "/"]
    return [*arguments, sys.executable, "-I", "-u", "-B", "-X", "utf8", "-c", RUNNER]


def _interpreter_paths() -> list[str]:
    program = Path(sys.executable)
    linked = program.parent / program.readlink() if program.is_symlink() else program
    prefixes = [Path(sys.prefix), Path(sys.base_prefix), linked.parents[1], program.resolve().parents[1]]
    return [
        os.path.join(prefix, part) for prefix in prefixes for part in ("bin", "lib", "lib64", "pyvenv.cfg")
    ]


def _masks(workspace: Workspace) -> Iterator[str]:
    """Covers private files, hidden ones, and sockets, which a read-only mount would leave usable."""
    folders = [workspace.root]
    for folder in folders:
        for path in folder.iterdir():
            mode = path.lstat().st_mode
            inside = f"/original/{workspace.name(path)}"
            is_covered = path.name.startswith(".") or workspace.is_private(path)
            if stat.S_ISDIR(mode):
                if is_covered or path.name == "node_modules" or not os.access(path, os.R_OK | os.X_OK):
                    yield from ("--tmpfs", inside, "--remount-ro", inside)
                else:
                    folders.append(path)
            elif not stat.S_ISLNK(mode) and (is_covered or not stat.S_ISREG(mode)):
                yield from ("--ro-bind", "/dev/null", inside)


def _keep(
    scratch: Path, workspace: Workspace, writable: frozenset[str], output: ToolOutput, context: ToolContext
) -> ToolOutput:
    """Saves what the code wrote into the workspace, and reports it."""
    notes, written, created = [], [], []
    for path, data in _written(scratch).items():
        try:
            file = workspace.resolve(path)
            name = workspace.name(file)
            if name not in writable and change_needs_approval(workspace, path, context):
                raise ToolError(f"{path} must be listed in `overwrite`.")
            if file.is_file() and file.read_bytes() == data:
                continue
            if save(workspace, file, data):
                created.append(name)
            written.append(name)
        except ToolError as error:
            notes.append(f"[Not saved: {error}]")
    notes += [f"[Saved: {', '.join(written)}]"] if written else []
    text = "\n".join([output.text, *notes]).lstrip("\n")
    return replace(output, text=text, files=tuple(written), created=tuple(created))


def _written(scratch: Path) -> dict[str, bytes]:
    """The ordinary files. Links are never followed, since out here they could lead anywhere."""
    found: dict[str, bytes] = {}
    room = MOST_SAVED_BYTES
    for folder, _, names, descriptor in os.fwalk(scratch):
        for name in sorted(names):
            if stat.S_ISREG(os.lstat(name, dir_fd=descriptor).st_mode):
                flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
                with open(os.open(name, flags, dir_fd=descriptor), "rb") as file:
                    data = found[Path(folder, name).relative_to(scratch).as_posix()] = file.read()
                room -= len(data)
            if room < 0 or len(found) > MOST_SAVED_FILES:
                raise ToolError(
                    f"No file was saved: one call may write {MOST_SAVED_FILES:,} files, "
                    f"of {MOST_SAVED_BYTES / 1e6:.0f} MB in all."
                )
    return found
