"""What keypoints say of a mask and a taught view: whether they align, and how well."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.recognition import differences
from aga_ros.recognition.correspondences import CloseUp, Correspondences, Query
from aga_ros.recognition.differences import Overlay

_FEW_KEYPOINTS = 30  # as many as the outline and the noise of a plain object give
_HULL_MARGIN = 2  # places of an overlay


class Alignment(NamedTuple):
    """`cues` are those of `score.KEYPOINT_CUES` that one view gives."""

    cues: dict[str, float]
    overlay: Overlay | None

    @classmethod
    def of(cls, query: Query, taught: CloseUp) -> Alignment:
        seen, found = query.seen, query.correspond(taught)
        laid = differences.overlay(taught, seen, found) if found else None
        counts = len(seen.points), taught.untilted.item()
        cues = {
            "has_keypoints": 1.0,
            "log_matches": np.log1p(len(query.putative(taught)[0])),
            "is_aligned": float(bool(laid)),
            "unmatched_texture": 0.0 if laid else np.log(max(min(counts) / _FEW_KEYPOINTS, 1)),
        }
        if not (found and laid):
            return cls(cues, None)
        near = _near_inliers(seen, found, laid)
        aligned = {
            "log_inliers": np.log(len(found.seen)),
            "inlier_share": np.sqrt(len(found.seen) / max(min(counts), len(found.seen))),
            "seen_covered": near.sum() * differences.PLACE**2 / seen.mask.sum(),
            "taught_covered": covered_share(taught, seen, found.homography),
            "chroma": _chroma_correlation(laid, near),
        }
        return cls({**cues, **aligned}, laid)


def covered_share(taught: CloseUp, seen: CloseUp, warp: Array) -> float:
    """Returns the share of the taught keypoints that a warp puts on the seen mask."""
    places = cv2.perspectiveTransform(taught.points[None], warp)[0]
    columns, rows = places[np.all((places >= 0) & (places < seen.size), axis=1)].astype(int).T
    return np.count_nonzero(seen.mask[rows, columns]) / len(places)


def _near_inliers(seen: CloseUp, found: Correspondences, laid: Overlay) -> Array:
    """Returns the overlay's shared places around the inliers, which lie on one face."""
    hull = cv2.convexHull((found.seen / seen.size * laid.shared.shape[::-1]).astype(np.int32))
    inside = cv2.fillConvexPoly(np.zeros(laid.shared.shape, np.uint8), hull, (1,))
    return laid.shared * cv2.dilate(inside, np.ones((2 * _HULL_MARGIN + 1,) * 2, np.uint8))


def _chroma_correlation(laid: Overlay, shares: Array) -> float:
    """Returns the correlation of the two pictures' colours, or NaN if either has none."""
    weights = shares.ravel() / (shares.sum() + 1e-6)
    first, second = (looks[..., 1:].reshape(-1, 2) for looks in (laid.taught, laid.seen))
    first, second = first - weights @ first, second - weights @ second
    ours, theirs, both = (
        weights @ np.sum(a * b, axis=1)
        for a, b in ((first, first), (second, second), (first, second))
    )
    return float(both / np.sqrt(ours * theirs)) if min(ours, theirs) > 1e-3 else np.nan
