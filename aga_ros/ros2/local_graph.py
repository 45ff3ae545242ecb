"""A private ROS 2 graph on this machine, for the demo, the benchmark and the tests."""

from __future__ import annotations

import json
import os
import subprocess
from pathlib import Path

from ament_index_python import get_package_prefix

from aga_ros.node.processes import Processes
from aga_ros.ros2.fastdds import default_to_profile, forget_profile
from aga_ros.ros2.launching import ENVIRONMENT

_DOMAINS = range(50, 100)  # of ids that few robots use, and whose ports are free on Linux


class LocalGraph(Processes):
    """Use it in a `with` block. It points this process's environment at its own domain."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        os.environ.update(
            ROS_DOMAIN_ID=str(_DOMAINS[os.getpid() % len(_DOMAINS)]),
            ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST",
            ROS_LOG_DIR=str(folder),
        )
        forget_profile()  # a robot's may name peers on other machines
        if os.environ.get("ROS_DISTRO") == "humble":
            # It has no discovery range, and this would not confine the profile's own transports.
            os.environ["ROS_LOCALHOST_ONLY"] = "1"
        else:
            default_to_profile("fastdds.xml")

    def __enter__(self) -> LocalGraph:
        return self

    def start_node(self, **parameters: object) -> subprocess.Popen[bytes]:
        namespace, _, name = str(parameters.pop("name", "aga")).rpartition("/")
        words = ["-r", f"__node:={name}", "-r", f"__ns:=/{namespace}"]
        for key, value in parameters.items():
            words += ["-p", f"{key}:={json.dumps(value, default=str, ensure_ascii=False)}"]
        program = Path(get_package_prefix("aga_ros"), "lib/aga_ros/aga_node")
        return self.start("env", *map("=".join, ENVIRONMENT.items()), program, "--ros-args", *words)

    def pid_of(self, process: subprocess.Popen[bytes], name: str) -> int:
        return process.pid
