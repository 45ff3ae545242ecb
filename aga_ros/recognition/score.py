"""The one fitted model that turns the cues of a mask and an enrolled object into log-odds.

Cues come in groups of rising cost, and a cue that has not been measured is NaN. The model has
weights for each stage: before verification, after the patches, after the keypoints, and after both.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from aga_ros.arrays import Array
from aga_ros.recognition.conditions import KINDS

# Each cue has the direction in which it may move the score, or 0 if that is free. Training keeps
# to these directions, so that the model cannot learn an accident of its data as a rule.

# Of the masked network's embedding against the object's best view.
VIEW_CUES = {
    "similarity": 1,
    "plain_similarity": 1,
    **dict.fromkeys(KINDS, 0),
    "condition_misfit": -1,
    "view_crowding": -1,
    "nearer_to_a_rival": -1,
    "view_printedness": 0,
    "is_catalogue": 0,
    "log_views": -1,
}
# Of the mask itself, its measured length, and the gallery.
CONTEXT_CUES = {
    "query_crowding": -1,
    "query_printedness": 0,
    "log_pixels": 0,
    "log_gallery_size": -1,
    "has_length": 0,
    "too_long": -1,
    "too_short": -1,
    "was_found": 0,
}
# Of the search. A mask that was given has none of these.
SEARCH_CUES = {
    "objectness": 1,
    "quality": 1,
    "heat": 1,
    "heat_around": -1,
    "more_similar_elsewhere": -1,
    "hotter_elsewhere": -1,
    "more_similar_here": -1,
    "hotter_here": -1,
    "log_masks": 0,
    "reaches_edge": -1,
}
# Of DINOv2's features.
PATCH_CUES = {
    "has_patches": 0,
    "shape": 1,
    "plain_shape": 1,
    "category": 1,
    "query_shape_crowding": -1,
    "view_shape_crowding": -1,
    "seen_matched": 1,
    "taught_matched": 1,
    "seen_worst": 1,
    "taught_worst": 1,
    "common": -1,
    "mutual": 1,
    "taught_reach": 1,
    "seen_reach": 1,
    "seen_colour": -1,
    "taught_colour": -1,
    "other_size": -1,
}
# Of keypoints, and of the taught view that they lay over the mask.
KEYPOINT_CUES = {
    "has_keypoints": 0,
    "log_matches": 1,
    "is_aligned": 0,
    "unmatched_texture": -1,
    "unmatched_of_all_sides": -1,
    "log_inliers": 1,
    "inlier_share": 1,
    "seen_covered": 1,
    "taught_covered": 1,
    "chroma": 1,
}
# Of the learned comparison of the overlaid pixels, and of the other objects that the mask may show.
RIVAL_CUES = {
    "agreement": 1,
    "print_differs": -1,
    "shape_lead": 1,
    "inlier_lead": 1,
    "chroma_lead": 1,
    "print_lead": 1,
    "surely_differs": -1,
}
MATCH_CUES = {**VIEW_CUES, **CONTEXT_CUES, **SEARCH_CUES}
# Of the patches and the keypoints together.
JOINT_CUES = {"unmatched_taught_side": -1}
CUES = {**MATCH_CUES, **PATCH_CUES, **KEYPOINT_CUES, **RIVAL_CUES, **JOINT_CUES}


def log_odds(weights: Mapping[str, Array], cues: Array) -> Array:
    """Returns the log-odds against an unknown object, from (..., CUES) or (..., MATCH_CUES)."""
    inputs, stage = standardised(weights["score.ranges"], cues), _stage(cues)
    hidden, bias, output, linear, offset = (
        weights[f"score.{name}"][stage] for name in ("hidden", "bias", "output", "linear", "offset")
    )
    count = cues.shape[-1]
    return inputs @ linear[:count] + np.tanh(inputs @ hidden[:count] + bias) @ output + offset


def _stage(cues: Array) -> int:
    """All hypotheses that are compared with each other have had the same cues measured."""
    first = dict(zip(CUES, cues.flat[: cues.shape[-1]]))
    patches, keypoints = (first.get(name, 0) > 0 for name in ("has_patches", "has_keypoints"))
    return int(patches) + 2 * int(keypoints)


def standardised(ranges: Array, cues: Array) -> Array:
    """Returns the model's inputs, in which a cue that was not measured is 0.

    `ranges` holds each cue's least and largest value in training, its mean and its deviation.
    """
    low, high, mean, deviation = ranges[:, : cues.shape[-1]]
    return np.where(np.isnan(cues), 0, (cues.clip(low, high) - mean) / deviation)


def probabilities(logits: Array) -> Array:
    """Returns, from (..., objects) log-odds, probabilities that leave the rest to "unknown"."""
    odds = np.exp(logits.astype(float))
    return odds / (1 + odds.sum(axis=-1, keepdims=True))
