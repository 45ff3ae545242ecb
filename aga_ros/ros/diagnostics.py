"""Publishes the node's health on /diagnostics."""

from __future__ import annotations

import threading
import time

import rospy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from aga_ros.service.health import Health


def start_diagnostics(health: Health) -> None:
    publisher = rospy.Publisher("/diagnostics", DiagnosticArray, queue_size=1)
    name = f"{rospy.get_name().lstrip('/')}: perception"

    def publish_forever() -> None:
        while not rospy.is_shutdown():
            level, message, _ = health.check()
            values = [KeyValue(key, str(value)) for key, value in health.values().items()]
            report = DiagnosticArray(
                status=[DiagnosticStatus(level, name, message, "camera", values)]
            )
            report.header.stamp = rospy.Time.now()
            try:
                publisher.publish(report)
            except rospy.ROSException:  # shut down meanwhile
                return
            time.sleep(1)

    threading.Thread(target=publish_forever, daemon=True).start()
