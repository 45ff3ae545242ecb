"""One followed object: what is known of it, and where alignment has carried it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from aga_ros.arrays import Array
from aga_ros.geometry.rigid import inverse, matrix_of
from aga_ros.problems import Problem
from aga_ros.records import Detection, Region, Sighting
from aga_ros.tracking.appearance import Appearance
from aga_ros.tracking.body import Alignment, ObjectBody
from aga_ros.tracking.camera_motion import CameraMotion
from aga_ros.tracking.config import CONFIG
from aga_ros.tracking.identity import Identity
from aga_ros.tracking.measurement import Measurement
from aga_ros.tracking.poses import TrackedPose
from aga_ros.tracking.pyramid import Pyramid


class State(Enum):
    TENTATIVE = auto()  # it may be an enrolled object, but is too doubtful to report
    CONFIRMED = auto()  # it is in view, and is reported
    LOST = auto()  # it is hidden or out of view, and keeps its id in case it returns
    DELETED = auto()


class Recognition(NamedTuple):
    """What the back end last found out about a track, at the stream's `time`.

    `detection` has its name, attributes and viewpoint. `attempts` counts the examinations in a row
    that left a doubt about its name, depth or pose. A `problem` says why its name is withheld.
    """

    sighting: Sighting
    identity: Identity
    detection: Detection
    time: float
    attempts: int
    problem: Problem | None = None


@dataclass(eq=False)
class Track:
    """`alignment` places the measured body in this frame. For a lost track it is a prediction.

    `region` is its mask, or None unless this frame shows it. `pose` refers to the frame of the
    measurement. `born` and `seen` are times of the stream. `velocity` is the object's own, in
    metres a second in the camera's frame, and `path` is its whole 4x4 motion in that frame.

    It `is_suspect` after a change so sudden that another object may have taken its place. It
    `is_misplaced` once its surfels have turned out to lie on something else. `attempt` is this
    frame's best alignment, even if that failed, and `embedded_at` is when a mask that followed its
    appearance was last compared with its views.
    """

    recognition: Recognition
    appearance: Appearance | None
    measurement: Measurement
    alignment: Alignment
    born: float
    seen: float
    pose: TrackedPose | None = None
    region: Region | None = None
    state: State = State.TENTATIVE
    track_id: int = 0
    is_suspect: bool = False
    is_misplaced: bool = False
    is_moving: bool = False
    attempt: Alignment | None = None
    velocity: Array = field(default_factory=lambda: np.zeros(3))
    path: Array = field(default_factory=lambda: np.eye(4))
    embedded_at: float = -math.inf
    usual_drop: float = 0.0  # of the alignment's quality in one frame

    @property
    def body(self) -> ObjectBody:
        return self.measurement.body

    @property
    def identity(self) -> Identity:
        return self.recognition.identity

    @property
    def object_id(self) -> str | None:
        """The id of the enrolled object that it is reported as."""
        return self.recognition.detection.object_id

    @property
    def may_be_named(self) -> bool:
        return self.identity.score > CONFIG.possible_probability

    @property
    def has_doubtful_mask(self) -> bool:
        """Whether its mask may show an enrolled object, but matches too poorly to be all of it.

        A moving object is exempt, since its blur explains a poor match.
        """
        return self.may_be_named and not self.is_moving and self.recognition.sighting.score < 0.7

    @property
    def was_followed(self) -> bool:
        """Whether its mask comes from following its appearance, and has yet to be examined."""
        return self.measurement.time > self.recognition.time

    @property
    def motion(self) -> Array:
        """The 4x4 motion since the measurement."""
        return self.alignment.pose @ inverse(self.body.start.pose)

    @property
    def current_pose(self) -> TrackedPose | None:
        return self.pose and self.pose.moved(self.motion)

    @property
    def corners(self) -> Array:
        """The box that the measured mask would now have, also where it is hidden or out of view."""
        return self.body.corners(self.alignment)

    @property
    def expected(self) -> Array:
        """The box in which to look for it. It has the object's usual size, if that is known."""
        corners = self.corners
        if not self.appearance or self.body.region.reaches_edge:
            return corners
        centre, half = (corners[:2] + corners[2:]) / 2, self.appearance.size / 2
        return np.concatenate([centre - half, centre + half])

    @property
    def is_in_view(self) -> bool:
        """Whether the middle of its box lies in the picture, be it hidden there or not."""
        (left, top, right, bottom), (height, width) = self.corners, self.body.region.image_shape
        return bool(0 < left + right < 2 * width and 0 < top + bottom < 2 * height)

    @property
    def is_leaving(self) -> bool:
        """Whether the picture's edge cuts off a part of it that was in view when it was measured.

        A new mask would only replace its surfels by fewer, which could fit anywhere.
        """
        return bool(self.region and self.region.reaches_edge and self.alignment.fit.visible < 0.9)

    def align(self, pyramid: Pyramid, camera: CameraMotion, elapsed: float, now: float) -> None:
        """Carries the track into the next frame. If that fails, `region` is None."""
        body, last, was_seen = self.body, self.alignment, self.region is not None
        round_pose = self.current_pose if self.pose and self.pose.estimate.free_axes else None
        at_rest, light = camera.step @ last.pose, last.light * camera.light_step
        onward = matrix_of(at_rest[:3, :3], at_rest[:3, 3] + self.velocity * elapsed)
        own_speed = (
            math.hypot(*self.velocity[:2]) * pyramid.intrinsics.fx / max(last.pose[2, 3], 0.01)
        )
        speed, self.is_moving = (
            max(camera.speed, own_speed * elapsed),
            own_speed > CONFIG.moving_speed or self.usual_drop > CONFIG.sudden_drop / 2,
        )
        found = body.aligned(pyramid, onward, light, speed)
        # It may also have stopped, or be carried along with the camera.
        for guess in (at_rest, last.pose)[: 1 + (was_seen and camera.speed > 2)]:
            is_poor = found.fit.quality < max(CONFIG.good_quality, last.fit.quality - 0.05)
            if is_poor and (found.fit.visible or was_seen):
                again = body.aligned(pyramid, guess, light, speed, levels=3)
                found = max(found, again, key=lambda one: one.fit.quality)
        self.attempt = found

        # A suspect track must fit again as well as it did before it was lost.
        drop = max(last.fit.quality - found.fit.quality, 0.0) * (was_seen or self.is_suspect)
        is_sudden = drop > CONFIG.sudden_drop + 3 * self.usual_drop
        self.usual_drop += 0.3 * (drop - self.usual_drop) * (was_seen and not is_sudden)
        # A new mask from the back end would come too late for an object that is changing fast.
        is_fading = self.is_moving and found.fit.quality < CONFIG.good_quality
        is_doubted = self.is_misplaced or ((is_sudden or is_fading) and self.may_be_named)
        if not is_doubted and body.holds(found, is_returning=not was_seen):
            own = (found.pose[:3, 3] - at_rest[:3, 3]) / elapsed
            self.velocity = self.velocity + 0.7 * (own - self.velocity) * was_seen
            self._move(pyramid, found, now)
            if self.pose and round_pose:
                # It keeps its yaw in the world, unless the camera's own turn cannot be measured.
                step = camera.step if camera.sees_texture else np.eye(4)
                self.pose = self.pose.steadied(self.motion, step @ round_pose.estimate.pose)
        else:
            self.velocity = self.velocity * math.exp(-elapsed / CONFIG.adaptation_time)
            self._predict(pyramid, onward, light)
            self.is_suspect |= camera.is_cut or (is_sudden and self.is_in_view)

    def jump(
        self, measurement: Measurement, pose: TrackedPose | None, move: Array, elapsed: float
    ) -> None:
        """Takes a measurement of this frame, which lies `move` metres from the predicted place."""
        self.velocity = self.velocity + 0.6 * move * [1, 1, 0] / elapsed
        self.path = matrix_of(np.eye(3), move) @ self.path
        self.measurement, self.pose, self.seen = measurement, pose, measurement.time
        self.alignment, self.region = measurement.body.start, measurement.body.region
        self.is_suspect = self.is_misplaced = False
        self.usual_drop = max(self.usual_drop, CONFIG.sudden_drop)

    def catch_up(
        self,
        measurement: Measurement,
        pose: TrackedPose | None,
        motions: Sequence[Array],
        pyramid: Pyramid,
        speed: float,
        now: float,
    ) -> None:
        """Takes a keyframe's measurement and pose, and carries them forward to this frame.

        `motions` are guesses of how the object has moved since, the likeliest first.
        """
        body, start, path = measurement.body, measurement.body.start, self.path
        found = start
        for motion in motions if now > measurement.time else ():
            found = body.aligned(pyramid, motion @ start.pose, start.light, speed, levels=3)
            if found.fit.quality >= CONFIG.good_quality:
                break
        # What became suspect after the keyframe may have been replaced since.
        if self.is_suspect and self.seen < measurement.time:
            self.is_suspect, self.usual_drop = False, max(self.usual_drop, CONFIG.sudden_drop / 3)
        holds = found is start or body.holds(found, is_returning=self.is_suspect)
        holds &= not self.is_suspect or found.fit.quality > 1 - CONFIG.sudden_drop
        if not holds and self.measurement.time > measurement.time:  # it has been followed since
            self.pose = pose and pose.moved(inverse(self.motion) @ motions[0])
            return
        self.measurement, self.pose, self.alignment = measurement, pose, start
        self.seen, self.is_misplaced = measurement.time, False
        if holds:
            self._move(pyramid, found, now)
        else:
            self._predict(pyramid, motions[0] @ start.pose, start.light)
            self.usual_drop = max(self.usual_drop, CONFIG.sudden_drop)
        self.path = path

    def _move(self, pyramid: Pyramid, found: Alignment, now: float) -> None:
        self.path = found.pose @ inverse(self.alignment.pose) @ self.path
        self.alignment, self.region = found, self.body.mask(pyramid, found)
        self.seen, self.is_suspect = now if self.region else self.seen, False

    def _predict(self, pyramid: Pyramid, pose: Array, light: Array) -> None:
        self.path = pose @ inverse(self.alignment.pose) @ self.path
        predicted = self.body.compared(pyramid, pose, light, 0.0)
        self.alignment, self.region = predicted._replace(fit=self.alignment.fit), None
