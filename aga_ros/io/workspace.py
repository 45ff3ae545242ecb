"""The box outside which nothing is reported."""

from __future__ import annotations

import re
from dataclasses import dataclass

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
        return position is not None and all(
            low <= value <= high for low, value, high in zip(self.low, position, self.high)
        )
