"""What TF says about where the camera is in the map frame."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

from aga_ros.arrays import Array
from aga_ros.camera.frame import RobotPoses
from aga_ros.io.mounting import NO_UP_FRAME
from aga_ros.io.source import Source
from aga_ros.io.transforms import TransformError, Transforms

ODOMETRY_FRAME, NO_FRAME = "odom", "none"
MAP_FRAMES, _BASE_FRAMES = ("map", ODOMETRY_FRAME, "world"), ("base_link", "base_footprint")


class MapFrames(NamedTuple):
    """The TF frames of the map, of the odometry and of the robot's base. Each may be empty."""

    map: str = ""
    odometry: str = ""
    base: str = ""

    @classmethod
    def of(cls, transforms: Transforms, camera: str, source: Source) -> MapFrames:
        def chosen(named: str, usual: tuple[str, ...]) -> str:
            if named:
                return "" if named == NO_FRAME else named.lstrip("/")
            return next((x for x in usual if x != camera and transforms.connects(camera, x)), "")

        # A user who says that no frame's z is up has also ruled out the usual map frames.
        fixed = chosen(source.map_frame, () if source.up_frame == NO_UP_FRAME else MAP_FRAMES)
        if not fixed:
            return cls()
        odometry = "" if fixed == ODOMETRY_FRAME else chosen("", (ODOMETRY_FRAME,))
        return cls(fixed, odometry, chosen(source.base_frame, _BASE_FRAMES))

    def poses(self, transforms: Transforms, camera: str, stamp: int) -> RobotPoses:
        """Raises TransformError unless the camera, and the base if there is one, are in the map."""
        odometry: Array | None = None
        with suppress(TransformError):
            if self.odometry:
                odometry = transforms.between(camera, self.odometry, stamp).matrix
        base = transforms.between(self.base, self.map, stamp).matrix if self.base else None
        return RobotPoses(transforms.between(camera, self.map, stamp).matrix, odometry, base)
