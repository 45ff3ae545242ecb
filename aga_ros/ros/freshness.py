"""Which frames count as newer than a request."""

from __future__ import annotations

import time
from collections.abc import Callable

import rospy

from aga_ros.ros.inbox import Arrival

FRAME_WAIT = 5.0  # seconds that a request waits for a new frame
_SAME_CLOCK_NS = 5 * 10**9


def after_now() -> Callable[[Arrival], bool]:
    """A frame that was still on its way was taken too early, so its stamp counts as well.

    Stamps that are far from ROS's time, as an old bag's are, say nothing about that.
    """
    asked, asked_ns = time.monotonic(), rospy.Time.now().to_nsec()

    def is_new(arrival: Arrival) -> bool:
        is_early = 0 < asked_ns - arrival.moment.stamp_ns < _SAME_CLOCK_NS
        has_looped = rospy.Time.now().to_nsec() < asked_ns
        return arrival.time > asked and (has_looped or not is_early)

    return is_new
