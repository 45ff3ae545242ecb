"""The costly work on one keyframe: search it, renew masks, verify names and find poses.

A job runs beside the front end, on copies of the frame and of the tracks, and changes neither.
"""

from __future__ import annotations

import copy
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from aga_ros.arrays import Array
from aga_ros.attention.proposals import Proposals
from aga_ros.camera.scene import Scene
from aga_ros.detector import Detector
from aga_ros.geometry.boxes import nearest_equivalent
from aga_ros.networks.runtime import Networks
from aga_ros.networks.threads import one_blas_thread
from aga_ros.recognition.index import GalleryIndex
from aga_ros.recognition.plausibility import SizeCheck
from aga_ros.recognition.posing import Poser, with_pose
from aga_ros.recognition.reporting import Reporter
from aga_ros.records import Candidate, Detection, Sighting
from aga_ros.tracking import poses
from aga_ros.tracking.appearance import Appearance
from aga_ros.tracking.association import continued, reidentified, replaced_name
from aga_ros.tracking.config import CONFIG
from aga_ros.tracking.identity import Identity, Verification
from aga_ros.tracking.keyframe_masks import KeyframeMasks
from aga_ros.tracking.measurement import Measurement, Subject, measure
from aga_ros.tracking.pyramid import Pyramid
from aga_ros.tracking.reporting import detection_of
from aga_ros.tracking.scheduler import POSE_COST, VERIFICATION_COST, Plan
from aga_ros.tracking.track import Recognition, State, Track


class Keyframe(NamedTuple):
    """A frame at the stream's `time`, with copies of the tracks as they were in it.

    `depth_guess` is for an object that has no measured depth. `rejected` are the proposals that
    earlier searches tried in vain. Masks that are `given` take the place of a search.
    """

    scene: Scene
    time: float
    tracks: Sequence[Track]
    depth_guess: float
    rejected: Proposals | None
    given: Sequence[Candidate] | None


class Observation(NamedTuple):
    """One object in the keyframe. `track` is the copy of the track that it continues, if any."""

    track: Track | None
    recognition: Recognition
    appearance: Appearance | None
    measurement: Measurement
    pose: poses.TrackedPose | None
    is_object: bool


class Result(NamedTuple):
    """`displaced` are the aligned tracks whose places other masks took.

    `tried` are the proposals that got a mask, and `cut_off` are the corners of the likely objects
    that the search's window cut. `cost` is the work done, for the budget, and `finished` is the
    real time at which it ended.
    """

    observations: list[Observation]
    displaced: list[Track]
    tried: Proposals | None
    cut_off: list[Array]
    cost: float
    finished: float


class _Identified(NamedTuple):
    sighting: Sighting
    track: Track | None
    identity: Identity


class Job:
    """Carries out one plan on one keyframe."""

    def __init__(
        self,
        networks: Networks,
        index: GalleryIndex,
        sizes: SizeCheck,
        threshold: float,
        keyframe: Keyframe,
        plan: Plan,
    ) -> None:
        # The index replaces its arrays when the gallery changes, so a shallow copy stays whole.
        self._networks, self._index, self._sizes = networks, copy.copy(index), sizes
        self._detector = Detector(networks, self._index, threshold)
        self._reporter = Reporter(networks, self._index, threshold)
        self._keyframe, self._scene, self._plan = keyframe, keyframe.scene, plan
        self._masks = KeyframeMasks(
            networks, self._index, self._detector, keyframe.scene, keyframe.rejected
        )
        self._cost = 0.0

    @one_blas_thread
    def run(self) -> Result:
        scene, now, tracks, _, _, given = self._keyframe
        if scene.depth and given is None and not self._plan.is_whole:
            # Without a search, nothing is of interest that lies well before the tracks' own depths.
            depths = [track.measurement.location.depth or 0 for track in self._plan.tracks]
            scene.depth.allow_rough(0 if self._plan.window else 0.6 * min(depths))
        if given is None:
            sightings, unchanged = self._masks.choose(self._plan, tracks, now)
        else:
            described, unchanged = self._detector.describe(scene, given), []
            sightings = self._detector.judged(scene, described, were_given=True)
        free = [track for track in tracks if track not in unchanged]
        observations = self._observed(self._identified(sightings, free), unchanged)
        kept = [observation.track for observation in observations]
        displaced = [track for track in free if track.region and track not in kept]
        masks = self._masks
        # A whole search is not the scheduler's choice, so the budget does not pay for it.
        cost = 0.0 if self._plan.is_whole else masks.cost + self._cost
        return Result(observations, displaced, masks.tried, masks.cut_off, cost, time.monotonic())

    def _identified(
        self, sightings: Sequence[Sighting], tracks: Sequence[Track]
    ) -> list[_Identified]:
        """Gives each sighting the track that it continues, and that track's identity after it."""
        now, owners = self._keyframe.time, continued(sightings, tracks)
        due = {
            row: sighting
            for row, (sighting, owner) in enumerate(zip(sightings, owners))
            if not owner or self._plan.is_whole or owner.identity.needs_verification(sighting)
        }
        verified = dict(zip(due, self._verified([*due.values()])))

        # A young track may be the first sliver of a lost one that is coming out again.
        lost = [x for x in tracks if x not in owners and x.state is not State.TENTATIVE]
        loose = [row for row in due if not (owner := owners[row]) or now - owner.born < 1]
        for place, track in reidentified([verified[row] for row in loose], lost, now).items():
            young = owners[loose[place]]
            owners[loose[place]] = young if young and track.seen >= young.born else track

        identified = []
        for row, (sighting, owner) in enumerate(zip(sightings, owners)):
            if owner is None:
                identity = Identity.of(verified[row], replaced_name(sighting, lost))
            elif owner.is_suspect:  # the earlier evidence may be another object's
                identity = Identity.of(verified[row], replaced_name(sighting, [owner]))
                identity = identity._replace(views=owner.identity.views, replaced=None)
            elif row in verified:
                identity = owner.identity.after(verified[row])
            else:
                identity = owner.identity
            if not (owner and owner.appearance and owner.appearance.is_sliver(sighting.region)):
                identity = identity.with_view(sighting)
            identified.append(_Identified(sighting, owner, identity))
        return identified

    def _verified(self, sightings: Sequence[Sighting]) -> list[Verification]:
        """Outside a whole search, a weak match is verified only if its keypoints match too."""
        least = 0 if self._plan.is_whole else CONFIG.possible_probability
        asked = [one if one.score >= least else one._replace(beliefs={}) for one in sightings]
        answers = self._index.verifier.verified(self._scene.picture, asked)
        looked_at = [after.beliefs != before.beliefs for before, after in zip(asked, answers)]
        self._cost += VERIFICATION_COST * sum(looked_at)
        return [
            Verification(matched, (answer if is_new else matched).beliefs)
            for matched, answer, is_new in zip(sightings, answers, looked_at)
        ]

    def _observed(
        self, identified: Sequence[_Identified], unchanged: Sequence[Track]
    ) -> list[Observation]:
        """Measures the identified objects, and finds the poses of the named ones."""
        scene, now, _, depth_guess, *_ = self._keyframe
        named = [one.sighting._replace(beliefs=one.identity.probabilities) for one in identified]
        subjects = [
            Subject(
                sighting.region,
                self._detector.taught_size(sighting).diameter,
                track.alignment.pose[2, 3] if track else depth_guess,
            )
            for sighting, (_, track, _) in zip(named, identified)
        ]
        others = [track.region for track in unchanged if track.region]
        if (
            scene.depth and scene.images and scene.images.grey_pair
        ):  # a stereo pair keeps these matches, which the cores can share
            self._networks.workers.map(scene.depth.measure, [one.region for one in subjects])
        measurements = measure(scene, Pyramid(scene), subjects, others, now) if subjects else []
        detections = self._reporter.report(scene, named, [one.location for one in measurements])
        rows = [*zip(identified, detections, measurements)]
        observed = self._networks.workers.map(lambda row: self._observation(*row), rows)
        self._cost += sum(cost for *_, cost in observed)
        # While alignment holds, the depth keeps its scale, so only new evidence is checked.
        if self._plan.is_whole or any(
            found.label and not (track and track.region and not track.recognition.attempts)
            for (_, track, _), found, _ in rows
        ):
            posed = [detection_of(x, scene, self._index) for x in unchanged if x.object_id]
            self._sizes.watch(scene, posed + [detection for _, detection, _ in observed])
        return [self._unless_imitation(observation) for observation, *_ in observed]

    def _unless_imitation(self, observation: Observation) -> Observation:
        recognition = observation.recognition
        found = recognition.detection
        if observation.pose or not (problem := self._sizes.imitation(self._scene, found)):
            return observation
        recognition = recognition._replace(detection=found.without_name(), problem=problem)
        return observation._replace(recognition=recognition)

    def _observation(
        self, identified: _Identified, found: Detection, measurement: Measurement
    ) -> tuple[Observation, Detection, float]:
        """Returns the observation, its detection with the pose, and the cost of that pose."""
        (sighting, track, identity), scene = identified, self._scene
        location = measurement.location
        if track and location.box and (last := track.measurement.location.box):
            box = nearest_equivalent(
                location.box, track.motion[:3, :3] @ last.axes, last.yaw_ambiguous
            )
            # A part of a flat object seems to lie in a plane, namely in the rest of that object.
            location = location._replace(box=box._replace(is_flat=box.is_flat and last.is_flat))
        poser = Poser(self._index, scene, found, sighting, location)
        carried = track.current_pose if track and track.object_id == found.object_id else None
        pose, has_searched = poses.renewed(scene, sighting.region, poser, carried)
        measurement = measurement._replace(location=poser.completed(pose and pose.estimate))

        appearance = self._appearance(sighting, track, found.object_id)
        is_in_doubt = (
            (identity.score > CONFIG.possible_probability and not identity.name)
            or (poser.model and not (pose and pose.is_sure))
            or (found.label and scene.depth and not location.depth)
            or (found.label and appearance and sighting.region.area < 0.7 * appearance.area)
        )
        # The attempts that failed on a part of the object say nothing about the whole.
        is_first_whole = (
            track and track.body.region.reaches_edge and not sighting.region.reaches_edge
        )
        earlier = track.recognition.attempts if track and not is_first_whole else 0
        attempts = earlier + 1 if is_in_doubt else 0
        is_object = self._detector.is_sure(sighting._replace(beliefs=identity.probabilities))
        observation = Observation(
            track,
            Recognition(sighting, identity, found, self._keyframe.time, attempts),
            appearance,
            measurement,
            pose,
            is_object or bool(track and track.state is not State.TENTATIVE),
        )
        posed = with_pose(found, pose.estimate, pose.model) if pose else found
        return observation, posed, POSE_COST * has_searched

    def _appearance(
        self, sighting: Sighting, track: Track | None, object_id: str | None
    ) -> Appearance | None:
        """Returns the track's appearance after this mask. A mask that was given has none."""
        appearance, region = track.appearance if track else None, sighting.region
        if track and track.region is region:  # it has kept its mask
            pass
        elif track and appearance and not track.body.region.reaches_edge:
            elapsed, mask = (
                self._keyframe.time - track.measurement.time,
                self._masks.decoded.get(region),
            )
            appearance = (
                appearance.adapted(mask, elapsed) if mask else appearance.resized(region, elapsed)
            )
        elif sighting.evidence:
            appearance = Appearance.of(self._networks, sighting.evidence, region)
        taught = self._index.filter_for(object_id, sighting) if object_id else None
        return appearance and replace(appearance, taught=taught)
