"""Measures where a scene's masks are: their depths and oriented boxes, and what they stand on."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.scene import Scene
from aga_ros.geometry.boxes import OrientedBox, could_carry, fit_box, support_of
from aga_ros.geometry.clouds import points_of
from aga_ros.geometry.planes import Plane, find_planes
from aga_ros.records import Region


class Location(NamedTuple):
    """A depth image without a camera gives a depth, but no box."""

    depth: float | None = None
    box: OrientedBox | None = None

    @property
    def is_flat(self) -> bool:
        return self.box is not None and self.box.is_flat


def locate(
    scene: Scene,
    regions: Sequence[Region],
    others: Sequence[Region] = (),
    diameters: Sequence[float] = (),
) -> list[Location]:
    """Returns each region's location.

    `others` are the frame's other objects, which are no part of any plane either. `diameters` are
    the taught ones of the regions' objects, and infinite for a stranger.
    """
    depth, intrinsics = scene.depth, scene.intrinsics
    surfaces = [depth.measure(region) if depth else None for region in regions]
    if not (intrinsics and any(surfaces)):
        return [Location(surface.depth if surface else None) for surface in surfaces]
    planes = _planes(scene, [*regions, *others])
    return [
        Location(surface.depth, fit_box(surface, region, intrinsics, planes, scene.up, diameter))
        if surface
        else Location()
        for region, surface, diameter in zip(regions, surfaces, diameters or repeat(np.inf))
    ]


def support_plane(
    scene: Scene, regions: Sequence[Region], is_wanted: Callable[[Array], Array] | None = None
) -> Plane | None:
    """Returns the plane that most of these objects stand on, or else the largest that faces up.

    `is_wanted` takes (N, 3) points in the optical frame, and says which may be part of a plane.
    """
    planes = _planes(scene, regions, is_wanted)
    clouds = [points_of(scene, region) for region in regions]
    chosen = [support_of(points, planes, scene.up) for points in clouds if len(points)]
    votes = [sum(support is plane for support in chosen) for plane in planes]
    options = [n for n, plane in enumerate(planes) if votes[n] or could_carry(plane, scene.up)]
    return planes[max(options, key=votes.__getitem__)] if options else None


def _planes(
    scene: Scene, objects: Sequence[Region], is_wanted: Callable[[Array], Array] | None = None
) -> list[Plane]:
    if not (scene.depth and scene.intrinsics):
        return []
    (rows, columns), (height, width) = scene.depth.coarse.shape, scene.picture.rgb.shape[:2]
    reduced = scene.intrinsics.resized(columns / width, rows / height)
    depth = scene.depth.coarse
    if is_wanted:
        y, x = np.indices(depth.shape)
        points = reduced.points(x, y, depth).reshape(-1, 3)
        depth = np.where(is_wanted(points).reshape(depth.shape), depth, np.nan)
    return find_planes(depth, reduced, objects, scene.up)
