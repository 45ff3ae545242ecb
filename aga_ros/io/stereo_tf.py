"""Takes a stereo pair's baseline from TF, for drivers that leave it out of CameraInfo."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
from scipy.spatial.transform import Rotation

from aga_ros.camera.calibration import Calibration
from aga_ros.camera.extrinsics import rectified_pair, with_baseline
from aga_ros.errors import InputError
from aga_ros.io.mounting import BODY_TO_OPTICAL_MATRIX
from aga_ros.io.transforms import Rigid, TransformError, Transforms

_MOST_TURN = math.radians(15)  # between the views of a pair's two cameras
# Between the baseline and the image's x or y axis. Rectifying turns the image by as much.
_MOST_SLANT = math.radians(3)


def pose_of_pair(transforms: Transforms, frames: Iterable[Sequence[str]]) -> Rigid | None:
    """Returns what takes the left camera's points to the right camera's, in optical axes.

    `frames` holds candidates for the left and right frame ids. The first that TF connects is used.
    """
    for left, right in frames:
        if left.lstrip("/") == right.lstrip("/"):
            continue
        with suppress(TransformError):
            pose = transforms.between(left, right, 0)
            # In a body frame y points to the left, where an optical frame has it point down.
            is_along_y = np.abs(pose.shift).argmax() == 1
            if is_along_y and "optical" not in left:
                axes = BODY_TO_OPTICAL_MATRIX
                turn = Rotation.from_rotvec(axes @ pose.turn.as_rotvec())
                return Rigid(turn, axes @ pose.shift)
            return pose
    return None


def is_parallel(pose: Rigid) -> bool:
    """Returns whether two cameras look in about the same direction, and are the same way up."""
    return bool(pose.turn.magnitude() < _MOST_TURN)


def can_be_a_pair(pose: Rigid) -> bool:
    """Returns whether two cameras look the same way, from beside or above each other."""
    position = np.abs(pose.inverse().shift)
    is_in_line = position[:2].max() > math.cos(_MOST_SLANT) * np.linalg.norm(position)
    return bool(is_in_line) and is_parallel(pose)


def placed_by_tf(
    calibrations: Sequence[Calibration], pose: Rigid, is_rectified: bool
) -> list[Calibration]:
    """Returns the pair's calibrations with the baseline that `pose_of_pair` has found."""
    if not can_be_a_pair(pose):
        raise InputError(
            "the pair's CameraInfo has no baseline, and by TF its cameras are not parallel and "
            "side by side",
            "calibrate them as a pair, or give `baseline` in metres",
        )
    if is_rectified or any(lens.is_turned or not lens.k[0] > 0 for lens in calibrations):
        return [calibrations[0], with_baseline(calibrations[1], pose.shift)]
    return rectified_pair(calibrations, pose.turn.as_matrix(), pose.shift)
