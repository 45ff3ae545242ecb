"""Changes SAM's feature maps so that its decoder answers a click with a whole object.

As published, SAM is as ready to outline a label or a stack as one object, and it sees no depth.
`training/click_adapter.py` defines the same layers in torch, and trains them.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from aga_ros.arrays import Array

WEIGHTS = "clicks"  # the prefix of its weights' names


def is_in(weights: Mapping[str, Array]) -> bool:
    return f"{WEIGHTS}.features.weight" in weights


def adapted(
    weights: Mapping[str, Array], maps: Mapping[str, Array], hints: Array
) -> dict[str, Array]:
    """`maps` are the encoder's, and `hints` are (rows, columns, channels) at a stride of 8."""

    def layer(name: str, values: Array) -> Array:
        matrix, bias = (weights[f"{WEIGHTS}.{name}.{part}"] for part in ("weight", "bias"))
        return (values.reshape(-1, values.shape[2]) @ matrix.T + bias).reshape(side, side, -1)

    side = len(hints) // 2
    quads = hints.reshape(side, 2, side, 2, -1).swapaxes(1, 2).reshape(side, side, -1)
    features = maps["stride16"][0].transpose(1, 2, 0)
    hidden = np.maximum(layer("features", features) + layer("hints", quads), 0)
    padded = np.pad(hidden, ((1, 1), (1, 1), (0, 0)))
    around = np.dstack([padded[y : y + side, x : x + side] for y, x in np.ndindex(3, 3)])
    hidden = hidden + np.maximum(layer("around", around), 0)
    fine = layer("stride8", hidden).reshape(side, side, 2, 2, -1).swapaxes(1, 2)
    return {
        **maps,
        "stride8": maps["stride8"] + fine.reshape(2 * side, 2 * side, -1).transpose(2, 0, 1),
        "stride16": maps["stride16"] + layer("stride16", hidden).transpose(2, 0, 1),
    }
