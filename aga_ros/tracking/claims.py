"""A frame's masks, the tracks that they came from, and which of them keep their places."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from aga_ros.attention.cells import Cells
from aga_ros.camera.scene import Scene
from aga_ros.detector import Detector
from aga_ros.records import Sighting
from aga_ros.tracking.association import is_another
from aga_ros.tracking.config import CONFIG
from aga_ros.tracking.identity import Identity
from aga_ros.tracking.track import Track
from aga_ros.tracking.verdicts import Verdict


@dataclass(eq=False)
class Claim:
    """A mask that is only propagated is not decoded. One that keeps its features is not described.

    A followed one has the `cells` around it.
    """

    sighting: Sighting
    track: Track | None = None
    is_decoded: bool = True
    is_described: bool = True
    cells: Cells | None = None
    is_searched: bool = False  # in a whole search of this very frame
    is_too_long: bool = False  # for its track's name
    verdict: Verdict | None = None  # if it was verified in this frame

    def identity(self, track: Track, now: float) -> Identity:
        """Returns the track's identity as it would be with this mask."""
        if not self.is_described:
            return track.identity.unchanged(now) if track.has_same_pixels else track.identity
        displacement = track.displacement(self.sighting)
        return track.identity.after(
            self.believed(track),
            now,
            has_same_pixels=track.has_same_pixels and not displacement,
            displacement=displacement * track.is_visible,
            is_weak=self.is_weak(track),
            is_searched=self.is_searched,
            was_cut_off=track.decoded.reaches_edge,
        )

    def believed(self, track: Track) -> Sighting:
        """Returns its sighting with the beliefs that the track's last verification allows."""
        return track.verdict.applied(self.sighting) if track.verdict else self.sighting

    def is_weak(self, track: Track) -> bool:
        return self.is_too_long or track.is_weak(self.sighting)


def settled(detector: Detector, scene: Scene, claims: list[Claim], now: float) -> list[Claim]:
    """Keeps one mask for each place. A track's mask competes with what its track knows."""
    if not any(claim.is_decoded for claim in claims):
        return claims
    weighed = []
    for claim, sighting in zip(claims, detector.judged(scene, [c.sighting for c in claims])):
        claim.sighting = sighting
        if claim.track and claim.is_described and is_another(claim.track, sighting):
            claim.track = None
        if claim.track and claim.is_described and (name := claim.track.identity.name):
            excess = detector.excess(scene, sighting.region, name.object_id)
            claim.is_too_long = excess > CONFIG.too_long
        beliefs = claim.identity(claim.track, now).beliefs if claim.track else sighting.beliefs
        weighed.append(sighting._replace(beliefs=beliefs))
    by_region = {claim.sighting.region: claim for claim in claims}
    kept = {claim.sighting.region for claim in claims if not claim.is_decoded}
    apart = {
        claim.sighting.region
        for claim in claims
        if claim.track and now - claim.track.born > CONFIG.young_time
    }
    chosen = [
        by_region.get(sighting.region) or Claim(sighting)
        for sighting in detector.chosen(scene, weighed, kept, kept | apart)
    ]
    return chosen + [claim for claim in claims if _is_only_touched(claim, chosen)]


def better_mask(detector: Detector, scene: Scene, claim: Claim) -> Claim:
    """A surely named object whose pixels still match keeps its mask, if a new one fits it worse."""
    track = claim.track
    if not (track and track.is_visible and claim.is_described) or track.has_changed:
        return claim
    identity, region = track.identity, track.propagated
    is_other = region and region.iou(claim.sighting.region) <= CONFIG.same_mask
    if not (region and is_other and identity.score >= CONFIG.sure):
        return claim
    old, new = detector.judged(scene, [track.sighting._replace(region=region), claim.sighting])
    was, now = (sighting.beliefs.get(identity.object_id or "", 0) for sighting in (old, new))
    if now < was - CONFIG.worse_mask:
        return Claim(old, track, is_decoded=False, is_described=False)
    return claim


def _is_only_touched(claim: Claim, chosen: Sequence[Claim]) -> bool:
    """Whether a propagated mask has lost its place only by lying over a small neighbour's track."""
    region = claim.sighting.region
    if claim in chosen or claim.is_decoded:
        return False
    rivals = [other for other in chosen if other.sighting.region.overlap(region)]
    shared = sum(other.sighting.region.overlap(region) for other in rivals)
    return all(other.track for other in rivals) and 0 < shared < CONFIG.touched * region.area
