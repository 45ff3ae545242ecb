"""Where tracks are in 3D. A measured location moves with its mask, which costs less than anew."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from aga_ros.camera.depth import median_under
from aga_ros.camera.scene import Scene
from aga_ros.geometry.boxes import OrientedBox, nearest_equivalent
from aga_ros.geometry.locating import Location
from aga_ros.records import Region

_GROWN = 0.06
_STILL_UPRIGHT = np.cos(np.radians(5))
_AGREES, _FOLLOWED = 0.05, 0.1  # how far, in the log, the coarse depth may be off and may move


class _Anchor(NamedTuple):
    """A measured location, with the mask and the coarse depth that it was measured at."""

    location: Location
    region: Region
    coarse: float
    camera: object

    @classmethod
    def at(cls, scene: Scene, location: Location, region: Region) -> _Anchor:
        return cls(location, region, median_under(scene.picture.depth, region), scene.camera)

    def followed(self, scene: Scene, region: Region) -> Location | None:
        """Returns the mask's location from how the coarse depth moved, if that can say."""
        location, coarse = self.location, median_under(scene.picture.depth, region)
        growth = max(abs(new / old - 1) for new, old in zip(region.box[2:], self.region.box[2:]))
        if self.camera != scene.camera or growth > _GROWN:
            return None
        if np.isnan(coarse) and np.isnan(self.coarse):
            is_still = region is self.region and scene.depth is not None
            return location if is_still or location.depth is None else None
        ratio = coarse / self.coarse
        if not abs(np.log(ratio)) < _FOLLOWED:
            return None
        if location.depth is None:
            return location
        if abs(np.log(self.coarse / location.depth)) > _AGREES:
            return location if region is self.region else None
        depth, box, intrinsics = location.depth * ratio, location.box, scene.intrinsics
        if not scene.is_in_range(depth):
            return None
        if not (box and intrinsics):
            return Location(depth)
        if scene.up is not None and box.axes[:, 2] @ scene.up < _STILL_UPRIGHT:
            return None
        (x, y, z), move = box.centre, (region.box.centre - self.region.box.centre) / intrinsics[:2]
        centre = np.array([x / z + move[0], y / z + move[1], 1]) * (z + depth - location.depth)
        return Location(depth, box._replace(centre=centre))


class Placement:
    """One track's location. `measured_at` is a time of the stream."""

    def __init__(self) -> None:
        self._anchor: _Anchor | None = None
        self._box: OrientedBox | None = None
        self._flatness, self.measured_at = 0.0, -np.inf

    def followed(self, scene: Scene, region: Region) -> Location | None:
        return self._anchor.followed(scene, region) if self._anchor else None

    def measured(self, scene: Scene, region: Region, location: Location, now: float) -> Location:
        """Returns it with its axes named as they last were, and flat only if it mostly is."""
        if box := location.box:
            last = self._box
            self._flatness += (0.35 if last else 1) * (box.is_flat - self._flatness)
            self._box = nearest_equivalent(box, last.axes, last.yaw_ambiguous) if last else box
            location = location._replace(box=self._box._replace(is_flat=self._flatness > 0.5))
        self._anchor, self.measured_at = _Anchor.at(scene, location, region), now
        return location

    def release(self) -> None:
        """The next location is measured."""
        self._anchor = None
