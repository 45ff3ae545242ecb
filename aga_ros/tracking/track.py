"""What is remembered of one followed object."""

from __future__ import annotations

import numpy as np

from aga_ros.arrays import Array
from aga_ros.attention.proposals import Proposals
from aga_ros.imaging import box_ious, unit
from aga_ros.records import Region, Sighting
from aga_ros.tracking.appearance import Appearance
from aga_ros.tracking.config import CONFIG
from aga_ros.tracking.identity import Identity
from aga_ros.tracking.placement import Placement
from aga_ros.tracking.pose_track import PoseTrack
from aga_ros.tracking.propagation import MaskPropagator, Pyramid
from aga_ros.tracking.verdicts import Verdict


class Track:
    """`corners` is where the object is expected, and `velocity` its own motion in px/s.

    `embedding`, `attributes` and `diagonal` are running means. A frame that shows less of the
    object counts less in them, so the last sliver before an occlusion does not spoil them. `change`
    is the share of its pixels that differ from those of its last decoded mask, which is now at
    `propagated`. It `has_same_pixels` as long as that share has only grown gradually.
    """

    def __init__(
        self,
        track_id: int,
        sighting: Sighting,
        identity: Identity,
        appearance: Appearance,
        pyramid: Pyramid,
    ) -> None:
        now = identity.judged_at
        self.track_id, self.sighting, self.appearance = track_id, sighting, appearance
        self.born = self.seen = self.decoded_at = self.described_at = self.tried_at = now
        self.propagated: Region | None = sighting.region
        self.is_backed = True
        self.hits, self.is_visible, self.proposal_score = 1, True, sighting.objectness
        self.corners, self.velocity = sighting.region.box.corners, np.zeros(2)
        self.embedding, self.attributes = sighting.embedding, sighting.attributes
        self.verdict: Verdict | None = None
        self.identity, self.placement, self.pose = identity, Placement(), PoseTrack()
        self.change, self.has_same_pixels, self.is_still = 0.0, True, False
        self.diagonal = float(np.hypot(*sighting.region.box[2:]))
        self._area, self._weight = float(sighting.region.area), float(sighting.region.area) ** 2
        self._propagator = MaskPropagator(pyramid, sighting.region)

    @property
    def has_changed(self) -> bool:
        return self.change > CONFIG.max_change or not self.has_same_pixels

    @property
    def decoded(self) -> Region:
        """Its last decoded mask, where that was."""
        return self._propagator.region

    @property
    def was_whole(self) -> bool:
        """Whether its last mask was no sliver of it."""
        region = self.sighting.region
        return region.area > CONFIG.whole * self._area and not (
            self.decoded.reaches_edge or region.reaches_edge
        )

    @property
    def outgrows_mask(self) -> bool:
        """Whether its mask ends where the picture's edge was, with more now in view beyond it."""
        return bool(
            self.decoded.reaches_edge and self.propagated and not self.propagated.reaches_edge
        )

    @property
    def is_elusive(self) -> bool:
        """Whether its pixels say nothing of where it has gone."""
        return self.propagated is None

    @property
    def has_left(self) -> bool:
        """Whether it is missing, and expected beyond the picture."""
        (x, y), (height, width) = self._centre, self.sighting.region.image_shape
        return not (self.is_visible or (0 <= x < width and 0 <= y < height))

    @property
    def is_awaited(self) -> bool:
        return not (self.is_visible or self.has_left) and self.hits > CONFIG.established_hits

    @property
    def _centre(self) -> Array:
        return (self.corners[:2] + self.corners[2:]) / 2

    def predict(self, camera_motion: Array, elapsed: float) -> None:
        centre = camera_motion @ [*self._centre, 1]
        centre = centre + self.velocity * elapsed
        half = (self.corners[2:] - self.corners[:2]) / 2 * np.linalg.norm(camera_motion[0, :2])
        self.corners = np.concatenate([centre - half, centre + half])
        if not self.is_visible:
            self.velocity = self.velocity * np.exp(-elapsed / CONFIG.memory_time)

    def propagate(self, pyramid: Pyramid, ignore: Array | None) -> None:
        """Looks for its last decoded mask's pixels."""
        region, change, self.is_still = self._propagator.find(pyramid, self._centre)
        if not region or (ignore is not None and ignore[region.box.slices][region.pixels].any()):
            change = 1.0
        self.propagated = region if change <= CONFIG.lost_change else None
        was_same = self.has_same_pixels or not self.is_visible
        is_gradual = change - self.change * self.is_visible <= CONFIG.max_sudden_change
        self.change, self.has_same_pixels = change, was_same and is_gradual and not self.is_elusive

    def compare(self, proposals: Proposals) -> None:
        """With a whole search. A stranger that it no longer proposes fades."""
        is_near = box_ious(self.corners[None], proposals.corners)[0] > CONFIG.backing_box
        backing = float(proposals.scores[is_near].max(initial=0))
        self.proposal_score = max(backing, CONFIG.unbacked * self.proposal_score)
        self.is_backed = backing > CONFIG.min_backing

    def displacement(self, sighting: Sighting) -> float:
        """From where it was expected, in diagonals, beyond what another outline would explain."""
        offset = sighting.region.box.centre - self._centre
        return max(float(np.linalg.norm(offset)) / self.diagonal - CONFIG.in_place, 0)

    def difference(self, sighting: Sighting) -> float:
        """From its usual embedding or its last, whichever is nearer."""
        known = np.array([self.embedding, self.sighting.embedding])
        return 1 - float(np.max(known @ sighting.embedding))

    def is_weak(self, sighting: Sighting) -> bool:
        """A sliver, or what the track's filter hardly answers, may be anything near its object."""
        heat = sighting.evidence.inside @ self.appearance.filter if sighting.evidence else 1
        return bool(heat < CONFIG.sure_heat or sighting.region.area < CONFIG.sliver * self._area)

    def move(self, sighting: Sighting, now: float) -> None:
        """Takes this frame's mask, whether propagated or decoded."""
        elapsed, corners = max(now - self.seen, 0.02), sighting.region.box.corners
        # Only what both opposite sides agree on is motion; the rest is an occluder's doing.
        low, high = np.sort((corners - self.corners).reshape(2, 2), axis=0)
        self.velocity = self.velocity + CONFIG.velocity_gain * np.clip(0, low, high) / elapsed
        size, old = corners[2:] - corners[:2], self.corners[2:] - self.corners[:2]
        # An object grows as it comes into the picture, and otherwise mostly by a wrong mask.
        lag = np.maximum(old - size, 0) if sighting.region.reaches_edge else old - size
        half = (size + np.exp(-elapsed / CONFIG.size_time) * lag) / 2
        centre = sighting.region.box.centre
        self.corners = np.concatenate([centre - half, centre + half])
        self.sighting, self.seen, self.hits, self.is_visible = sighting, now, self.hits + 1, True

    def renew(self, pyramid: Pyramid, now: float) -> None:
        """Its mask has just been decoded."""
        if self.decoded.reaches_edge and not self.sighting.region.reaches_edge:
            self.pose.hurry()  # the searches that failed saw only a part
        self._propagator = MaskPropagator(pyramid, self.sighting.region)
        if self.has_changed:
            self.placement.release()
        self.change, self.has_same_pixels, self.decoded_at = 0.0, True, now

    def remember(self, now: float) -> None:
        """Its mask has just been described."""
        sighting, weight = self.sighting, float(self.sighting.region.area) ** 2
        kept = max(np.exp((self.described_at - now) / CONFIG.memory_time), 0.6)
        self._weight, self.described_at = kept * self._weight + weight, now
        share = weight / self._weight * self.identity.is_linked
        self.embedding = unit(self.embedding + share * (sighting.embedding - self.embedding))
        self.diagonal += share * (float(np.hypot(*sighting.region.box[2:])) - self.diagonal)
        self._area += share * (sighting.region.area - self._area)
        moved = self.attributes + share * (sighting.attributes - self.attributes)
        self.attributes = np.where(np.isnan(moved), sighting.attributes, moved)

    def gathered(self) -> Sighting:
        """Returns its sighting with the beliefs and attributes of the whole track."""
        return self.sighting._replace(beliefs=self.identity.beliefs, attributes=self.attributes)
