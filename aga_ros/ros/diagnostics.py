"""The node's state on /diagnostics. It keeps monotonic time, which a paused /clock cannot stop."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Sequence

import rospy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from aga_ros.ros.inbox import Inbox
from aga_ros.ros.master_watch import MasterWatch

_SILENCE = 3.0  # seconds without a frame that count as a fault


class Diagnostics:
    """`facts` are shown as they are. `starting` says what the node waits for, until it runs."""

    def __init__(self, inbox: Inbox, master: MasterWatch) -> None:
        self._inbox, self._master = inbox, master
        self._publisher = rospy.Publisher("/diagnostics", DiagnosticArray, queue_size=1)
        self._recent: deque[tuple[float, float]] = deque(maxlen=100)  # when done, and the latency
        self._processed, self._failure, self._failed_at = 0, "", 0.0
        self._problems: Sequence[str] = ()
        self._started = time.monotonic()
        self.facts: dict[str, object] = {}
        self.starting, self.warning, self.is_paused = "loading the models", "", False
        self.pending_views, self.gallery_problem = 0, ""
        threading.Thread(target=self._publish_forever, daemon=True).start()

    def report_start(self, step: str) -> None:
        """Empty once it runs."""
        self.starting, self._started = step, time.monotonic()
        if step:
            rospy.loginfo("%s", step)

    def processed(self, arrived: float, problems: Sequence[str]) -> None:
        now = time.monotonic()
        self._recent.append((now, now - arrived))
        self._processed, self._failure, self._problems = self._processed + 1, "", problems

    def failed(self, cause: str) -> None:
        self._failure, self._failed_at = cause, time.monotonic()

    def _publish_forever(self) -> None:
        explained = ""
        while not rospy.is_shutdown():
            level, message = self._verdict()
            topic = message.partition(":")[0] if level else ""
            if topic != explained and time.monotonic() - self._started > _SILENCE:
                explained = topic
                if level and not self.starting:
                    rospy.logwarn("%s", message)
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
        now, last = time.monotonic(), self._inbox.last_time
        if self.starting:
            return DiagnosticStatus.WARN, f"starting: {self.starting}"
        if last is None or now - last > _SILENCE:
            return DiagnosticStatus.ERROR, f"no frames: {self._inbox.why_silent()}"
        if self._failure and now - self._failed_at < _SILENCE:
            return DiagnosticStatus.ERROR, f"frames cannot be used: {self._failure}"
        left = self.pending_views
        learning = f"learning: {left} stored views are left" if left else ""
        warnings = self._master.problem, learning, self.gallery_problem, self.warning
        if warning := "; ".join(filter(None, [*self._current_problems(), *warnings])):
            return DiagnosticStatus.WARN, warning
        if self.is_paused:
            return DiagnosticStatus.OK, "paused"
        return DiagnosticStatus.OK, "running" if self._inbox.is_wanted() else "idle: no subscriber"

    def _current_problems(self) -> Sequence[str]:
        is_working = self._recent and time.monotonic() - self._recent[-1][0] < _SILENCE
        return self._problems if is_working else [self._inbox.calibration_problem()]

    def _values(self) -> dict[str, object]:
        now = time.monotonic()
        recent = [(done, latency) for done, latency in self._recent.copy() if now - done < _SILENCE]
        span = recent[-1][0] - recent[0][0] if recent else 0
        faults = [x for x in self._current_problems() if x.startswith(("no 3D", "no depth"))]
        return {
            **self.facts,
            "views left to learn": self.pending_views,
            "calibration": "; ".join(faults) or "ok",
            "frames processed": self._processed,
            "rate (Hz)": f"{(len(recent) - 1) / span:.1f}" if span else "0.0",
            "latency (ms)": f"{1000 * max(latency for _, latency in recent):.0f}" if recent else "",
            **{f"dropped: {cause}": count for cause, count in self._inbox.dropped().items()},
        }
