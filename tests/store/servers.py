"""Fixtures for the real servers, each started once by the tests that need it."""

import importlib.util
import shutil

import pytest

from tests.support import missing


@pytest.fixture(scope="session")
def postgres():
    if not importlib.util.find_spec("psycopg"):
        missing("the 'cluster' extra: uv sync --extra cluster")
    from benchmarks.servers import PostgresServer, postgres_programs

    if not postgres_programs():
        missing("Postgres: apt install postgresql, or conda-forge's postgresql")
    with PostgresServer(fsync=False) as server:
        yield server


@pytest.fixture(scope="session")
def temporal(postgres):
    from benchmarks.servers import TemporalServer

    if not shutil.which("temporal"):
        missing("Temporal's command line on PATH: conda-forge's temporalio-cli")
    with TemporalServer() as server:
        yield server
