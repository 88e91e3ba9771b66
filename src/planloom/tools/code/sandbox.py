"""Runs a command over the workspace, and returns what it printed and what it would change."""

import os
import pickle
import shutil
import stat
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from planloom.common.concurrency import in_thread
from planloom.errors import ToolError
from planloom.tools.base import Change, Version
from planloom.tools.code import git_settings, isolation, job
from planloom.tools.code.hiding import HiddenFiles
from planloom.tools.code.job import Job, Limits, Outcome, Sandbox
from planloom.tools.code.scratch import CACHES, entries
from planloom.tools.files import changes
from planloom.tools.files.git import is_in_git
from planloom.tools.files.view import VIEW
from planloom.tools.files.workspace import Workspace
from planloom.tools.processes import ONE_THREAD, minimal_environment, run_process

SETUP_SECONDS = 300  # copying a large workspace, where there is no overlay
ENVIRONMENT = ONE_THREAD | {
    "MPLBACKEND": "Agg",
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONUNBUFFERED": "1",
    "PYTHONUTF8": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_EDITOR": "true",
    "PLANLOOM_PYTHON": sys.executable,
}
# The system's settings are copied in, and git stops at a file that Seatbelt denies, such as Homebrew's.
SANDBOX_ENVIRONMENT = {"LANG": "C.UTF-8", "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}
# An install may need these. One that holds a login is left out.
NETWORK_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "PIP_INDEX_URL", "UV_DEFAULT_INDEX")
MAX_LINKS = 10
GIT_OUTSIDE = (
    "[Git cannot be used in the sandbox here: the repository's data lies outside the workspace, as in a "
    "linked worktree, a submodule or a subfolder. The user can work in the main checkout's root, or set "
    "PLANLOOM_SHELL=host.]"
)


class NoSandbox(Exception):
    """Says how to get one."""


def find_sandbox() -> Sandbox:
    if sys.platform == "darwin" and (program := shutil.which("sandbox-exec")):
        return Sandbox("seatbelt", (program,))
    if sys.platform != "linux":
        raise NoSandbox("There is no sandbox for this system. On Windows, run planloom in WSL.")
    if not (program := shutil.which("bwrap")):
        raise NoSandbox("There is no `bwrap` program. Install the bubblewrap package.")
    if not isolation.bubblewrap_error(program, *isolation.PROC):
        return Sandbox("bubblewrap", (program, *isolation.PROC))
    if refusal := isolation.bubblewrap_error(program):
        raise NoSandbox(
            f"bubblewrap does not start ({refusal}). Allow user namespaces: on Ubuntu with an AppArmor "
            "profile for bwrap, in a container with a seccomp profile that permits them."
        )
    return Sandbox("bubblewrap", (program,))


@dataclass(frozen=True)
class Finished:
    printed: str
    changes: list[Change]  # none of them has been made
    commits: tuple[str, ...] = ()
    copied: bool = False
    stderr: str = ""  # if it was split from what was printed


class Runner:
    overlay = True

    def __init__(self, sandbox: Sandbox, hidden: HiddenFiles, limits: Limits, subject: str) -> None:
        self._sandbox, self._hidden, self._limits, self._subject = sandbox, hidden, limits, subject
        self._workspace = hidden.workspace
        self._is_host = sandbox.kind == "host"

    async def run(
        self,
        command: list[str],
        *,
        stdin: bytes = b"",
        files: Mapping[str, bytes] | None = None,
        network: bool = False,
        split_stderr: bool = False,
    ) -> Finished:
        """ToolError if it fails or passes a limit."""
        started = time.time_ns()
        command, found = VIEW.get().in_sandbox(self._workspace.root, command)
        files = {**(files or {}), **found}
        folder = tempfile.TemporaryDirectory(prefix="planloom-", ignore_cleanup_errors=True)
        try:
            work = await in_thread(self._job, command, Path(folder.name).resolve(), stdin, files)
            work = replace(work, split_stderr=split_stderr)
            work = self._with_network(work) if network else work
            existed = self._hidden.existed()
            supervisor = [sys.executable, "-P", "-m", f"{__package__}.supervisor"]
            _, reply = await run_process(
                supervisor, pickle.dumps(work), seconds=self._limits.seconds + SETUP_SECONDS
            )
            outcome = pickle.loads(reply)  # the command itself has no way to write here
        except (TimeoutError, EOFError, pickle.UnpicklingError):
            outcome = "its supervisor was stopped"
        finally:
            await in_thread(folder.cleanup)
        if not isinstance(outcome, Outcome):
            raise ToolError(f"{self._subject} could not be run: {outcome}.{self._unsaved}")
        return await in_thread(self._finished, outcome, self._printed(outcome), started, existed)

    @property
    def _unsaved(self) -> str:
        return "" if self._is_host else " No file was saved."

    def _job(self, command: list[str], folder: Path, stdin: bytes, files: Mapping[str, bytes]) -> Job:
        root, git = self._workspace.root, shutil.which("git")
        own = root / ".venv/bin/python"  # the workspace's own environment needs the Python that it links to
        programs = [
            sys.executable,
            *filter(None, [git]),
            *[str(own)] * own.resolve().name.startswith("python"),
        ]
        path = [os.path.dirname(sys.executable)]
        if self._is_host:
            path.append(os.environ.get("PATH", os.defpath))
            for_git = git_settings.GitSettings(environment=git_settings.user_environment())
            environment, hidden = minimal_environment(), []
        else:
            path += [os.path.dirname(git or "/usr/bin/"), "/usr/local/bin", "/usr/bin", "/bin"]
            for_git = git_settings.for_sandbox(self._workspace)
            path += map(os.path.dirname, for_git.readable)
            environment, hidden = SANDBOX_ENVIRONMENT, self._hidden.find()
        readable = list(dict.fromkeys(_installation(programs)))
        for each in for_git.readable:
            if not any(map(Path(each).is_relative_to, (*isolation.LINUX_PATHS, *readable))):
                readable.append(each)
        return Job(
            command,
            self._sandbox,
            self._limits,
            root,
            folder,
            hidden,
            readable=readable,
            environment=environment | for_git.environment | ENVIRONMENT | {"PATH": os.pathsep.join(path)},
            files={**for_git.files, **files},
            stdin=stdin,
            overlay=self.overlay,
        )

    def _with_network(self, work: Job) -> Job:
        """An install changes the project's environment, which other commands can only read."""
        readable = [path for path in work.readable if not Path(path).is_relative_to(work.root / ".venv")]
        passed = {
            name: value
            for name, value in os.environ.items()
            if name.upper() in NETWORK_VARIABLES
            and not ("@" in value or git_settings.CREDENTIAL.search(value))
            and self._workspace.settings.redact(value) == value
        }
        return replace(work, network=True, readable=readable, environment=passed | work.environment)

    def _printed(self, outcome: Outcome) -> str:
        printed, limits = outcome.output.decode(errors="replace").rstrip("\n"), self._limits
        if outcome.exceeded:
            saved_mb = job.MAX_SAVED_BYTES // 10**6
            limit = {
                "time": f"time limit of {limits.seconds:g} s",
                "memory": f"memory limit of {limits.memory_mb:,} MB",
                "output": f"output limit of {job.MAX_OUTPUT_BYTES:,} bytes. Print less",
                "processes": f"limit of {limits.processes:,} processes",
                "scratch": f"limit of {limits.scratch_mb:,} MB of scratch space, which is full",
                "saved": f"limit of {job.MAX_SAVED_FILES:,} changed files, or {saved_mb} MB",
            }[outcome.exceeded]
            shown = (
                f"It began:\n{printed[:1000]}" if outcome.exceeded == "output" else f"It printed:\n{printed}"
            )
            message = f"{self._subject} was stopped at the {limit}.{self._unsaved}"
            raise ToolError(f"{message} {shown}" if printed else message)
        if "not a git repository" in printed and not self._is_host and _has_git_outside(self._workspace.root):
            printed += f"\n{GIT_OUTSIDE}"
        if outcome.status and printed.startswith(("bwrap:", "sandbox-exec:")):
            raise ToolError(f"The sandbox did not start. {printed}")
        if outcome.status:
            failure = f"[{self._subject} failed with status {outcome.status}.{self._unsaved}]"
            raise ToolError(f"{printed}\n{failure}".lstrip())
        return printed

    def _finished(
        self, outcome: Outcome, printed: str, started: int, existed: Callable[[str], bool]
    ) -> Finished:
        """One change that cannot be saved fails them all: it may be half of a move."""
        stderr = outcome.stderr.decode(errors="replace").strip()
        finished, bytes_left = (
            Finished(printed, [], outcome.commits, outcome.copied, stderr),
            job.MAX_SAVED_BYTES,
        )
        for name, found in sorted(outcome.changed.items()):
            try:
                if change := _change(
                    self._workspace, name, found and Version(*found), started, existed(name)
                ):
                    finished.changes.append(change)
                    bytes_left -= len(change.before.data) if change.before else 0
            except ToolError as error:
                raise ToolError(f"{printed}\n[{changes.NOT_SAVED}{error}]".lstrip()) from None
            if bytes_left < 0:
                self._printed(Outcome(exceeded="saved"))
        finished.changes.extend(self._leftovers(finished.changes, printed))
        return finished

    def _leftovers(self, proposed: list[Change], printed: str) -> list[Change]:
        """A folder that the command removes takes along what it could not see, or cannot go."""
        root, gone = self._workspace.root, {change.path for change in proposed if not change.after}
        tops = [
            c.path for c in proposed if c.is_folder and c.path in gone and os.path.dirname(c.path) not in gone
        ]
        left = [
            path
            for top in tops
            for name, _ in entries(root / top, ())
            if (path := f"{top}/{name}") not in gone
        ]
        if kept := [name for name in left if CACHES.isdisjoint(name.split("/"))]:
            problem = f"a folder that it removes holds {changes.listed(kept)}, which it cannot see."
            raise ToolError(f"{printed}\n[{changes.NOT_SAVED}{problem}]".lstrip())
        return [Change(name, changes.read_version(root / name), None) for name in left]


def _change(
    workspace: Workspace, name: str, after: Version | None, started: int, existed: bool
) -> Change | None:
    """None if the command left the path as it was."""
    if name != name.encode(errors="replace").decode():
        raise ToolError(f"{name!r} is not a valid path.")
    before = changes.read_version(path := changes.locate(workspace, name))
    is_redated = before and after and before.mtime_ns != after.mtime_ns and not is_in_git(name)
    if changes.is_same(name, before, after) and not is_redated and (before or not existed):
        return None
    is_file = before and not stat.S_ISDIR(before.mode)
    if (existed and not before) or (is_file and started < path.lstat().st_ctime_ns <= time.time_ns()):
        raise ToolError(f"{name} was changed by another meanwhile. Try again.")
    if after and stat.S_ISREG(after.mode) and not is_in_git(name):
        after = replace(after, data=workspace.settings.unmask_bytes(after.data))
    return Change(name, before, after)


def _has_git_outside(root: Path) -> bool:
    return not (root / ".git").is_dir() and any((each / ".git").exists() for each in (root, *root.parents))


def _installation(programs: list[str]) -> Iterator[str]:
    """The folders that these programs need, and not all that lies beside them."""
    prefixes = [Path(sys.prefix), Path(sys.base_prefix)]
    for program in map(Path, programs):
        for _ in range(MAX_LINKS):  # an environment may have been made from another
            prefixes.append(program.parent.parent)
            program = program.parent / program.readlink() if program.is_symlink() else program
        prefixes.append(program.resolve().parent.parent)
    for prefix in dict.fromkeys(prefixes):
        if prefix.parent.parent.suffix == ".framework":  # on macOS, `python` starts Resources/Python.app
            yield str(prefix)
        for part in ("bin", "lib", "lib64", "libexec", "share/git-core", "pyvenv.cfg"):
            if (path := os.path.normpath(prefix / part)) not in isolation.LINUX_PATHS and os.path.exists(
                path
            ):
                yield path
