import os
from pathlib import Path

import pytest

from tests.cli.scripts import TOOLS
from tests.cli.shell import Shell
from tests.model_server import ModelServer


@pytest.fixture
def server():
    with ModelServer() as running:
        yield running


@pytest.fixture
def planloom(server, clean_environment):
    Path("tools.py").write_text(TOOLS)
    shell = Shell(os.environ | server.env)
    yield shell
    shell.close()
