"""A process that runs one command: sets up its scratch space, holds it to its limits, and reports on it.

The workspace itself is only read, so a crash, a cancel or a limit changes nothing there.
"""

import os
import pickle
import shutil
import signal
import stat
import subprocess
import sys
import threading
import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from planloom.tools.code import isolation
from planloom.tools.code.job import (
    MAX_OUTPUT_BYTES,
    MAX_SAVED_BYTES,
    MAX_SAVED_FILES,
    Found,
    Job,
    Limit,
    Outcome,
)
from planloom.tools.code.scratch import Copy, Overlay
from planloom.tools.files import git

TICK_SECONDS = 0.1
THREADS_A_PROCESS = 8
MB = 1024**2
MAX_NAMES = 100  # of a commit's files


class Supervisor:
    def __init__(self, job: Job) -> None:
        self._job, self._engine = job, os.getppid()
        self._scratch = self._make_scratch()
        self._view = self._scratch.view if self._scratch else job.root
        temporary = job.folder / "tmp"
        for name, data in job.files.items():
            (temporary / name).parent.mkdir(parents=True, exist_ok=True)
            (temporary / name).write_bytes(data)
        self._prefix: list[str] = []
        program, home = job.sandbox.program, str(temporary)
        if job.sandbox.kind == "bubblewrap":
            self._prefix = isolation.bubblewrap_command(
                program, self._view, job.root, temporary, job.readable, network=job.network
            )
            home = "/tmp"
        elif job.sandbox.kind == "seatbelt":
            self._prefix = isolation.seatbelt_command(
                program[0], self._view, temporary, job.readable, network=job.network
            )
        self._environment = {"HOME": home, "TMPDIR": home, "INPUTS": f"{home}/inputs"} | job.environment

    def _make_scratch(self) -> Overlay | Copy | None:
        job = self._job
        arguments = (job.root, job.hidden, job.folder, job.limits.scratch_mb * MB)
        if job.sandbox.kind == "bubblewrap" and job.overlay:
            with suppress(OSError):
                return Overlay(*arguments)
        return None if job.sandbox.kind == "host" else Copy(*arguments)

    def work(self) -> Outcome:
        tracked = self._tracked_but_hidden()
        self._mark("--skip-worktree", tracked)  # or else `git commit -a` would take them for deleted
        outcome = self._run(self._job.command, self._job.stdin)
        if self._scratch and not (outcome.status or outcome.exceeded):
            self._mark("--no-skip-worktree", tracked)
            self._collect(self._scratch, outcome)
        outcome.copied = isinstance(self._scratch, Copy)
        return outcome

    def _tracked_but_hidden(self) -> bytes:
        with suppress(OSError):
            if hidden := self._job.hidden:
                index = (self._view / ".git/index").read_bytes()
                if names := [name for name in hidden if os.fsencode(os.path.basename(name)) in index]:
                    found = self._git("--literal-pathspecs", "ls-files", "-z", "-t", "--", *names)
                    return b"".join(each[2:] + b"\0" for each in found.split(b"\0") if each.startswith(b"H "))
        return b""

    def _mark(self, flag: str, names: bytes) -> None:
        if names:
            self._run(["git", "update-index", flag, "-z", "--stdin"], names)

    def _git(self, *arguments: str) -> bytes:
        """In the sandbox too: a repository's settings can name programs."""
        return self._run(["git", *arguments], b"").output

    def _run(self, command: list[str], stdin: bytes) -> Outcome:
        (self._job.folder / "stdin").write_bytes(stdin)
        with (self._job.folder / "stdin").open("rb") as given:
            process = subprocess.Popen(
                [*self._prefix, *command],
                stdin=given,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE if self._job.split_stderr else subprocess.STDOUT,
                cwd=self._view,
                env=self._environment,
                preexec_fn=None if sys.platform == "win32" else self._set_limits,
            )
        output, stderr, ended = bytearray(), bytearray(), threading.Event()

        def read(pipe: IO[bytes], into: bytearray) -> None:
            while len(into) <= MAX_OUTPUT_BYTES and (piece := os.read(pipe.fileno(), 65536)):
                into.extend(piece)
            if len(into) > MAX_OUTPUT_BYTES:
                ended.set()

        def wait() -> None:
            process.wait()
            ended.set()

        pipes = ((process.stdout, output), (process.stderr, stderr))
        readers = [threading.Thread(target=read, args=each, daemon=True) for each in pipes if each[0]]
        for reader in readers:
            reader.start()
        threading.Thread(target=wait, daemon=True).start()
        deadline, exceeded = time.monotonic() + self._job.limits.seconds, None
        while not (exceeded or ended.wait(TICK_SECONDS)):
            exceeded = "time" if time.monotonic() > deadline else self._exceeded()
        if process.returncode is None:
            for each in _descendants():
                with suppress(OSError):
                    os.kill(each.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        status = process.wait()
        for reader in readers:
            reader.join(1)  # outside bubblewrap, a process in the background may keep the pipe open
        if max(len(output), len(stderr)) > MAX_OUTPUT_BYTES:
            exceeded = "output"
        elif self._scratch and self._scratch.is_full():
            exceeded = "scratch"
        if status or exceeded:  # an error shows all that was printed
            output, stderr = output + stderr, bytearray()
        return Outcome(status, bytes(output), exceeded, stderr=bytes(stderr))

    def _set_limits(self) -> None:
        import resource

        limits = self._job.limits
        caps = {resource.RLIMIT_CORE: 0, resource.RLIMIT_DATA: limits.memory_mb * MB}
        if self._scratch:
            caps[resource.RLIMIT_FSIZE] = limits.scratch_mb * MB
        if isinstance(self._scratch, Overlay):  # elsewhere it would count all of the user's processes
            caps[resource.RLIMIT_NPROC] = limits.processes * THREADS_A_PROCESS
        for name, cap in caps.items():
            with suppress(ValueError, OSError):  # the system's own limit is lower
                resource.setrlimit(name, (cap, cap))

    def _exceeded(self) -> Limit | None:
        import psutil

        if os.getppid() != self._engine:  # it was killed
            self._abandon()
        processes, memory = _descendants(), 0
        if len(processes) > self._job.limits.processes:
            return "processes"
        for each in processes:
            with suppress(psutil.Error):
                memory += each.memory_info().rss
        if memory > self._job.limits.memory_mb * MB:
            return "memory"
        return "scratch" if self._scratch and self._scratch.is_full() else None

    def _abandon(self) -> None:
        if isinstance(self._scratch, Overlay):
            self._scratch.close()
        shutil.rmtree(self._job.folder, ignore_errors=True)
        _end()

    def _collect(self, scratch: Overlay | Copy, outcome: Outcome) -> None:
        bytes_left = MAX_SAVED_BYTES
        for name in scratch.changed():
            found = outcome.changed[name] = _read(self._view, name, bytes_left)
            bytes_left -= len(found[0]) if found else 0
            if bytes_left < 0 or len(outcome.changed) > MAX_SAVED_FILES:
                outcome.changed, outcome.exceeded = {}, "saved"
                return
        commits = [
            match[1] + match[2]
            for name, found in outcome.changed.items()
            if found and (match := git.OBJECT.fullmatch(name)) and _is_commit(found[0])
        ]
        if commits:
            options = ("--name-only", "--no-renames", "--format=%x00%h%x00%an <%ae>%x00%B%x00")
            shown = self._git("-c", "core.quotePath=false", "show", *options, *commits)
            parts = shown.decode(errors="replace").split("\0")[1:]
            outcome.commits = tuple(_commit_words(*parts[n : n + 4]) for n in range(0, len(parts) - 3, 4))


def _commit_words(short_hash: str, author: str, message: str, files: str) -> str:
    names = files.strip().splitlines()
    more = f" and {len(names) - MAX_NAMES:,} more" if names[MAX_NAMES:] else ""
    listed = ", ".join(names[:MAX_NAMES]) or "no files"
    return f"“{' '.join(message.split())}” ({short_hash} by {author}) with {listed}{more}"


def _read(view: Path, name: str, bytes_left: int) -> Found | None:
    """Links are never followed, since out here they could lead anywhere."""
    path = view / name
    if not os.path.lexists(path) or Path(os.path.realpath(path.parent)) != path.parent:
        return None
    status = path.lstat()
    mode = status.st_mode
    if stat.S_ISLNK(mode):
        return os.fsencode(os.readlink(path)), stat.S_IFLNK, None
    if not stat.S_ISREG(mode):
        return (b"", stat.S_IFDIR | mode & 0o777, None) if stat.S_ISDIR(mode) else None
    with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        return file.read(min(bytes_left + 1, status.st_size)), stat.S_IFREG | mode & 0o777, status.st_mtime_ns


def _is_commit(data: bytes) -> bool:
    with suppress(zlib.error):
        return zlib.decompressobj().decompress(data, 7) == b"commit "
    return False


def _descendants() -> list[Any]:
    import psutil  # most commands have ended before it is needed

    return list(psutil.Process().children(recursive=True))


def _end() -> None:
    """Takes along whatever the command left running."""
    if sys.platform != "win32":
        os.killpg(os.getpid(), signal.SIGKILL)
    os._exit(0)


if __name__ == "__main__":
    try:
        reply: Outcome | str = Supervisor(pickle.load(sys.stdin.buffer)).work()
    except OSError as error:
        reply = str(error)
    with suppress(OSError):
        pickle.dump(reply, sys.stdout.buffer)
        sys.stdout.flush()
    _end()
