"""A private ROS graph on 127.0.0.1, for the demo and the tests."""

from __future__ import annotations

import os
import signal
import socket
import subprocess
import time
from pathlib import Path

import rosgraph

from aga_ros.errors import AgaError

_START_SECONDS = 30


class LocalGraph:
    """Use it in a `with` block. It points this process's environment at its own roscore.

    What its programs print goes to `log`.
    """

    def __init__(self, folder: Path) -> None:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self._port = probe.getsockname()[1]
        self.log = folder / "ros.log"
        self._processes: list[subprocess.Popen[bytes]] = []
        for name in ("ROS_IP", "ROS_NAMESPACE"):
            os.environ.pop(name, None)
        os.environ.update(
            ROS_MASTER_URI=f"http://127.0.0.1:{self._port}",
            ROS_HOSTNAME="127.0.0.1",
            ROS_LOG_DIR=str(folder),
        )

    def __enter__(self) -> LocalGraph:
        core, deadline = self.start("roscore", "-p", self._port), time.monotonic() + _START_SECONDS
        while not (
            rosgraph.is_master_online() and rosgraph.Master("/aga_graph").hasParam("/run_id")
        ):
            if core.poll() is not None or time.monotonic() > deadline:
                self.stop(core)
                raise AgaError(f"roscore did not start; see {self.log}")
            time.sleep(0.1)
        return self

    def __exit__(self, *_: object) -> None:
        for process in reversed(self._processes):
            self.stop(process)

    def start(self, *command: object, folder: Path | None = None) -> subprocess.Popen[bytes]:
        with self.log.open("ab") as log:
            process = subprocess.Popen(
                [str(word) for word in command],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self._processes.append(process)
        return process

    @staticmethod
    def stop(*processes: subprocess.Popen[bytes]) -> None:
        for process in processes:
            process.send_signal(signal.SIGINT)
        for process in processes:
            try:
                process.wait(20)
            except subprocess.TimeoutExpired:
                process.kill()
