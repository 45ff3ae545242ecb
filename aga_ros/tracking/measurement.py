"""Measures objects in the frame that their masks were decoded in.

In later frames a measurement moves with its surfels, which costs far less than measuring again.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from aga_ros.camera.depth import CONFIG as DEPTH
from aga_ros.camera.scene import Scene
from aga_ros.geometry.lengths import length_in
from aga_ros.geometry.locating import Location, locate
from aga_ros.records import Region
from aga_ros.tracking.body import ObjectBody
from aga_ros.tracking.pyramid import Pyramid


class Measurement(NamedTuple):
    """An object at the stream's `time`. `length` is its apparent length in metres, or NaN."""

    body: ObjectBody
    location: Location
    length: float
    time: float


class Subject(NamedTuple):
    """A mask to measure, its object's taught diameter, and the depth to assume if it has none."""

    region: Region
    diameter: float
    depth_guess: float


def measure(
    scene: Scene,
    pyramid: Pyramid,
    subjects: Sequence[Subject],
    others: Sequence[Region],
    time: float,
) -> list[Measurement]:
    """`others` are the masks of the frame's other objects, which are no part of a support plane."""
    regions, diameters = [one.region for one in subjects], [one.diameter for one in subjects]
    measurements = []
    for (region, _, guess), location in zip(subjects, locate(scene, regions, others, diameters)):
        surface = scene.depth.measure(region) if scene.depth else None
        body = ObjectBody(pyramid, region, surface, guess)
        length = length_in(scene, region, DEPTH.min_coverage)
        measurements.append(Measurement(body, location, length, time))
    return measurements
