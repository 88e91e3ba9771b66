"""Runs the command line in processes of its own: with pipes, or on a pseudo-terminal with a real screen."""

import fcntl
import json
import multiprocessing
import os
import pty
import select
import signal
import struct
import sys
import tempfile
import termios
from contextlib import chdir
from multiprocessing import forkserver
from pathlib import Path

import pyte

from tests.helpers import until_sync
from tests.support import ROOT

PROGRAM = Path(sys.executable).with_name("planloom")

# Importing takes most of a short command's time, so processes are forked from one that has done it.
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["tests.cli.preload"])


def _become(arguments, env, folder, streams, terminal, cold):
    os.setsid()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    for descriptor, path in enumerate(streams):
        os.dup2(os.open(path, os.O_WRONLY if descriptor else os.O_RDONLY), descriptor)
    if terminal:
        fcntl.ioctl(2, termios.TIOCSCTTY, 0)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if cold:
        os.execv(PROGRAM, [PROGRAM, *arguments])
    from planloom.cli import main

    sys.stdin = open(0, closefd=False)  # noqa: SIM115
    # The inherited ones remember that they could seek, which a terminal cannot.
    sys.stdout = open(1, "w", closefd=False)  # noqa: SIM115
    sys.stderr = open(2, "w", buffering=1, errors="backslashreplace", closefd=False)  # noqa: SIM115
    sys.exit(main(arguments))


class Process:
    """`cold` starts the installed program itself."""

    def __init__(self, arguments, env, folder, *, cold=False, streams=None):
        self._files = [tempfile.NamedTemporaryFile() for _ in range(3)]  # noqa: SIM115
        paths = [(streams or {}).get(number, file.name) for number, file in enumerate(self._files)]
        job = (
            list(map(str, arguments)),
            env,
            folder,
            paths,
            paths[2] not in (self._files[2].name, "/dev/full"),
            cold,
        )
        self._process = FORKS.Process(target=_become, args=job, daemon=True)
        self._process.start()

    @property
    def out(self):
        return Path(self._files[1].name).read_bytes().decode()

    @property
    def err(self):
        return Path(self._files[2].name).read_bytes().decode()

    @property
    def lines(self):
        """Of `--json`, as far as they are whole."""
        return [json.loads(line) for line in self.out.split("\n")[:-1]]

    @property
    def status(self):
        return self._process.exitcode

    def signal(self, number):
        if self.status is None:
            os.kill(self._process.pid, number)

    def wait(self):
        until_sync(lambda: self.status is not None, lambda: self.err)
        assert "Traceback" not in self.err, self.err
        return self


class Terminal(Process):
    def __init__(self, arguments, env, folder, *, size=(100, 40), piped=(), cold=False):
        self._master, self._slave = pty.openpty()
        self.screen = pyte.HistoryScreen(*size, history=10_000)
        self._stream, self.raw = pyte.ByteStream(self.screen), b""
        self.resize(*size)
        streams = {number: os.ttyname(self._slave) for number in range(3) if number not in piped}
        super().__init__(arguments, env | {"TERM": "xterm-256color"}, folder, cold=cold, streams=streams)

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        fcntl.ioctl(self._master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    @property
    def rows(self):
        """What has scrolled away, then what is on the screen, as cells."""
        while select.select([self._master], [], [], 0)[0]:
            data = os.read(self._master, 65536)
            self.raw += data
            self._stream.feed(data)
        lines = [*self.screen.history.top, *(self.screen.buffer[row] for row in range(self.screen.lines))]
        return [[line[column] for column in range(self.screen.columns)] for line in lines]

    @property
    def text(self):
        return "\n".join("".join(cell.data for cell in row).rstrip() for row in self.rows).rstrip()

    @property
    def is_restored(self):
        """Whether the shell would get the terminal back as it was."""
        wanted = termios.ECHO | termios.ICANON | termios.ISIG
        return termios.tcgetattr(self._slave)[3] & wanted == wanted and not self.screen.cursor.hidden

    def see(self, wanted, times=1):
        until_sync(lambda: self.text.count(wanted) >= times, lambda: f"Not {wanted!r} in:\n{self.text}")
        return self

    def press(self, keys):
        os.write(self._master, keys.encode())
        return self

    def type(self, line):
        return self.press(line + "\r")

    def wait(self):
        until_sync(lambda: self.rows and self.status is not None, lambda: self.text)
        assert "Traceback" not in self.text, self.text
        return self

    def close(self):
        os.close(self._master)
        os.close(self._slave)


class Shell:
    """`shell("run", "goal")` waits for the command; `start` and `terminal` do not."""

    def __init__(self, env):
        self.env = {name: value for name, value in env.items() if name not in TERMINAL_SETTINGS}
        self._started = []
        with chdir(ROOT):  # where it finds what to preload
            forkserver.ensure_running()

    def __call__(self, *arguments, **options):
        return self.start(*arguments, **options).wait()

    def start(self, *arguments, env=None, folder=None, kind=Process, **options):
        self._started.append(kind(arguments, self.env | (env or {}), folder or Path.cwd(), **options))
        return self._started[-1]

    def terminal(self, *arguments, **options):
        return self.start(*arguments, kind=Terminal, **options)

    def last_run(self):
        return self("runs", "--json").lines[0]["run_id"]

    def close(self):
        for process in self._started:
            process.signal(signal.SIGKILL)
            if isinstance(process, Terminal):
                process.close()


TERMINAL_SETTINGS = ("COLUMNS", "LINES", "NO_COLOR", "FORCE_COLOR", "VISUAL", "EDITOR")
