"""Decides whether what is seen at an entry's place is that entry's object."""

from __future__ import annotations

import math
from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from aga_ros.arrays import Array
from aga_ros.mapping.config import CONFIG
from aga_ros.mapping.entries import Entry
from aga_ros.mapping.localisation import Moment
from aga_ros.mapping.observations import Observation

_AGREEMENT = 0.035  # metres, within which two neighbours tell the same drift


class Likeness(Enum):
    SAME = auto()
    UNSURE = auto()  # such as a part of the object, or a side that looks very different
    OTHER = auto()


class Expectation(NamedTuple):
    """An entry's object should lie within `radius` of its position plus `shift`."""

    shift: Array
    radius: float

    def distance(self, entry: Entry, point: Array) -> float:
        """Returns how far a point is from there, or from the entry's other place after a jump."""
        distance = math.dist(entry.position + self.shift, point)
        return (
            distance if entry.jump is None else min(distance, math.dist(entry.other_place, point))
        )


def expectation(entry: Entry, now: Moment, in_view: Mapping[int, Array]) -> Expectation:
    """Returns where an entry's object should appear, given the drift since it was last seen.

    `in_view` are the positions at which other entries are seen now, by id. The neighbours among
    them show the drift. A single one may have been moved itself, so it takes two that agree.
    """
    drift = now.drift_since(entry.seen)
    shifts = np.array([in_view[key] - x for key, x in entry.neighbours.items() if key in in_view])
    if len(shifts) > 1:
        agree = np.linalg.norm(shifts[:, None] - shifts, axis=2) < _AGREEMENT
        most = agree[agree.sum(axis=1).argmax()]
        if most.sum() > max(1, len(shifts) / 2 - 0.5):
            return Expectation(shifts[most].mean(axis=0), CONFIG.least_drift)
    elif len(shifts) and np.linalg.norm(shifts[0]) < _AGREEMENT:
        return Expectation(shifts[0] / 2, min(drift, _AGREEMENT))
    return Expectation(np.zeros(3), drift)


def likeness(entry: Entry, name: str | None, seen: Observation) -> Likeness:
    """Compares an observation with an entry, whose object has the id `name` if it is known."""
    probability = seen.probabilities.get(name or "", 0.0)
    if probability >= 0.5:
        return Likeness.SAME
    if name and seen.confirmed:
        return Likeness.OTHER
    cosines = np.array([view.direction @ seen.direction for view in entry.views])
    angle = np.arccos(min(cosines.max(), 1))
    margin = max(view.embedding @ seen.embedding for view in entry.views) - np.interp(
        angle, CONFIG.view_angles, CONFIG.same_object
    )
    growth = entry.growth(seen.size)
    # A part of a hidden object, or one that the picture's edge cuts, may look like anything.
    is_all_there = seen.is_whole and growth.min() > 1 / CONFIG.same_size
    # From this side it used to be named at once. So if it no longer is, this is a look-alike.
    was_easy = angle < CONFIG.distinct_angle and entry.views[cosines.argmax()].match > 0.7
    is_look_alike = bool(name) and was_easy and probability < 0.1
    if is_all_there and (is_look_alike or margin < -CONFIG.other_object):
        return Likeness.OTHER
    # No part of the object is taller than it. Nor does one look this unlike it, unless it is small.
    is_unlike = margin < -2 * CONFIG.other_object and growth.max() > 1
    if is_unlike or (growth[0] > CONFIG.same_size and margin < 0):
        return Likeness.OTHER
    fits = growth.max() < CONFIG.same_size and (is_all_there or margin > CONFIG.other_object)
    if margin > 0 and not is_look_alike and (fits or not name):
        return Likeness.SAME
    return Likeness.UNSURE
