"""Puts the node together. Callbacks only hand over; the thread that calls `run` is the worker."""

from __future__ import annotations

import logging
import os
import threading
import time
import traceback
from functools import partial

import cv2
from std_srvs.srv import Trigger

from aga_ros.errors import AgaError
from aga_ros.geometry.pose import alignment
from aga_ros.networks.memory import release_unused
from aga_ros.networks.runtime import load_networks
from aga_ros.node.diagnostics import start_diagnostics
from aga_ros.node.enrolling import Enrolling
from aga_ros.node.listener import Listener
from aga_ros.node.mapping import Mapping
from aga_ros.node.middleware import Fields, Host
from aga_ros.node.outputs import Outputs
from aga_ros.node.queries import Queries
from aga_ros.node.subscriptions import subscribe
from aga_ros.perceiver import Perceiver
from aga_ros.service.health import Health
from aga_ros.service.inbox import Inbox
from aga_ros.service.parameters import Parameters
from aga_ros.service.worker import Worker
from aga_ros.settings import ADJUSTABLE
from aga_ros.tracking import body

_SEND_SECONDS = 0.1  # for the middleware's threads to send a last message
_SHUTDOWN_SECONDS = 1.0

_log = logging.getLogger(__name__)


def run(ros: Host, parameters: Parameters) -> None:
    """Returns once the middleware shuts down."""
    settings = parameters.settings
    cv2.setNumThreads(settings.threads)
    inbox = Inbox(parameters, Listener(ros, parameters.source.rgb), ros.now_ns)
    health = Health(inbox, lambda: ros.problem)
    start_diagnostics(ros, health)
    networks = load_networks(settings, progress=health.report_start)
    health.report_start("loading the tracker's kernels, which the first start has to compile")
    body.load_kernels()
    alignment.load_kernels()
    health.report_start("opening the gallery")
    perceiver = Perceiver(
        parameters.gallery,
        settings,
        networks=networks,
        wait_for_features=False,
        is_live=True,
        map_file=parameters.map_file,
    )
    release_unused()
    outputs, mapping = Outputs(ros, parameters), Mapping(ros, perceiver, inbox, parameters)
    inbox.is_wanted = lambda: outputs.is_wanted() or mapping.is_wanted()

    def leave() -> None:
        outputs.pause(True)
        time.sleep(_SEND_SECONDS)

    def pause(is_paused: bool, *_: object) -> Fields:
        outputs.pause(is_paused)
        health.is_paused = mapping.is_paused = is_paused
        return {"success": True, "message": "paused" if is_paused else "running"}

    ros.on_shutdown(leave)
    health.facts.update(runtime=networks.runtime, models=networks.fingerprint)
    health.warning = networks.warning or ""
    worker = Worker(perceiver, inbox, health, outputs, parameters.watchdog)
    subscribe(ros, parameters.source, inbox)
    ros.serve("~pause", Trigger, partial(pause, True))
    ros.serve("~resume", Trigger, partial(pause, False))
    ros.offer_settings(
        lambda: {key: getattr(perceiver.settings, key) for key in ADJUSTABLE},
        lambda values: inbox.call(lambda: perceiver.adjust(**values)),
    )
    Queries(ros, perceiver, inbox, worker.find_service)
    Enrolling(ros, perceiver, inbox, parameters.read_only)
    health.report_start("")
    _log.info("runtime: %s", networks.runtime)
    _log.info(
        "%d objects are enrolled in %s", len(perceiver.index.objects), perceiver.gallery.folder
    )
    _log.info("listening to %s", ", ".join(parameters.source.streams.values()))
    worker.run(lambda: ros.is_shut_down)
    perceiver.close()


def log_to(handler: logging.Handler) -> None:
    for name in ("aga_ros.service", "aga_ros.node"):
        logger = logging.getLogger(name)
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
        logger.propagate = False


def exit_soon() -> None:
    """A worker that is slow to obey a shutdown must not hold the process."""
    timer = threading.Timer(_SHUTDOWN_SECONDS, os._exit, [0])
    timer.daemon = True
    timer.start()


def cause_of(error: Exception) -> str:
    """Call it while the error is handled."""
    return str(error) if isinstance(error, AgaError) else traceback.format_exc()
