"""What a camera gave at one time, as the API takes it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.model import Camera
from aga_ros.errors import InputError
from aga_ros.records import MIN_IMAGE_SIDE, check_limits, check_size


class RobotPoses(NamedTuple):
    """A frame's `camera_pose`, `odometry_pose` and `base_pose`."""

    camera: Array
    odometry: Array | None = None
    base: Array | None = None

    def odometry_step(self, last: RobotPoses) -> Array | None:
        """Returns how still points have moved in the optical frame since then, by odometry."""
        if self.odometry is None or last.odometry is None:
            return None
        return np.linalg.solve(self.odometry, last.odometry)

    def step(self, last: RobotPoses) -> Array:
        """Returns that motion by odometry if there is any, and otherwise by the map frame."""
        step = self.odometry_step(last)
        return np.linalg.solve(self.camera, last.camera) if step is None else step


@dataclass(frozen=True, eq=False)
class Frame:
    """The images of one time, as the camera gave them.

    `rgb` and `right` are uint8 RGB or grey. `depth` is in metres, aligned with `rgb`, with 0 or NaN
    for holes. `stamp` is in seconds. Nothing is reported where the `ignore` mask, which refers to
    the rectified image, is set. `up` is the direction against gravity in the optical frame, and is
    kept as a unit vector. Set `is_depth_rectified` for depth that is aligned with the rectified
    image while `rgb` is still raw.

    `camera_pose` is the 4x4 transform from the optical frame to the map frame, whose z is up. It
    turns the map of objects on, and implies `up`. `odometry_pose` is the same in a frame that never
    jumps, and `base_pose` takes the robot's base to the map frame. Both are optional.
    """

    rgb: Array = field(repr=False)
    right: Array | None = field(default=None, repr=False)
    depth: Array | None = field(default=None, repr=False)
    camera: Camera | None = None
    stamp: float | None = None
    ignore: Array | None = field(default=None, repr=False)
    up: Sequence[float] | Array | None = None
    is_depth_rectified: bool = False
    camera_pose: Array | None = field(default=None, repr=False)
    odometry_pose: Array | None = field(default=None, repr=False)
    base_pose: Array | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        for name in ("camera_pose", "odometry_pose", "base_pose"):
            if (pose := getattr(self, name)) is not None:
                object.__setattr__(self, name, rigid_pose(name, pose))
        if self.up is None and self.camera_pose is not None:
            object.__setattr__(self, "up", self.camera_pose[2, :3])
        if self.up is not None:
            object.__setattr__(self, "up", _direction("up", self.up))
        _check_image("rgb", self.rgb)
        if self.right is not None:
            _check_image("right", self.right)
            check_size("right", self.right.shape[:2], self.rgb)
        if self.stamp is not None and not np.isfinite(self.stamp):
            raise InputError(f"stamp must be a finite number of seconds, not {self.stamp}")
        if self.ignore is not None:
            check_size("ignore", np.shape(self.ignore), self.rgb)
        if self.depth is not None:
            check_size("depth", np.shape(self.depth), self.rgb)
            if np.asarray(self.depth).dtype.kind != "f":
                raise InputError(
                    "depth must hold floating-point metres; divide millimetres by 1000"
                )

    @property
    def poses(self) -> RobotPoses | None:
        if self.camera_pose is None:
            return None
        return RobotPoses(self.camera_pose, self.odometry_pose, self.base_pose)


def rigid_pose(name: str, values: Array, is_stack: bool = False) -> Array:
    """Returns a copy of a 4x4 transform, or of a stack of them, and refuses what is not rigid."""
    try:
        poses = np.array(values, float)
    except (TypeError, ValueError):
        poses = np.empty(0)
    if poses.shape[is_stack:] != (4, 4) or not np.isfinite(poses).all():
        raise InputError(f"{name} must be a 4x4 array of finite numbers")
    turns = poses[..., :3, :3]
    skew = np.abs(turns @ turns.swapaxes(-1, -2) - np.eye(3)).max()
    if (
        skew > 0.02
        or np.any(np.linalg.det(turns) < 0)
        or np.abs(poses[..., 3, :] - [0, 0, 0, 1]).max() > 1e-6
    ):
        raise InputError(f"{name} must be a rotation and a translation, with a last row of 0 0 0 1")
    return poses


def _direction(name: str, values: Sequence[float] | Array) -> Array:
    try:
        vector = np.array(values, float).reshape(3)
    except (TypeError, ValueError):
        vector = np.zeros(3)
    if not 0 < (length := np.linalg.norm(vector)) < np.inf:
        raise InputError(f"{name} must be three finite numbers that are not all 0, not {values!r}")
    return vector / length


def _check_image(name: str, image: Array) -> None:
    if not isinstance(image, np.ndarray):
        raise InputError(f"{name} must be a NumPy array, not {type(image).__name__}")
    if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (1,), (3,)):
        raise InputError(f"{name} must be uint8 RGB or grey, not {image.dtype} {image.shape}")
    if min(image.shape[:2]) < MIN_IMAGE_SIDE:
        raise InputError(f"{name} has shape {image.shape}; the least side is {MIN_IMAGE_SIDE} px")
    check_limits(name, image.shape[1], image.shape[0])
