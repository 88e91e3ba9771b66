"""Postgres behind a real pgbouncer."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from planloom.errors import StoreError
from tests.helpers import until
from tests.store.support import started
from tests.support import missing


@pytest.fixture
async def pooled(postgres, monkeypatch):
    from psycopg.conninfo import conninfo_to_dict

    if not (program := shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")):
        missing("pgbouncer: apt install pgbouncer")
    target = " ".join(f"{name}={value}" for name, value in conninfo_to_dict(postgres.emptied()).items())
    processes = []

    async def start(mode, round_robin=0):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        Path(folder, "ini").write_text(
            f"[databases]\npooled = {target}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n"
            f"unix_socket_dir =\nauth_type = any\npool_mode = {mode}\nserver_round_robin = {round_robin}\n"
        )
        user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        processes.append(subprocess.Popen([program, "-q", f"{folder}/ini"], user=user))

        def listens():
            with socket.socket() as probe:
                return not probe.connect_ex(("127.0.0.1", port))

        await until(listens)
        monkeypatch.setenv("PLANLOOM_DATABASE_URL", f"postgresql://any@127.0.0.1:{port}/pooled")

    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield start
    for process in processes:
        process.kill()
        process.wait()


@pytest.mark.parametrize(("mode", "round_robin"), [("transaction", 0), ("transaction", 1), ("statement", 0)])
async def test_a_pool_that_shares_sessions_is_refused(pooled, connect, mode, round_robin):
    await pooled(mode, round_robin)
    with pytest.raises(StoreError, match="pool_mode=session"):
        await connect().runs()


async def test_a_session_pool_works(pooled, connect):
    await pooled("session")
    await connect().create(started()).flush()
    assert (await connect().summary("run")).status == "running"
