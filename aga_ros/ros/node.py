"""Binds the service to ROS 1. Callbacks only hand over; the main thread runs the worker."""

from __future__ import annotations

import logging
import os
import threading
import time
import traceback
from typing import Any

import cv2
import rospy
from dynamic_reconfigure.server import Server
from std_srvs.srv import Trigger, TriggerResponse

from aga_ros.cfg import AgaConfig
from aga_ros.errors import AgaError, InputError
from aga_ros.networks.runtime import load_networks
from aga_ros.perceiver import Perceiver
from aga_ros.ros.diagnostics import start_diagnostics
from aga_ros.ros.enrolling import Enrolling
from aga_ros.ros.listener import Listener
from aga_ros.ros.master_watch import MasterWatch
from aga_ros.ros.outputs import Outputs
from aga_ros.ros.queries import Queries
from aga_ros.ros.subscriptions import subscribe
from aga_ros.service import heap
from aga_ros.service.health import Health
from aga_ros.service.inbox import Inbox
from aga_ros.service.parameters import Parameters
from aga_ros.service.worker import Worker
from aga_ros.settings import ADJUSTABLE

_SEND_SECONDS = 0.1  # for rospy's threads to send a last message
_SHUTDOWN_SECONDS = 1.0


class Node:
    def __init__(self, parameters: Parameters, master: MasterWatch) -> None:
        self._master, settings = master, parameters.settings
        cv2.setNumThreads(settings.threads)
        rospy.set_param("~up_frame", parameters.source.up_frame)  # other nodes know it by this
        self._inbox = inbox = Inbox(parameters, Listener(), lambda: rospy.Time.now().to_nsec())
        self._health = health = Health(inbox, lambda: master.problem)
        start_diagnostics(health)
        networks = load_networks(settings, progress=health.report_start)
        health.report_start("opening the gallery")
        self._perceiver = perceiver = Perceiver(
            parameters.gallery, settings, networks=networks, wait_for_features=False
        )
        heap.release_unused()
        self._outputs = Outputs(parameters)
        inbox.is_wanted = self._outputs.is_wanted
        rospy.on_shutdown(self._leave)
        health.facts.update(runtime=networks.runtime, models=networks.fingerprint)
        health.warning = networks.warning or ""
        self.worker = Worker(perceiver, inbox, health, self._outputs, parameters.watchdog)
        subscribe(parameters.source, inbox)
        self._offer_control()
        Queries(perceiver, inbox, self.worker.find_service)
        Enrolling(perceiver, inbox, parameters.read_only)
        health.report_start("")
        count, folder = len(perceiver.index.objects), perceiver.gallery.folder
        rospy.loginfo("runtime: %s", networks.runtime)
        rospy.loginfo("%d objects are enrolled in %s", count, folder)
        rospy.loginfo("listening to %s", ", ".join(parameters.source.streams.values()))

    def _leave(self) -> None:
        self._outputs.pause(True)
        time.sleep(_SEND_SECONDS)

    def _offer_control(self) -> None:
        def pausing(is_paused: bool) -> Any:
            self._outputs.pause(is_paused)
            self._health.is_paused = is_paused
            return TriggerResponse(True, "paused" if is_paused else "running")

        rospy.Service("~pause", Trigger, lambda _: pausing(True))
        rospy.Service("~resume", Trigger, lambda _: pausing(False))
        for key in ADJUSTABLE:
            rospy.set_param(f"~{key}", getattr(self._perceiver.settings, key))
        Server(AgaConfig, self._reconfigure)

    def _reconfigure(self, config: Any, _level: int) -> Any:
        """What is refused goes back to the value that holds."""
        if not self._health.starting:
            try:
                self._inbox.call(
                    lambda: self._perceiver.adjust(**{key: config[key] for key in ADJUSTABLE})
                )
            except InputError as error:
                rospy.logwarn("%s", error)
        adjusted = {key: getattr(self._perceiver.settings, key) for key in ADJUSTABLE}
        config.update(adjusted)
        self._master.parameters.update(adjusted)
        return config


class _ToRosout(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        logging.getLogger("rosout").handle(record)


def _log_to_rosout() -> None:
    logger = logging.getLogger("aga_ros.service")
    logger.addHandler(_ToRosout())
    logger.setLevel(logging.INFO)
    logger.propagate = False


def _exit_soon() -> None:
    """A worker that is slow to obey a shutdown must not hold the process."""
    timer = threading.Timer(_SHUTDOWN_SECONDS, os._exit, [0])
    timer.daemon = True
    timer.start()


def _fail(cause: object) -> None:
    if not rospy.is_shutdown():
        rospy.logfatal("%s", cause)
        os._exit(1)  # rospy's threads would hold a plain exit up, and a shutdown exits with 0


def main() -> int:
    heap.reuse_freed_images()
    rospy.init_node("aga")
    rospy.on_shutdown(_exit_soon)
    _log_to_rosout()
    try:
        values = rospy.get_param("~", {})
        master = MasterWatch(
            rospy.get_name(), values, lambda: _fail("the master has restarted; exiting to rejoin")
        )
        node = Node(Parameters.from_mapping(values, rospy.names.resolve_name), master)
        node.worker.run(rospy.is_shutdown)
    except Exception as error:
        _fail(error if isinstance(error, AgaError) else traceback.format_exc())
    return 0
