"""What is known about a camera, from CameraInfo values or ROS calibration files."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from aga_ros.errors import InputError
from aga_ros.records import Intrinsics
from aga_ros.yaml_files import read_mapping

DISTORTION_MODELS = ("plumb_bob", "rational_polynomial", "equidistant")
# Outside this range, in metres, a calibration was almost surely made in the wrong unit.
PLAUSIBLE_BASELINES = (0.005, 3.0)


@dataclass(frozen=True)
class Lens:
    """One camera's calibration in CameraInfo's terms; the matrices are flat, row by row."""

    size: tuple[int, int]
    model: str
    k: tuple[float, ...]
    d: tuple[float, ...]
    r: tuple[float, ...]
    p: tuple[float, ...]

    @classmethod
    def load(cls, path: Path) -> Lens:
        content = read_mapping(path)
        try:
            size = int(content["image_width"]), int(content["image_height"])
            return cls(
                size,
                str(content.get("distortion_model", "plumb_bob")),
                k=_numbers(content["camera_matrix"]["data"], 9),
                d=_numbers(content["distortion_coefficients"]["data"]),
                r=_numbers(content["rectification_matrix"]["data"], 9),
                p=_numbers(content["projection_matrix"]["data"], 12),
            )
        except KeyError as error:
            raise InputError(f"{path} is not a ROS calibration file: it lacks {error}") from error
        except (TypeError, ValueError) as error:
            raise InputError(f"{path} has a malformed value: {error}") from error

    @property
    def is_calibrated(self) -> bool:
        return self.p[0] > 0 and self.p[5] > 0

    @property
    def intrinsics(self) -> Intrinsics:
        """Of the rectified image."""
        return Intrinsics(self.p[0], self.p[5], self.p[2], self.p[6])

    def windowed(self, roi: tuple[int, int, int, int], binning: tuple[int, int]) -> Lens:
        """The calibration of the image left after cropping to (x, y, w, h) and then binning."""
        x, y, width, height = roi

        def adjusted(matrix: tuple[float, ...]) -> tuple[float, ...]:
            columns = len(matrix) // 3
            first, second, third = (matrix[i * columns : (i + 1) * columns] for i in range(3))
            return (
                *((value - x * last) / binning[0] for value, last in zip(first, third)),
                *((value - y * last) / binning[1] for value, last in zip(second, third)),
                *third,
            )

        size = width // binning[0], height // binning[1]
        return replace(self, size=size, k=adjusted(self.k), p=adjusted(self.p))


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
                f"a stereo baseline of {self.baseline:g} m is implausible; correct Tx in the "
                "right camera's projection matrix, or give `baseline` in metres"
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
        """Reads ROS calibration YAML. Pass `rectified=True` for images that already are."""
        lenses = [Lens.load(Path(path)) for path in (left, right) if path is not None]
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


def _numbers(values: Iterable[float], count: int | None = None) -> tuple[float, ...]:
    numbers = tuple(float(value) for value in values)
    if count not in (None, len(numbers)):
        raise ValueError(f"{len(numbers)} numbers where a matrix needs {count}")
    return numbers
