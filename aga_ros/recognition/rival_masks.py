"""Chooses among masks that overlap, after their matches have been compared."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aga_ros.attention.search import are_rivals, without_overlaps
from aga_ros.records import Sighting


@dataclass(frozen=True)
class RivalConfig:
    most_rivals: int = 3  # matches of one place that are compared by their patches
    # Of two masks of one place, that with more objectness plus these wins:
    score_merit: float = 1.0
    area_merit: float = 0.03  # in the log
    named_area_merit: float = 0.15  # the same, times the score,
    usual_area: int = 2000  # from these pixels
    inside: float = 0.6  # of a mask's area, up to which another object may lie inside it


CONFIG = RivalConfig()


def contested(sightings: Sequence[Sighting], least: float) -> list[int]:
    """Returns the rows of the best few matches of each place that has more than one mask."""
    matches = [row for row, sighting in enumerate(sightings) if sighting.score >= least]
    rows: list[int] = []
    for row in sorted(matches, key=lambda row: -sightings[row].score):
        region = sightings[row].region
        rivals = {n for n, x in enumerate(sightings) if n != row and are_rivals(region, x.region)}
        if rivals and len(rivals.intersection(rows)) < CONFIG.most_rivals:
            rows.append(row)
    return rows


def one_for_each_place(sightings: Sequence[Sighting], threshold: float) -> list[Sighting]:
    """Returns the winners, best first. An object from a score of `threshold` is named."""
    rows = without_overlaps(
        [sighting.region for sighting in sightings],
        [_merit(sighting) for sighting in sightings],
        lambda first, second: _are_nested_objects(sightings[first], sightings[second], threshold),
    )
    return [sightings[row] for row in rows]


def _merit(sighting: Sighting) -> float:
    """A known object is preferred to an unknown one, and a whole to its part."""
    growth = float(np.log(sighting.region.area / CONFIG.usual_area))
    area = (CONFIG.area_merit + CONFIG.named_area_merit * sighting.score) * growth
    return sighting.objectness + CONFIG.score_merit * sighting.score + area


def _are_nested_objects(first: Sighting, second: Sighting, threshold: float) -> bool:
    """Tells whether two masks show different named objects, as a shaker in a bowl does."""
    smaller, larger = sorted((first.region.area, second.region.area))
    are_named = min(first.score, second.score) >= threshold and first.nearest != second.nearest
    return are_named and smaller < CONFIG.inside * larger
