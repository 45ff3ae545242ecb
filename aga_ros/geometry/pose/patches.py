"""An object's pixels, resampled to a usual size, and the surface points that they show."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.depth import Depth
from aga_ros.geometry.pose.config import CONFIG
from aga_ros.imaging import resized, sampled, scaled_size, unit
from aga_ros.records import Intrinsics, Region

COLOURS = len(CONFIG.colour_noise)
_FROM_LOG_RGB = np.array([[0.3, 0.5, 0.2], [0.3, 0.5, 0.2], [1, -1, 0], [-0.5, -0.5, 1]], "f4")
_LOG = np.log(np.arange(256, dtype=np.float32) + 20)  # the offset quietens the noise of black
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class Surfels(NamedTuple):
    """Points of a surface in random order, so that any first few of them are a fair sample.

    `points` count from `centre`, in the axes of the camera that saw them. A normal's length is the
    point's share of the surface's area, in square metres. `colours` are (levels, N, COLOURS), and
    `contrasts` are their (levels, COLOURS) variances.
    """

    centre: Array
    points: Array
    normals: Array
    colours: Array
    contrasts: Array

    @property
    def is_plain(self) -> bool:
        return bool(self.contrasts[0].sum() < CONFIG.plain)

    @property
    def radius(self) -> float:
        return float(np.sqrt(np.mean(self.points**2) * 3))


class Patch:
    """`depth` is NaN where it is unknown, and `distance` is the object's median depth, or NaN.

    `pixels` is the mask's area in the picture, and `area` is its area here.
    """

    def __init__(
        self, rgb: Array, region: Region, intrinsics: Intrinsics, depth: Depth | None
    ) -> None:
        longest = max(region.box[2:])
        window = region.box.grown(longest // 6 + 2, region.image_shape)
        scale = min(CONFIG.patch_side / np.sqrt(region.area), CONFIG.patch_length / longest)
        size = np.maximum(scaled_size((window.h, window.w), scale), 2).tolist()
        size = (size[0], size[1])
        self.intrinsics = intrinsics.cropped(*window[:2]).resized(*np.divide(size, window[2:]))
        mask = resized(region.within(window).view(np.uint8) * 255, size)
        self.mask = mask >= min(128, mask.max())
        inner = cv2.erode(self.mask.view(np.uint8), _NEIGHBOURS) > 0
        # At the outline, colours and depths mix with the background's.
        self._inner = inner if 2 * inner.sum() > self.mask.sum() else self.mask
        self._colours = cv2.transform(
            cv2.LUT(resized(rgb[window.slices], size), _LOG), _FROM_LOG_RGB
        )
        self._fields: dict[int, Array] = {}
        self.is_cut_off, self.pixels = region.reaches_edge, region.area
        last = window.x + window.w, window.y + window.h
        is_cut = [window.x == 0, window.y == 0, *np.equal(last, region.image_shape[::-1])]
        # Beyond these ends lies what the picture does not show.
        self.ends = np.where(
            is_cut, [0, 0, size[0] - 1, size[1] - 1], np.inf * np.array([-1, -1, 1, 1])
        )

        surface = depth.measure(region) if depth else None
        self.depth = np.full(self.mask.shape, np.nan, np.float32)
        self.distance, self.depth_noise = np.nan, np.inf
        if surface and depth:
            self.depth = sampled(depth.around(region, window), size).astype(np.float32)
            self.distance = surface.depth
            self.depth_noise = CONFIG.depth_noise + CONFIG.depth_error_share * surface.error
            reach = 0.8 * longest * surface.depth / intrinsics.fx
            is_own = self._inner & (np.abs(self.depth - surface.depth) < reach)
            smooth, support = _blurred(np.where(is_own, self.depth, 0), is_own, 1.2)
            self.depth[self.mask] = np.where(support > 0.05, smooth, np.nan)[self.mask]

    @cached_property
    def area(self) -> int:
        return int(np.count_nonzero(self.mask))

    @cached_property
    def sight(self) -> Array:
        """The ray through the mask's centroid, at a depth of 1."""
        rows, columns = np.nonzero(self.mask)
        return self.intrinsics.points(columns.mean(), rows.mean(), np.ones(()))

    @cached_property
    def nearest_depth(self) -> Array:
        """The least depth around each pixel, since a depth's edges seldom lie on the colours'."""
        nearest = cv2.erode(np.nan_to_num(self.depth, nan=1e6), _NEIGHBOURS)
        return np.where(nearest < 1e6, nearest, np.float32(np.nan))

    @cached_property
    def roughness(self) -> float:
        """How uneven the measured surface is, from 0 on. Stereo makes a plain object's uneven."""
        bends = np.abs(cv2.Laplacian(self.depth, -1, ksize=3))[self._inner]
        bends = bends[np.isfinite(bends)] * self.intrinsics.fx / self.distance
        return float(np.log1p(np.percentile(bends, 40))) if len(bends) else 0.0

    @property
    def tolerance(self) -> float:
        """The metres by which a point may miss the measured surface, and still lie on it."""
        pixel = self.distance / self.intrinsics.fx
        return float(np.hypot(self.depth_noise, 2 * pixel)) if np.isfinite(pixel) else 1.0

    def fields(self, level: int) -> Array:
        """Returns (rows, columns, 16): the colours and the distance from the mask, then the slopes
        of those five across and down, and last that distance in pixels."""
        if level not in self._fields:
            blur, inside = CONFIG.blurs[level], self._colours * self._inner[..., None]
            wide, _ = _blurred(inside, self._inner, 2 + 2 * blur)
            colours, _ = _blurred(inside, self._inner, blur, wide)
            colours[..., 1] -= wide[..., 1]
            outside = cv2.distanceTransform((~self.mask).view(np.uint8), cv2.DIST_L2, 3)
            values = cv2.merge(
                [
                    colours / np.array(CONFIG.colour_noise, np.float32),
                    np.maximum(outside - 0.5, 0) / np.float32(CONFIG.outline_noise * blur),
                ]
            )
            slopes = [cv2.Sobel(values, -1, *axis, scale=1 / 8) for axis in ((1, 0), (0, 1))]
            self._fields[level] = cv2.merge([values, *slopes, outside])
        return self._fields[level]

    def forget_blurs(self) -> None:
        """Frees the memory of the blurred fields, for a patch that is kept for long."""
        self._fields = {0: self.fields(0)}

    def surfels(self) -> Surfels | None:
        """None if too little of the mask has a depth."""
        is_known = self.mask & np.isfinite(self.depth)
        if is_known.sum() < max(0.2 * self.area, 20):
            return None
        rows, columns = np.nonzero(is_known)
        order = np.resize(np.random.default_rng(0).permutation(len(rows)), CONFIG.points)
        y, x = rows[order], columns[order]
        points = self.intrinsics.points(x, y, self.depth[y, x])
        smooth, _ = _blurred(np.where(is_known, self.depth, 0), is_known, 2)
        v, u = np.indices(smooth.shape)
        grid = self.intrinsics.points(u, v, smooth)
        down, across = (slope[y, x] for slope in np.gradient(grid, axis=(0, 1)))
        normals, rays = unit(np.cross(down, across)), unit(points)
        # A slope that was seen at a graze is too unsure to stand for a large area.
        facing = np.maximum(-np.sum(normals * rays, axis=1), 0.4)
        areas = len(rows) * points[:, 2] ** 2 * rays[:, 2] / np.prod(self.intrinsics[:2]) / facing
        colours = [self.fields(level)[y, x, :COLOURS] for level in range(len(CONFIG.blurs))]
        centre = points.mean(axis=0)
        return Surfels(
            centre,
            (points - centre).astype(np.float32),
            (normals * areas[:, None]).astype(np.float32),
            np.array(colours),
            np.var(colours, axis=1),
        )


def _blurred(
    inside: Array, mask: Array, sigma: float, beyond: Array | None = None
) -> tuple[Array, Array]:
    """Returns a blur of just the mask's values, which are 0 elsewhere, and the mask's own blur."""
    side = (2 * round(2 * sigma) + 1,) * 2
    support = cv2.GaussianBlur(mask.astype(np.float32), side, sigma)
    total = cv2.GaussianBlur(inside.astype(np.float32, copy=False), side, sigma)
    if beyond is None:
        beyond = inside.sum(axis=(0, 1)) / np.float32(max(np.count_nonzero(mask), 1))
    weight = support[..., None] if inside.ndim == 3 else support
    return (total + np.float32(1e-3) * beyond) / (weight + np.float32(1e-3)), support
