"""The robot's recent path, by which a corrected trajectory is related to each sighting."""

from __future__ import annotations

import numpy as np
from scipy.spatial.transform import Rotation

from aga_ros.arrays import Array
from aga_ros.errors import InputError
from aga_ros.geometry.rigid import matrix_of

_CAPACITY, _PERIOD = 2**17, 0.05  # poses, and the least seconds between them: nearly two hours
_MOST_GAP = 1.0  # seconds, over which a pose is interpolated
_MOST_TILT = np.radians(20)


class Trajectory:
    """Holds the newest poses in a ring, so its memory is fixed."""

    def __init__(self) -> None:
        self._stamps, self._poses = np.empty(_CAPACITY), np.empty((_CAPACITY, 3, 4), np.float32)
        self._count = 0

    def add(self, stamp: float, pose: Array) -> None:
        elapsed = stamp - self._stamps[(self._count - 1) % _CAPACITY] if self._count else _PERIOD
        if elapsed < 0:  # a bag has looped, so the old stamps would be ambiguous
            self._count = 0
        elif elapsed < _PERIOD:
            return
        self._stamps[self._count % _CAPACITY] = stamp
        self._poses[self._count % _CAPACITY] = pose[:3]
        self._count += 1

    def corrections(self, stamps: Array, poses: Array, wanted: Array) -> list[Array | None]:
        """Returns, for each `wanted` stamp, the 4x4 transform from this trajectory to a better one.

        That one has these `poses` at these `stamps`, which may be a few keyframes. Each wanted
        stamp takes the correction of the nearest of them, and gets None outside their span.
        """
        rows = np.arange(max(self._count - _CAPACITY, 0), self._count) % _CAPACITY
        own = self._stamps[rows]
        if not len(own):
            return [None] * len(wanted)
        order = np.argsort(stamps)
        order = order[np.abs(own[_nearest(own, stamps[order])] - stamps[order]) < _MOST_GAP / 2]
        if not len(order):
            return [None] * len(wanted)
        keyframes = order[_nearest(stamps[order], wanted)]
        found = {
            row: poses[row] @ np.linalg.inv(self._pose_at(stamps[row], own, rows))
            for row in np.unique(keyframes)
        }
        if any(correction[2, 2] < np.cos(_MOST_TILT) for correction in found.values()):
            raise InputError(
                "the corrected trajectory tilts the robot, so it must be that of another frame"
            )
        first, last = max(stamps.min(), own[0]) - _MOST_GAP, stamps.max() + _MOST_GAP
        return [found[row] if first <= x <= last else None for row, x in zip(keyframes, wanted)]

    def _pose_at(self, stamp: float, stamps: Array, rows: Array) -> Array:
        place = np.searchsorted(stamps, stamp)
        ends = np.clip([place - 1, place], 0, len(rows) - 1)
        share = float(np.interp(stamp, stamps[ends], [0, 1]))
        share = share if np.ptp(stamps[ends]) < _MOST_GAP else round(share)
        before, after = self._poses[rows[ends]].astype(float)
        mean = Rotation.from_matrix([before[:, :3], after[:, :3]]).mean([1 - share, share])
        return matrix_of(mean.as_matrix(), before[:, 3] + share * (after - before)[:, 3])


def _nearest(ordered: Array, values: Array) -> Array:
    """Returns the row of the nearest of the ordered numbers for each value."""
    return np.searchsorted((ordered[1:] + ordered[:-1]) / 2, values)
