"""Compares an object's measured depth with the depth that its picture alone implies."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.scene import Scene
from aga_ros.geometry.planes import thinnest_direction
from aga_ros.geometry.pose.estimates import PoseEstimate
from aga_ros.geometry.pose.patches import Patch
from aga_ros.geometry.pose.search import Setting
from aga_ros.geometry.rigid import transformed
from aga_ros.recognition.object_model import ObjectModel
from aga_ros.records import Detection, Region

_MIN_POINTS = 20
# Refitted to the picture alone, a right pose changes its distance by less than this share.
_SETTLED = 0.05


class PictureFit(NamedTuple):
    """`scale` is the measured depth over the implied one, and varies by the share `scatter`.

    The two reliefs are the metres by which the measured and the implied surface leave a plane.
    """

    scale: float
    scatter: float
    measured_relief: float
    implied_relief: float


def picture_fit(scene: Scene, found: Detection, model: ObjectModel) -> PictureFit | None:
    """Returns None if the picture alone gives no pose, or if too little of it has a depth."""
    assert scene.intrinsics and scene.depth
    region = found.region
    without_depth = Patch(scene.picture.rgb, region, scene.intrinsics, None)
    if found.pose is not None:
        near = model.estimate_near(found.pose, without_depth, Setting(scene.up))
        fit = _against_depth(scene, region, model, near)
        # The refinement starts from a pose that was fitted to the depth. If that depth is wrong,
        # it can stop short of the true distance, so a large change calls for a new search.
        if fit is None or abs(fit.scale - 1) < _SETTLED:
            return fit
    searched = model.estimate(scene, region, without_depth, [*model.sides])
    return _against_depth(scene, region, model, searched)


def _against_depth(
    scene: Scene, region: Region, model: ObjectModel, estimate: PoseEstimate | None
) -> PictureFit | None:
    assert scene.intrinsics and scene.depth
    if estimate is None:
        return None
    points = transformed(estimate.pose, model.nearest(estimate.pose).points.positions)
    pixels = np.round(scene.intrinsics.pixels(points)).astype(int) - region.box[:2]
    is_inside = np.all((pixels >= 0) & (pixels < region.box[2:]), axis=1)
    depths = np.where(region.pixels, scene.depth.around(region, region.box), np.nan)
    points, (columns, rows) = points[is_inside], pixels[is_inside].T
    ratios = depths[rows, columns] / points[:, 2]
    points, ratios = points[np.isfinite(ratios)], ratios[np.isfinite(ratios)]
    if len(points) < _MIN_POINTS:
        return None
    low, scale, high = np.percentile(ratios, [25, 50, 75]).tolist()
    return PictureFit(
        scale, (high - low) / scale, relief_of(points * ratios[:, None]), relief_of(points * scale)
    )


def relief_of(points: Array) -> float:
    """Returns the distance from their plane within which four fifths of (N, 3) points lie."""
    distances = (points - points.mean(axis=0)) @ thinnest_direction(points)
    return float(np.percentile(np.abs(distances), 80))
