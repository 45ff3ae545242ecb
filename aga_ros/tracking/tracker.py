"""Follows a stream's objects: by their pixels while those match, and else by their appearance."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count

import numpy as np

from aga_ros.attention.filters import second_moment
from aga_ros.attention.proposals import MOST_CLEAR
from aga_ros.camera.scene import Scene
from aga_ros.detector import Detector
from aga_ros.geometry.locating import Location, locate
from aga_ros.geometry.pose.estimates import PoseEstimate
from aga_ros.networks.runtime import Networks
from aga_ros.recognition.index import GalleryIndex
from aga_ros.recognition.posing import Poser
from aga_ros.records import Candidate, Sighting
from aga_ros.tracking.appearance import Appearance
from aga_ros.tracking.association import associate, displaced_name, former_track
from aga_ros.tracking.claims import Claim, better_mask, settled
from aga_ros.tracking.clock import StreamClock
from aga_ros.tracking.config import CONFIG
from aga_ros.tracking.following import cells_around, follow
from aga_ros.tracking.identity import Identity
from aga_ros.tracking.keyframes import KeyframeScheduler
from aga_ros.tracking.motion import CameraMotion
from aga_ros.tracking.propagation import Pyramid
from aga_ros.tracking.schedule import (
    due_tracks,
    eludes_search,
    keeps_features,
    needs_verifying,
)
from aga_ros.tracking.track import Track
from aga_ros.tracking.verdicts import Verdict


class Tracker:
    def __init__(
        self, networks: Networks, index: GalleryIndex, detector: Detector, threads: int
    ) -> None:
        self._networks, self._index, self._detector = networks, index, detector
        self._scheduler, self._motion = KeyframeScheduler(networks, threads), CameraMotion()
        self._reference = second_moment(networks.weights["reference.cells"])
        self._tracks: list[Track] = []
        self._ids, self._objects = count(1), index.objects
        self._clock, self._refitted_at = StreamClock(), -np.inf
        self._is_asked_anew = False

    @property
    def searches_next(self) -> bool:
        return self._scheduler.is_due(self._tracks, self._clock.now + self._clock.elapsed)

    def start_over(self) -> None:
        """The next frame is searched whole, and every object in it is verified. Ids are kept."""
        self._scheduler.start_over()
        self._is_asked_anew = True
        for track in self._tracks:
            track.pose.hurry()

    def step(self, scene: Scene, given: Sequence[Candidate] | None = None) -> list[Track]:
        """Returns the tracks that this frame shows. `given` masks replace the search."""
        pyramid = Pyramid(scene.picture.rgb)
        self._advance(scene, pyramid)
        if given is None:
            claims = settled(self._detector, scene, self._claims(scene), self._clock.now)
        else:
            described = self._detector.describe(scene, given)
            judged = self._detector.judged(scene, described, were_given=True)
            claims = [Claim(sighting, is_searched=True) for sighting in judged]
            self._scheduler.start_over()
        free = self._associated(claims)
        self._verify(scene, claims, len(claims) if given is None else 0)
        shown = self._updated(scene, pyramid, claims, free)
        self._scheduler.conclude([track.sighting.region for track in shown], self._clock.now)
        if any(track.identity.appeals(track.sighting) for track in shown):
            self._scheduler.appeal(self._clock.now)
        return shown

    def locations(self, scene: Scene, tracks: Sequence[Track]) -> list[Location]:
        """Boxes are refitted in rounds, which share the work of finding the planes."""
        is_round = self._clock.now - self._refitted_at >= CONFIG.refit_period
        self._refitted_at = self._clock.now if is_round else self._refitted_at
        places = {
            track: place
            for track in tracks
            if not (is_round and track.decoded_at > track.placement.measured_at)
            and (place := track.placement.followed(scene, track.sighting.region))
        }
        unplaced = [track for track in tracks if track not in places]
        regions, others = ([track.sighting.region for track in some] for some in (unplaced, places))
        diameters = [self._detector.taught_size(track.gathered()).diameter for track in unplaced]
        for track, place in zip(unplaced, locate(scene, regions, others, diameters)):
            places[track] = track.placement.measured(
                scene, track.sighting.region, place, self._clock.now
            )
        return [places[track] for track in tracks]

    def pose(self, scene: Scene, track: Track, poser: Poser) -> PoseEstimate | None:
        if poser.model is None:
            return None
        region, now = track.sighting.region, self._clock.now
        return track.pose.step(scene, region, poser.model, poser.search, track.was_whole, now)

    def _advance(self, scene: Scene, pyramid: Pyramid) -> None:
        self._clock.advance(scene)
        camera_motion = self._motion.step(scene.picture.rgb)
        self._tracks = [
            track
            for track in self._tracks
            if self._clock.now - track.seen <= CONFIG.timeout and self._clock.elapsed < np.inf
        ]
        for track in self._tracks:
            track.predict(camera_motion, self._clock.elapsed)
            track.propagate(pyramid, scene.picture.ignore)
        self._scheduler.advance(camera_motion, self._motion, self._tracks)
        if self._index.objects is not self._objects:
            # Frames from before an object was taught say nothing against it.
            unchanged = {entry.object_id for entry in set(self._index.objects) & set(self._objects)}
            for track in self._tracks:
                track.identity = track.identity.reconsidered(unchanged)
        if self._index.objects is not self._objects or self._clock.elapsed > CONFIG.max_gap:
            self.start_over()
        self._objects = self._index.objects

    def _claims(self, scene: Scene) -> list[Claim]:
        """Returns the tracks' masks, and those of a few proposals."""
        picture, now, is_afresh = scene.picture, self._clock.now, self._scheduler.is_afresh
        proposals = self._scheduler.search(picture, self._index.propose, self._tracks, now)
        if is_afresh:
            due, budget, kept = [*filter(eludes_search, self._tracks)], MOST_CLEAR, []
        else:
            budget = max(round(self._clock.elapsed * CONFIG.masks_a_second), CONFIG.min_masks)
            due = due_tracks(self._tracks, budget, now)
            kept = [track for track in self._tracks if track.is_visible and track not in due]
        claims = [
            Claim(track.sighting._replace(region=track.propagated), track, False, False)
            for track in kept
            if track.propagated
        ]
        claims += self._followed(scene, due, claims, is_afresh)
        taken, owners = [claim.sighting.region for claim in claims], [c.track for c in claims]
        if proposals:
            for track in self._tracks:
                track.compare(proposals)
            expected = [
                track.corners
                for track in self._tracks
                if track not in owners and track.hits > 1 and now - track.seen < CONFIG.max_gap
            ]
            self._scheduler.enqueue(proposals, taken, expected)
        fresh = self._scheduler.candidates(picture, budget - len(due), taken)
        renewed = [claim for claim in claims if claim.is_described]
        described = self._detector.describe(
            scene, [*(Candidate(*claim.sighting[:3]) for claim in renewed), *fresh]
        )
        for claim, sighting in zip(renewed, described):
            claim.sighting = sighting
        if not is_afresh:
            claims = [better_mask(self._detector, scene, claim) for claim in claims]
        return [*claims, *(Claim(new, is_searched=is_afresh) for new in described[len(renewed) :])]

    def _followed(
        self, scene: Scene, due: Sequence[Track], others: Sequence[Claim], is_afresh: bool
    ) -> list[Claim]:
        """Returns new masks, still with their old features. No missing track takes another's."""
        now, claims = self._clock.now, []
        taken = [claim.sighting.region for claim in others]
        for track in due:
            track.tried_at, track.is_backed = now, True
        followed = follow(self._networks, scene.picture, due, now)
        for track, (candidate, cells) in sorted(followed.items(), key=lambda pair: -pair[0].seen):
            region = candidate.region
            if track.is_visible or all(region.overlap(other) <= region.area / 2 for other in taken):
                is_described = is_afresh or not keeps_features(track, region, now)
                sighting = track.sighting._replace(**candidate._asdict())
                claims.append(Claim(sighting, track, True, is_described, cells))
                taken.append(region)
        return claims

    def _associated(self, claims: list[Claim]) -> list[Track]:
        """Gives tracks to the claims that have none, and returns the tracks that are left."""
        now, loose = self._clock.now, [claim for claim in claims if not claim.track]
        free = [
            track for track in self._tracks if all(claim.track is not track for claim in claims)
        ]
        for row, track in associate([claim.sighting for claim in loose], free, now).items():
            loose[row].track = track
            free.remove(track)
        for claim in claims:
            if claim.track and claim.is_described and (old := former_track(claim.track, free, now)):
                self._tracks.remove(claim.track)
                free.remove(old)
                claim.track = old
        return free

    def _verify(self, scene: Scene, claims: list[Claim], found_masks: int) -> None:
        """A given mask is verified only as often as a followed one."""
        now, is_asked = self._clock.now, self._is_asked_anew
        due = [
            claim
            for claim in claims
            if claim.is_described
            and (is_asked or not claim.track or needs_verifying(claim.track, claim.sighting, now))
        ]
        sightings = [claim.sighting for claim in due]
        verified = self._index.verifier.verified(scene.picture, sightings, found_masks)
        for claim, sighting in zip(due, verified):
            claim.sighting, claim.verdict = (
                sighting,
                Verdict(sighting.beliefs, sighting.embedding, now),
            )
        self._is_asked_anew = False

    def _updated(
        self, scene: Scene, pyramid: Pyramid, claims: list[Claim], free: list[Track]
    ) -> list[Track]:
        """A doubtful mask can continue a track, but not start one."""
        shown = []
        for claim in claims:
            if claim.track:
                self._absorb(scene, pyramid, claim.track, claim)
            elif self._detector.is_sure(claim.sighting):
                claim.track = self._started(scene, pyramid, claim.sighting)
                claim.track.verdict = claim.verdict
            shown += [claim.track] if claim.track else []
        for track in free:
            track.is_visible = False
        return shown

    def _absorb(self, scene: Scene, pyramid: Pyramid, track: Track, claim: Claim) -> None:
        track.verdict = claim.verdict or track.verdict
        now, sighting = self._clock.now, claim.believed(track)
        elapsed = now - track.decoded_at
        track.identity, is_weak = claim.identity(track, now), claim.is_weak(track)
        track.move(sighting, now)
        if claim.is_decoded:
            track.renew(pyramid, now)
        if claim.is_described:
            track.remember(now)
            self._anchor(track)
        if claim.cells and track.identity.is_linked and not is_weak:
            track.appearance.learn(claim.cells, sighting.region, elapsed)

    def _started(self, scene: Scene, pyramid: Pyramid, sighting: Sighting) -> Track:
        (cells,) = cells_around(self._networks, scene.picture, [sighting.region.box.corners])
        appearance = Appearance(self._reference, cells, sighting.region)
        identity = Identity.of(sighting, self._clock.now, displaced_name(sighting, self._tracks))
        self._tracks.append(Track(next(self._ids), sighting, identity, appearance, pyramid))
        self._anchor(self._tracks[-1])
        return self._tracks[-1]

    def _anchor(self, track: Track) -> None:
        name = track.identity.name
        track.appearance.taught = name and self._index.filter_for(name.object_id, track.sighting)
