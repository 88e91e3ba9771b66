"""A Postgres and a Temporal of one's own, on loopback, for the cluster's tests and benchmark."""

import glob
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import psycopg


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def wait_until(ready: Callable[[], object], what: str, seconds: float = 90) -> None:
    deadline = time.monotonic() + seconds
    while not ready():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still waiting for {what} after {seconds} s.")
        time.sleep(0.05)


def postgres_programs() -> Path | None:
    found = shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None)
    return Path(found).resolve().parent if found else None


class LocalServer:
    stop_signal = signal.SIGKILL

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="planloom-"))
        self.port = free_port()
        self.process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        shutil.rmtree(self.folder)

    def start(self) -> None:
        raise NotImplementedError

    def stop(self) -> None:
        """Ends the server abruptly, as a crash would."""
        if self.process:
            self.process.send_signal(self.stop_signal)
            self.process.wait()
            self.process = None

    def restart(self) -> None:
        self.stop()
        self.start()

    def _launch(self, command: list[Any], ready: Callable[[], bool], **options: Any) -> None:
        output = self.folder / "output.txt"
        with output.open("ab") as file:
            process = self.process = subprocess.Popen(
                command, cwd=self.folder, stdout=file, stderr=file, **options
            )
        wait_until(lambda: process.poll() is not None or ready(), str(command[0]))
        if process.poll() is not None:
            raise RuntimeError(f"{command[0]} did not start:\n{output.read_text()}")


class PostgresServer(LocalServer):
    stop_signal = signal.SIGQUIT  # no checkpoint, so the next start recovers from the write-ahead log

    def __init__(self, fsync: bool = True) -> None:
        super().__init__()
        self.fsync = fsync  # it guards against the machine's crash, not the server's

    def start(self) -> None:
        programs, data = postgres_programs(), self.folder / "data"
        assert programs
        account: dict[str, Any] = {}
        if os.geteuid() == 0:  # Postgres refuses to run as root
            account = {"user": "nobody"}
            shutil.chown(self.folder, "nobody")
        if not data.exists():
            initdb = [programs / "initdb", data, "-U", "planloom", "-A", "trust", "-E", "UTF8", "--no-locale"]
            subprocess.run([*initdb, "-N"], cwd=self.folder, check=True, capture_output=True, **account)
        command = [programs / "postgres", "-D", data, "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        self._launch([*command, "-c", f"fsync={self.fsync}"], self._answers, **account)

    def url(self, database: str = "postgres") -> str:
        return f"postgresql://planloom@127.0.0.1:{self.port}/{database}"

    def emptied(self) -> str:
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute("DROP SCHEMA IF EXISTS planloom CASCADE")
        return self.url()

    def _answers(self) -> bool:
        try:
            psycopg.connect(self.url(), connect_timeout=5).close()
        except psycopg.OperationalError:
            return False
        return True


class TemporalServer(LocalServer):
    @property
    def address(self) -> str:
        return f"127.0.0.1:{self.port}"

    def start(self) -> None:
        command = ["temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1"]
        command += ["--port", str(self.port), "--db-filename", str(self.folder / "temporal.db")]
        command += ["--disable-config-env", "--disable-config-file", "--log-level", "error"]
        # Its default journal syncs several times a write, which no production database does.
        command += ["--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=NORMAL"]
        quiet = {"TEMPORAL_VERSION_CHECK_DISABLED": "1", "DO_NOT_TRACK": "1"}
        self._launch(command, self._answers, env=os.environ | quiet)

    def _answers(self) -> bool:
        command = [
            "temporal",
            "operator",
            "namespace",
            "describe",
            "-n",
            "default",
            "--address",
            self.address,
        ]
        command += ["--disable-config-env", "--disable-config-file", "--command-timeout", "5s"]
        return subprocess.run(command, capture_output=True).returncode == 0
