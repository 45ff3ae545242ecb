"""One object that a stream holds on to between searches. Times are seconds of the stamps."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from aga_ros.arrays import Array
from aga_ros.attention.mask_decoding import NO_FILTER, Prompt
from aga_ros.attention.proposals import Proposals
from aga_ros.attention.search import prompts_of
from aga_ros.records import Region, Sighting
from aga_ros.tracking.anchor import Anchor
from aga_ros.tracking.propagation import MaskPropagator, Propagation, Pyramid
from aga_ros.tracking.track import Track

SAME_BOX = 0.7
_SAME_MASK = 0.85
_BACKING, _DECAY = 0.45, 0.5  # the IoU of a proposal that speaks for it; its score without one
_LOST = 0.3  # of its pixels, when they no longer match
_DECODE_PERIOD, _STILL_PERIOD, _DESCRIBE_PERIOD = 0.38, 3.0, 1.5


@dataclass(eq=False)
class TrackedMask:
    """`score` is its proposal's. One that `is_lost` or `is_doubted` needs a new mask."""

    sighting: Sighting
    score: float
    decoded_at: float
    described_at: float
    track: Track | None = None
    propagator: MaskPropagator | None = None
    anchor: Anchor | None = None
    anchored_at: float = -np.inf
    guide: Array | None = None  # its last proposal's box and point, from its own centre
    filter: Array = field(default_factory=lambda: NO_FILTER)
    is_doubted: bool = False
    is_lost: bool = False
    tried_at: float = -np.inf

    def propagate(self, pyramid: Pyramid, ignore: Array | None) -> Propagation:
        assert self.propagator and self.track
        moves = (self.track.corners - self.sighting.region.box.corners).reshape(2, 2)
        propagated = self.propagator.find(pyramid, moves.mean(axis=0))
        self.is_lost = True
        if region := propagated.region:
            self.sighting = self.sighting._replace(region=region)
            is_ignored = ignore is not None and ignore[region.box.slices][region.pixels].any()
            self.is_lost = bool(is_ignored) or propagated.change > _LOST
        return propagated

    def compare(self, proposals: Proposals, overlaps: Array) -> None:
        """With a new search, whose boxes have these IoUs with its own."""
        backing = (overlaps > _BACKING) * overlaps * proposals.merits
        self.score, self.guide, self.is_doubted = _DECAY * self.score, None, True
        if backing.any():
            best = int(backing.argmax())
            self.score, self.is_doubted = float(proposals.scores[best]), overlaps[best] < SAME_BOX
            self.guide_to(prompts_of(proposals.take(np.array([best])))[0])

    def guide_to(self, prompt: Prompt) -> None:
        point = prompt.corners.reshape(2, 2).mean(axis=0) if prompt.point is None else prompt.point
        self.guide = (
            np.vstack([prompt.corners.reshape(2, 2), point]) - self.sighting.region.box.centre
        )
        self.filter = prompt.filter

    def prompt(self) -> Prompt:
        """A mask that is cut from its own box, again and again, drifts."""
        region = self.sighting.region
        if self.guide is None or region.reaches_edge:
            return Prompt.on(region, self.filter, self.score)
        places = self.guide + region.box.centre
        return Prompt(places[:2].ravel(), places[2], self.filter, self.score)

    def is_due(self, propagated: Propagation, now: float) -> bool:
        """More of an object at the picture's edge may be coming into view."""
        period = _DECODE_PERIOD / (2.5 if self.sighting.region.reaches_edge else 1)
        return now - self.decoded_at >= (_STILL_PERIOD if propagated.is_still else period)

    def keeps_features(self, region: Region, now: float) -> bool:
        """Under a new mask. A young track needs more evidence."""
        is_young = self.track is not None and now - self.track.born < 2 * _DECODE_PERIOD
        is_stale = is_young or self.is_lost or now - self.described_at >= _DESCRIBE_PERIOD
        return not is_stale and region.iou(self.sighting.region) > _SAME_MASK
