"""Publishes the node's health on /diagnostics."""

from __future__ import annotations

import threading
import time
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from aga_ros.node.middleware import Middleware
from aga_ros.service.health import Health


def start_diagnostics(ros: Middleware, health: Health) -> None:
    publisher = ros.publisher("/diagnostics", DiagnosticArray)

    def publish_forever() -> None:
        while not ros.is_shut_down:
            status = _status(health)
            status.name, status.hardware_id = f"{ros.name.lstrip('/')}: perception", "camera"
            report = DiagnosticArray(status=[status])
            report.header.stamp = ros.time(ros.now_ns())
            publisher.publish(report)
            time.sleep(1)

    threading.Thread(target=publish_forever, daemon=True).start()


def _status(health: Health) -> Any:
    """Returns the node's status. A check that fails is reported, and does not end the reports."""
    try:
        level, message, _ = health.check()
        values = [KeyValue(key=key, value=str(x)) for key, x in health.values().items()]
    except Exception as error:
        message = f"the health check failed: {error!r}"
        return DiagnosticStatus(level=DiagnosticStatus.ERROR, message=message)
    code = getattr(DiagnosticStatus, level.name)
    return DiagnosticStatus(level=code, message=message, values=values)
