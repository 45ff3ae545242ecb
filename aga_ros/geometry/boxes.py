"""The oriented box around an object's visible surface."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.depth import Surface
from aga_ros.geometry.planes import Plane, thinnest_direction
from aga_ros.imaging import median, unit
from aga_ros.records import Box, Intrinsics, Region


@dataclass(frozen=True)
class BoxConfig:
    min_side: float = 0.005  # metres
    square: float = 0.85  # sides that are more alike leave the yaw ambiguous
    still_square: float = 0.75  # and along a track it stays so down to this
    trim: float = 1.5  # percent of the points, at each end of an axis, that may be stray
    corner_trim: float = 0.2  # the same for a diameter, whose ends are corners with few points
    contact: float = 0.02  # metres; across a wider gap an object does not touch a plane
    max_slope: float = 55.0  # degrees; a steeper plane is a wall, and carries nothing
    max_support_cost: float = 0.35  # about the metres between an object and its plane
    round_footprint: float = 1.12  # the ratio of areas within which every yaw fits alike
    flat_share: float = 0.65  # of the points, in a plane, for a shadow or a pattern
    flat_slack: float = 0.003  # metres from that plane, plus this times the length:
    flat_slack_growth: float = 0.015
    min_inliers: float = 0.8  # share of the points that a box cut to the taught size must hold
    # No side is longer than the taught diameter times this, plus the noise. One view hides a side.
    diameter_margin: float = 1.15
    diameter_noise: float = 0.01  # metres
    # A box gets its far end from the taught diameter if both of these say that it lacks one:
    short: float = 0.75  # its diagonal is a smaller share of that diameter,
    receding: float = 0.15  # and its side along the line of sight is a larger share
    same_axis: float = 0.95  # the cosine within which a seen z is a posed model's axis
    outline_slack: float = 0.015  # metres by which what is seen may exceed a posed model


CONFIG = BoxConfig()
_YAWS = np.radians(np.arange(0, 90, 2.0))
_DIRECTIONS = unit(np.array([*product((-2, -1, 0, 1, 2), (-2, -1, 0, 1, 2), (0, 1, 2))], float))


class OrientedBox(NamedTuple):
    """In the optical frame. The columns of `axes` are the box's x, y and z.

    `is_flat` says that the surface lies in one of the scene's planes.
    """

    centre: Array
    axes: Array
    size: Array
    covariance: Array
    yaw_ambiguous: bool
    is_flat: bool


def fit_box(
    surface: Surface,
    region: Region,
    intrinsics: Intrinsics,
    planes: Sequence[Plane],
    up: Array | None = None,
    taught_diameter: float = np.inf,
) -> OrientedBox:
    """Its z is `up` if that is known, unless the object stands on a slope.

    The taught size drops a few points that lie beyond it, and adds a far end that was not measured.
    """
    points = surface_points(surface, region.box, intrinsics)
    support = support_of(points, planes, up)
    if up is None or (support and not support.is_level(up)):
        up = support.normal if support else thinnest_direction(points)
    axes = _upright_axes(points, up)
    if (inliers := _within_diameter(points @ axes, taught_diameter)) is not None:
        points = points[inliers]
        axes = _upright_axes(points, up)
    low, high = extent_of(points @ axes)
    # The samples are pixel centres, so the outline lies half a sample farther out.
    margin = 0.5 * surface.depth * region.box.w / surface.depths.shape[1] / intrinsics.fx
    low, high = low - margin, high + margin
    if support:
        foot = axes @ [*(low[:2] + high[:2]) / 2, low[2]]
        gap = float(support.heights(foot))
        low[2] -= gap if gap < CONFIG.contact else 0
    added = np.zeros(3)
    if not region.reaches_edge:
        added = _far_end(high - low, points.mean(axis=0) @ axes, taught_diameter)
        low, high = low + np.minimum(added, 0), high + np.maximum(added, 0)
    size = np.maximum(high - low, CONFIG.min_side)
    centre = axes @ (low + size / 2)
    if size[1] > size[0]:
        axes, size = np.stack([axes[:, 1], -axes[:, 0], up], axis=1), size[[1, 0, 2]]
    if axes[0, 0] < 0:
        axes = axes * [-1, -1, 1]
    depth_error = float(np.hypot(surface.error, np.abs(added).max() / 4))
    covariance = _covariance(centre, size, depth_error, supported=support is not None)
    # The wider a patch, the more a small error in the plane's tilt lifts it.
    slack = CONFIG.flat_slack + CONFIG.flat_slack_growth * size[0]
    is_flat = any(
        plane.is_large and np.mean(np.abs(plane.heights(points)) < slack) > CONFIG.flat_share
        for plane in planes
    )
    return OrientedBox(
        centre, axes, size, covariance, bool(size[1] > CONFIG.square * size[0]), is_flat
    )


def completed(
    seen: OrientedBox, corners: Array, covariance: Array, diameter: float, up: Array | None
) -> OrientedBox:
    """Returns the box around a posed model's (8, 3) corners, standing as the `seen` one does.

    It grows by what is seen beyond them, unless that contradicts the taught diameter.
    """
    edges = corners[[4, 2, 1]] - corners[0]
    cosines = unit(edges) @ seen.axes[:, 2]
    row = np.abs(cosines).argmax()
    # Without gravity, what is seen tilts with each occluder, and the model does not.
    if up is None and abs(cosines[row]) > CONFIG.same_axis:
        up = unit(edges[row] * cosines[row])
    else:
        up = seen.axes[:, 2]
    level = edges - np.outer(edges @ up, up)
    x = unit(level[np.linalg.norm(level, axis=1).argmax()])
    x = x if x @ seen.axes[:, 0] >= 0 else -x
    axes = np.stack([x, np.cross(up, x), up], axis=1)
    coordinates = corners @ axes
    if seen.size.max() <= longest_side(diameter):
        # Its faces' middles, since its corners are mostly empty.
        reach = (seen.axes * np.maximum(seen.size / 2 - CONFIG.outline_slack, 0)).T
        coordinates = np.vstack([coordinates, (seen.centre + np.vstack([reach, -reach])) @ axes])
    low, high = coordinates.min(axis=0), coordinates.max(axis=0)
    centre, size = axes @ (low + high) / 2, high - low
    covariance = covariance + _covariance(centre, size, 0, supported=True)
    return OrientedBox(
        centre, axes, size, covariance, bool(size[1] > CONFIG.square * size[0]), False
    )


def nearest_equivalent(box: OrientedBox, axes: Array, was_ambiguous: bool = False) -> OrientedBox:
    """The same box, with its axes named so that they lie closest to `axes`."""
    if was_ambiguous and box.size[1] > CONFIG.still_square * box.size[0]:
        box = box._replace(yaw_ambiguous=True)
    x, y, z = box.axes.T
    options = [box, box._replace(axes=np.stack([-x, -y, z], axis=1))]
    if box.yaw_ambiguous:
        size = box.size[[1, 0, 2]]
        options += [
            box._replace(axes=np.stack([s * y, -s * x, z], axis=1), size=size) for s in (1, -1)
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


def support_of(points: Array, planes: Sequence[Plane], up: Array | None = None) -> Plane | None:
    """Returns the plane that the object stands on, or on which the pile under it does."""
    centre, best, least = points.mean(axis=0), None, CONFIG.max_support_cost
    for plane in planes:
        lowest, bottom, top = _quantiles(plane.heights(points), 0.5, 5, 95)
        if top < -0.01 or bottom < -0.02 - 0.3 * top:
            continue
        is_plausible = lowest < CONFIG.contact if up is None else _is_slope(plane, planes, up)
        if not (could_carry(plane, up) or is_plausible):
            continue
        foot = centre - plane.heights(centre) * plane.normal
        (aside,) = _quantiles(np.linalg.norm(plane.points - foot, axis=1), 2)
        # Cameras are mostly upright, so a surface that faces up in the picture is likelier.
        cost = abs(bottom) + 0.3 * aside + (0.05 * plane.normal[1] if up is None else 0)
        if cost < least:
            best, least = plane, cost
    return best


def could_carry(plane: Plane, up: Array | None) -> bool:
    """Whether the plane is level or, without `up`, does not face down in the picture."""
    return bool(plane.normal[1] <= 0.5) if up is None else plane.is_level(up)


def _is_slope(plane: Plane, planes: Sequence[Plane], up: Array) -> bool:
    """Whether it is a ramp, or a table that a camera sees whose tilt is missing from TF."""
    is_gentle = plane.normal @ up > np.cos(np.radians(CONFIG.max_slope))
    return bool(is_gentle and plane is planes[0] and plane.is_large)


def diameter_of(points: Array) -> float:
    """Returns the points' largest extent in any direction, less the stray ones."""
    low, high = _quantiles(points @ _DIRECTIONS.T, CONFIG.corner_trim, 100 - CONFIG.corner_trim)
    return float((high - low).max())


def longest_side(taught_diameter: float) -> float:
    """Returns the longest side that a box around an object of this diameter can have."""
    return CONFIG.diameter_margin * taught_diameter + CONFIG.diameter_noise


def _within_diameter(coordinates: Array, taught_diameter: float) -> Array | None:
    """Returns which points to keep, or None if they all fit or too many do not."""
    if taught_diameter == np.inf:
        return None
    low, high = extent_of(coordinates)
    inliers = np.ones(len(coordinates), bool)
    for values in coordinates.T[high - low > longest_side(taught_diameter)]:
        ordered = np.sort(values)
        counts = np.searchsorted(ordered, ordered + taught_diameter) - np.arange(len(ordered))
        start = ordered[counts.argmax()]
        inliers &= (start <= values) & (values <= start + taught_diameter)
    return inliers if CONFIG.min_inliers <= inliers.mean() < 1 else None


def _far_end(size: Array, sight: Array, taught_diameter: float) -> Array:
    """Returns what to add to the box's sides, signed. A side seen at a graze is easily lost."""
    side, added = int(np.abs(sight).argmax()), np.zeros(3)
    is_short = np.linalg.norm(size) < CONFIG.short * taught_diameter
    if is_short and size[side] > CONFIG.receding * taught_diameter:
        whole = np.sqrt(taught_diameter**2 - size @ size + size[side] ** 2)
        added[side] = np.copysign(whole - size[side], sight[side])
    return added


def extent_of(coordinates: Array) -> Array:
    """Returns the lowest and the highest of (N, 3) coordinates, less the stray ones."""
    return _quantiles(coordinates, CONFIG.trim, 100 - CONFIG.trim)


def _quantiles(values: Array, *percents: float) -> Array:
    places = [round(percent / 100 * (len(values) - 1)) for percent in percents]
    return np.partition(values, places, axis=0)[places]


def _upright_axes(points: Array, up: Array) -> Array:
    """The axes about `up` that give the smallest footprint."""
    right = unit(np.cross([0, 1e-3, 1], up))
    right = right if right[0] >= 0 else -right
    level = np.stack([right, np.cross(up, right)], axis=1)
    flat = (points @ level)[:: len(points) // 400 + 1]
    turns = np.concatenate([_YAWS, _YAWS + np.pi / 2])
    along = np.stack([np.cos(turns), np.sin(turns)], axis=1) @ flat.T
    stray = int(len(flat) * CONFIG.trim / 100)
    along.partition([stray, -1 - stray], axis=1)
    first, second = np.split(along[:, -1 - stray] - along[:, stray] + CONFIG.min_side, 2)
    areas = first * second
    # Around a round object every yaw fits alike, and noise would choose a new one in each frame.
    yaw = 0.0 if areas.max() < CONFIG.round_footprint * areas.min() else _YAWS[np.argmin(areas)]
    x = level @ [np.cos(yaw), np.sin(yaw)]
    return np.stack([x, np.cross(up, x), up], axis=1)


def _covariance(centre: Array, size: Array, depth_error: float, supported: bool) -> Array:
    """Along the line of sight, the depth's error and the unseen far side add to the outline's."""
    sight, typical = unit(centre), float(size.mean())
    across = 0.003 + 0.1 * typical
    along = np.hypot(depth_error, (0.12 if supported else 0.25) * typical)
    return across**2 * np.eye(3) + along**2 * np.outer(sight, sight)
