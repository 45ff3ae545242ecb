"""An object's apparent length in metres, which tells it from look-alikes of another size."""

from __future__ import annotations

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.depth import median_under
from aga_ros.camera.picture import Picture
from aga_ros.camera.scene import Scene
from aga_ros.imaging import sampled
from aga_ros.records import Region


def length_of(
    region: Region, depth: Array | None, focal: float | None, min_coverage: float = 0.5
) -> float:
    """The long axis of the mask's ellipse, or NaN. `depth` spans the image, at any resolution."""
    if depth is None or not focal:
        return np.nan
    return _pixel_length(region) * median_under(depth, region, min_coverage) / focal


def length_in(scene: Scene, region: Region, min_coverage: float = 0.5) -> float:
    focal = scene.intrinsics.fx if scene.intrinsics else None
    return length_of(region, scene.picture.depth, focal, min_coverage)


def spread_of(picture: Picture, region: Region) -> float:
    """Returns the largest principal spread of the visible surface in metres, or NaN."""
    depth, mask = picture.depth_within(region.box.corners, 32), sampled(region.pixels, (32, 32))
    inner = cv2.erode(mask.view(np.uint8), np.ones((3, 3), np.uint8), borderValue=(0,)) > 0
    if (
        depth is None
        or not picture.focal
        or np.isfinite(depth[inner]).sum() < 0.5 * inner.sum() + 9
    ):
        return np.nan
    middle = np.nanmedian(depth[inner])
    rows, columns = np.nonzero(
        inner & (np.abs(depth - middle) < middle * max(region.box[2:]) / picture.focal)
    )
    steps = np.array(region.box[2:]) / 32 * middle / picture.focal
    points = np.array([columns * steps[0], rows * steps[1], depth[rows, columns]])
    return float(np.sqrt(np.linalg.eigvalsh(np.cov(points))[-1])) if len(rows) > 9 else np.nan


def depth_from(scene: Scene, length: float, region: Region) -> float | None:
    """Returns where an object of this length would look as it does, if all of it shows."""
    if region.reaches_edge or not scene.intrinsics:
        return None
    depth = length * scene.intrinsics.fx / _pixel_length(region)
    return depth if scene.is_in_range(depth) else None


def _pixel_length(region: Region) -> float:
    moments = cv2.moments(region.pixels.view(np.uint8))
    across, down, skew = (moments[name] / moments["m00"] for name in ("mu20", "mu02", "mu11"))
    variance = (across + down) / 2 + np.hypot((across - down) / 2, skew)
    return float(4 * np.sqrt(variance) + 1)


def ends(region: Region, share: float) -> list[Region]:
    """Returns the two ends of a mask, each with this share of its length."""
    rows, columns = np.nonzero(region.pixels)
    axis = np.linalg.eigh(np.cov([columns, rows]))[1][:, 1]
    y, x = np.indices(region.pixels.shape)
    along = x * axis[0] + y * axis[1]
    first, last = np.percentile(along[region.pixels], [1, 99])
    reach = share * (last - first)
    parts = (
        Region.from_mask(region.pixels & is_near, region.box[:2], region.image_shape)
        for is_near in (along <= first + reach, along >= last - reach)
    )
    return [part for part in parts if part]
