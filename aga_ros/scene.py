"""One rectified frame with its depth: what attention looks at and what geometry measures."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from aga_ros.attention.inputs import Picture
from aga_ros.camera.depth import depth_of
from aga_ros.camera.rectification import rectify
from aga_ros.geometry.planes import find_planes
from aga_ros.geometry.solids import Solid, fit_solid
from aga_ros.recognition.lengths import depth_from, length_of
from aga_ros.recognition.views import View
from aga_ros.records import Frame, Region
from aga_ros.settings import Settings


class Place(NamedTuple):
    """A depth image without a camera gives a depth, but no solid."""

    depth: float | None = None
    solid: Solid | None = None

    @property
    def is_flat(self) -> bool:
        return self.solid is not None and self.solid.is_flat


class Scene:
    def __init__(self, frame: Frame, settings: Settings) -> None:
        rectified = rectify(frame)
        self._stamp, self._range = frame.stamp, (settings.min_depth, settings.max_depth)
        self._intrinsics = frame.camera.intrinsics if frame.camera else None
        self._depth = depth_of(rectified, settings.min_depth, settings.max_depth)
        # Attention reads only the shape of the relief, for which a usual lens is guess enough.
        focal = self._intrinsics.fx if self._intrinsics else 0.85 * rectified.rgb.shape[1]
        self.picture = Picture(
            rectified.rgb, self._depth.coarse if self._depth else None, focal, rectified.ignore
        )

    def locate(self, regions: Sequence[Region]) -> list[Place]:
        depth, intrinsics = self._depth, self._intrinsics
        surfaces = [depth.measure(region) if depth else None for region in regions]
        if not (depth and intrinsics and any(surfaces)):
            return [Place(surface.depth if surface else None) for surface in surfaces]
        (rows, columns), (height, width) = depth.coarse.shape, self.picture.rgb.shape[:2]
        planes = find_planes(
            depth.coarse, intrinsics.resized(columns / width, rows / height), regions
        )
        return [
            Place(surface.depth, fit_solid(surface, region.box, intrinsics, planes))
            if surface
            else Place()
            for region, surface in zip(regions, surfaces)
        ]

    def length_of(self, region: Region) -> float:
        return length_of(
            region, self.picture.depth, self._intrinsics.fx if self._intrinsics else None
        )

    def depth_from(self, length: float, region: Region) -> float | None:
        """The depth of an object of known length, if it is in the working range."""
        if not self._intrinsics:
            return None
        depth = depth_from(length, region, self._intrinsics.fx)
        return depth if self._range[0] <= depth <= self._range[1] else None

    def view_of(self, region: Region) -> View:
        depth = self._depth.around(region, View.window_around(region)) if self._depth else None
        return View.capture(self.picture.rgb, region, depth, self._intrinsics, self._stamp)
