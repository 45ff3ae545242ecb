"""The front end's answer to a failed alignment: it follows the object by its appearance."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from aga_ros.camera.scene import Scene
from aga_ros.detector import Detector
from aga_ros.geometry.rigid import inverse, matrix_of
from aga_ros.networks.runtime import Networks
from aga_ros.recognition.index import GalleryIndex
from aga_ros.recognition.posing import Poser
from aga_ros.records import Candidate, Region
from aga_ros.tracking import poses
from aga_ros.tracking.body import kernels
from aga_ros.tracking.config import CONFIG
from aga_ros.tracking.following import follow
from aga_ros.tracking.measurement import Subject, measure
from aga_ros.tracking.pyramid import Pyramid
from aga_ros.tracking.track import State, Track

_EMBEDDING_PERIOD = 0.09  # seconds between the checks that a followed mask is still its object


class Recovery:
    def __init__(self, networks: Networks, index: GalleryIndex, detector: Detector) -> None:
        self._networks, self._index, self._detector = networks, index, detector

    def step(
        self, scene: Scene, pyramid: Pyramid, tracks: Sequence[Track], now: float, elapsed: float
    ) -> None:
        """Looks for a few of the tracks that have only just gone missing, the named ones first.

        Alignment says little about the rotation of an object without a depth, so such a pose is
        fitted to the taught views in each frame.
        """
        missing = [track for track in tracks if _may_be_followed(track, now, elapsed)]
        missing.sort(key=lambda track: -track.identity.score)
        for track in missing[: CONFIG.max_followed]:
            self._follow(scene, pyramid, track, tracks, now, elapsed)
        for track in tracks:
            is_loose = not track.body.has_depth
            if track.pose and is_loose and track.region and track.region is not track.body.region:
                pose = poses.fitted(scene, track.region, track.pose.moved(track.motion))
                track.pose = pose.moved(inverse(track.motion)) if pose else track.pose

    def _follow(
        self,
        scene: Scene,
        pyramid: Pyramid,
        track: Track,
        tracks: Sequence[Track],
        now: float,
        elapsed: float,
    ) -> None:
        """Gives the track a new mask in this frame, unless what is found may be something else."""
        appearance, corners = track.appearance, track.corners
        # Colours alone are enough here, and a stereo pair's depth would cost more than the network.
        picture = replace(scene.picture, depth_source=None)
        # Masks that each prompt the next creep onto whatever adjoins them, so a moving object is
        # located by its filter whenever its embedding is checked.
        is_near = now - track.embedded_at < _EMBEDDING_PERIOD or not track.is_moving
        mask = appearance and follow(self._networks, picture, appearance, track.expected, is_near)
        if not (appearance and mask) or appearance.is_sliver(mask.region):
            return
        region, others = mask.region, {x: x.region for x in tracks if x.region}
        older = [other for x, other in others.items() if x.born <= track.seen]
        if any(2 * region.overlap(other) > region.area for other in older):
            return
        # Only what both opposite sides agree on is motion. The rest is an occluder's doing.
        shift = np.clip(0, *np.sort((region.box.corners - corners).reshape(2, 2), axis=0))
        has_moved = track.is_moving or math.hypot(*shift) > 0.2 * math.hypot(*appearance.size)
        if track.is_suspect and not has_moved and not _is_only_occluded(track, region):
            return  # it changed where it lay, so only verification can say what it now is

        if not self._looks_like(scene, track, region, now):
            return

        depth = track.alignment.pose[2, 3]
        named = track.recognition.sighting._replace(beliefs=track.identity.probabilities)
        subject = Subject(region, self._detector.taught_size(named).diameter, depth)
        (measurement,) = measure(scene, pyramid, [subject], [*others.values()], now)
        move = np.append(
            shift / pyramid.camera[:2] * depth, measurement.body.start.pose[2, 3] - depth
        )
        carried = track.current_pose
        pose = carried and poses.fitted(scene, region, carried.moved(matrix_of(np.eye(3), move)))
        if pose:
            poser = Poser(
                self._index, scene, track.recognition.detection, named, measurement.location
            )
            measurement = measurement._replace(location=poser.completed(pose.estimate))
        track.appearance = appearance.adapted(mask, now - track.measurement.time)
        track.jump(measurement, pose, move, max(now - track.seen, elapsed))

    def _looks_like(self, scene: Scene, track: Track, region: Region, now: float) -> bool:
        """Compares the mask's embedding with the track's views, and adds it to them if it fits."""
        if not track.may_be_named or now - track.embedded_at < _EMBEDDING_PERIOD:
            return True
        (sighting,) = self._detector.describe(scene, [Candidate(region)])
        if track.identity.difference(sighting) > CONFIG.same_track:
            return False
        identity, track.embedded_at = track.identity.with_view(sighting), now
        track.recognition = track.recognition._replace(identity=identity)
        return True


def _may_be_followed(track: Track, now: float, elapsed: float) -> bool:
    """Returns whether a track has only just gone missing. An unknown object gets one try."""
    if track.region or track.is_misplaced or track.state is State.TENTATIVE:
        return False
    is_mostly_hidden = track.attempt and track.attempt.fit.visible <= 2 * CONFIG.min_visible
    if not track.is_in_view or (is_mostly_hidden and not track.is_moving):
        return False
    return now - track.seen <= max(CONFIG.adaptation_time * track.may_be_named, 1.5 * elapsed)


def _is_only_occluded(track: Track, region: Region) -> bool:
    """Returns whether the surfels that stopped matching all lie outside the object's new mask."""
    if track.attempt is None or region.area > 1.2 * track.body.region.area:
        return False
    x, y = (track.attempt.pixels.round().astype(int) - region.box[:2]).T
    is_inside = (x >= 0) & (y >= 0) & (x < region.box.w) & (y < region.box.h)
    is_inside[is_inside] = region.pixels[y[is_inside], x[is_inside]]
    matches = track.attempt.states[is_inside] == kernels().MATCHED
    return len(matches) > 20 and matches.mean() > track.alignment.fit.quality - CONFIG.sudden_drop
