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
# Copies of it, by their quarter turns and lengths, make the filter answer other rolls and ranges.
_COPIES = ((1, 40), (2, 72), (3, 110))


def filter_of(networks: Networks, view: View) -> Array:
    """With a teacher, a filter on its features follows that on the student's."""
    network = networks.proposal_network
    cells, weights, background = object_cells(network, view.rgb, view.region)
    for turns, length in _COPIES:
        rgb, mask = (np.ascontiguousarray(np.rot90(x, turns)) for x in (view.rgb, view.mask))
        region = Region.from_mask(mask)
        assert region
        more, shares, _ = object_cells(network, rgb, region, length)
        cells, weights = np.vstack([cells, more]), np.append(weights, shares)
    frame = scan(network, Picture(view.frame))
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
    network: ProposalNetwork, rgb: Array, region: Region, length: int = TAUGHT_LENGTH
) -> tuple[Array, Array, Array]:
    """Returns the features of the object's cells, their shares, and the features around it."""
    scale = min(length / max(region.box[2:]), FRAME_SIDE / max(rgb.shape), 3)
    cells = scan(network, Picture(rgb), scale)
    cover = cells.cover(region)
    is_object = cover > 0.3 * cover.max()
    weights = cover[is_object] ** 2
    return cells.features[is_object], weights / weights.sum(), cells.features[cover < 0.05]
