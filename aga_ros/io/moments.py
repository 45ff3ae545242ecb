"""From a set of paired messages to a Frame. The node and `aga replay` share this path."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from aga_ros.camera.calibration import Camera, Lens
from aga_ros.errors import InputError
from aga_ros.io.images import decode_colour, decode_depth, decode_values
from aga_ros.io.pairing import stamp_ns
from aga_ros.io.source import Source
from aga_ros.perceiver import Perceiver
from aga_ros.records import Detection, Frame, check_size

MOST_MASKS = 255


@dataclass(frozen=True, eq=False)
class Moment:
    """Messages by role. They stay undecoded until needed, since a busy node skips most."""

    messages: Mapping[str, Any]
    camera: Camera | None
    source: Source

    @property
    def header(self) -> Any:
        return self.messages["rgb"].header

    @property
    def stamp_ns(self) -> int:
        return stamp_ns(self.messages["rgb"])

    @property
    def size(self) -> int:
        """Bytes held."""
        return sum(len(getattr(message, "data", b"")) for message in self.messages.values())

    def frame(self) -> Frame:
        messages, ignore = self.messages, self.source.ignore_mask
        rgb = decode_colour(messages["rgb"])
        if "ignore" in messages:
            moving = decode_values(messages["ignore"]) != 0
            if ignore is not None:
                check_size("the ignore mask", ignore.shape, moving)
            ignore = moving if ignore is None else moving | ignore
        return Frame(
            rgb,
            decode_colour(messages["right"]) if "right" in messages else None,
            decode_depth(messages["depth"]) if "depth" in messages else None,
            self.camera,
            self.stamp_ns / 1e9,
            ignore,
        )

    def track(self, eye: Perceiver) -> tuple[Frame, list[Detection]]:
        frame, masks, boxes = self.frame(), None, None
        if "masks" in self.messages:
            labels = decode_values(self.messages["masks"])
            check_size("the masks' image", labels.shape, frame.rgb)
            values = np.unique(labels[labels > 0])
            if len(values) > MOST_MASKS:
                raise InputError(f"the masks' image has more than {MOST_MASKS} different labels")
            masks = [labels == value for value in values]
        if "boxes" in self.messages:
            boxes = [
                (b.x_offset, b.y_offset, b.width, b.height) for b in self.messages["boxes"].boxes
            ]
        return frame, eye.track(frame, masks=masks, boxes=boxes)


def camera_from_info(infos: Mapping[str, Any], source: Source) -> tuple[Camera | None, str]:
    """As much of a camera as the CameraInfo messages support, and why it falls short, if so."""
    lenses, problem = [], ""
    for role, topic in source.calibrations.items():
        lens = _lens(infos[role]) if role in infos else None
        if not (lens and lens.is_calibrated):
            problem = f"no 3D: {topic} " + ("is uncalibrated" if lens else "has no messages")
            break
        lenses.append(lens)
    while lenses:
        try:
            return Camera.from_lenses(
                *lenses, rectified=source.is_rectified, baseline=source.baseline
            ), problem
        except InputError as error:
            problem = f"no 3D: {error}"
            lenses.pop()
    return None, problem


def _lens(info: Any) -> Lens:
    names = "KDRP" if hasattr(info, "K") else "kdrp"  # ROS 1, or ROS 2
    k, d, r, p = (tuple(map(float, getattr(info, name))) for name in names)
    lens, roi = Lens((info.width, info.height), info.distortion_model, k, d, r, p), info.roi
    window = (roi.x_offset, roi.y_offset, roi.width or info.width, roi.height or info.height)
    return lens.windowed(window, (info.binning_x or 1, info.binning_y or 1))
