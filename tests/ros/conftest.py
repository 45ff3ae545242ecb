import pytest
from clients import Client, StillCamera


@pytest.fixture
def ros(graph, tmp_path):
    """Starts nodes and players, and stops them after the test."""
    clients, players = [], []

    class Programs:
        def launch(self, *more, **arguments):
            clients.append(Client(graph, tmp_path, *more, **arguments))
            return clients[-1]

        def play(self, *arguments):
            players.append(graph.start("rosbag", "play", "--quiet", "--delay", 0.5, *arguments))
            return players[-1]

        def log(self):
            return graph.log.read_text()

    yield Programs()
    graph.stop(*players, *(client.launcher for client in clients))
    for subscriber in (subscriber for client in clients for subscriber in client.subscribers):
        subscriber.unregister()


@pytest.fixture
def camera(graph, frames):
    still = StillCamera(frames[0])
    yield still
    still.close()
