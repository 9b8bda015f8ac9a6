import asyncio
import signal

import pytest

from e2e.harness.cluster import Cluster
from e2e.harness.lab import Lab
from e2e.harness.pods import PodNetwork
from e2e.harness.stage import Stage, prepare


def pytest_configure(config):
    # Such a warning is about a mock, and fails whichever test runs when garbage is next collected.
    unclosed = r"unclosed (transport |<socket\.socket |<ssl\.SSLSocket )"
    config.addinivalue_line("filterwarnings", f"ignore:{unclosed}:ResourceWarning")
    # A shell's background job ignores Ctrl-C, and so would every program that a scenario starts.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    # Building and trying the image is the longest job. Begun late, it ends the run alone.
    items.sort(key=lambda item: item.path.name != "test_image.py")


@pytest.fixture
async def lab(tmp_path):
    lab = Lab(tmp_path)
    yield lab
    await lab.close()


@pytest.fixture
async def echo(lab):
    return await lab.echo("A")


@pytest.fixture(scope="module")
def shared_cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        cluster, network = Cluster(folder), PodNetwork(folder)
        try:
            runner.run(prepare(cluster))
            yield cluster, network
        finally:
            runner.run(cluster.close())
            runner.run(network.close())


@pytest.fixture
async def stage(lab, shared_cluster):
    return lab.keep(Stage(lab, *shared_cluster))
