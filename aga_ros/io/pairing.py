"""Pairs the messages of several topics by their stamps."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median_low
from typing import Any

_DEPTH = "depth"


@dataclass(frozen=True)
class PairingConfig:
    queue_length: int = 30  # messages that wait on each topic
    max_skew_ns: int = 20_000_000
    skew_share: float = 0.4  # of the camera's period, if that is less
    first_skew_ns: int = 5_000_000  # until the camera's period is known
    depth_reach: float = 0.6  # of the shorter period: half, and some jitter
    max_depth_skew_ns: int = 120_000_000  # that reach at 5 Hz, the slowest of depth cameras


CONFIG = PairingConfig()


def stamp_ns(message: Any) -> int:
    return nanoseconds(message.header.stamp)


def nanoseconds(stamp: Any) -> int:
    if hasattr(stamp, "nanosec"):  # in ROS 2 and rosbags
        return int(stamp.sec * 10**9 + stamp.nanosec)
    return int(stamp.secs * 10**9 + stamp.nsecs)


class Pairer:
    """The first role is the camera, whose period limits how far apart partners may be.

    Depth may run free, at any phase and rate. Each depth image serves one frame, since an old one
    would misplace what moves. `by_arrival` ignores the stamps, and pairs the newest messages.
    """

    def __init__(self, roles: Iterable[str], by_arrival: bool = False) -> None:
        self._by_arrival, self.paired = by_arrival, 0
        self._queues: dict[str, deque[Any]] = {
            role: deque(maxlen=CONFIG.queue_length) for role in roles
        }
        self._camera = next(iter(self._queues))
        self._latest: dict[str, int] = {}
        self._periods: dict[str, deque[int]] = {role: deque(maxlen=10) for role in self._queues}
        self.counts: Counter[str] = Counter()

    def add(self, role: str, message: Any) -> dict[str, Any] | None:
        """Returns the message of every role, for the oldest frame that now has its partners."""
        stamp = stamp_ns(message)
        self.counts[role] += 1
        if self._by_arrival:
            self._queues[role].clear()
            stamp = 1
        if stamp < self._latest.get(role, 0):
            self._forget_the_future(stamp)
        elif stamp > self._latest.get(role, stamp):
            self._periods[role].append(stamp - self._latest[role])
        self._latest[role] = stamp
        if stamp == 0 and len(self._queues) > 1:
            return None
        self._queues[role].append(message)
        if not all(self._queues.values()):
            return None
        partners = next(filter(None, map(self._partners_of, self._queues[self._camera])), None)
        if not partners:
            return None
        for name, partner in partners.items():
            queue = self._queues[name]
            while queue.popleft() is not partner:
                pass
        self.paired += 1
        return partners

    @property
    def unpaired(self) -> int:
        return self.counts[self._camera] - self.paired

    @property
    def is_stuck(self) -> bool:
        """Messages keep coming, and find no partner."""
        return max(map(len, self._queues.values())) > 2

    def why_unpaired(self, topics: dict[str, str]) -> str:
        counts = ", ".join(f"{self.counts[role]} on {topic}" for role, topic in topics.items())
        if len(self._latest) < len(self._queues) or (
            self.is_stuck and not all(self._queues.values())
        ):
            return f"a topic is silent; messages: {counts}"
        if 0 in self._latest.values():
            return f"the stamps are 0; fix the driver, or set pair_by_arrival; messages: {counts}"
        camera = [stamp_ns(message) for message in self._queues[self._camera]]
        skews = [
            min(
                (abs(stamp_ns(message) - stamp) for message in queue for stamp in camera), default=0
            )
            for queue in self._queues.values()
        ]
        return (
            f"the stamps are {max(skews) / 1e6:.0f} ms apart, too far to pair; messages: {counts}"
        )

    def _partners_of(self, frame: Any) -> dict[str, Any] | None:
        stamp, partners, skews = stamp_ns(frame), {self._camera: frame}, {self._camera: 0}
        for role, queue in list(self._queues.items())[1:]:
            partners[role] = min(queue, key=lambda message: abs(stamp_ns(message) - stamp))
            skews[role] = stamp_ns(partners[role]) - stamp
        is_near = abs(skews.pop(_DEPTH, 0)) <= self._depth_tolerance()
        is_near &= max(skews.values()) - min(skews.values()) <= self._tolerance()
        return partners if is_near or self._by_arrival else None

    def _tolerance(self) -> float:
        periods = self._periods[self._camera]
        return (
            min(CONFIG.max_skew_ns, CONFIG.skew_share * min(periods))
            if periods
            else CONFIG.first_skew_ns
        )

    def _depth_tolerance(self) -> float:
        """Under a whole period, so that a frame of a synchronised camera waits for its depth."""
        known = filter(None, (self._periods.get(_DEPTH), self._periods[self._camera]))
        reach = min(
            (CONFIG.depth_reach * median_low(periods) for periods in known),
            default=CONFIG.max_skew_ns,
        )
        return min(max(reach, self._tolerance()), CONFIG.max_depth_skew_ns)

    def _forget_the_future(self, now: int) -> None:
        """The clock went back. Another topic may already have made the jump."""
        for queue in self._queues.values():
            kept = [message for message in queue if stamp_ns(message) <= now + CONFIG.max_skew_ns]
            queue.clear()
            queue.extend(kept)
