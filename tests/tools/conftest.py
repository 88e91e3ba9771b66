import pytest

from tests.tools.support import Toolbox


@pytest.fixture
def workspace(tmp_path):
    folder = tmp_path / "workspace"
    folder.mkdir()
    return folder


@pytest.fixture
def tools(workspace):
    return Toolbox(workspace)
