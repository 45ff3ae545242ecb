"""Follows the camera's pose in the map frame, and tells its motion from jumps of that frame."""

from __future__ import annotations

import math
import time
from typing import NamedTuple

import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.frame import RobotPoses
from aga_ros.geometry.rigid import inverse, matrix_of, yaw_rotation
from aga_ros.mapping.config import CONFIG
from aga_ros.mapping.trajectory import Trajectory

_AHEAD = np.array([0.0, 0, 1, 1])  # a typical object, by which two camera poses are compared
_STAMP_ERROR = 0.03  # seconds by which an image and its pose may disagree


class Moment(NamedTuple):
    """When a frame was taken, and from where.

    `time` and `travelled` are the map's own seconds and metres, which never go back. `stamp` is the
    frame's. `robot` is the pose of the robot's base, or of the camera unless it `has_base`.
    `smooth_robot` is that pose as it would be without the jumps of the map frame.
    """

    time: float
    travelled: float
    stamp: float
    robot: Array
    smooth_robot: Array
    has_base: bool

    def drift_since(self, earlier: Moment) -> float:
        """Returns how many metres the localisation may have drifted since then."""
        drift = (
            CONFIG.least_drift
            + CONFIG.drift_a_metre * (self.travelled - earlier.travelled)
            + CONFIG.drift_a_second * (self.time - earlier.time)
        )
        return min(drift, CONFIG.most_drift)


class Localisation:
    """`now` is the last frame's moment. `lag` is the metres by which the camera's own speed may
    misplace an object in that frame. What was seen before `started` is of an earlier run."""

    def __init__(self) -> None:
        self.now, self.lag = Moment(0.0, 0.0, 0.0, np.eye(4), np.eye(4), False), 0.0
        self.trajectory, self.started = Trajectory(), -math.inf
        self._last: RobotPoses | None = None
        self._last_step: Array = np.eye(4)
        self._without_jumps: Array = np.eye(4)

    def resume_after(self, last: Moment) -> None:
        """Continues the time of an earlier run. Nothing is known of the drift since then."""
        lost = CONFIG.most_drift / CONFIG.drift_a_metre + CONFIG.jump_reach
        self.now = self.now._replace(time=last.time + 1, travelled=last.travelled + lost)
        self.started = self.now.time

    def advance(
        self, poses: RobotPoses, stamp: float | None, elapsed: float, seen_step: Array | None
    ) -> Array | None:
        """Takes the next frame. If the map frame has jumped, it returns that 4x4 jump.

        `seen_step` is how the scene has moved in the camera's frame, if the pictures show that.
        """
        last, jump = self._last or poses, None
        step = inverse(poses.camera) @ last.camera
        true_step = poses.odometry_step(last)
        true_step = seen_step if true_step is None and self._last else true_step
        # A jump contradicts both the measured motion and the camera's speed a frame ago.
        if true_step is not None and (
            min(_gap(step, true_step), _gap(step, self._last_step)) > CONFIG.jump
        ):
            jump, step = _level_motion(last.camera @ inverse(true_step), poses.camera), true_step
            self.note_jump(jump)
        distance = _gap(step, np.eye(4))
        self._last, self._last_step = poses, step
        self.lag = min(distance / elapsed * _STAMP_ERROR, CONFIG.most_drift)
        robot = poses.camera if poses.base is None else poses.base
        self.now = Moment(
            self.now.time + elapsed,
            self.now.travelled + distance,
            stamp or time.time(),
            robot,
            self._without_jumps @ robot,
            poses.base is not None,
        )
        self.trajectory.add(self.now.stamp, self.now.smooth_robot)
        return jump

    def note_jump(self, jump: Array) -> None:
        self._without_jumps = self._without_jumps @ inverse(jump)
        self._last = None


def _gap(first: Array, second: Array) -> float:
    return math.hypot(*((first - second) @ _AHEAD))


def _level_motion(before: Array, after: Array) -> Array:
    """Returns the motion between two poses, less any tilt, since a map's z stays up."""
    turn = after[:3, :3] @ before[:3, :3].T
    yaw = math.atan2(turn[1, 0] - turn[0, 1], turn[0, 0] + turn[1, 1])
    level = yaw_rotation(yaw)
    return matrix_of(level, (after @ _AHEAD)[:3] - level @ (before @ _AHEAD)[:3])
