"""One camera's calibration."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from aga_ros.records import Intrinsics

_NO_TURN = (1, 0, 0, 0, 1, 0, 0, 0, 1)


@dataclass(frozen=True)
class Calibration:
    """One camera's calibration in CameraInfo's terms; the matrices are flat, row by row."""

    size: tuple[int, int]
    model: str
    k: tuple[float, ...]
    d: tuple[float, ...]
    r: tuple[float, ...]
    p: tuple[float, ...]

    @classmethod
    def of(
        cls,
        size: tuple[int, int],
        model: str,
        k: Sequence[float],
        d: Sequence[float],
        r: Sequence[float] = (),
        p: Sequence[float] = (),
    ) -> Calibration:
        """Without a projection, the rectified image keeps the camera matrix."""
        k, d, r, p = (tuple(map(float, values)) for values in (k, d, r, p))
        p = p if any(p) else (*k[:3], 0.0, *k[3:6], 0.0, *k[6:], 0.0)
        return cls(size, model, k, d, r if any(r) else _NO_TURN, p)

    @property
    def is_calibrated(self) -> bool:
        numbers = (*self.k, *self.d, *self.r, *self.p)
        return self.p[0] > 0 and self.p[5] > 0 and all(map(math.isfinite, numbers))

    @property
    def is_turned(self) -> bool:
        """Whether rectifying rotates its images, as it does after a stereo calibration."""
        return self.r != _NO_TURN

    @property
    def has_baseline(self) -> bool:
        """Whether its projection places it beside or above another camera, by Tx or Ty."""
        return bool(self.p[3] or self.p[7])

    @property
    def distorts(self) -> bool:
        """Whether rectifying does more to its images than to scale and shift them."""
        return any(self.d) or self.is_turned or (self.model == "equidistant" and self.k[0] > 0)

    @property
    def intrinsics(self) -> Intrinsics:
        """Of the rectified image."""
        return Intrinsics(self.p[0], self.p[5], self.p[2], self.p[6])

    def windowed(self, roi: tuple[int, int, int, int], binning: tuple[int, int]) -> Calibration:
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
