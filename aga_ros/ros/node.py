"""Starts the node on ROS 1."""

from __future__ import annotations

import logging
import os
import signal
import threading
from collections.abc import Callable
from typing import Any

import rospy
from dynamic_reconfigure.server import Server

from aga_ros.cfg import AgaConfig
from aga_ros.errors import InputError
from aga_ros.node import perception
from aga_ros.node.middleware import Fields
from aga_ros.ros.master_watch import MasterWatch
from aga_ros.ros.middleware import Rospy
from aga_ros.service import heap
from aga_ros.service.parameters import Parameters


class _Host(Rospy):
    def __init__(self, values: Fields) -> None:
        super().__init__()
        self._master = MasterWatch(
            self.name, values, lambda: _fail("the master has restarted; exiting to rejoin")
        )

    @property
    def problem(self) -> str:
        return self._master.problem

    def on_shutdown(self, leave: Callable[[], None]) -> None:
        rospy.on_shutdown(leave)

    def set_parameter(self, name: str, value: Any) -> None:
        rospy.set_param(f"~{name}", value)

    def offer_settings(
        self, current: Callable[[], Fields], adjust: Callable[[Fields], None]
    ) -> None:
        is_offered = False

        def reconfigure(config: Any, _level: int) -> Any:
            """What is refused goes back to the value that holds."""
            try:
                if is_offered:
                    adjust({key: config[key] for key in current()})
            except InputError as error:
                rospy.logwarn("%s", error)
            config.update(current())
            self._master.parameters.update(current())
            return config

        for key, value in current().items():
            self.set_parameter(key, value)
        Server(AgaConfig, reconfigure)
        is_offered = True


class _ToRosout(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        logging.getLogger("rosout").handle(record)


def _fail(cause: object) -> None:
    if not rospy.core.is_shutdown_requested():
        rospy.logfatal("%s", cause)
        os._exit(1)  # rospy's threads would hold a plain exit up, and a shutdown exits with 0


def _interrupted(number: int, _frame: object) -> None:
    """rospy's own handler deadlocks if it interrupts a call to the master, whose lock it needs."""
    threading.Thread(target=rospy.signal_shutdown, args=[f"signal-{number}"]).start()


def main() -> int:
    heap.reuse_freed_images()
    rospy.init_node("aga", disable_signals=True)
    rospy.on_shutdown(perception.exit_soon)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _interrupted)
    perception.log_to(_ToRosout())
    try:
        values = rospy.get_param("~", {})
        ros, parameters = _Host(values), Parameters.from_mapping(values, rospy.names.resolve_name)
        ros.set_parameter("up_frame", parameters.source.up_frame)  # other nodes know it by this
        perception.run(ros, parameters)
    except Exception as error:
        _fail(perception.cause_of(error))
    return 0
