"""A frame's depth, from a stereo pair or a depth image: coarse overall, fine for an object."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera import stereo
from aga_ros.camera.model import Camera
from aga_ros.camera.rectification import RectifiedFrame
from aga_ros.imaging import median, sampled, scaled_size
from aga_ros.records import Box, Region

_NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class DepthConfig:
    min_coverage: float = 0.2  # of a mask, for a depth image to measure it
    surface_side: int = 48  # samples across an object
    noise: float = 0.002  # metres, plus this times the depth squared, for a depth camera:
    noise_growth: float = 0.004
    stereo_noise: float = 0.2  # matched pixels, at full agreement
    clear_match: float = 0.8  # agreement times coverage, at which no other match is tried
    credible_match: float = 0.5  # the same, at which a match is believed
    faint_agreement: float = 0.3  # is believed too, with this coverage:
    faint_coverage: float = 0.85
    plane_lead: float = (
        4.0  # standard errors by which a plane beats other matches, if it agrees well
    )
    weak_plane_lead: float = 6.0
    wider_margins: tuple[float, ...] = (0.5, 1.2)  # times the root of a mask's area
    same_surface: float = 0.06  # the share by which brightness may differ around it


CONFIG = DepthConfig()


class Surface(NamedTuple):
    """`depths` spans the object's box at a reduced size, with NaN outside its mask.

    `depth` is their median and `error` its standard deviation, in metres.
    """

    depths: Array
    depth: float
    error: float


class Depth(Protocol):
    """Metres, with NaN where unknown. Nothing is computed before it is asked for."""

    @property
    def coarse(self) -> Array:
        """The depth of the whole frame, at a reduced size."""

    def allow_rough(self, nearest: float) -> None:
        """Lets `coarse` be a quicker, rougher map, which has nothing nearer than this."""

    def measure(self, region: Region) -> Surface | None:
        """None unless the object's own pixels give a depth within the working range."""

    def around(self, region: Region, window: Box) -> Array:
        """The depth of every pixel in a window around an object."""


def depth_of(frame: RectifiedFrame, nearest: float, farthest: float) -> Depth | None:
    if frame.depth is not None:
        return ImageDepth(frame.depth, nearest, farthest)
    if frame.grey_pair and frame.camera:
        return StereoDepth(frame.grey_pair, frame.camera, nearest, farthest)
    return None


class ImageDepth:
    def __init__(self, image: Array, nearest: float, farthest: float) -> None:
        self._image, self._range = image, (nearest, farthest)

    @cached_property
    def coarse(self) -> Array:
        scale = min(1, stereo.CONFIG.scene_width / self._image.shape[1])
        return _with_holes(sampled(self._image, scaled_size(self._image.shape, scale)))

    def allow_rough(self, nearest: float) -> None:
        """Does nothing, since reducing a depth image is quick anyway."""

    def measure(self, region: Region) -> Surface | None:
        depths = _with_holes(self._image[region.box.slices])
        known = depths[region.pixels & np.isfinite(depths)]
        if known.size < CONFIG.min_coverage * region.area:
            return None
        return _surface(
            region,
            depths,
            CONFIG.noise + CONFIG.noise_growth * float(np.median(known)) ** 2,
            self._range,
        )

    def around(self, region: Region, window: Box) -> Array:
        return _with_holes(self._image[window.slices])


class StereoDepth:
    def __init__(
        self, pair: tuple[Array, Array], camera: Camera, nearest: float, farthest: float
    ) -> None:
        self._pair, self._range = pair, (nearest, farthest)
        self._focal, self._offset = camera.intrinsics.fx, camera.disparity_offset
        self._product = self._focal * (camera.baseline or 0)
        self._nearest, self._is_rough = nearest, False
        self._surfaces: dict[Region, Surface | None] = {}

    @cached_property
    def coarse(self) -> Array:
        return self._metres(self._disparity)

    @cached_property
    def _disparity(self) -> Array:
        low, high = 1 - self._offset, self._product / self._nearest - self._offset
        return stereo.scene_disparity(*self._pair, low, high, self._is_rough)

    def allow_rough(self, nearest: float) -> None:
        self._nearest, self._is_rough = max(nearest, self._range[0]), True

    def measure(self, region: Region) -> Surface | None:
        if region not in self._surfaces:
            self._surfaces[region] = self._measured(region)
        return self._surfaces[region]

    def _measured(self, region: Region) -> Surface | None:
        best = self._best_match(region)
        if best is None:
            return None
        depths = self._metres(best.disparity)
        if np.isnan(depths).all():
            return None
        pixels = CONFIG.stereo_noise * best.step / max(best.agreement, 0.4) ** 2
        error = median(depths[np.isfinite(depths)]) ** 2 / self._product * pixels
        return _surface(region, depths, error, self._range)

    def around(self, region: Region, window: Box) -> Array:
        (height, width), (rows, columns) = region.image_shape, self.coarse.shape
        y = (np.arange(window.y, window.y + window.h) * 2 + 1) * rows // (2 * height)
        x = (np.arange(window.x, window.x + window.w) * 2 + 1) * columns // (2 * width)
        depths, surface = self.coarse[y].take(x, axis=1), self.measure(region)
        measured = sampled(surface.depths, region.box[2:]) if surface else np.nan
        own = region.box._replace(x=region.box.x - window.x, y=region.box.y - window.y)
        np.copyto(depths[own.slices], measured, where=region.pixels)
        return depths

    def _best_match(self, region: Region) -> stereo.ObjectMatch | None:
        """Pixel by pixel where the object has the texture for it, and otherwise as one plane."""
        under = values_under(self._disparity, region)
        coarse = under[np.isfinite(under)]
        guess = median(coarse) if coarse.size else np.nan
        matches = [self._match(region, guess)] if coarse.size else []
        if matches and matches[0].agreement * matches[0].coverage > CONFIG.clear_match:
            return matches[0]
        plane, lead = stereo.match_plane(*self._pair, region, -self._offset)
        shift = float(plane.disparity.mean())
        if lead > 1 and not abs(shift - guess) <= 2 * plane.step:
            matches.append(self._match(region, shift))
        if credible := [match for match in matches if _is_credible(match)]:
            return max(credible, key=lambda match: match.agreement * match.coverage**0.5)
        if lead > (CONFIG.plane_lead if plane.agreement > 0.5 else CONFIG.weak_plane_lead):
            return plane
        # Neither scale is sure by itself, but chance seldom makes the two agree.
        is_dense = coarse.size > 0.7 * under.size and np.isfinite(matches[0].disparity).any()
        if is_dense and abs(np.nanmedian(matches[0].disparity) - guess) < 1.5:
            return matches[0]
        return self._wider_match(region)

    def _wider_match(self, region: Region) -> stereo.ObjectMatch | None:
        """A mask that no outline sets apart is a piece of a larger surface, which may match."""
        grey = self._pair[0]
        inside = grey[region.box.slices][region.pixels].mean()
        for share in CONFIG.wider_margins:
            wider = region.grown(round(share * region.area**0.5) + 1)
            around = grey[wider.box.slices][wider.pixels & ~region.within(wider.box)]
            if (
                not around.size
                or abs(median(around.astype(float)) - inside) > CONFIG.same_surface * inside
            ):
                return None
            plane, lead = stereo.match_plane(*self._pair, wider, -self._offset)
            if lead > CONFIG.weak_plane_lead:
                within = region.box._replace(
                    x=region.box.x - wider.box.x, y=region.box.y - wider.box.y
                )
                return plane._replace(
                    disparity=cv2.resize(plane.disparity, wider.box[2:])[within.slices]
                )
        return None

    def _match(self, region: Region, guess: float) -> stereo.ObjectMatch:
        # An object is rarely much deeper than it is wide.
        spread = 4 + (guess + self._offset) * min(
            0.06 + 0.7 * max(region.box[2:]) / self._focal, 0.5
        )
        return stereo.match_object(*self._pair, region, guess - spread, guess + spread)

    def _metres(self, disparity: Array) -> Array:
        true = disparity + np.float32(self._offset)
        return np.asarray(
            np.float32(self._product) / np.where(true > 0.5, true, np.float32(np.nan))
        )


def values_under(coarse: Array, region: Region) -> Array:
    """The values of a reduced whole-frame map that lie under the mask."""
    window = reduced_window(coarse.shape, region)
    return coarse[window.slices][sampled(region.pixels, window[2:])]


def median_under(coarse: Array | None, region: Region, min_coverage: float = 0.5) -> float:
    """NaN unless more than this share of the mask has a depth."""
    if coarse is None:
        return np.nan
    under = values_under(coarse, region)
    known = under[np.isfinite(under)]
    return median(known) if known.size > min_coverage * under.size else np.nan


def reduced_window(shape: tuple[int, ...], region: Region) -> Box:
    """The region's box in a reduced map of this shape."""
    return reduced_box(shape, region.box, region.image_shape)


def reduced_box(shape: tuple[int, ...], box: Box, image_shape: tuple[int, ...]) -> Box:
    """A box of the image, in a reduced map of this shape."""
    (x, y, w, h), (height, width) = box, image_shape[:2]
    left, right = (round(edge * (shape[1] / width)) for edge in (x, x + w))
    top, bottom = (round(edge * (shape[0] / height)) for edge in (y, y + h))
    left, top = min(left, shape[1] - 1), min(top, shape[0] - 1)
    return Box(left, top, max(right - left, 1), max(bottom - top, 1))


def _is_credible(match: stereo.ObjectMatch) -> bool:
    """Chance matches are patchy, so faint texture is believed only if it matches all over."""
    return match.agreement * match.coverage >= CONFIG.credible_match or (
        match.coverage >= CONFIG.faint_coverage and match.agreement >= CONFIG.faint_agreement
    )


def _with_holes(depths: Array) -> Array:
    """Returns NaN for holes, less the pinholes that registering to a finer image leaves."""
    is_known = np.isfinite(depths) & (depths > 0)
    known = np.where(is_known, depths, np.float32(0))
    filled = np.where(is_known, known, cv2.morphologyEx(known, cv2.MORPH_CLOSE, _NEIGHBOURS))
    return np.where(filled > 0, filled, np.float32(np.nan))


def _surface(
    region: Region, depths: Array, error: float, limits: tuple[float, float]
) -> Surface | None:
    """Holes and the outline, where the background bleeds in, take the nearest inner depth."""
    size = scaled_size(region.pixels.shape, min(1, CONFIG.surface_side / max(region.box[2:])))
    inside, depths = sampled(region.pixels, size), sampled(depths, size)
    known = inside & np.isfinite(depths)
    inner = known & (cv2.erode(inside.view(np.uint8), _NEIGHBOURS, borderValue=(0,)) > 0)
    if inner.sum() > known.sum() / 2:
        known = inner
    if not known.any():
        return None
    _, nearest = cv2.distanceTransformWithLabels(
        (~known).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    filled = np.where(inside, depths[known][nearest - 1], np.float32(np.nan))
    depth = median(filled[inside])
    return Surface(filled, depth, error) if limits[0] <= depth <= limits[1] else None
