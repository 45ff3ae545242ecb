"""A rigid body that is followed by aligning its surfels: one object, or the whole scene."""

from __future__ import annotations

import math
from functools import cached_property, lru_cache
from types import ModuleType
from typing import NamedTuple

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.depth import Surface
from aga_ros.camera.picture import Picture
from aga_ros.camera.scene import Scene
from aga_ros.geometry.rigid import matrix_of
from aga_ros.imaging import median, sampled, scaled_size, unit
from aga_ros.records import Box, Region
from aga_ros.tracking.config import CONFIG
from aga_ros.tracking.pyramid import LEVELS, Pyramid

_NO_MAP = np.empty(0)
_OBJECT_SURFELS = 200
_GRID_SIDE = 48  # cells along an object's longer side, from which its surfels are drawn
_OBJECT_PIXELS = 28  # across an object, at the finest level that it is aligned on


@lru_cache(maxsize=None)
def kernels() -> ModuleType:
    """Returns the compiled alignment, which is slow to import."""
    from aga_ros.geometry.kernels import surfels

    return surfels


def load_kernels() -> None:
    """Compiles the alignment or loads it from the cache, so that no frame has to wait for that."""
    picture = Picture(np.zeros((16, 16, 3), np.uint8), focal=16)
    pyramid = Pyramid(Scene(picture, None, None, None, None, None, (0, 1)))
    region = Region(Box(0, 0, 8, 8), np.ones((8, 8), bool), pyramid.shape)
    body = ObjectBody(pyramid, region, None, 1.0)
    moved = body.aligned(pyramid, body.start.pose, body.start.light, 0.0)
    body.mask(pyramid, moved._replace(pixels=moved.pixels + 1))


class Fit(NamedTuple):
    """How well a body's surfels agree with a frame.

    `visible` is the share of the surfels that are neither occluded nor outside the picture. Of
    those, the share `matched` have their colour, and the share `ranged` have a measured depth.
    `correlation` compares the colours' pattern. `depth` is the median of the measured depths, and
    `depth_gap` says by how much they lie behind the surfels. Whatever is nearer than `occluder`
    hides a part of the body; it is 0 if nothing does.
    """

    matched: float
    correlation: float
    visible: float
    ranged: float
    depth: float
    depth_gap: float
    occluder: float

    @property
    def quality(self) -> float:
        """From 0 to 1. A plain background may match many colours, but not their pattern."""
        return min(self.matched, math.sqrt(max(self.correlation, 0)))


class Alignment(NamedTuple):
    """Where a body is in one frame. `pose` is that of its centre, in the camera's frame.

    `light` holds the factors by which its colours have changed. `pixels` and `states` say where
    each surfel falls in the picture, and whether it matches there.
    """

    pose: Array
    light: Array
    fit: Fit
    pixels: Array
    states: Array


class Body:
    """Surfels that were sampled in one frame. `start` is their alignment with that frame.

    `depths` is a grid that spans `box`, and `cells` says which of its cells belong to the body.
    Where the depth is NaN, the surfel is put at the usual depth of the others, or else at `guess`.
    The body is aligned from coarse levels of the pyramid down to `level`.

    The class attributes suit a whole scene. `geometry.kernels.surfels` describes them.
    """

    aligned_surfels = 400  # the others only show where the scene has changed
    light_step = 8.0  # a lamp may come on
    stiffness = 300.0
    tolerance = 28.0

    def __init__(
        self,
        pyramid: Pyramid,
        box: Box,
        depths: Array,
        cells: Array,
        count: int,
        level: int,
        guess: float = 1.0,
    ) -> None:
        is_known, self.level = np.isfinite(depths), level
        self.has_depth = bool(is_known[cells].any())
        usual = median(depths[is_known & cells]) if self.has_depth else guess
        filled = np.pad(np.where(is_known, depths, usual), 2, mode="edge")
        # In a random order, so that the first few are a fair sample of all.
        places = np.random.default_rng(0).permutation(np.flatnonzero(cells))[:count]
        rows, columns = np.divmod(places, cells.shape[1])
        # Each surfel's own cell, and then the cells to its right, left, bottom and top.
        x, y = columns + np.array([[0, 2, -2, 0, 0]]).T, rows + np.array([[0, 0, 0, 2, -2]]).T
        u = (x + 0.5) * (box.w / cells.shape[1]) + box.x - 0.5
        v = (y + 0.5) * (box.h / cells.shape[0]) + box.y - 0.5
        points, right, left, below, above = pyramid.intrinsics.points(u, v, filled[y + 2, x + 2])
        normals = unit(np.cross(unit(right - left), unit(below - above)))
        normals *= is_known[rows, columns, None]
        if pyramid.depth.size > 1:
            # The grid is smoothed. With the pixels' own depths, the surfels fit their frame.
            measured = pyramid.depth[(v[0] + 0.5).astype(int), (u[0] + 0.5).astype(int)]
            is_own = np.abs(measured / points[:, 2] - 1) < CONFIG.max_depth_gap
            points = points * np.where(is_own, measured / points[:, 2], 1)[:, None]
            normals *= is_own[:, None]
        colours = _colours(pyramid, np.column_stack([u[0], v[0]]), points[:, 2], level)
        centre = points.mean(axis=0)
        self._surfels = points - centre, normals, colours
        self.start = self.compared(pyramid, matrix_of(np.eye(3), centre), np.ones(4), 0.0)

    @cached_property
    def measured_points(self) -> Array:
        """The surfels that have a measured depth, in the body's own frame."""
        points, normals, _ = self._surfels
        return np.asarray(points[normals.any(axis=1)])

    def aligned(
        self, pyramid: Pyramid, pose: Array, light: Array, speed: float, levels: int = 2
    ) -> Alignment:
        """Returns the alignment that is reached from this guess, on this many levels.

        `speed` is the pixels by which the body has moved since the last frame, which blur it.
        """
        guess, pose, light = pose[:2, 3], pose.copy(), light.copy()
        count = min(self.aligned_surfels, len(self._surfels[0]))
        coarsest, limits = min(self.level + levels, LEVELS) - 1, (self.light_step, self.stiffness)
        view, camera = pyramid.view, pyramid.camera
        kernels().align(
            pose, light, self._surfels, count, view, camera, coarsest, self.level, *limits
        )
        surprise = math.dist(guess, pose[:2, 3]) * pyramid.intrinsics.fx / max(pose[2, 3], 0.01)
        return self.compared(pyramid, pose, light, max(speed, surprise))

    def compared(self, pyramid: Pyramid, pose: Array, light: Array, speed: float) -> Alignment:
        """Returns how well the surfels fit the frame at exactly this pose."""
        view, camera, limits = pyramid.view, pyramid.camera, (speed / 4, self.tolerance)
        fit, pixels, states = kernels().compare(
            pose, light, self._surfels, view, camera, self.level, *limits
        )
        return Alignment(pose, light, Fit(*fit), pixels, states)


class ObjectBody(Body):
    """The surfels under an object's mask. Without a `surface`, they lie at the depth `guess`."""

    light_step = 1.12  # with a larger one, any plain object would fit any other
    stiffness = 30.0

    def __init__(
        self, pyramid: Pyramid, region: Region, surface: Surface | None, guess: float
    ) -> None:
        if surface:
            # A mask's outline often takes in some background, which lies much farther away.
            reach = surface.depth * max(region.box[2:]) / pyramid.intrinsics.fx
            cells, is_near = (
                np.isfinite(surface.depths),
                abs(surface.depths - surface.depth) < reach,
            )
            depths = np.where(is_near, surface.depths, np.nan)
        else:
            size = scaled_size(region.pixels.shape, min(1, _GRID_SIDE / max(region.box[2:])))
            cells = sampled(region.pixels, size)
            cells = cells if cells.any() else ~cells  # the grid may miss a thin mask altogether
            depths = np.full(cells.shape, np.nan)
        level = pyramid.level_for(region.area**0.5, _OBJECT_PIXELS)
        super().__init__(pyramid, region.box, depths, cells, _OBJECT_SURFELS, level, guess)
        self.region, self._mask = region, np.ascontiguousarray(region.pixels)
        pixels = self.start.pixels
        # This fits an affine map of the mask to wherever the surfels go, by least squares.
        own = np.column_stack([pixels - region.box[:2], np.ones(len(pixels))])
        self._fit = np.linalg.solve(own.T @ own + np.diag([1.0, 1.0, 0.0]), own.T).T
        self._warp = np.column_stack([np.eye(2), region.box[:2]]) - pixels.T @ self._fit

    def holds(self, alignment: Alignment, is_returning: bool) -> bool:
        """Returns whether an alignment shows this object. One that was lost must fit better."""
        fit, least = alignment.fit, CONFIG.good_quality if is_returning else CONFIG.min_quality
        return (
            fit.quality >= least
            and fit.visible >= CONFIG.min_visible * (2 if is_returning else 1)
            and (fit.ranged < 0.5 or abs(fit.depth_gap) <= CONFIG.max_depth_gap * fit.depth)
            and self.view_change(alignment) < 3 * CONFIG.max_view_change
        )

    def view_change(self, alignment: Alignment) -> float:
        """Returns how much the view of the object has changed since its surfels were sampled.

        That is the turn of the line of sight in radians, or the log of the change of distance.
        """
        x, y, z = self.start.pose[:3, 3].tolist()
        a, b, c = (alignment.pose[:3, 3] @ alignment.pose[:3, :3]).tolist()
        before, now = math.hypot(x, y, z), math.hypot(a, b, c) + 1e-9
        cosine = (x * a + y * b + z * c) / before / now
        return max(math.acos(max(min(cosine, 1), -1)), abs(math.log(now / before)))

    def corners(self, alignment: Alignment) -> Array:
        """Returns the corners of the mask's box, where the surfels now are."""
        (a, b, x), (c, d, y) = self._warp_to(alignment).tolist()
        w, h = self.region.box.w / 2, self.region.box.h / 2
        x, y = x + a * w + b * h, y + c * w + d * h
        w, h = max(math.hypot(a * w, b * h), 1), max(math.hypot(c * w, d * h), 1)
        return np.array([x - w, y - h, x + w, y + h])

    def mask(self, pyramid: Pyramid, alignment: Alignment) -> Region | None:
        """Returns the mask where the surfels now are, less what is occluded or out of view."""
        occluder, shape = alignment.fit.occluder, pyramid.shape
        # An object that has not moved keeps the very same mask, so that its outline is steady.
        if not occluder and cv2.norm(alignment.pixels, self.start.pixels, cv2.NORM_INF) < 0.7:
            return self.region
        warp = self._warp_to(alignment)
        pixels, x, y = kernels().warp_mask(self._mask, warp, pyramid.depth, occluder, shape)
        return Region(Box(x, y, *pixels.shape[::-1]), pixels, shape) if pixels.size else None

    def _warp_to(self, alignment: Alignment) -> Array:
        """Returns the (2, 3) affine map from the mask's own pixels to the picture."""
        return self._warp + alignment.pixels.T @ self._fit


def _colours(pyramid: Pyramid, pixels: Array, depths: Array, finest: int) -> Array:
    """Returns the surfels' colours at each level. The last is 0 where no right camera sees it."""
    focal, _, baseline, offset = pyramid.camera.reshape(4, 2)
    in_right = pixels - focal * baseline / depths[:, None] + offset
    views = [(pyramid.left, pixels, slice(3)), (pyramid.right, in_right, slice(3, 4))]
    colours = np.zeros((LEVELS, len(pixels), 4))
    for images, places, channels in views if baseline.any() else views[:1]:
        for level in range(finest, min(finest + 3, LEVELS)):
            at = (places[None] / 2**level).astype(np.float32)
            values = cv2.remap(
                images[level], at, _NO_MAP, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
            )
            colours[level, :, channels] = values.reshape(len(pixels), -1)
    colours[:, np.any((in_right < 0) | (in_right > pyramid.shape[::-1]), axis=1), 3] = 0
    return colours
