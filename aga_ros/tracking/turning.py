"""Follows one object while it is turned, or the camera circles it, and picks views to teach."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.attention import teaching
from aga_ros.attention.filters import second_moment
from aga_ros.camera.picture import Picture
from aga_ros.camera.scene import Scene
from aga_ros.detector import Detector
from aga_ros.errors import InputError
from aga_ros.gallery.views import View
from aga_ros.networks.runtime import Networks
from aga_ros.recognition.embedding import masked_crop
from aga_ros.records import Region, Sighting
from aga_ros.tracking.appearance import Appearance
from aga_ros.tracking.clock import StreamClock
from aga_ros.tracking.following import cells_around, follow
from aga_ros.tracking.identity import Identity, Name
from aga_ros.tracking.motion import CameraMotion
from aga_ros.tracking.odometry import TurnOdometry
from aga_ros.tracking.propagation import Pyramid
from aga_ros.tracking.track import Track


@dataclass(frozen=True)
class TurningConfig:
    max_seconds: float = 120.0
    max_views: int = 6  # that are stored, the first included
    max_sides: int = 40  # that are held meanwhile
    # In differences of embeddings.
    usual_step: float = 0.08  # between frames, which is allowed for even after a rest
    same_side: float = 0.04  # of which only the sharpest view is held
    distinct: float = 0.08  # from every stored view
    tilt: float = 0.15  # what a radian out of the picture's plane adds
    min_quality: float = 0.6  # of a mask
    min_sharpness: float = 0.85  # times the upper quartile of all frames
    same_mask: float = 0.6  # the IoU at which the segmenter's outline replaces the followed one


CONFIG = TurningConfig()


class _Side(NamedTuple):
    view: View
    embedding: Array
    sharpness: float
    time: float
    motion: Array | None


class Turn:
    """It stores nothing. `lost_after` is the seconds after which the object was not seen again."""

    def __init__(
        self, networks: Networks, detector: Detector, scene: Scene, sighting: Sighting
    ) -> None:
        self._networks, self._detector = networks, detector
        self._clock, self._motion = StreamClock(), CameraMotion()
        picture, region, embedding = scene.picture, sighting.region, sighting.embedding
        self._clock.advance(scene)
        self._motion.step(picture.rgb)
        self._started = now = self._clock.now
        (cells,) = cells_around(networks, picture, [region.box.corners])
        appearance = Appearance(second_moment(networks.weights["reference.cells"]), cells, region)
        identity = Identity({}, embedding, now, now, name=Name("", 1.0, embedding, (embedding,)))
        self._track = Track(0, sighting, identity, appearance, Pyramid(picture.rgb))
        self._sharpnesses = [_sharpness(picture.rgb, region)]
        self._first = _Side(View.of(scene, region), embedding, self._sharpnesses[0], now, np.eye(4))
        self._odometry = TurnOdometry(scene, region)
        self._sides: list[_Side] = []

    @property
    def lost_after(self) -> float | None:
        linked_at = self._track.identity.linked_at
        return linked_at - self._started if self._clock.now - linked_at > 1 else None

    def add(self, scene: Scene) -> None:
        track, clock, pyramid = self._track, self._clock, Pyramid(scene.picture.rgb)
        clock.advance(scene)
        if clock.elapsed == np.inf:
            raise InputError("the camera restarted, or its picture changed size, while turning")
        track.predict(self._motion.step(scene.picture.rgb), clock.elapsed)
        track.propagate(pyramid, scene.picture.ignore)
        followed = follow(self._networks, scene.picture, [track], clock.now).get(track)
        track.is_visible = False
        if followed is None:
            return
        (sighting,) = self._detector.describe(scene, [followed.candidate])
        step = max(track.identity.usual_step, CONFIG.usual_step)
        identity = track.identity._replace(usual_step=step).after(
            sighting, clock.now, is_weak=track.is_weak(sighting)
        )
        if identity.name and identity.is_linked:
            track.appearance.learn(followed.cells, sighting.region, clock.now - track.seen)
            track.identity = identity
            track.move(sighting, clock.now)
            track.renew(pyramid, clock.now)
            track.remember(clock.now)
            self._odometry.step(scene, sighting.region, clock.now)
            self._consider(scene, sighting, clock.now)

    def views(self) -> list[tuple[View, Array | None]]:
        """Returns the first view, and the sharp ones that differ most from it and each other.

        Each comes with the object's motion since the first, if depth could follow that.
        """
        least = CONFIG.min_sharpness * np.percentile(self._sharpnesses, 75)
        chosen, sharp = [self._first], [side for side in self._sides if side.sharpness >= least]
        while sharp and len(chosen) < CONFIG.max_views:
            differences = [
                _differences(side.embedding, side.motion, chosen).min() for side in sharp
            ]
            if max(differences) < CONFIG.distinct:
                break
            chosen.append(sharp.pop(int(np.argmax(differences))))
        later = [
            (self._outlined(side.view), self._odometry.motion_at(side.time)) for side in chosen[1:]
        ]
        return [(self._first.view, self._first.motion), *later]

    def _consider(self, scene: Scene, sighting: Sighting, now: float) -> None:
        region, evidence = sighting.region, sighting.evidence
        if not (self._track.was_whole and evidence and evidence.quality >= CONFIG.min_quality):
            return
        self._sharpnesses.append(sharpness := _sharpness(scene.picture.rgb, region))
        motion = self._odometry.motion_at(now)
        differences = _differences(sighting.embedding, motion, self._sides)
        if len(self._sides) >= CONFIG.max_sides or differences.min(initial=1) < CONFIG.same_side:
            if sharpness <= self._sides[differences.argmin()].sharpness:
                return
            del self._sides[differences.argmin()]
        self._sides.append(
            _Side(View.of(scene, region), sighting.embedding, sharpness, now, motion)
        )

    def _outlined(self, view: View) -> View:
        region = teaching.in_box(self._networks, Picture(view.rgb), view.region.box)
        is_same = region and region.iou(view.region) >= CONFIG.same_mask
        return replace(view, mask=region.full()) if region and is_same else view


def _differences(embedding: Array, motion: Array | None, sides: list[_Side]) -> Array:
    """Sides that look alike still differ by the angle between them, which a pose needs."""
    tilts = [
        0
        if motion is None or side.motion is None
        else np.arccos(np.clip(motion[2, :3] @ side.motion[2, :3], -1, 1))
        for side in sides
    ]
    return np.array([1 - embedding @ side.embedding for side in sides]) + CONFIG.tilt * np.array(
        tilts
    )


def _sharpness(rgb: Array, region: Region) -> float:
    """Returns fine contrast over coarse, in the direction where it is least, as along a motion."""
    crop, mask = masked_crop(rgb, region)
    grey = cv2.GaussianBlur(cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY).astype(np.float32), (3, 3), 0)
    is_near = cv2.dilate(mask, np.ones((5, 5), np.uint8)) > 0

    def contrast(step: Array) -> float:
        return float(np.mean((grey - np.roll(grey, step, (0, 1)))[is_near] ** 2)) + 1e-3

    steps = np.array([[0, 1], [1, 0], [1, 1], [1, -1]])
    return min(np.sqrt(contrast(step) / contrast(5 * step)) for step in steps)


def checked_seconds(seconds: float) -> float:
    if not 0 < seconds <= CONFIG.max_seconds:
        raise InputError(
            f"turning takes over 0 and up to {CONFIG.max_seconds:g} s, not {seconds:g}"
        )
    return seconds
