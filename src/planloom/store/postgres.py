"""The log in Postgres, in a schema of its own. It survives a restart of the server."""

import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from planloom.errors import StoreError, UsageError
from planloom.store.database import Database, Row, T
from planloom.store.migrations import is_current, migrate

PATIENCE_SECONDS = 60  # how long a server that has answered before may stay away
POOLER_PROBES = 5
MIGRATION_LOCK = int.from_bytes(b"planloom")
CONNECTION_DEFAULTS: dict[str, str | int | None] = {
    "application_name": "planloom",
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "tcp_user_timeout": 15_000,
}
SESSION = """
    SET search_path = planloom;
    SET default_transaction_isolation = 'read committed';
    -- A frozen process must not keep a run's row locked, nor a vanished machine its owner's lock.
    SET idle_in_transaction_session_timeout = '5s';
    SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 3"""
OWN_TABLES = """
    CREATE TABLE format (version INTEGER NOT NULL);
    INSERT INTO format VALUES (0);
    CREATE TABLE last_commits (owner BIGINT PRIMARY KEY, number BIGINT NOT NULL, at TIMESTAMPTZ NOT NULL)"""
OWNER_LOCKS = """(SELECT pid, (classid::bigint << 32) | objid::bigint AS owner FROM pg_locks
    WHERE locktype = 'advisory' AND objsubid = 1 AND granted) AS locks"""


@dataclass
class Server:
    conninfo: str
    name: str  # for messages, so without the password
    has_answered: bool = False

    @classmethod
    def at(cls, url: str) -> "Server":
        try:
            given = conninfo_to_dict(url)
        except (psycopg.Error, UnicodeError):  # its message may quote the password
            raise UsageError(
                "PLANLOOM_DATABASE_URL is not a Postgres address. Write it as "
                "postgresql://USER:PASSWORD@HOST:5432/DATABASE, with special characters percent-encoded."
            ) from None
        options = CONNECTION_DEFAULTS | given | {"client_encoding": "utf8"}
        return cls(make_conninfo("", **options), f"database {given.get('dbname', '')!r}")


class Postgres(Database):
    poll_seconds = 0.02
    for_update = "FOR UPDATE"

    def __init__(self, server: Server) -> None:
        super().__init__()
        self._server = server
        self._connection: psycopg.Connection[Row] | None = None
        self._commits = 0
        self._holds_lock = False

    def read(self, work: Callable[[Database], T]) -> T:
        deadline, pause = None, 0.0
        while True:
            try:
                if self._connection is None:
                    self._open()
                if self._commits and not self._holds_lock:
                    self._take_owner_lock()
                return work(self)
            except psycopg.Error as error:
                lost = self._connection is None or self._connection.closed
                self._disconnect()
                deadline = deadline or time.monotonic() + PATIENCE_SECONDS
                passing = lost or isinstance(error, psycopg.errors.DeadlockDetected)
                if not (passing and self._server.has_answered and time.monotonic() < deadline):
                    raise StoreError(self._explain(error, lost)) from None
                time.sleep(pause)
                pause = min(pause + 0.05, 0.5)

    def write(self, work: Callable[[Database], T], durable: bool = False) -> T:
        """Every commit is durable. Each leaves its number, which settles one whose reply was lost."""
        self._commits += 1
        sent: list[T] = []

        def commit(_: Database) -> T:
            if sent and self.execute(
                "SELECT 1 FROM last_commits WHERE owner = ? AND number = ?", [self.owner, self._commits]
            ):
                return sent[-1]
            self.execute("BEGIN")
            try:
                sent.append(work(self))
            except Exception:
                with suppress(psycopg.Error):
                    self.execute("ROLLBACK")
                raise
            self.execute(
                f"""INSERT INTO last_commits VALUES ({self.owner}, {self._commits}, now())
                    ON CONFLICT (owner) DO UPDATE SET number = excluded.number, at = excluded.at; COMMIT"""
            )
            return sent[-1]

        return self.read(commit)

    def execute(self, sql: str, parameters: Row = ()) -> list[Row]:
        assert self._connection
        cursor = self._connection.execute(sql.replace("?", "%s"), parameters or None)
        return cursor.fetchall() if cursor.description else []

    def lock(self, run_ids: Collection[str]) -> None:
        if run_ids:
            self.execute(
                "SELECT 1 FROM runs WHERE run_id = ANY(?) ORDER BY run_id FOR UPDATE", [list(run_ids)]
            )

    def heads(self, run_ids: Collection[str]) -> list[Row]:
        return self.execute(
            """SELECT run_id, last_seq, status, usage, placed, runs.owner, token
               FROM runs LEFT JOIN claims USING (run_id) WHERE run_id = ANY(?)""",
            [list(run_ids)],
        )

    def alive(self, owners: Collection[int]) -> set[int]:
        return {owner for [owner] in self.execute(f"SELECT owner FROM {OWNER_LOCKS}")} & set(owners)

    def close(self) -> None:
        if self._holds_lock:
            with suppress(psycopg.Error):
                self.execute(
                    "DELETE FROM last_commits WHERE owner = ? OR at < now() - '7 days'::interval",
                    [self.owner],
                )
                self.execute("SELECT pg_advisory_unlock_all()")  # the session itself ends a moment later
        self._disconnect()

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection, self._holds_lock = None, False

    def _open(self) -> None:
        # Plans prepared while the tables were small would keep scanning them when they are large.
        self._connection = psycopg.connect(self._server.conninfo, autocommit=True, prepare_threshold=None)
        try:
            if self._connection.info.parameter_status("server_encoding") not in ("UTF8", "SQL_ASCII"):
                raise StoreError(f"The Postgres {self._server.name} must be created with ENCODING 'UTF8'.")
            if not self._server.has_answered and self._shares_sessions(self._connection):
                raise StoreError(
                    f"The Postgres {self._server.name} is behind a pooler in transaction mode, which loses "
                    "the locks that keep a run from being driven twice. Point PLANLOOM_DATABASE_URL at the "
                    "server itself, or at a pool with pool_mode=session."
                )
            self.execute(SESSION)
            if not is_current(self._version(), f"The Postgres {self._server.name}"):
                self._migrate()
        except StoreError:
            self._disconnect()
            raise
        self._server.has_answered = True

    def _shares_sessions(self, own: psycopg.Connection[Row]) -> bool:
        """Whether a pooler moves this connection between server processes, or lends its process out."""

        def process(connection: psycopg.Connection[Row]) -> object:
            return connection.execute("SELECT pg_backend_pid()").fetchall()[0][0]

        if (first := process(own)) == own.info.backend_pid:  # a pooler announces a made-up process id
            return False
        with psycopg.connect(self._server.conninfo, autocommit=True, prepare_threshold=None) as other:
            return any(process(own) != first or process(other) == first for _ in range(POOLER_PROBES))

    def _version(self) -> int:
        if not self.execute("SELECT 1 FROM pg_tables WHERE schemaname = 'planloom' AND tablename = 'format'"):
            return 0
        return int(self.execute("SELECT version FROM format")[0][0])

    def _migrate(self) -> None:
        self.execute(f"SELECT pg_advisory_lock({MIGRATION_LOCK})")
        self.execute("BEGIN")
        version = self._version()
        if not is_current(version, f"The Postgres {self._server.name}"):
            if not self.execute("SELECT 1 FROM pg_namespace WHERE nspname = 'planloom'"):
                self.execute("CREATE SCHEMA planloom")  # IF NOT EXISTS would need the right to create one
            if version == 0:
                self.execute(OWN_TABLES)
            writers = [owner for [owner] in self.execute("SELECT owner FROM last_commits")]
            self.execute("UPDATE format SET version = ?", [migrate(self, version, writers)])
        self.execute(f"COMMIT; SELECT pg_advisory_unlock({MIGRATION_LOCK})")

    def _take_owner_lock(self) -> None:
        """Ends this owner's earlier session, if the server still has it, so its last commit is settled."""
        self.execute(f"SELECT pg_terminate_backend(pid) FROM {OWNER_LOCKS} WHERE owner = ?", [self.owner])
        self.execute("SELECT pg_advisory_lock(?)", [self.owner])
        self._holds_lock = True

    def _explain(self, error: psycopg.Error, lost: bool) -> str:
        cause = str(error).strip().partition("\n")[0]
        if lost:
            fix = "Check PLANLOOM_DATABASE_URL, and that the server is up."
        elif isinstance(error, psycopg.errors.InsufficientPrivilege):
            fix = "The user needs CREATE on the database, or to own a schema named planloom."
        else:
            fix = "What was saved is intact; resume the run once that is fixed."
        return f"The Postgres {self._server.name} cannot be used ({cause}). {fix}"
