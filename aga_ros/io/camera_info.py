"""Reads a sensor_msgs/CameraInfo of ROS 1 or ROS 2, and checks it against its own image size."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

from aga_ros.camera.lens import Lens
from aga_ros.errors import InputError

_MOST_OFF_CENTRE = 0.12  # as a share of the image's sides; real lenses reach about 0.09


def stated_lens(info: Any) -> Lens:
    """Returns the calibration as the message has it, before binning and cropping."""
    names = "KDRP" if hasattr(info, "K") else "kdrp"
    matrices = (getattr(info, name) for name in names)
    return Lens.of((info.width, info.height), info.distortion_model, *matrices)


def lens_from_info(info: Any, size: tuple[int, ...] = ()) -> Lens:
    """Returns the calibration of the published images, whose `size` may be known."""
    lens, roi = stated_lens(info), info.roi
    if lens.size == size:  # the driver has applied its binning and its region itself
        return lens
    window = (roi.x_offset, roi.y_offset, roi.width or info.width, roi.height or info.height)
    lens = lens.windowed(window, (info.binning_x or 1, info.binning_y or 1))
    return lens if all(lens.size) or not size else replace(lens, size=(size[0], size[1]))


def check_principal_point(
    topic: str, info: Any, size: tuple[int, ...], is_rectified: bool, is_of_a_pair: bool = False
) -> None:
    """Refuses intrinsics that were made for another image size than the message states."""
    lens, roi = stated_lens(info), info.roi
    width, height = lens.size if all(lens.size) else size or (0, 0)
    if not width or roi.x_offset or roi.y_offset or roi.width not in (0, width):
        return
    if size and lens_from_info(info, size).size != size:
        return  # which has an error of its own
    # Rectifying moves P's principal point at will, and a pair's above all along the rows.
    points = (
        [(lens.k[2], lens.k[5])] if lens.k[0] > 0 and (lens.distorts or not is_rectified) else []
    )
    if not (points and lens.distorts):
        points.append((lens.p[2], lens.p[6]))
    for x, y in points:
        is_moved = is_of_a_pair and x == lens.p[2] and not lens.distorts
        if math.hypot(0 if is_moved else x / width - 0.5, y / height - 0.5) > _MOST_OFF_CENTRE:
            raise InputError(
                f"{topic} has its principal point at ({x:.0f}, {y:.0f}), far from the middle of "
                f"its {width}x{height} image, as if it were for another size; correct the driver's "
                "or simulator's intrinsics, state a crop in `roi`, or give a `calibration` file"
            )
