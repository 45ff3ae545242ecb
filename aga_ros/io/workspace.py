"""The box outside which nothing is reported."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from aga_ros.arrays import Array
from aga_ros.errors import InputError


@dataclass(frozen=True)
class Workspace:
    """Its least and its greatest x, y and z, in metres."""

    low: tuple[float, ...]
    high: tuple[float, ...]

    @classmethod
    def parse(cls, given: object) -> Workspace:
        """Takes six numbers, in a sequence or in a text."""
        try:
            numbers = tuple(float(word) for word in re.findall(r"[^\s,()\[\]]+", str(given)))
        except ValueError:
            numbers = ()
        if len(numbers) != 6 or not all(low < high for low, high in zip(numbers, numbers[3:])):
            raise InputError(
                f"workspace must be the least x y z and then the greatest x y z, not {given!r}"
            )
        return cls(numbers[:3], numbers[3:])

    def contains(self, position: tuple[float, ...] | None) -> bool:
        return position is not None and bool(self.are_inside(np.array(position)))

    def are_inside(self, points: Array, margin: float = 0) -> Array:
        """Returns which of (..., 3) points lie in the box, or within this margin around it."""
        with np.errstate(invalid="ignore"):  # older NumPy warns of NaN, which is outside
            is_between = (points + margin >= self.low) & (points - margin <= self.high)
        return np.asarray(is_between.all(axis=-1))
