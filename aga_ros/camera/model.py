"""What is known about a camera, from CameraInfo values or calibration files."""

from __future__ import annotations

import math
import os
from dataclasses import dataclass
from pathlib import Path

from aga_ros.camera.calibration import Calibration
from aga_ros.camera.calibration_files import read_calibrations
from aga_ros.errors import InputError
from aga_ros.records import Intrinsics

DISTORTION_MODELS = ("plumb_bob", "rational_polynomial", "equidistant")
# Outside this range, in metres, a calibration was almost surely made in the wrong unit.
PLAUSIBLE_BASELINES = (0.005, 3.0)


@dataclass(frozen=True)
class Camera:
    """A single camera or a stereo pair.

    `intrinsics` describe the rectified left image. `calibrations` are present while the images
    still need rectifying. `disparity_offset` is the right principal point's x less the left's.

    A pair may be vertical. `quarter_turns` is then 1 if the right camera is below the left one, and
    -1 if it is above. So many anticlockwise turns of the images make the pair a horizontal one, and
    `disparity_offset` refers to the turned images.
    """

    intrinsics: Intrinsics
    baseline: float | None = None
    disparity_offset: float = 0.0
    size: tuple[int, int] | None = None
    calibrations: tuple[Calibration, ...] = ()
    quarter_turns: int = 0

    def __post_init__(self) -> None:
        if not all(map(math.isfinite, self.intrinsics)) or min(self.intrinsics[:2]) <= 0:
            raise InputError(f"a camera needs finite, positive focal lengths: {self.intrinsics}")
        low, high = PLAUSIBLE_BASELINES
        if self.baseline is not None and not low <= self.baseline <= high:
            raise InputError(
                f"a stereo baseline of {self.baseline:g} m is implausible",
                "correct Tx or T in the calibration, whose unit must be metres, or give "
                "`baseline` in metres",
            )
        for calibration in self.calibrations:
            if any(calibration.d) and calibration.model not in DISTORTION_MODELS:
                known = ", ".join(DISTORTION_MODELS)
                raise InputError(f"unknown distortion model {calibration.model!r}; known: {known}")

    @classmethod
    def pinhole(
        cls, fx: float, fy: float, cx: float, cy: float, baseline: float | None = None
    ) -> Camera:
        """A camera whose images are already rectified."""
        return cls(Intrinsics(float(fx), float(fy), float(cx), float(cy)), baseline)

    @classmethod
    def load(
        cls,
        left: str | os.PathLike[str],
        right: str | os.PathLike[str] | None = None,
        *,
        rectified: bool = False,
        baseline: float | None = None,
    ) -> Camera:
        """Reads ROS, Kalibr or OpenCV files. Pass `rectified=True` for images that already are."""
        calibrations = read_calibrations([Path(path) for path in (left, right) if path is not None])
        return cls.from_calibrations(*calibrations, rectified=rectified, baseline=baseline)

    @classmethod
    def from_calibrations(
        cls, *calibrations: Calibration, rectified: bool = False, baseline: float | None = None
    ) -> Camera:
        """From the left lens and, for stereo, the right one."""
        if not all(calibration.is_calibrated for calibration in calibrations):
            raise InputError("the camera is uncalibrated: its projection matrix is zero")
        left, right = calibrations[0], calibrations[-1]
        # Drivers disagree on which camera carries Tx, and on its sign.
        across = abs(left.p[3] / left.p[0] - right.p[3] / right.p[0])
        down = left.p[7] / left.p[5] - right.p[7] / right.p[5]
        turns = int(math.copysign(1, down)) if abs(down) > across else 0
        if baseline is None:
            baseline = max(across, abs(down))
        needs_rectifying = not rectified and all(
            calibration.k[0] > 0 for calibration in calibrations
        )
        return cls(
            left.intrinsics,
            baseline if len(calibrations) == 2 else None,
            turns * (right.p[6] - left.p[6]) if turns else right.p[2] - left.p[2],
            left.size if all(left.size) else None,
            calibrations if needs_rectifying else (),
            turns,
        )
