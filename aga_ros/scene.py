"""One rectified frame with its depth: what attention looks at and what geometry measures."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import repeat
from typing import NamedTuple

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.attention.inputs import Picture
from aga_ros.camera.alignment import StereoWatch
from aga_ros.camera.depth import depth_of, median_under
from aga_ros.camera.rectification import rectify
from aga_ros.geometry.planes import Plane, find_planes
from aga_ros.geometry.solids import Solid, could_carry, fit_solid, support_of, surface_points
from aga_ros.imaging import sampled, scaled_size
from aga_ros.recognition.lengths import depth_from, length_of
from aga_ros.recognition.views import View
from aga_ros.records import Frame, Region
from aga_ros.settings import Settings

_CLOUD_SIDE = 128
_GROWN = 0.06
_STILL_UPRIGHT = np.cos(np.radians(5))
_AGREES, _FOLLOWED = 0.05, 0.1  # how far, in the log, the coarse depth may be off and may move


class Place(NamedTuple):
    """A depth image without a camera gives a depth, but no solid."""

    depth: float | None = None
    solid: Solid | None = None

    @property
    def is_flat(self) -> bool:
        return self.solid is not None and self.solid.is_flat


class Fix(NamedTuple):
    """A measured place, with the mask and the coarse depth that it was measured at."""

    place: Place
    region: Region
    coarse: float
    camera: object


class Scene:
    """`stereo_problem` says why a stereo pair's depth is withheld, if it is.

    `problems` has that and every other cause of a result being withheld, each with its fix.
    """

    def __init__(self, frame: Frame, settings: Settings, watch: StereoWatch | None = None) -> None:
        rectified, camera = rectify(frame), frame.camera
        self.stamp, self._range = frame.stamp, (settings.min_depth, settings.max_depth)
        self._intrinsics = camera.intrinsics if camera else None
        self.up = None if frame.up is None else np.asarray(frame.up)
        watch = watch or StereoWatch()
        self._depth = depth_of(rectified, *self._range, watch.nearest)
        self.stereo_problem = ""
        if rectified.grey_pair and camera and self._depth:
            self.stereo_problem = watch.check(
                rectified.grey_pair, camera.disparity_offset, self._depth.coarse
            )
        self.problems: list[str] = []
        if self.stereo_problem:
            self.withhold_depth(self.stereo_problem)
        self.camera = camera if self._depth else None
        # Attention reads only the shape of the relief, for which a usual lens is guess enough.
        focal = self._intrinsics.fx if self._intrinsics else 0.85 * rectified.rgb.shape[1]
        self.picture = Picture(
            rectified.rgb, self._depth.coarse if self._depth else None, focal, rectified.ignore
        )

    def withhold_depth(self, cause: str) -> None:
        """Nothing more is measured in this frame."""
        self._depth = None
        self.problems.append(f"no depth: {cause}")

    def locate(
        self,
        regions: Sequence[Region],
        others: Sequence[Region] = (),
        diameters: Sequence[float] = (),
    ) -> list[Place]:
        """`others` are the frame's other objects, which are no part of any plane either.

        `diameters` are the taught ones of the regions' objects, and infinite for a stranger.
        """
        depth, intrinsics = self._depth, self._intrinsics
        surfaces = [depth.measure(region) if depth else None for region in regions]
        if not (intrinsics and any(surfaces)):
            return [Place(surface.depth if surface else None) for surface in surfaces]
        planes = self._planes([*regions, *others])
        return [
            Place(surface.depth, fit_solid(surface, region, intrinsics, planes, self.up, bound))
            if surface
            else Place()
            for region, surface, bound in zip(regions, surfaces, diameters or repeat(np.inf))
        ]

    def fix(self, place: Place, region: Region) -> Fix:
        return Fix(place, region, median_under(self.picture.depth, region), self.camera)

    def followed(self, fix: Fix, region: Region) -> Place | None:
        """The place of a carried mask, from how the coarse depth moved. None if that cannot say."""
        place, coarse = fix.place, median_under(self.picture.depth, region)
        growth = max(abs(new / old - 1) for new, old in zip(region.box[2:], fix.region.box[2:]))
        if fix.camera != self.camera or growth > _GROWN:
            return None
        if np.isnan(coarse) and np.isnan(fix.coarse):
            is_still = region is fix.region and self._depth is not None
            return place if is_still or place.depth is None else None
        ratio = coarse / fix.coarse
        if not abs(np.log(ratio)) < _FOLLOWED:
            return None
        if place.depth is None:
            return place
        if abs(np.log(fix.coarse / place.depth)) > _AGREES:
            return place if region is fix.region else None
        depth, solid, lens = place.depth * ratio, place.solid, self._intrinsics
        if not self._range[0] <= depth <= self._range[1]:
            return None
        if not (solid and lens):
            return Place(depth)
        if self.up is not None and solid.axes[:, 2] @ self.up < _STILL_UPRIGHT:
            return None
        (x, y, z), move = solid.centre, (region.box.centre - fix.region.box.centre) / lens[:2]
        centre = np.array([x / z + move[0], y / z + move[1], 1]) * (z + depth - place.depth)
        return Place(depth, solid._replace(centre=centre))

    def points_of(self, region: Region) -> Array:
        """(N, 3) of the object's visible surface. Its outline, where depths mix, is left out."""
        surface = self._depth.measure(region) if self._depth else None
        if not (surface and self._depth and self._intrinsics):
            return np.empty((0, 3))
        size = scaled_size(region.pixels.shape, min(1, _CLOUD_SIDE / max(region.box[2:])))
        inner = cv2.erode(sampled(region.pixels, size).view(np.uint8), np.ones((3, 3), np.uint8))
        depths = np.where(inner, sampled(self._depth.around(region, region.box), size), np.nan)
        dense = surface._replace(depths=depths) if np.isfinite(depths).any() else surface
        return surface_points(dense, region.box, self._intrinsics)

    def coloured_points(self, region: Region) -> tuple[Array, Array]:
        points, rgb = self.points_of(region), self.picture.rgb
        pixels = self._intrinsics.pixels(points) if self._intrinsics else points[:, :2]
        x, y = np.round(pixels).astype(int).clip(0, np.subtract(rgb.shape[1::-1], 1)).T
        return points, rgb[y, x]

    def support(self, regions: Sequence[Region]) -> Plane | None:
        """The plane that most of these objects stand on; with none, the largest that faces up."""
        planes = self._planes(regions)
        clouds = [points for points in map(self.points_of, regions) if len(points)]
        chosen = [support_of(points, planes, self.up) for points in clouds]
        votes = [sum(support is plane for support in chosen) for plane in planes]
        options = [n for n, plane in enumerate(planes) if votes[n] or could_carry(plane, self.up)]
        return planes[max(options, key=votes.__getitem__)] if options else None

    def length_of(self, region: Region, min_coverage: float = 0.5) -> float:
        focal = self._intrinsics.fx if self._intrinsics else None
        return length_of(region, self.picture.depth, focal, min_coverage)

    def depth_from(self, length: float, region: Region) -> float | None:
        """The depth of an object of known length, if it is in the working range."""
        if not self._intrinsics:
            return None
        depth = depth_from(length, region, self._intrinsics.fx)
        return depth if self._range[0] <= depth <= self._range[1] else None

    def view_of(self, region: Region) -> View:
        depth = self._depth.around(region, View.window_around(region)) if self._depth else None
        return View.capture(self.picture.rgb, region, depth, self._intrinsics, self.stamp)

    def _planes(self, objects: Sequence[Region]) -> list[Plane]:
        if not (self._depth and self._intrinsics):
            return []
        (rows, columns), (height, width) = self._depth.coarse.shape, self.picture.rgb.shape[:2]
        reduced = self._intrinsics.resized(columns / width, rows / height)
        return find_planes(self._depth.coarse, reduced, objects, self.up)
