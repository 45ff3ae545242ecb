"""These tests run twice: in the ROS 1 workspace, and in the ROS 2 one."""

from contextlib import ExitStack

import pytest
from live import Camera, Node


@pytest.fixture
def stack():
    with ExitStack() as started:
        yield started


@pytest.fixture
def launch(graph, client, stack, tmp_path):
    def started(**parameters):
        return stack.enter_context(Node(graph, client, {"gallery": tmp_path / "G", **parameters}))

    return started


@pytest.fixture
def camera(client, stack, frames):
    return lambda **options: stack.enter_context(Camera(client, frames[0], **options))
