"""A taught view's filter, which makes its heat map from a picture's dense features."""

from __future__ import annotations

import numpy as np

from aga_ros.arrays import Array
from aga_ros.attention.cells import scan
from aga_ros.attention.filters import fit_filter
from aga_ros.attention.teacher_features import teacher_features
from aga_ros.camera.picture import Picture
from aga_ros.gallery.views import View
from aga_ros.networks.runtime import Networks
from aga_ros.networks.tasks import FRAME_SIDE, ProposalNetwork
from aga_ros.records import Region

TAUGHT_LENGTH = 72  # pixels, at which a view's object is read


def filter_of(networks: Networks, view: View) -> Array:
    """With a teacher, a filter on its features follows that on the student's."""
    cells, weights, background = object_cells(networks.proposal_network, view.rgb, view.region)
    frame = scan(networks.proposal_network, Picture(view.frame))
    cover = frame.cover(view.region_in_frame)
    others = np.vstack([background, frame.features[cover < 0.05][::2]])
    fitted = fit_filter(cells, weights, others, networks.weights["reference.cells"])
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
