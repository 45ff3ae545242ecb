"""What the map needs to know of one tracked object in one frame."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from aga_ros.arrays import Array
from aga_ros.geometry.rigid import matrix_of, transformed
from aga_ros.imaging import unit
from aga_ros.records import Detection
from aga_ros.tracking.track import Track

_SURFACE_POINTS = 40


@dataclass(eq=False)
class Observation:
    """A detection that has a position, with the `camera` pose of its frame.

    `probabilities` are the track's, by object id, and `confirmed` is the id that the track is sure
    of. `match` is the probability that this very view gives, without the track's history.
    `version` changes when the object has been measured or verified anew. The points of `surface`
    are in a frame of their own, which `surface_pose` takes to the optical frame.
    """

    detection: Detection
    camera: Array
    embedding: Array
    probabilities: Mapping[str, float]
    confirmed: str | None
    match: float
    version: tuple[float, float]
    surface: Array
    surface_pose: Array
    is_whole: bool = True
    is_flat: bool = False
    may_be_named: bool = True

    @classmethod
    def of(cls, track: Track, detection: Detection, camera: Array) -> Observation:
        recognition, identity = track.recognition, track.identity
        return cls(
            detection,
            camera,
            recognition.sighting.embedding,
            {} if recognition.problem else identity.probabilities,
            None if recognition.problem else identity.name,
            recognition.sighting.score,
            (track.measurement.time, identity.score),
            track.body.measured_points,
            track.alignment.pose,
            not track.body.region.reaches_edge,
            track.measurement.location.is_flat,
            recognition.problem is None,
        )

    @property
    def track_id(self) -> int:
        return self.detection.track_id or 0

    @cached_property
    def position(self) -> Array:
        """The centre of its box, in the map frame."""
        return transformed(self.camera, np.array(self.detection.position))

    @cached_property
    def size(self) -> Array:
        return np.array(self.detection.size)

    @cached_property
    def direction(self) -> Array:
        """The unit vector from the object to the camera, in the map frame."""
        return unit(self.camera[:3, 3] - self.position)

    @cached_property
    def box(self) -> Array:
        """The 4x4 pose of its box in the map frame."""
        axes = Rotation.from_quat(self.detection.orientation).as_matrix()
        return matrix_of(self.camera[:3, :3] @ axes, self.position)

    @property
    def points(self) -> Array:
        """Some points of its visible surface, in the map frame."""
        return transformed(self.camera @ self.surface_pose, self.surface[:_SURFACE_POINTS])
