"""Fetches weights with the real hub client, from a server on the loopback interface."""

import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

WEIGHTS, REVISION = b"weights" * 20000, "a" * 40
SHA256 = hashlib.sha256(WEIGHTS).hexdigest()
# The client reads its settings as it is imported, so each fetch has a process of its own.
FETCH = f"""
import pathlib, resource, sys
from aga_ros import ModelError
from aga_ros.networks.published import Published
megabytes, most_bytes = map(int, sys.argv[2:])
resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
try:
    Published("maker/net", "{REVISION}", "{SHA256}", megabytes).fetch(pathlib.Path(sys.argv[1]))
except ModelError as error:
    print(error)
"""


@pytest.fixture
def hub(tmp_path):
    """`fetch` returns the error's text, if there is one."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            is_known = self.path == f"/maker/net/resolve/{REVISION}/model.safetensors"
            self.send_response(200 if is_known else 404)
            self.send_header("X-Repo-Commit", REVISION)
            self.send_header("ETag", SHA256)
            self.send_header("Content-Length", str(len(hub.served) * is_known))
            self.end_headers()
            return is_known

        def do_GET(self):
            if self.do_HEAD():
                hub.downloads += 1
                self.wfile.write(hub.served)

    def fetch(megabytes=1, most_bytes=10**9):
        environment = {key: x for key, x in os.environ.items() if not key.startswith("HF_")}
        environment.update(
            HF_HOME=str(tmp_path / "hf"),
            HF_ENDPOINT=f"http://127.0.0.1:{server.server_port}",
            HF_HUB_DISABLE_TELEMETRY="1",
            no_proxy="127.0.0.1",
        )
        words = [sys.executable, "-B", "-c", FETCH, hub.stored.parent, megabytes, most_bytes]
        return subprocess.check_output([*map(str, words)], env=environment, text=True)

    def cache(content):
        path = tmp_path / f"hf/hub/models--maker--net/snapshots/{REVISION}/model.safetensors"
        path.parent.mkdir(parents=True)
        (tmp_path / "hf/blob").write_bytes(content)
        path.symlink_to(tmp_path / "hf/blob")
        return path

    hub = SimpleNamespace(served=WEIGHTS, downloads=0, fetch=fetch, cache=cache)
    hub.stored = tmp_path / "models/net.safetensors"
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield hub
        server.shutdown()


def test_a_bad_download_is_not_kept_and_a_good_one_is_stored_once(hub, tmp_path):
    hub.served = WEIGHTS[::-1]
    assert "expected SHA-256" in hub.fetch()
    hub.served = WEIGHTS
    assert not hub.fetch() and hub.stored.read_bytes() == WEIGHTS
    large = [path for path in tmp_path.rglob("*") if path.stat().st_size >= len(WEIGHTS)]
    assert large == [hub.stored] == list(hub.stored.parent.iterdir())


def test_a_damaged_file_in_the_hubs_cache_is_passed_over(hub):
    cached = hub.cache(b"damaged")
    assert not hub.fetch() and hub.stored.read_bytes() == WEIGHTS
    assert cached.read_bytes() == b"damaged"


def test_an_intact_file_in_the_hubs_cache_is_shared(hub):
    cached = hub.cache(WEIGHTS)
    assert not hub.fetch() and not hub.downloads
    assert hub.stored.samefile(cached) and not hub.stored.is_symlink()


@pytest.mark.parametrize(
    ("limit", "cause"),
    [({"megabytes": 10**12}, "No space left"), ({"most_bytes": 50000}, "File too large")],
)
def test_a_lack_of_room_is_named_before_and_during_a_download(hub, limit, cause):
    error = hub.fetch(**limit)
    assert error.startswith("cannot write maker/net") and cause in error
    assert not list(hub.stored.parent.iterdir())
