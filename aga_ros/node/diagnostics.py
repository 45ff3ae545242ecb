"""Publishes the node's health on /diagnostics."""

from __future__ import annotations

import threading
import time

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from aga_ros.node.middleware import Middleware
from aga_ros.service.health import Health


def start_diagnostics(ros: Middleware, health: Health) -> None:
    publisher = ros.publisher("/diagnostics", DiagnosticArray)

    def publish_forever() -> None:
        while not ros.is_shut_down:
            level, message, _ = health.check()
            status = DiagnosticStatus(
                level=getattr(DiagnosticStatus, level.name),
                name=f"{ros.name.lstrip('/')}: perception",
                message=message,
                hardware_id="camera",
                values=[KeyValue(key=key, value=str(x)) for key, x in health.values().items()],
            )
            report = DiagnosticArray(status=[status])
            report.header.stamp = ros.time(ros.now_ns())
            publisher.publish(report)
            time.sleep(1)

    threading.Thread(target=publish_forever, daemon=True).start()
