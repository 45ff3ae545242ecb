import os
import signal
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings
from support import PROMPTS

from aga_ros import Perceiver, Settings
from aga_ros.cli.main import aga
from aga_ros.io.bags import Recording
from aga_ros.networks.runtime import fetch_weights, load_networks
from aga_ros.node import binding
from aga_ros.paths import DEMO_BAG

NEEDS = {"node": "aga_ros.srv", "ros": "aga_ros.cfg", "ros2": "aga_ros.action", "training": "torch"}
# The workspace may not be sourced, and torch may be absent. Under make, that is a failure.
collect_ignore = [
    folder
    for folder, module in NEEDS.items()
    if not (os.environ.get("AGA_TEST_ALL") or find_spec(module))
]

# A shell's background job ignores Ctrl-C, and so would the programs that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_default_gallery(tmp_path_factory):
    os.environ["XDG_DATA_HOME"] = str(tmp_path_factory.mktemp("data_home"))


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("AGA_DATA", Path(__file__).parents[2] / "shared/data"))
    if not folder.is_dir():
        pytest.skip(f"the data sets are not in {folder}; name their folder in AGA_DATA")
    return folder


@pytest.fixture(scope="session")
def networks():
    fetch_weights(Settings())
    return load_networks(Settings(runtime="onnxruntime"))


@pytest.fixture(scope="session")
def frames():
    with Recording([DEMO_BAG]) as recording:
        return [synced.frame() for synced in recording.synced_messages()]


@pytest.fixture
def run(networks, monkeypatch, tmp_path):
    """Runs `aga` in this process, in an empty folder, and returns what it printed."""
    for module in ("perceiver", "doctor.install"):
        monkeypatch.setattr(f"aga_ros.{module}.load_networks", lambda *_, **__: networks)
    monkeypatch.chdir(tmp_path)

    def invoke(*words):
        result = CliRunner().invoke(aga, list(map(str, words)))
        if result.exception:
            result.exception.printed = result.stdout
            raise result.exception
        return result.stdout

    return invoke


@pytest.fixture
def perceiver(tmp_path, networks):
    """With an empty gallery."""
    return Perceiver(tmp_path / "gallery", networks=networks)


@pytest.fixture(scope="session")
def demo_gallery(tmp_path_factory, networks, frames):
    """The demo's four objects. Tests must not change it."""
    folder = tmp_path_factory.mktemp("demo_gallery")
    perceiver = Perceiver(folder, networks=networks)
    for name, box in PROMPTS.items():
        perceiver.enroll(name, frames[0], box=box)
    return folder


@pytest.fixture
def taught(demo_gallery, networks):
    return Perceiver(demo_gallery, networks=networks)


@pytest.fixture(scope="session")
def joined(tmp_path_factory, networks):
    """A private graph of whichever ROS is sourced, and this process as a node in it."""
    local = binding("local_graph").LocalGraph(tmp_path_factory.mktemp("ros"))
    with local, closing(binding("middleware").join("tests")) as middleware:
        yield local, middleware


@pytest.fixture(scope="session")
def graph(joined):
    return joined[0]


@pytest.fixture(scope="session")
def client(joined):
    return joined[1]
