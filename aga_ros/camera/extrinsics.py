"""Makes a stereo calibration from two single calibrations and the pose between the cameras."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.calibration import Calibration


def rectified_pair(
    calibrations: Sequence[Calibration], turn: Array, shift: Array
) -> list[Calibration]:
    """Returns the calibrations with the rotations and projections that rectify their raw images.

    `turn` and `shift` take the first camera's points to the second camera's frame.
    """
    k = np.mean([calibration.k for calibration in calibrations], axis=0).reshape(3, 3)
    k[0, 0] = k[1, 1] = (k[0, 0] + k[1, 1]) / 2
    turns = cv2.stereoRectify(
        k, np.zeros(4), k, np.zeros(4), (2, 2), turn.copy(), shift.reshape(3, 1).copy()
    )[:2]
    projection = np.c_[k, np.zeros(3)].ravel().tolist()
    first, second = (
        Calibration.of(lens.size, lens.model, lens.k, lens.d, r.ravel().tolist(), projection)
        for lens, r in zip(calibrations, turns)
    )
    return [first, with_baseline(second, shift)]


def with_baseline(second: Calibration, shift: Array) -> Calibration:
    """Returns the calibration of a pair's second camera with its Tx, or its Ty, filled in.

    `shift` is the first camera's position in the second camera's frame.
    """
    axis = int(abs(shift[1]) > abs(shift[0]))
    p = list(second.p)
    p[3 + 4 * axis] = float(p[5 * axis] * np.copysign(np.linalg.norm(shift), shift[axis]))
    return replace(second, p=tuple(p))
