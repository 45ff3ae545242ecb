"""A private ROS graph on 127.0.0.1, for the demo, the benchmark and the tests."""

from __future__ import annotations

import os
import socket
import subprocess
import time
from pathlib import Path
from typing import Any
from xmlrpc.client import ServerProxy

import rosgraph

from aga_ros.errors import AgaError
from aga_ros.node.processes import Processes

_START_SECONDS = 30


class LocalGraph(Processes):
    """Use it in a `with` block. It points this process's environment at its own roscore."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self._port = probe.getsockname()[1]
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

    def start_node(self, **parameters: object) -> subprocess.Popen[bytes]:
        namespace, _, name = str(parameters.pop("name", "aga")).rpartition("/")
        is_simulated = parameters.pop("use_sim_time", False)
        rosgraph.Master("/aga_graph").setParam("/use_sim_time", is_simulated)
        words = [f"{key}:={value}" for key, value in {**parameters, "name": name}.items()]
        launch = "roslaunch", "--skip-log-check", "aga_ros", "aga.launch", "respawn:=false"
        return self.start(
            "env", f"ROS_NAMESPACE=/{namespace}", "PYTHONUNBUFFERED=1", *launch, *words
        )

    def pid_of(self, process: subprocess.Popen[bytes], name: str) -> int:
        api: Any = ServerProxy(rosgraph.Master("/aga_graph").lookupNode(name))
        return int(api.getPid("/aga_graph")[2])
