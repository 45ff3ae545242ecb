"""The evidence for and against each object that a mask may show."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from aga_ros.arrays import Array
from aga_ros.attributes.semantic import printedness
from aga_ros.imaging import logit
from aga_ros.recognition import differences
from aga_ros.recognition.config import VERIFICATION as CONFIG
from aga_ros.recognition.correspondences import Query
from aga_ros.recognition.differences import Overlay
from aga_ros.recognition.embedding import layer
from aga_ros.recognition.portraits import Appearance
from aga_ros.recognition.templates import Template
from aga_ros.records import Sighting

CUES = (
    "belief",
    "was_given",
    "masks_beaten",
    "shape",
    "other_kind",
    "is_aligned",
    "has_size",
    "other_length",
    "agreement",
    "only_rival_aligned",
    "shape_lead",
    "print_lead",
)


class Comparison(NamedTuple):
    """Of the pixels of a mask and of the view `aligned`, which is one of an object's `views`."""

    object_id: str
    is_counterexample: bool
    views: Sequence[Template]
    aligned: Template
    corresponds: bool
    overlay: Overlay | None

    @classmethod
    def of(
        cls,
        object_id: str,
        is_counterexample: bool,
        views: Sequence[Template],
        aligned: Template,
        query: Query | None,
    ) -> Comparison:
        """Without a `query`, no pixels are compared."""
        assert aligned.portrait
        taught = aligned.portrait.close_up
        found = query.correspond(taught) if query else None
        laid = differences.overlay(taught, query.seen, found) if query and found else None
        return cls(object_id, is_counterexample, views, aligned, bool(found), laid)


class Hypothesis(NamedTuple):
    """That a mask shows this object, or else one of its counterexamples.

    `shape` is that of the most similar view. `overlay` is of the view `aligned`.
    """

    object_id: str
    is_counterexample: bool
    cues: Array
    shape: Array
    aligned: Template
    overlay: Overlay | None

    @classmethod
    def of(
        cls, comparison: Comparison, sighting: Sighting, seen: Appearance, found_masks: int
    ) -> Hypothesis:
        """A belief rewards the best of the `found_masks`, which means less if they are few."""
        object_id, is_counterexample, views, aligned, _, laid = comparison
        taught = [view.portrait for view in views if view.portrait]
        nearest = max(taught, key=lambda portrait: portrait.shape @ seen.shape)
        kind = max(portrait.kind @ seen.kind for portrait in taught)
        (growth,) = np.log((seen.spread + CONFIG.noise) / (nearest.spread + CONFIG.noise))
        belief = np.clip(sighting.beliefs.get(object_id, 0), *CONFIG.belief_range)
        if laid and printedness(aligned.attributes) > 0.5:
            belief, found_masks = min(belief, CONFIG.print_belief), 1  # the print decides
        cues = [
            logit(belief),
            found_masks == 0,
            np.log(np.clip(found_masks, 1, CONFIG.many_masks)),
            nearest.shape @ seen.shape,
            0 if laid else max(CONFIG.same_kind - kind, 0),
            bool(laid),
            np.isfinite(growth),
            min(abs(np.nan_to_num(growth)), 1),
        ]
        return cls(
            object_id, is_counterexample, np.array(cues, np.float32), nearest.shape, aligned, laid
        )


def all_cues(weights: Mapping[str, Array], rivals: Sequence[Hypothesis], shape: Array) -> Array:
    """Returns (hypotheses, cues). The last two are how far it trails a rival where they differ."""
    rows = []
    for ours in rivals:
        others = [other for other in rivals if other is not ours]
        shapes = [
            shape @ (ours.shape - other.shape) / (1.1 - ours.shape @ other.shape)
            for other in others
        ]
        prints = [
            differences.lead(ours.overlay, other.overlay)
            for other in others
            if ours.overlay and other.overlay
        ]
        agreement = differences.agreement(weights, ours.overlay)[0] if ours.overlay else 0
        # A solid that has turned differs from any flat overlay, so only a print can say no.
        if agreement < 0:
            agreement = max(agreement, CONFIG.least_agreement)
            agreement *= printedness(ours.aligned.attributes)
        is_outdone = not ours.overlay and any(other.overlay for other in others)
        rows.append([*ours.cues, agreement, is_outdone, min([0, *shapes]), min([0, *prints])])
    return np.reshape(rows, (-1, len(CUES))).astype(np.float32)


def log_odds(weights: Mapping[str, Array], cues: Array) -> Array:
    """Of each hypothesis against a stranger."""
    return layer(weights, "verifier.odds", cues)[..., 0]
