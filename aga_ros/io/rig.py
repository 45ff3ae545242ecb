"""The camera behind a stream, from its CameraInfo or from files, and as its pictures show it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from aga_ros.camera.alignment import alignment_of
from aga_ros.camera.calibration import Camera
from aga_ros.camera.lens import Lens
from aga_ros.camera.rectification import rectify
from aga_ros.errors import InputError
from aga_ros.io.source import Source
from aga_ros.records import Frame

_RETRY_EVERY = 30  # frames that have too little in them to tell by


class Rig:
    """`problem` says why the last frame had no 3D, if its calibration was the cause."""

    def __init__(self, source: Source) -> None:
        self.source, self.problem = source, ""
        self._judged: Camera | None = None
        self._is_rectified, self._wait = False, 0

    def calibrated(self, frame: Frame, infos: Mapping[str, Any]) -> Frame:
        camera, self.problem = camera_from_info(infos, self.source, frame.rgb.shape[1::-1])
        frame = replace(frame, camera=camera)
        if (
            camera
            and camera.lenses
            and self.source.rectified is None
            and self._came_rectified(frame)
        ):
            return replace(frame, camera=replace(camera, lenses=()))
        return frame

    def _came_rectified(self, frame: Frame) -> bool:
        """Some drivers publish a rectified pair as image_raw, with the raw lenses' CameraInfo."""
        self._wait -= 1
        if frame.camera != self._judged or self._wait == 0:
            self._judged, self._is_rectified = frame.camera, False
            assert frame.camera
            as_sent = replace(frame, camera=replace(frame.camera, lenses=()))
            pairs = [rectify(one).grey_pair for one in (as_sent, frame)]
            before, after = (pair and alignment_of(*pair) for pair in pairs)
            self._wait = _RETRY_EVERY if pairs[0] and not (before and after) else -1
            if before and after:
                self._is_rectified = (
                    after.row_error > max(1, 3 * before.row_error) and not before.problem
                )
        return self._is_rectified


def camera_from_info(
    infos: Mapping[str, Any], source: Source, size: tuple[int, ...] = ()
) -> tuple[Camera | None, str]:
    """As much of a camera as its calibration supports, and why it falls short, if so."""
    lenses, problem = list(source.lenses[: 1 + bool(source.right)]), ""
    for role, topic in source.calibrations.items():
        lens = _lens(infos[role], size) if role in infos else None
        if not (lens and lens.is_calibrated):
            problem = f"no 3D: {topic} " + ("is uncalibrated" if lens else "has no messages")
            break
        lenses.append(lens)
    if source.right and len(source.lenses) == 1:
        problem = "no 3D: the calibration file describes one camera, and a pair needs two"
    while lenses:
        try:
            options: dict[str, Any] = {
                "rectified": source.is_rectified,
                "baseline": source.baseline,
            }
            return Camera.from_lenses(*lenses, **options), problem
        except InputError as error:
            problem = f"no 3D: {error}"
            lenses.pop()
    return None, problem


def _lens(info: Any, size: tuple[int, ...]) -> Lens:
    names = "KDRP" if hasattr(info, "K") else "kdrp"  # ROS 1, or ROS 2
    matrices, roi = (getattr(info, name) for name in names), info.roi
    lens = Lens.of((info.width, info.height), info.distortion_model, *matrices)
    if lens.size == size:  # the driver has applied its binning and its region itself
        return lens
    window = (roi.x_offset, roi.y_offset, roi.width or info.width, roi.height or info.height)
    return lens.windowed(window, (info.binning_x or 1, info.binning_y or 1))
