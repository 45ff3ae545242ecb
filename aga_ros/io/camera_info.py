"""Reads a sensor_msgs/CameraInfo of ROS 1 or ROS 2, and checks it against its own image size."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

from aga_ros.camera.calibration import Calibration
from aga_ros.errors import InputError

_MOST_OFF_CENTRE = 0.12  # as a share of the image's sides; real lenses reach about 0.09


def stated_calibration(info: Any) -> Calibration:
    """Returns the calibration as the message has it, before binning and cropping."""
    names = "KDRP" if hasattr(info, "K") else "kdrp"
    matrices = (getattr(info, name) for name in names)
    return Calibration.of((info.width, info.height), info.distortion_model, *matrices)


def calibration_from_info(info: Any, size: tuple[int, ...] = ()) -> Calibration:
    """Returns the calibration of the published images, whose `size` may be known."""
    calibration, roi = stated_calibration(info), info.roi
    if calibration.size == size:  # the driver has applied its binning and its region itself
        return calibration
    window = (roi.x_offset, roi.y_offset, roi.width or info.width, roi.height or info.height)
    calibration = calibration.windowed(window, (info.binning_x or 1, info.binning_y or 1))
    return (
        calibration
        if all(calibration.size) or not size
        else replace(calibration, size=(size[0], size[1]))
    )


def check_principal_point(
    topic: str, info: Any, size: tuple[int, ...], is_rectified: bool, is_of_a_pair: bool = False
) -> None:
    """Refuses intrinsics that were made for another image size than the message states."""
    calibration, roi = stated_calibration(info), info.roi
    width, height = calibration.size if all(calibration.size) else size or (0, 0)
    if not width or roi.x_offset or roi.y_offset or roi.width not in (0, width):
        return
    if size and calibration_from_info(info, size).size != size:
        return  # which has an error of its own
    # Rectifying moves P's principal point at will, and a pair's above all along the rows.
    points = (
        [(calibration.k[2], calibration.k[5])]
        if calibration.k[0] > 0 and (calibration.distorts or not is_rectified)
        else []
    )
    if not (points and calibration.distorts):
        points.append((calibration.p[2], calibration.p[6]))
    for x, y in points:
        is_moved = is_of_a_pair and x == calibration.p[2] and not calibration.distorts
        if math.hypot(0 if is_moved else x / width - 0.5, y / height - 0.5) > _MOST_OFF_CENTRE:
            raise InputError(
                f"{topic} has its principal point at ({x:.0f}, {y:.0f}), far from the middle of "
                f"its {width}x{height} image, as if it were for another size",
                "correct the driver's "
                "or simulator's intrinsics, state a crop in `roi`, or give a `calibration` file",
            )
