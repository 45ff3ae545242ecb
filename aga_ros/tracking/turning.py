"""Follows one object while it is turned, or the camera circles it, and picks views to teach."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.attention import teaching
from aga_ros.camera.picture import Picture
from aga_ros.camera.scene import Scene
from aga_ros.detector import Detector
from aga_ros.errors import InputError
from aga_ros.gallery.views import View
from aga_ros.networks.runtime import Networks
from aga_ros.recognition.embedding import masked_crop
from aga_ros.records import Candidate, Region, Sighting
from aga_ros.tracking.appearance import Appearance
from aga_ros.tracking.clock import StreamClock
from aga_ros.tracking.config import CONFIG as TRACKING
from aga_ros.tracking.following import decoded, located
from aga_ros.tracking.identity import Identity
from aga_ros.tracking.odometry import TurnOdometry


@dataclass(frozen=True)
class TurningConfig:
    max_seconds: float = 120.0
    max_views: int = 6  # that are stored, the first included
    max_sides: int = 40  # that are held meanwhile
    # In differences of embeddings.
    same_side: float = 0.04  # of which only the sharpest view is held
    distinct: float = 0.08  # from every stored view
    tilt: float = 0.15  # what a radian out of the picture's plane adds
    whole: float = 0.8  # times the usual area, from which a mask shows all of the object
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
        picture, region, embedding = scene.picture, sighting.region, sighting.embedding
        self._clock = StreamClock()
        self._clock.advance(scene)
        self._started = self._seen = now = self._clock.now
        self._appearance = Appearance.in_picture(networks, picture, region)
        self._identity = Identity({}, sighting, (embedding,))
        self._last, self._velocity = sighting, np.zeros(2)
        self._sharpnesses = [_sharpness(picture.rgb, region)]
        self._first = _Side(View.of(scene, region), embedding, self._sharpnesses[0], now, np.eye(4))
        self._odometry = TurnOdometry(scene, region)
        self._sides: list[_Side] = []

    @property
    def lost_after(self) -> float | None:
        return self._seen - self._started if self._clock.now - self._seen > 1 else None

    def add(self, scene: Scene) -> None:
        """Follows the object into the next frame, and keeps that view if it is a good one."""
        clock, networks, appearance = self._clock, self._networks, self._appearance
        clock.advance(scene)
        if clock.elapsed == np.inf:
            raise InputError("the camera restarted, or its picture changed size, while turning")
        elapsed, last = clock.now - self._seen, self._last.region.box
        centre = last.centre + self._velocity * min(elapsed, TRACKING.adaptation_time)
        expected = np.concatenate([centre - appearance.size / 2, centre + appearance.size / 2])
        prompt = located(networks, scene.picture, appearance, expected, self._last.region.cut_sides)
        if not (mask := prompt and decoded(networks, scene.picture, appearance, prompt)):
            return
        region = mask.region
        (sighting,) = self._detector.describe(scene, [Candidate(region, 1.0, mask.evidence)])
        step = 1 - sighting.embedding @ self._last.embedding
        is_continuous = elapsed <= TRACKING.adaptation_time and step < TRACKING.same_track
        is_known = self._identity.difference(sighting) < TRACKING.same_object
        if appearance.is_sliver(region) or not (is_continuous or is_known):
            return
        self._appearance = appearance.adapted(mask, elapsed)
        self._identity = self._identity.with_view(sighting)
        self._velocity += ((region.box.centre - last.centre) / elapsed - self._velocity) / 2
        self._last, self._seen = sighting, clock.now
        self._odometry.step(scene, region, clock.now)
        is_whole = region.area > CONFIG.whole * appearance.area and not region.reaches_edge
        if is_whole and mask.evidence.quality >= CONFIG.min_quality:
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
        region = sighting.region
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
