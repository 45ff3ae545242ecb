"""Redraws a depth image or a point cloud as another camera sees it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.records import Box, Intrinsics

_NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class RegistrationConfig:
    same_surface: float = 1.03  # the ratio of depths within which a pixel is no crack in a surface
    nearest: float = 0.05  # metres; no depth camera measures nearer
    widest_spacing: float = 8  # pixels between a cloud's points, up to which the gaps are filled


CONFIG = RegistrationConfig()


@dataclass(frozen=True)
class Pinhole:
    """The geometry of an undistorted image. `size` is its width and height."""

    intrinsics: Intrinsics
    size: tuple[int, int]

    def resized(self, size: tuple[int, int]) -> Pinhole:
        scales = size[0] / self.size[0], size[1] / self.size[1]
        return Pinhole(self.intrinsics.resized(*scales), size)

    def scaled(self, scale: float) -> Pinhole:
        return self.resized((math.ceil(scale * self.size[0]), math.ceil(scale * self.size[1])))


def register(depth: Array, source: Pinhole, target: Pinhole, pose: Array | None = None) -> Array:
    """Returns float32 metres for the target's pixels, with 0 or NaN for holes.

    `pose` is a (3, 4) array that takes the source's points to the target's frame, or None if the
    two share a frame. Where points fall on one pixel, the nearest is kept.
    """
    if pose is None:
        return _resampled(depth, source, target)
    # Points that are spread over finer pixels than their own would leave gaps between them.
    scale = min(
        1, source.intrinsics.fx / target.intrinsics.fx, source.intrinsics.fy / target.intrinsics.fy
    )
    coarse = target.scaled(scale)
    return _filled(_projected(depth, source, coarse, tuple(pose.ravel())), coarse, target)


def depth_of_points(points: Array, target: Pinhole) -> Array:
    """Returns float32 metres for the target's pixels, with 0 for holes.

    `points` is (3, N), in the target's frame. They come row by row, as a camera measures them, so
    the distance from one to the next tells how many pixels each of them covers.
    """
    x, y, z = points.compress(points[2] > CONFIG.nearest, axis=1)
    nearness, (fx, fy, _, _) = 1 / z, target.intrinsics
    x, y = x * nearness, y * nearness
    steps = np.hypot(fx * (x[1::64] - x[:-1:64]), fy * (y[1::64] - y[:-1:64]))
    spacing = round(float(np.median(steps)), 2) if steps.size else 1
    coarse = target.scaled(1 / min(max(spacing, 1), CONFIG.widest_spacing))
    fx, fy, cx, cy = coarse.intrinsics
    x, y = fx * x + (cx + 0.5), fy * y + (cy + 0.5)
    return _filled(_nearest(x, y, nearness, nearness > 0, coarse.size), coarse, target)


def _filled(nearness: Array, coarse: Pinhole, target: Pinhole) -> Array:
    """Turns the inverse depths of the coarse pixels into metres for the target's pixels."""
    nearness = _without_cracks(nearness)
    metres = np.divide(1, nearness, out=np.zeros_like(nearness), where=nearness > 0)
    return _resampled(metres, coarse, target)


def _resampled(depth: Array, source: Pinhole, target: Pinhole) -> Array:
    """Takes the nearest pixel, since a mean of two surfaces lies on neither."""
    if source == target:
        return depth
    old, new = source.intrinsics, target.intrinsics
    x, y = old.fx / new.fx, old.fy / new.fy
    # The hundredth settles a tie inwards, so that the last row and column get a depth too.
    back = np.array([[x, 0, old.cx - x * new.cx - 0.01], [0, y, old.cy - y * new.cy - 0.01]])
    return cv2.warpAffine(depth, back, target.size, flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP)


def _projected(depth: Array, source: Pinhole, target: Pinhole, pose: tuple[float, ...]) -> Array:
    """Returns the inverse depth of the nearest point in each pixel, and 0 where none falls."""
    window, rays, shift = _projection(source, target, pose)
    depth = depth[window]
    with np.errstate(all="ignore"):
        x, y, nearness = (ray * depth + offset for ray, offset in zip(rays, shift))
        np.reciprocal(nearness, out=nearness)
        x *= nearness
        y *= nearness
        return _nearest(x, y, nearness, (depth > 0) & (nearness > 0), target.size)


def _nearest(x: Array, y: Array, nearness: Array, is_valid: Array, size: tuple[int, int]) -> Array:
    """Returns an image of the greatest nearness in each pixel. x and y count from its corner."""
    width, height = size
    is_seen = is_valid & (x >= 0) & (x < width) & (y >= 0) & (y < height)
    places = y[is_seen].astype(np.intp) * width + x[is_seen].astype(np.intp)
    nearness, buffer = nearness[is_seen], np.zeros(height * width, np.float32)
    while places.size:  # np.maximum.at is many times slower before NumPy 1.25
        buffer[places] = nearness
        overwritten = np.flatnonzero(buffer[places] < nearness)
        places, nearness = places[overwritten], nearness[overwritten]
    return buffer.reshape(height, width)


@lru_cache(maxsize=2)
def _projection(
    source: Pinhole, target: Pinhole, pose: tuple[float, ...]
) -> tuple[tuple[slice, slice], Array, Array]:
    """Returns the window of the source that the target can see, with its rays and their origin.

    A pixel lands at `rays * depth + origin`, in homogeneous pixels that count from the corner.
    """
    fx, fy, cx, cy = target.intrinsics
    matrix = np.array([[fx, 0, cx + 0.5], [0, fy, cy + 0.5], [0, 0, 1]]) @ np.reshape(pose, (3, 4))
    y, x = np.indices(source.size[::-1])
    rays = source.intrinsics.points(x, y, np.ones(x.shape)) @ matrix[:, :3].T
    ends = np.stack([rays, CONFIG.nearest * rays + matrix[:, 3]])
    with np.errstate(all="ignore"):
        pixels = ends[..., :2] / ends[..., 2:]
    is_visible = ((pixels.max(axis=0) >= 0) & (pixels.min(axis=0) < target.size)).all(axis=-1)
    window = Box(*cv2.boundingRect(is_visible.view(np.uint8))).slices
    planes = np.ascontiguousarray(np.moveaxis(rays[window], -1, 0), np.float32)
    return window, planes, matrix[:, 3].astype(np.float32)


def _without_cracks(nearness: Array) -> Array:
    """Closes the thin gaps that rounding leaves in a surface, where what lies behind would show."""
    closed = cv2.morphologyEx(nearness, cv2.MORPH_CLOSE, _NEIGHBOURS)
    return np.where(closed > CONFIG.same_surface * nearness, closed, nearness)
