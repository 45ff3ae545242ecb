"""How large an object was in the views that taught it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from aga_ros.recognition.templates import Template


class TaughtSize(NamedTuple):
    """The `shortest` and `longest` apparent length and the largest diameter, in metres.

    If no view measured the whole object, the lengths are NaN and the diameter is infinite.
    """

    shortest: float
    longest: float
    diameter: float

    @classmethod
    def of(cls, templates: Sequence[Template]) -> TaughtSize:
        measured = [view for view in templates if math.isfinite(view.diameter[0])]
        lengths = [float(view.length[0]) for view in measured if math.isfinite(view.length[0])]
        diameter = max((float(view.diameter[0]) for view in measured), default=math.inf)
        return cls(min(lengths, default=math.nan), max(lengths, default=math.nan), diameter)

    def excess(self, length: float) -> float:
        """Returns how many times the nearest taught length this one is, or NaN."""
        return (
            length / min(max(length, self.shortest), self.longest) if self.longest > 0 else math.nan
        )
