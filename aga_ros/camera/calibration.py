"""What is known about a camera, from CameraInfo values or calibration files."""

from __future__ import annotations

import math
import os
from dataclasses import dataclass
from pathlib import Path

from aga_ros.camera.calibration_files import read_lenses
from aga_ros.camera.lens import Lens
from aga_ros.errors import InputError
from aga_ros.records import Intrinsics

DISTORTION_MODELS = ("plumb_bob", "rational_polynomial", "equidistant")
# Outside this range, in metres, a calibration was almost surely made in the wrong unit.
PLAUSIBLE_BASELINES = (0.005, 3.0)


@dataclass(frozen=True)
class Camera:
    """A single camera or a stereo pair.

    `intrinsics` describe the rectified left image. `lenses` are present while the images still
    need rectifying. `disparity_offset` is the right principal point's x less the left one's.
    """

    intrinsics: Intrinsics
    baseline: float | None = None
    disparity_offset: float = 0.0
    size: tuple[int, int] | None = None
    lenses: tuple[Lens, ...] = ()

    def __post_init__(self) -> None:
        if not all(map(math.isfinite, self.intrinsics)) or min(self.intrinsics[:2]) <= 0:
            raise InputError(f"a camera needs finite, positive focal lengths: {self.intrinsics}")
        low, high = PLAUSIBLE_BASELINES
        if self.baseline is not None and not low <= self.baseline <= high:
            raise InputError(
                f"a stereo baseline of {self.baseline:g} m is implausible; correct Tx or T in the "
                "calibration, whose unit must be metres, or give `baseline` in metres"
            )
        for lens in self.lenses:
            if any(lens.d) and lens.model not in DISTORTION_MODELS:
                known = ", ".join(DISTORTION_MODELS)
                raise InputError(f"unknown distortion model {lens.model!r}; known: {known}")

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
        lenses = read_lenses([Path(path) for path in (left, right) if path is not None])
        return cls.from_lenses(*lenses, rectified=rectified, baseline=baseline)

    @classmethod
    def from_lenses(
        cls, *lenses: Lens, rectified: bool = False, baseline: float | None = None
    ) -> Camera:
        """From the left lens and, for stereo, the right one."""
        if not all(lens.is_calibrated for lens in lenses):
            raise InputError("the camera is uncalibrated: its projection matrix is zero")
        left, right = lenses[0], lenses[-1]
        if len(lenses) == 2 and baseline is None:
            # Drivers disagree on which camera carries Tx, and on its sign.
            baseline = abs(left.p[3] / left.p[0] - right.p[3] / right.p[0])
        needs_rectifying = not rectified and all(lens.k[0] > 0 for lens in lenses)
        return cls(
            left.intrinsics,
            baseline if len(lenses) == 2 else None,
            right.p[2] - left.p[2],
            left.size if all(left.size) else None,
            lenses if needs_rectifying else (),
        )
