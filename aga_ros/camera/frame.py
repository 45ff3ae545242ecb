"""What a camera gave at one time, as the API takes it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.model import Camera
from aga_ros.errors import InputError
from aga_ros.records import MIN_IMAGE_SIDE, check_limits, check_size


@dataclass(frozen=True, eq=False)
class Frame:
    """The images of one time, as the camera gave them.

    `rgb` and `right` are uint8 RGB or grey. `depth` is in metres, aligned with `rgb`, with 0 or NaN
    for holes. `stamp` is in seconds. Nothing is reported where the `ignore` mask, which refers to
    the rectified image, is set. `up` is the direction against gravity in the optical frame, and is
    kept as a unit vector. Set `is_depth_rectified` for depth that is aligned with the rectified
    image while `rgb` is still raw.
    """

    rgb: Array = field(repr=False)
    right: Array | None = field(default=None, repr=False)
    depth: Array | None = field(default=None, repr=False)
    camera: Camera | None = None
    stamp: float | None = None
    ignore: Array | None = field(default=None, repr=False)
    up: Sequence[float] | Array | None = None
    is_depth_rectified: bool = False

    def __post_init__(self) -> None:
        if self.up is not None:
            object.__setattr__(self, "up", _direction("up", self.up))
        _check_image("rgb", self.rgb)
        if self.right is not None:
            _check_image("right", self.right)
            check_size("right", self.right.shape[:2], self.rgb)
        if self.stamp is not None and not np.isfinite(self.stamp):
            raise InputError(f"stamp must be a finite number of seconds, not {self.stamp}")
        if self.ignore is not None:
            check_size("ignore", np.shape(self.ignore), self.rgb)
        if self.depth is not None:
            check_size("depth", np.shape(self.depth), self.rgb)
            if np.asarray(self.depth).dtype.kind != "f":
                raise InputError(
                    "depth must hold floating-point metres; divide millimetres by 1000"
                )


def _direction(name: str, values: Sequence[float] | Array) -> Array:
    try:
        vector = np.array(values, float).reshape(3)
    except (TypeError, ValueError):
        vector = np.zeros(3)
    if not 0 < (length := np.linalg.norm(vector)) < np.inf:
        raise InputError(f"{name} must be three finite numbers that are not all 0, not {values!r}")
    return vector / length


def _check_image(name: str, image: Array) -> None:
    if not isinstance(image, np.ndarray):
        raise InputError(f"{name} must be a NumPy array, not {type(image).__name__}")
    if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (1,), (3,)):
        raise InputError(f"{name} must be uint8 RGB or grey, not {image.dtype} {image.shape}")
    if min(image.shape[:2]) < MIN_IMAGE_SIDE:
        raise InputError(f"{name} has shape {image.shape}; the least side is {MIN_IMAGE_SIDE} px")
    check_limits(name, image.shape[1], image.shape[0])
