"""Starts the node on ROS 2."""

from __future__ import annotations

import logging
import os
import signal
import threading
from collections.abc import Callable, Sequence
from typing import Any

import rclpy
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions

from aga_ros.errors import InputError
from aga_ros.node import perception
from aga_ros.node.middleware import Fields
from aga_ros.ros2 import arguments
from aga_ros.ros2.fastdds import default_to_profile, ignored_profile_warning
from aga_ros.ros2.middleware import Rclpy
from aga_ros.service import heap
from aga_ros.service.parameters import Parameters
from aga_ros.settings import ADJUSTABLE


class _Host(Rclpy):
    problem = ""

    def __init__(self, node: Any) -> None:
        super().__init__(node)
        self._leavers: list[Callable[[], None]] = []

    def on_shutdown(self, leave: Callable[[], None]) -> None:
        self._leavers.append(leave)

    def leave(self) -> None:
        perception.exit_soon()
        for leave in self._leavers:
            leave()
        self.is_shut_down = True

    def set_parameter(self, name: str, value: Any) -> None:
        self.node.set_parameters([Parameter(name, value=value)])

    def offer_settings(
        self, current: Callable[[], Fields], adjust: Callable[[Fields], None]
    ) -> None:
        def changed(parameters: Sequence[Any]) -> Any:
            try:
                if values := {x.name: x.value for x in parameters if x.name in ADJUSTABLE}:
                    adjust(values)
            except InputError as error:
                return SetParametersResult(successful=False, reason=str(error))
            return SetParametersResult(successful=True)

        for key, value in current().items():
            self.set_parameter(key, value)
        self.node.add_on_set_parameters_callback(changed)


class _ToRosout(logging.Handler):
    def __init__(self, node: Any) -> None:
        super().__init__()
        self._logger = node.get_logger()

    def emit(self, record: logging.LogRecord) -> None:
        # rclpy refuses to log at two severities from one line.
        if record.levelno >= logging.ERROR:
            self._logger.error(record.getMessage())
        elif record.levelno >= logging.WARNING:
            self._logger.warning(record.getMessage())
        else:
            self._logger.info(record.getMessage())


def _declared(node: Any) -> Fields:
    """Declares every parameter, and returns those that have a value."""
    described = {key: ("", text) for key, text in arguments.ADJUSTABLE.items()}
    described.update({key: argument[:2] for key, argument in arguments.arguments().items()})
    values = {}
    for key, (default, text) in described.items():
        if key not in arguments.LAUNCHER_ONLY:
            descriptor = ParameterDescriptor(
                description=text, read_only=key not in ADJUSTABLE, dynamic_typing=True
            )
            value = arguments.typed(key, default) if default else ""
            values[key] = node.declare_parameter(key, value, descriptor).value
    return {key: value for key, value in values.items() if value != ""}


def main() -> int:
    heap.reuse_freed_images()
    warning = ignored_profile_warning()
    default_to_profile("fastdds_services.xml")
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    ros = _Host(node := Node("aga"))
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: threading.Thread(target=ros.leave, daemon=True).start())
    perception.log_to(_ToRosout(node))
    if warning:
        node.get_logger().warning(warning)
    try:
        perception.run(ros, Parameters.from_mapping(_declared(node), node.resolve_topic_name))
    except Exception as error:
        if not ros.is_shut_down:
            node.get_logger().fatal(perception.cause_of(error))
            os._exit(1)  # threads that wait for the worker would hold a plain exit up
    ros.close()
    return 0
