"""From where a recognised object is seen. The poser keeps the layout that pooled features lose."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import softmax

from aga_ros.arrays import Array
from aga_ros.network.runtime import Networks
from aga_ros.recognition.features import layer, responses
from aga_ros.recognition.regressors import ANGLES, regress, safest_angle
from aga_ros.records import Viewpoint

# Elevation shows only on objects with a clear top and bottom, and so with a sure roll.
_MOST_ROLL_DOUBT = np.radians(20)
GRID = 8
# A layout is an elevation, logits for the roll and for where the object faces, and then its cells.
ROLL, FACING, CELLS = (
    slice(1, 1 + len(ANGLES)),
    slice(1 + len(ANGLES), 1 + 2 * len(ANGLES)),
    slice(1 + 2 * len(ANGLES), None),
)
TURNED = (np.arange(len(ANGLES))[:, None] + np.arange(len(ANGLES))) % len(ANGLES)


def layouts_of(networks: Networks, crops: Sequence[tuple[Array, Array]]) -> Array:
    return responses(networks.poser, crops)


def viewpoints(tables: Mapping[str, Array], features: Array, layouts: Array) -> list[Viewpoint]:
    """For each row. The azimuth is withheld: on real objects `turn_logits` is too often wrong."""
    pooled = regress(tables, features)
    elevations = ((pooled.elevation + layouts[:, 0]) / 2).clip(0, np.pi / 2)
    rolls, doubts = safest_angle((pooled.roll + layouts[:, ROLL]) / 2)
    return [
        Viewpoint(float(elevation) if doubt < _MOST_ROLL_DOUBT else None, float(roll), None)
        for elevation, roll, doubt in zip(elevations, rolls, doubts)
    ]


def turn_logits(tables: Mapping[str, Array], first: Array, second: Array) -> Array:
    """The azimuth between two layouts, from where each faces and how far its columns moved."""
    a, b = (one[:, CELLS].reshape(len(one), -1, GRID**2) for one in (first, second))
    matches = (a.transpose(0, 2, 1) @ b).reshape(-1, GRID, GRID, GRID, GRID)
    columns = [matches.max(axis=3).sum(axis=1), matches.max(axis=1).sum(axis=2)]
    facings, rolls = ([softmax(x[:, part], 1) for x in (first, second)] for part in (FACING, ROLL))
    turns = (facings[0][:, None] * facings[1][:, TURNED]).sum(axis=2)
    evidence = np.hstack([*(one.reshape(len(one), -1) for one in columns), 3 * turns, *rolls])
    hidden = np.maximum(layer(tables, "poser.hidden", evidence), 0)
    return layer(tables, "poser.output", hidden) + np.log(turns + 1e-3)
