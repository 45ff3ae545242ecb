"""The cues for and against each object that one mask may show, as far as they are measured."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from aga_ros.arrays import Array
from aga_ros.recognition import differences
from aga_ros.recognition.config import VERIFICATION as CONFIG
from aga_ros.recognition.differences import Overlay
from aga_ros.recognition.score import CUES


class Hypothesis(NamedTuple):
    """That a mask shows this object, or else one of its counterexamples.

    `cues` are by name. `shape` is DINOv2's embedding of the most similar view, and `overlay` is
    the view that keypoints have laid over the mask.
    """

    object_id: str
    is_counterexample: bool
    cues: Mapping[str, float]
    shape: Array | None = None
    overlay: Overlay | None = None


def cue_table(
    weights: Mapping[str, Array], rivals: Sequence[Hypothesis], shape: Array | None
) -> Array:
    """Returns (hypotheses, cues), with `score.RIVAL_CUES` added. `shape` is the mask's own."""
    rows = []
    for ours in rivals:
        cues = dict(ours.cues)
        cues.update(_leads(ours, [other for other in rivals if other is not ours], shape))
        if ours.overlay:
            (cues["agreement"],) = differences.agreement(weights, ours.overlay)
            # A solid that has turned differs from any flat overlay, but a printed face does not.
            cues["print_differs"] = max(-cues["agreement"], 0) * cues["view_printedness"]
            # A loose overlay differs anyway, and so does a catalogue's picture of another edition.
            is_tight = float(np.interp(cues["inlier_share"], CONFIG.tight_overlay, (0, 1)))
            cues["surely_differs"] = is_tight * (1 - cues["is_catalogue"]) * cues["print_differs"]
        if "shape" in cues and "unmatched_texture" in cues:
            # A print that looks this much like a taught side would have matched its keypoints.
            is_taught = np.interp(cues["shape"], CONFIG.same_side, (0, 1))
            unmatched_print = cues["unmatched_texture"] * cues["query_printedness"]
            cues["unmatched_taught_side"] = float(is_taught * unmatched_print)
        rows.append([cues.get(name, np.nan) for name in CUES])
    return np.array(rows, np.float32).reshape(-1, len(CUES))


def _leads(ours: Hypothesis, others: Sequence[Hypothesis], shape: Array | None) -> dict[str, float]:
    """Returns how far a hypothesis trails its best rival where the two differ, or else 0."""
    leads, overlaid = {}, [other for other in others if other.overlay]
    if shape is not None and ours.shape is not None:
        leads["shape_lead"] = [
            shape @ (ours.shape - other.shape) / (1.1 - ours.shape @ other.shape)
            for other in others
            if other.shape is not None
        ]
    if ours.cues.get("has_keypoints"):
        inliers = ours.cues.get("log_inliers", 1)
        leads["inlier_lead"] = [inliers - other.cues["log_inliers"] for other in overlaid]
    if ours.overlay:
        leads["chroma_lead"] = [
            np.nan_to_num(ours.cues["chroma"] - other.cues["chroma"]) for other in overlaid
        ]
        leads["print_lead"] = [
            differences.lead(ours.overlay, other.overlay) for other in others if other.overlay
        ]
    return {name: min([0.0, *values]) for name, values in leads.items()}
