"""The node's state on /diagnostics. It keeps monotonic time, which a paused /clock cannot stop."""

from __future__ import annotations

import threading
import time
from collections import deque

import rospy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from aga_ros.network.runtime import Networks
from aga_ros.ros.inbox import Inbox

_SILENCE = 3.0  # seconds without a frame that count as a fault


class Diagnostics:
    def __init__(self, inbox: Inbox, networks: Networks) -> None:
        self._inbox, self._networks = inbox, networks
        self._publisher = rospy.Publisher("/diagnostics", DiagnosticArray, queue_size=1)
        self._recent: deque[tuple[float, float]] = deque(maxlen=30)  # when done, and the latency
        self._processed = 0
        self._failure = ""
        self._started = time.monotonic()
        threading.Thread(target=self._publish_forever, daemon=True).start()

    def processed(self, arrived: float) -> None:
        now = time.monotonic()
        self._recent.append((now, now - arrived))
        self._processed += 1
        self._failure = ""

    def failed(self, cause: str) -> None:
        self._failure = cause

    def _publish_forever(self) -> None:
        last_level = DiagnosticStatus.OK
        while not rospy.is_shutdown():
            level, message = self._verdict()
            if level > last_level and time.monotonic() - self._started > _SILENCE:
                rospy.logwarn("%s", message)
                last_level = level
            last_level = min(level, last_level)
            values = [KeyValue(key, str(value)) for key, value in self._values().items()]
            name = f"{rospy.get_name().lstrip('/')}: perception"
            report = DiagnosticArray(
                status=[DiagnosticStatus(level, name, message, "camera", values)]
            )
            report.header.stamp = rospy.Time.now()
            try:
                self._publisher.publish(report)
            except rospy.ROSException:  # shut down meanwhile
                return
            time.sleep(1)

    def _verdict(self) -> tuple[int, str]:
        last = self._inbox.last_time
        if last is None or time.monotonic() - last > _SILENCE:
            return DiagnosticStatus.ERROR, f"no frames: {self._inbox.why_silent()}"
        if self._failure:
            return DiagnosticStatus.ERROR, f"frames cannot be used: {self._failure}"
        warning = self._inbox.calibration_problem or self._networks.warning
        return (DiagnosticStatus.WARN, warning) if warning else (DiagnosticStatus.OK, "running")

    def _values(self) -> dict[str, object]:
        now = time.monotonic()
        recent = [(done, latency) for done, latency in self._recent.copy() if now - done < _SILENCE]
        span = recent[-1][0] - recent[0][0] if recent else 0
        return {
            "runtime": self._networks.runtime,
            "models": self._networks.fingerprint,
            "calibration": self._inbox.calibration_problem
            or ("ok" if self._processed else "unknown"),
            "frames processed": self._processed,
            "rate (Hz)": f"{(len(recent) - 1) / span:.1f}" if span else "0.0",
            "latency (ms)": f"{1000 * max(latency for _, latency in recent):.0f}" if recent else "",
            **{f"dropped: {cause}": count for cause, count in self._inbox.dropped().items()},
        }
