"""A taught view's filter, from its dense features and from those of views that it never had."""

from __future__ import annotations

import numpy as np

from aga_ros.arrays import Array
from aga_ros.attention.cells import scan
from aga_ros.attention.filters import fit_filter
from aga_ros.attention.teacher_features import teacher_features
from aga_ros.camera.depth import ImageDepth
from aga_ros.camera.picture import Picture
from aga_ros.gallery.views import View
from aga_ros.geometry.boxes import surface_points
from aga_ros.geometry.planes import thinnest_direction
from aga_ros.imaging import unit
from aga_ros.networks.runtime import Networks
from aga_ros.networks.tasks import FRAME_SIDE, ProposalNetwork
from aga_ros.recognition.synthesis import change, synthesize
from aga_ros.records import Region

TAUGHT_LENGTH = 72  # pixels, at which a view's object is read
_LENGTHS = (28, 48, 130)  # pixels, at which it is expected if its size is unknown
_DISTANCES = (2.0, 1.0, 0.45)  # metres, at which it is expected otherwise
_USUAL_TILT = 50  # degrees


def filter_of(networks: Networks, view: View) -> Array:
    """With a teacher, a filter on its features follows that on the student's."""
    cells, weights, background = object_cells(networks.proposal_network, view.rgb, view.region)
    frame = scan(networks.proposal_network, Picture(view.frame))
    cover = frame.cover(view.region_in_frame)
    views = [(cells, weights), *unseen_views(networks, view, cells, weights)]
    fitted = fit_filter(
        np.vstack([features for features, _ in views]),
        np.concatenate([shares / shares.sum() for _, shares in views]),
        np.vstack([background, frame.features[cover < 0.05][::2]]),
        networks.weights["reference.cells"],
    )
    if networks.teacher is None:
        return fitted
    deep = teacher_features(networks.teacher, networks.weights, view.frame, frame)
    rows, reference = cover > 0.3 * cover.max(), networks.weights["teacher.reference"]
    return np.append(
        fitted, fit_filter(deep[rows], cover[rows] ** 2, deep[cover < 0.05], reference)
    )


def object_cells(
    network: ProposalNetwork, rgb: Array, region: Region
) -> tuple[Array, Array, Array]:
    """Returns the features of the object's cells, their weights, and the features around it."""
    scale = min(TAUGHT_LENGTH / max(region.box[2:]), FRAME_SIDE / max(rgb.shape), 3)
    cells = scan(network, Picture(rgb), scale)
    cover = cells.cover(region)
    is_object = cover > 0.3 * cover.max()
    return cells.features[is_object], cover[is_object] ** 2, cells.features[cover < 0.05]


def unseen_views(
    networks: Networks, view: View, cells: Array, weights: Array
) -> list[tuple[Array, Array]]:
    """Returns the cells at other ranges, rolls, tilts and lights, synthesized from these."""
    source = np.hstack([cells, np.broadcast_to(weights @ cells / weights.sum(), cells.shape)])
    made = synthesize(networks.weights, source, changes_for(view), "dense_synthesizer")
    return [(unit(changed[:, : cells.shape[1]]), weights) for changed in made.swapaxes(0, 1)]


def changes_for(view: View) -> Array:
    """With depth, the object's size sets the ranges, and its slant is undone in one of them."""
    region, intrinsics = view.region, view.intrinsics
    surface = None if view.depth is None else ImageDepth(view.depth, 0, np.inf).measure(region)
    if not (surface and intrinsics):
        return changes_to(_LENGTHS)
    in_frame = max(region.box[2:]) * view.region_in_frame.box.w / view.mask.shape[1] * surface.depth
    normal = thinnest_direction(surface_points(surface, region.box, intrinsics))
    slant = np.degrees(np.arctan2(np.abs(normal[:2]), abs(normal[2]))).clip(max=_USUAL_TILT)
    return changes_to(np.clip(in_frame / np.array(_DISTANCES), 20, 200), -slant)


def changes_to(
    lengths: tuple[float, ...] | Array, slant: tuple[float, ...] | Array = (0, 0)
) -> Array:
    """Returns rows of `synthesis.ATTRIBUTES` for a far, a middle and a near length in pixels.

    A negative tilt stretches what a slant had shortened.
    """
    far, middle, near = np.log(TAUGHT_LENGTH / np.array(lengths))
    return np.array(
        [
            change(range=far, roll=30),
            change(range=far, roll=-150),
            change(range=middle, roll=-60, exposure=-0.35),
            change(range=middle, roll=180, exposure=0.25),
            change(range=middle, roll=90, azimuth=_USUAL_TILT),
            change(range=0, roll=-110, elevation=_USUAL_TILT),
            change(range=near, roll=-20, azimuth=slant[0], elevation=slant[1]),
        ]
    )
