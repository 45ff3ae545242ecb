"""Moves a measured location along with a propagated mask, which costs less than measuring anew."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from aga_ros.camera.depth import median_under
from aga_ros.camera.scene import Scene
from aga_ros.geometry.locating import Location
from aga_ros.records import Region

_GROWN = 0.06
_STILL_UPRIGHT = np.cos(np.radians(5))
_AGREES, _FOLLOWED = 0.05, 0.1  # how far, in the log, the coarse depth may be off and may move


class Anchor(NamedTuple):
    """A measured location, with the mask and the coarse depth that it was measured at."""

    location: Location
    region: Region
    coarse: float
    camera: object

    @classmethod
    def at(cls, scene: Scene, location: Location, region: Region) -> Anchor:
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
