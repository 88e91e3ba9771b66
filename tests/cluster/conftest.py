import pytest

from tests.cluster.rig import Rig
from tests.model_server import ModelServer
from tests.store.servers import postgres, temporal  # noqa: F401


@pytest.fixture(scope="module")
def rig(postgres, temporal):  # noqa: F811
    """A cluster with no process yet."""
    from benchmarks.servers import Cluster

    # No test but those that freeze a worker may depend on a heartbeat being on time.
    patient = {"PLANLOOM_TEMPORAL_HEARTBEAT_SECONDS": "120"}
    with ModelServer() as models, Cluster(postgres, temporal, models.env | patient) as cluster:
        yield Rig(cluster, models)


@pytest.fixture
async def engine(rig):
    async with rig.engine() as engine:
        yield engine


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name == "cluster" and not item.get_closest_marker("timeout"):
            item.add_marker(pytest.mark.timeout(400))
