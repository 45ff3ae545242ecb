"""What every protocol is given, and what it gives back."""

from __future__ import annotations

import math
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np
from scipy.stats import binomtest

from aga_ros.arrays import Array
from aga_ros.errors import InputError
from aga_ros.imaging import window
from aga_ros.io.drawing import annotated
from aga_ros.networks.runtime import Networks
from aga_ros.paths import training_cache
from aga_ros.perceiver import Perceiver
from aga_ros.records import Detection, Region
from aga_ros.settings import Settings

PRODUCT = "aga_ros"
TILE_SIDE = 320
_FAILURES_KEPT = 12

Item = TypeVar("Item")


class Figure(float):
    """A measure with the ends of its 95% interval."""

    ends: tuple[float, float]

    def __new__(cls, value: float, low: float, high: float) -> Figure:
        figure = super().__new__(cls, value)
        figure.ends = (float(low), float(high))
        return figure


@dataclass(frozen=True)
class Trial:
    """`share` of each set is used. `split` names the objects that the simulator shows.

    `cache` is where training keeps its renders.
    """

    data: Path
    scratch: Path
    settings: Settings
    networks: Networks
    share: float = 1.0
    split: str = "test"
    with_baselines: bool = True
    cache: Path = field(default_factory=training_cache)

    def folder(self, name: str) -> Path:
        if not (self.data / name).is_dir():
            raise InputError(f"the data set {self.data / name} is missing")
        return self.data / name

    def perceiver(self, gallery: Path | None = None) -> Perceiver:
        """Returns one on this gallery, or on a new and empty one."""
        folder = gallery or tempfile.mkdtemp(dir=self.scratch)
        return Perceiver(folder, self.settings, networks=self.networks)

    def count(self, whole: int) -> int:
        return math.ceil(whole * self.share)

    def slice(self, items: Sequence[Item]) -> list[Item]:
        """Evenly spread."""
        places = np.linspace(0, len(items), self.count(len(items)), endpoint=False)
        return [items[int(place)] for place in places]


@dataclass
class Outcome:
    """`figures` are by method and then by name. `failures` are the worst, with their captions."""

    title: str
    figures: dict[str, dict[str, float]] = field(default_factory=dict)
    failures: list[tuple[float, str, Array]] = field(default_factory=list)
    plot: bytes | None = None  # a PNG, shown in place of failures

    def note_failure(
        self,
        badness: float,
        caption: str,
        rgb: Array,
        detections: Sequence[Detection],
        around: Region | None = None,
    ) -> None:
        if len(self.failures) == _FAILURES_KEPT and badness <= self.failures[-1][0]:
            return
        corners = around.box.corners if around else np.array([0, 0, *rgb.shape[1::-1]])
        centre, half = (corners[:2] + corners[2:]) / 2, max(corners[2:] - corners[:2]) / 2
        half = max(1.6 * half, 110) if around else half
        tile = window(
            annotated(rgb, detections), np.concatenate([centre - half, centre + half]), TILE_SIDE
        )
        failures = [*self.failures, (badness, caption, tile)]
        self.failures = sorted(failures, key=lambda failure: -failure[0])[:_FAILURES_KEPT]


@dataclass
class Tally:
    hits: int = 0
    false: int = 0
    missed: int = 0

    def figures(self) -> dict[str, float]:
        return {
            "F1": 200 * self.hits / max(2 * self.hits + self.false + self.missed, 1),
            "precision": 100 * self.hits / max(self.hits + self.false, 1),
            "recall": 100 * self.hits / max(self.hits + self.missed, 1),
        }


def percent(flags: Sequence[object]) -> float:
    return 100 * sum(map(bool, flags)) / len(flags) if flags else math.nan


def share_of(flags: Sequence[object]) -> Figure:
    """In percent, with Wilson's interval."""
    low, high = binomtest(sum(map(bool, flags)), len(flags)).proportion_ci(method="wilson")
    return Figure(percent(flags), 100 * low, 100 * high)


def middle_of(rgb: Array) -> Region:
    """An ellipse, for a photo without a mask."""
    mask, centre = np.zeros(rgb.shape[:2], np.uint8), np.array(rgb.shape[1::-1]) // 2
    cv2.ellipse(mask, centre.tolist(), (centre * 3 // 4).tolist(), 0, 0, 360, (1,), -1)
    return region_of(mask)


def region_of(mask: Array) -> Region:
    region = Region.from_mask(mask)
    if region is None:
        raise InputError("a data set has an empty mask")
    return region
