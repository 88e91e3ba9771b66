"""A cluster of one's own, on loopback, for tests and benchmarks: Postgres, Temporal, servers, workers."""

import glob
import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import psycopg

OUR_SETTINGS = re.compile(r"(\w+_)?LLM_|PLANLOOM_|DAG_|MAX_CONCURRENCY")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def wait_until(ready: Callable[[], object], what: str, seconds: float = 180) -> None:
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

    @property
    def output(self) -> str:
        return (self.folder / "output.txt").read_text()

    def send(self, number: signal.Signals) -> None:
        assert self.process
        self.process.send_signal(number)

    def _launch(self, command: list[Any], ready: Callable[[], bool], **options: Any) -> None:
        with (self.folder / "output.txt").open("ab") as file:
            process = self.process = subprocess.Popen(
                command, stdout=file, stderr=file, **{"cwd": self.folder} | options
            )
        wait_until(lambda: process.poll() is not None or ready(), str(command[0]))
        if process.poll() is not None:
            raise RuntimeError(f"{command[0]} did not start:\n{self.output}")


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

    def new_database(self) -> str:
        name = f"test_{secrets.token_hex(4)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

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
        return self.command("operator", "namespace", "describe", "-n", "default").returncode == 0

    def command(self, *words: str) -> subprocess.CompletedProcess[str]:
        options = ["--disable-config-env", "--disable-config-file", "--command-timeout", "30s"]
        return subprocess.run(
            ["temporal", *words, "--address", self.address, *options], capture_output=True, text=True
        )


class Planloom(LocalServer):
    """`planloom serve` or `planloom worker`."""

    def __init__(self, words: list[str], workspace: Path, settings: Mapping[str, str]) -> None:
        super().__init__()
        self._words = [*words, "--port", str(self.port)] if words[0] == "serve" else words
        self._workspace, self._starts = workspace, 0
        self.url = f"http://127.0.0.1:{self.port}"
        self.name = self.folder.name  # of its connections to Postgres
        database = f"{settings['PLANLOOM_DATABASE_URL']}?application_name={self.name}"
        self._environment = environment(settings) | {"PLANLOOM_DATABASE_URL": database}

    def start(self) -> None:
        self._starts += 1
        self._launch(
            [sys.executable, "-m", "planloom", *self._words],
            lambda: len(re.findall("planloom is at|is ready", self.output)) >= self._starts,
            cwd=self._workspace,
            env=self._environment,
        )


def environment(settings: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not OUR_SETTINGS.match(name)} | dict(
        settings
    )


class Cluster(ExitStack):
    """A database, a queue and a workspace that nothing else uses, and the processes that share them."""

    def __init__(
        self, postgres: PostgresServer, temporal: TemporalServer, settings: Mapping[str, str]
    ) -> None:
        super().__init__()
        self.postgres, self.temporal = postgres, temporal
        self.workspace = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="planloom-"))).resolve()
        self.settings = {
            "PLANLOOM_DATABASE_URL": postgres.new_database(),
            "PLANLOOM_TEMPORAL_ADDRESS": temporal.address,
            "PLANLOOM_TEMPORAL_QUEUE": secrets.token_hex(4),
            "PLANLOOM_HOME": self.enter_context(tempfile.TemporaryDirectory(prefix="planloom-")),
            "PLANLOOM_TOKEN": secrets.token_hex(12),
            **settings,
        }

    def launch(self, *words: object, **settings: str) -> Planloom:
        return self.enter_context(Planloom(list(map(str, words)), self.workspace, self.settings | settings))

    def query(self, statement: str, *parameters: object) -> list[tuple[Any, ...]]:
        with psycopg.connect(self.settings["PLANLOOM_DATABASE_URL"], autocommit=True) as connection:
            connection.execute("SET search_path = planloom")
            return connection.execute(statement, parameters).fetchall()

    def owner(self, process: Planloom) -> int | None:
        """The name under which a live process holds its claims."""
        rows = self.query(
            """SELECT (classid::bigint << 32) | objid::bigint FROM pg_locks JOIN pg_stat_activity USING (pid)
               WHERE locktype = 'advisory' AND application_name = %s""",
            process.name,
        )
        return rows[0][0] if rows else None

    def claims(self, owner: int | None) -> list[tuple[str, str]]:
        return self.query("SELECT run_id, scope FROM claims WHERE owner = %s", owner)
