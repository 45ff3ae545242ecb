"""A stream's own time, from its stamps."""

from __future__ import annotations

import math

from aga_ros.camera.scene import Scene

_UNSTAMPED_PERIOD = 0.1  # seconds between frames that have no stamps
# Time passes in whole ticks, whose sums are exact. Otherwise the rounding of the stamps would
# decide whether nine frames at 30 Hz are more than 0.3 s, and so would the date of a recording.
_TICK = 2.0**-12


class StreamClock:
    """`now` never goes back. `elapsed` is infinite if a frame does not continue the last one."""

    def __init__(self) -> None:
        self._shape: tuple[int, ...] = ()
        self._stamp: float | None = None
        self.now, self.elapsed = 0.0, math.inf

    def advance(self, scene: Scene) -> None:
        stamp, shape = scene.stamp, scene.picture.rgb.shape
        elapsed = (stamp - self._stamp if stamp and self._stamp else 0) or _UNSTAMPED_PERIOD
        elapsed = math.copysign(max(round(abs(elapsed) / _TICK), 1) * _TICK, elapsed)
        self.elapsed = elapsed if elapsed > 0 and shape == self._shape else math.inf
        self._stamp, self._shape, self.now = stamp, shape, self.now + abs(elapsed)
