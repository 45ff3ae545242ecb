"""The oriented box around an object's visible surface."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.depth import Surface
from aga_ros.geometry.planes import Plane, thinnest_direction
from aga_ros.imaging import median, unit
from aga_ros.records import Box, Intrinsics

_LEAST_SIDE = 0.005
_SQUARE, _STILL_SQUARE = 0.85, 0.75  # sides more alike leave the yaw ambiguous, or keep it so
_TRIM = 1.5  # percent of the points, at each end of an axis, that may be stray
_YAWS = np.radians(np.arange(0, 90, 2.0))


class Solid(NamedTuple):
    """In the optical frame. The columns of `axes` are the box's x, y and z.

    `is_flat` says that the surface lies in one of the scene's planes.
    """

    centre: Array
    axes: Array
    size: Array
    covariance: Array
    yaw_ambiguous: bool
    is_flat: bool

    @property
    def quaternion(self) -> tuple[float, ...]:
        """xyzw. SciPy's conversion would take as long as carrying the object does."""
        turn = cv2.Rodrigues(self.axes)[0].ravel()
        half = float(np.linalg.norm(turn)) / 2
        return (*(turn * np.sinc(half / np.pi) / 2).tolist(), float(np.cos(half)))


def fit_solid(surface: Surface, box: Box, intrinsics: Intrinsics, planes: Sequence[Plane]) -> Solid:
    points = surface_points(surface, box, intrinsics)
    support = support_of(points, planes)
    up = support.normal if support else thinnest_direction(points)
    axes = _upright_axes(points, up)
    low, high = _quantiles(points @ axes, _TRIM, 100 - _TRIM)
    # The samples are pixel centres, so the outline lies half a sample farther out.
    margin = 0.5 * surface.depth * box.w / surface.depths.shape[1] / intrinsics.fx
    low, high = low - margin, high + margin
    if support and _rests_on(low[2] + support.offset, high[2] + support.offset):
        low[2] = -support.offset
    size = np.maximum(high - low, _LEAST_SIDE)
    centre = axes @ (low + size / 2)
    if size[1] > size[0]:
        axes, size = np.stack([axes[:, 1], -axes[:, 0], up], axis=1), size[[1, 0, 2]]
    if axes[0, 0] < 0:
        axes = axes * [-1, -1, 1]
    covariance = _covariance(centre, size, surface.error, supported=support is not None)
    # The wider a patch, the more a small error in the plane's tilt lifts it.
    slack = 0.003 + 0.015 * size[0]
    is_flat = any(np.mean(np.abs(plane.heights(points)) < slack) > 0.65 for plane in planes)
    return Solid(centre, axes, size, covariance, bool(size[1] > _SQUARE * size[0]), is_flat)


def nearest_equivalent(solid: Solid, axes: Array, was_ambiguous: bool = False) -> Solid:
    """The same box, with its axes named so that they lie closest to `axes`."""
    if was_ambiguous and solid.size[1] > _STILL_SQUARE * solid.size[0]:
        solid = solid._replace(yaw_ambiguous=True)
    x, y, z = solid.axes.T
    options = [solid, solid._replace(axes=np.stack([-x, -y, z], axis=1))]
    if solid.yaw_ambiguous:
        size = solid.size[[1, 0, 2]]
        options += [
            solid._replace(axes=np.stack([s * y, -s * x, z], axis=1), size=size) for s in (1, -1)
        ]
    return max(options, key=lambda option: float(np.sum(option.axes * axes)))


def surface_points(surface: Surface, box: Box, intrinsics: Intrinsics) -> Array:
    """(N, 3), without the depths that lie too far from the rest to be the object's."""
    height, width = surface.depths.shape
    grid = intrinsics.cropped(box.x, box.y).resized(width / box.w, height / box.h)
    rows, columns = np.nonzero(np.isfinite(surface.depths))
    depths = surface.depths[rows, columns]
    offsets = np.abs(depths - surface.depth)
    near = offsets <= 4 * median(offsets) + 0.15 * surface.depth * max(box[2:]) / intrinsics.fx
    return grid.points(columns[near], rows[near], depths[near].astype(float))


def support_of(points: Array, planes: Sequence[Plane]) -> Plane | None:
    """The plane that the object stands on, or on which the pile under it does."""
    centre, best, least = points.mean(axis=0), None, 0.35
    for plane in planes:
        bottom, top = _quantiles(plane.heights(points), 5, 95)
        if top < -0.01 or bottom < -0.02 - 0.3 * top or plane.normal[1] > 0.5:
            continue
        foot = centre - plane.heights(centre) * plane.normal
        (aside,) = _quantiles(np.linalg.norm(plane.points - foot, axis=1), 2)
        # Cameras are mostly upright, so a surface that faces up in the picture is likelier.
        cost = abs(bottom) + 0.3 * aside + 0.05 * plane.normal[1]
        if cost < least:
            best, least = plane, cost
    return best


def _quantiles(values: Array, *percents: float) -> Array:
    places = [round(one / 100 * (len(values) - 1)) for one in percents]
    return np.partition(values, places, axis=0)[places]


def _rests_on(bottom: float, top: float) -> bool:
    """The underside is never seen, and a neighbour often hides the foot."""
    return bottom < max(0.025, 0.4 * top)


def _upright_axes(points: Array, up: Array) -> Array:
    """The axes about `up` that give the smallest footprint."""
    right = unit(np.cross([0, 1e-3, 1], up))
    right = right if right[0] >= 0 else -right
    level = np.stack([right, np.cross(up, right)], axis=1)
    flat = (points @ level)[:: len(points) // 400 + 1]
    turns = np.concatenate([_YAWS, _YAWS + np.pi / 2])
    along = np.stack([np.cos(turns), np.sin(turns)], axis=1) @ flat.T
    stray = int(len(flat) * _TRIM / 100)
    along.partition([stray, -1 - stray], axis=1)
    first, second = np.split(along[:, -1 - stray] - along[:, stray] + _LEAST_SIDE, 2)
    areas = first * second
    # Around a round object every yaw fits alike, and noise would choose a new one in each frame.
    yaw = 0.0 if areas.max() < 1.12 * areas.min() else _YAWS[np.argmin(areas)]
    x = level @ [np.cos(yaw), np.sin(yaw)]
    return np.stack([x, np.cross(up, x), up], axis=1)


def _covariance(centre: Array, size: Array, depth_error: float, supported: bool) -> Array:
    """Along the line of sight, the depth's error and the unseen far side add to the outline's."""
    sight, typical = unit(centre), float(size.mean())
    across = 0.003 + 0.1 * typical
    along = np.hypot(depth_error, (0.12 if supported else 0.25) * typical)
    return across**2 * np.eye(3) + along**2 * np.outer(sight, sight)
