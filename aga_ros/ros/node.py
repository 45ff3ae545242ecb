"""The ROS wiring. Callbacks only hand over; the main thread owns the networks."""

from __future__ import annotations

import os
import time
import traceback
from typing import Any

import cv2
import rospy
from dynamic_reconfigure.server import Server
from std_srvs.srv import Trigger, TriggerResponse

from aga_ros.cfg import AgaConfig
from aga_ros.errors import AgaError, FatalError, InputError
from aga_ros.networks.runtime import load_networks
from aga_ros.perceiver import Perceiver
from aga_ros.ros import heap, watchdog
from aga_ros.ros.diagnostics import Diagnostics
from aga_ros.ros.enrolling import Enrolling
from aga_ros.ros.finding import Finding
from aga_ros.ros.inbox import Arrival, Inbox, Job
from aga_ros.ros.listener import Listener
from aga_ros.ros.master_watch import MasterWatch
from aga_ros.ros.outputs import Outputs
from aga_ros.ros.parameters import Parameters
from aga_ros.ros.queries import Queries
from aga_ros.ros.subscriptions import subscribe
from aga_ros.settings import ADJUSTABLE

_IDLE_SECONDS = 0.5
_SEND_SECONDS = 0.1  # for rospy's threads to send a last message


class Node:
    def __init__(self, parameters: Parameters, master: MasterWatch) -> None:
        self._master = master
        self._parameters, settings = parameters, parameters.settings
        cv2.setNumThreads(settings.threads)
        rospy.set_param("~up_frame", parameters.source.up_frame)  # other nodes know it by this
        self._listener = Listener()
        self._inbox = Inbox(parameters, self._listener)
        self._diagnostics = diagnostics = Diagnostics(self._inbox, master)
        networks = load_networks(settings, progress=diagnostics.report_start)
        diagnostics.report_start("opening the gallery")
        self._eye = Perceiver(
            parameters.gallery, settings, networks=networks, wait_for_features=False
        )
        heap.release_unused()
        self._outputs = Outputs(parameters)
        self._inbox.is_wanted = self._outputs.is_wanted
        rospy.on_shutdown(self._leave)
        diagnostics.facts.update(runtime=networks.runtime, models=networks.fingerprint)
        diagnostics.warning = networks.warning or ""
        subscribe(parameters.source, self._inbox)
        self._offer_control()
        Queries(self._eye, self._inbox)
        self._finding = Finding(self._eye, self._inbox, self._listener)
        Enrolling(self._eye, self._inbox, self._listener, parameters.read_only)
        diagnostics.report_start("")
        gallery = self._eye.gallery
        rospy.loginfo("runtime: %s", networks.runtime)
        rospy.loginfo("%d objects are enrolled in %s", len(self._eye.index.objects), gallery.folder)
        rospy.loginfo("listening to %s", ", ".join(parameters.source.streams.values()))

    def spin(self) -> None:
        started = learn_at = 0.0
        while not rospy.is_shutdown():
            rate, now = self._eye.settings.max_rate, time.monotonic()
            rest = started + 1 / rate - now if rate else 0
            wait = min(rest, _IDLE_SECONDS) if rest > 0 else _IDLE_SECONDS
            if self._eye.index.pending_views:
                wait = min(wait, max(learn_at - now, 0))
            job, arrival = self._inbox.take(wait, rest <= 0)
            if arrival:
                started = time.monotonic()
            self._catch_up()
            with watchdog.watched(self._parameters.watchdog):
                if arrival:
                    self._process(arrival)
                if job:
                    _run(job)
                if self._eye.index.pending_views and time.monotonic() >= learn_at:
                    learn_at = self._learn(last_frame=started)

    def _learn(self, last_frame: float) -> float:
        """Learns one stored view, and returns when the next is due: flowing frames get as long."""
        started = time.monotonic()
        self._eye.index.learn()
        ended = time.monotonic()
        return ended + (ended - started if started - last_frame < _IDLE_SECONDS else 0)

    def _catch_up(self) -> None:
        """Not watched, since it may wait for the master or for a slow disk."""
        try:
            self._outputs.announce(self._eye, self._eye.refresh())
        except FatalError:
            raise
        except (AgaError, OSError, rospy.ROSException) as error:
            self._diagnostics.failed(str(error))
        self._diagnostics.pending_views = self._eye.index.pending_views
        self._diagnostics.gallery_problem = self._eye.index.problem
        state = self._outputs.state
        facts = {key.replace("_", " "): state[key] for key in state if key.startswith("gallery")}
        self._diagnostics.facts = {**self._diagnostics.facts, **facts}

    def _process(self, arrival: Arrival) -> None:
        try:
            self._finding.prepare(arrival)
            outcome = self._inbox.process(arrival, self._eye)
            self._outputs.publish(outcome)
            self._diagnostics.processed(arrival.time, outcome.problems)
        except FatalError:
            raise
        except Exception as error:  # the worker outlives any bad frame
            is_expected = isinstance(error, AgaError)
            cause = str(error) if is_expected else type(error).__name__
            self._diagnostics.failed(cause)
            if self._inbox.drop(cause) and not rospy.is_shutdown():
                rospy.logerr(
                    "skipping a frame: %s", cause if is_expected else traceback.format_exc()
                )

    def _leave(self) -> None:
        self._outputs.pause(True)
        time.sleep(_SEND_SECONDS)

    def _offer_control(self) -> None:
        def pausing(is_paused: bool) -> Any:
            self._outputs.pause(is_paused)
            self._diagnostics.is_paused = is_paused
            return TriggerResponse(True, "paused" if is_paused else "running")

        rospy.Service("~pause", Trigger, lambda _: pausing(True))
        rospy.Service("~resume", Trigger, lambda _: pausing(False))
        for key in ADJUSTABLE:
            rospy.set_param(f"~{key}", getattr(self._eye.settings, key))
        Server(AgaConfig, self._reconfigure)

    def _reconfigure(self, config: Any, _level: int) -> Any:
        """What is refused goes back to the value that holds."""
        if not self._diagnostics.starting:
            try:
                self._inbox.call(
                    lambda: self._eye.adjust(**{key: config[key] for key in ADJUSTABLE})
                )
            except InputError as error:
                rospy.logwarn("%s", error)
        adjusted = {key: getattr(self._eye.settings, key) for key in ADJUSTABLE}
        config.update(adjusted)
        self._master.parameters.update(adjusted)
        return config


def _run(job: Job) -> None:
    try:
        job.result.set_result(job.run())
    except Exception as error:  # raised again in the service's thread
        job.result.set_exception(error)
        if isinstance(error, FatalError):
            raise


def _fail(cause: object) -> None:
    if not rospy.is_shutdown():
        rospy.logfatal("%s", cause)
        os._exit(1)  # rospy's threads would hold a plain exit up, and a shutdown exits with 0


def main() -> int:
    heap.reuse_freed_images()
    rospy.init_node("aga")
    watchdog.exit_soon_after_shutdown()
    try:
        values = rospy.get_param("~", {})
        master = MasterWatch(
            rospy.get_name(), values, lambda: _fail("the master has restarted; exiting to rejoin")
        )
        Node(Parameters.from_mapping(values, rospy.names.resolve_name), master).spin()
    except Exception as error:
        _fail(error if isinstance(error, AgaError) else traceback.format_exc())
    return 0
