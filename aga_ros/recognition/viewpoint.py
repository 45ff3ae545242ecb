"""From where a recognised object is seen."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from aga_ros.arrays import Array
from aga_ros.networks.runtime import Networks
from aga_ros.networks.tasks import MaskedCrop
from aga_ros.recognition.config import CONFIG
from aga_ros.recognition.regressors import regress, safest_angle
from aga_ros.records import Viewpoint


def viewpoints(networks: Networks, features: Array, crops: Sequence[MaskedCrop]) -> list[Viewpoint]:
    """Returns each crop's elevation and roll, and no azimuth.

    They average the regressors, which read pooled features, and the viewpoint head, which sees the
    layout that pooling loses.
    """
    pooled, spatial = regress(networks.weights, features), networks.viewpoint_head(crops)
    elevations = ((pooled.elevation + spatial.elevation) / 2).clip(0, np.pi / 2)
    rolls, doubts = safest_angle((pooled.roll + spatial.roll) / 2)
    return [
        Viewpoint(
            float(elevation) if np.degrees(doubt) < CONFIG.max_roll_doubt else None,
            float(roll),
            None,
        )
        for elevation, roll, doubt in zip(elevations, rolls, doubts)
    ]
