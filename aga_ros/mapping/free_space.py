"""Tests whether the camera sees through the place of an object."""

from __future__ import annotations

import copy
import math

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.scene import Scene
from aga_ros.geometry.rigid import inverse, transformed
from aga_ros.imaging import sampled
from aga_ros.mapping.config import CONFIG

_LEAST_PIXELS = 8  # across an object in the coarse depth map
_NOISE, _NOISE_GROWTH = 0.006, 0.008  # metres, and times the depth squared
_DISPARITY_NOISE = 1.0  # pixels
_MOST_STEPS = 8  # from the expected place to the farthest one that is tried
_RING = np.column_stack([f(np.arange(16) * np.pi / 8) for f in (np.cos, np.sin, np.zeros_like)])


class FreeSpace:
    """The space between a camera and the surfaces that it measures in one frame."""

    def __init__(self, scene: Scene, camera_pose: Array) -> None:
        assert scene.depth and scene.intrinsics
        is_stereo = bool(scene.images and scene.images.grey_pair)
        # A copy, so that the scene's own map does not become a rough one.
        source = copy.deepcopy(scene.depth) if is_stereo else scene.depth
        source.allow_rough(0)
        self._depths = source.coarse
        (rows, columns), (height, width) = self._depths.shape, scene.picture.rgb.shape[:2]
        self._intrinsics = scene.intrinsics.resized(columns / width, rows / height)
        # The nearest of each pixel's neighbours counts, since depth is unreliable at an outline.
        self._nearest = cv2.erode(np.nan_to_num(self._depths), np.ones((3, 3), np.uint8))
        if scene.picture.ignore is not None:
            self._nearest[sampled(scene.picture.ignore, (columns, rows))] = 0
        self._pose, self._to_camera, self._growth = camera_pose, inverse(camera_pose), _NOISE_GROWTH
        self._least_depth = scene.depth_range[0]
        if is_stereo and scene.camera and scene.camera.baseline:
            self._growth = _DISPARITY_NOISE / (scene.intrinsics.fx * scene.camera.baseline)

    def is_empty(self, points: Array, size: Array, bottom: float, radius: float) -> bool:
        """Tells whether an object with these surface points would be seen through.

        The localisation may be off by `radius`, so that must hold wherever within that radius the
        object might stand. It fails where the place is hidden, too far away or out of view.
        """
        centre = points.mean(axis=0)
        depth = transformed(self._to_camera, centre)[2]
        if depth < self._least_depth or size.max() * self._intrinsics.fx < _LEAST_PIXELS * depth:
            return False
        points = np.add(points, [0, 0, self._rise(np.append(centre[:2], bottom), size, radius)])
        if not self._are_seen_through(points[None])[0]:
            return False
        # The steps are short enough that a narrow object cannot stand between two of them.
        steps = min(math.ceil(radius / max(size[1] / 3, 0.008)), _MOST_STEPS)
        grid = (np.indices((2 * steps + 1,) * 2).reshape(2, -1).T / steps - 1) * radius
        shifts = np.pad(grid[np.hypot(*grid.T) <= 1.05 * radius], ((0, 0), (0, 1)))
        return bool(self._are_seen_through(points + shifts[:, None]).all())

    def _are_seen_through(self, points: Array) -> Array:
        """Takes (places, points, 3) in the map frame, and answers for each place."""
        seen = transformed(self._to_camera, points)
        depths = seen[..., 2]
        beyond = self._looked_up(self._nearest, seen) - depths > _NOISE + self._growth * depths**2
        return np.asarray(beyond.mean(axis=1) >= CONFIG.seen_through)

    def _rise(self, foot: Array, size: Array, radius: float) -> float:
        """Returns how far the surface around an object's foot lies above its remembered height.

        An occluder would raise it, so it may only rise a little.
        """
        ring = transformed(self._to_camera, foot + _RING * (size[0] / 2 + 0.02))
        measured = ring * (self._looked_up(self._depths, ring) / ring[:, 2])[:, None]
        heights = transformed(self._pose, measured[measured[:, 2] > 0])[:, 2] - foot[2]
        heights = heights[np.abs(heights) < radius + 0.01]
        return min(float(np.median(heights)), 0.01) if len(heights) > len(ring) // 3 else 0.0

    def _looked_up(self, depths: Array, points: Array) -> Array:
        """Returns a depth map's values where optical-frame points fall, and 0 outside it."""
        ahead = np.maximum(points, [-np.inf, -np.inf, 1e-3])
        x, y = np.moveaxis(np.rint(self._intrinsics.pixels(ahead)).astype(int), -1, 0)
        inside = (x >= 0) & (y >= 0) & (x < depths.shape[1]) & (y < depths.shape[0])
        return np.where(inside, depths[y * inside, x * inside], 0)
