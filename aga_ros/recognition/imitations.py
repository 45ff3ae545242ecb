"""Tells a flat photo of an object, or a copy of another size, from the object itself.

Such a thing fits the taught picture, but it gets no pose, since its depth contradicts that picture.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.scene import Scene
from aga_ros.geometry.clouds import points_of
from aga_ros.problems import Effect, Problem
from aga_ros.recognition.object_model import ObjectModel
from aga_ros.recognition.picture_fit import picture_fit, relief_of
from aga_ros.records import Detection


@dataclass(frozen=True)
class ImitationConfig:
    other_size: float = 1.3  # times the taught size, or its inverse, from which it is only a copy
    max_scatter: float = 0.06  # of that factor over its surface; with more, the depth is at fault
    least_range: float = 1e-4  # metres, in a depth image that was measured
    # A photo is flat where the object is not. Both are shares of the object's own relief:
    flat: float = 0.3  # the most that is measured of a photo,
    max_depth_error: float = 0.6  # and the most error of a depth that could tell


CONFIG = ImitationConfig()


def imitation(scene: Scene, found: Detection, model: ObjectModel, excess: float) -> Problem | None:
    """Returns why a detection without a pose is an imitation, if its depth shows that clearly.

    `excess` is how many times its taught length it appears.
    """
    surface = scene.depth.measure(found.region) if scene.depth and found.position else None
    if not (surface and model.is_patterned) or found.region.reaches_edge:
        return None
    if _is_constant(scene.picture.depth):
        return None
    # Fitting the picture is costly, so a look at the length and the flatness comes first.
    is_planar = relief_of(points_of(scene, found.region)) < surface.error
    if not (is_planar or _differs(excess, CONFIG.other_size**0.5)):
        return None
    if not (fit := picture_fit(scene, found, model)):
        return None
    is_measurable = surface.error < CONFIG.max_depth_error * fit.implied_relief
    if is_measurable and fit.measured_relief < CONFIG.flat * fit.implied_relief:
        cause, remedy = "is flat, like a photo", "teach it from this side too"
    elif _differs(fit.scale, CONFIG.other_size) and fit.scatter < CONFIG.max_scatter:
        cause = f"is {fit.scale:.2g} times its taught size"
        remedy = "check `depth_scale` or `baseline`, or teach it again"
    else:
        return None
    name = found.label
    return Problem(Effect.NO_NAME, f"what looks like {name} {cause}", f"if it is {name}, {remedy}")


def _is_constant(depth: Array | None) -> bool:
    """Tells whether a whole depth image has one value. That is a stand-in, and no measurement."""
    known = np.empty(0) if depth is None else depth[np.isfinite(depth)]
    return not (known.size and np.ptp(known) > CONFIG.least_range)


def _differs(ratio: float, limit: float) -> bool:
    return bool(ratio > limit or ratio < 1 / limit)
