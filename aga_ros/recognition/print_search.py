"""Finds a large printed object by its keypoints, where heat maps would answer only its parts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.attention.proposals import Proposals
from aga_ros.attributes.semantic import printedness
from aga_ros.camera.picture import Picture
from aga_ros.networks.tasks import DENSE_FEATURES
from aga_ros.networks.threads import Workers
from aga_ros.recognition.config import VERIFICATION as CONFIG
from aga_ros.recognition.correspondences import CloseUp, Correspondences, Query
from aga_ros.recognition.templates import Template
from aga_ros.records import Box


class _Located(NamedTuple):
    inliers: int
    corners: Array
    point: Array
    filter: Array


class PrintSearch:
    def __init__(self, views: Sequence[Template], workers: Workers) -> None:
        self._workers = workers
        printed = [
            (view.portrait.close_up, view.filter[:DENSE_FEATURES])
            for view in views
            if view.portrait
            and len(view.portrait.close_up.points) >= CONFIG.printed_keypoints
            and printedness(view.attributes) >= CONFIG.min_printedness
        ]
        self._close_ups = [close_up for close_up, _ in printed]
        self._filters = np.reshape([filter for _, filter in printed], (-1, DENSE_FEATURES))

    def added(self, picture: Picture, propose: Callable[[], Proposals]) -> Proposals:
        """Returns its proposals before those of `propose`, which runs beside the keypoint search.

        In a large gallery, the features of those proposals choose the views to look for.
        """
        if not self._close_ups:
            return propose()
        views = np.arange(len(self._close_ups))
        is_small = len(views) <= CONFIG.shortlist
        started = self._workers.start(self._matched, picture, views[: len(views) * is_small])
        others = propose()
        query, rows = started()
        if not len(others.scores):
            return others
        if not is_small:
            heats = (self._filters @ others.descriptors.T).max(axis=1)
            rows = self._located(query, np.argsort(-heats)[: CONFIG.shortlist])
        if not rows:
            return others
        rows.sort(key=lambda row: -row.inliers)
        _, corners, points, filters = map(np.array, zip(*rows[: CONFIG.matched]))
        merits = np.full(len(corners), CONFIG.search_score)
        own = Proposals(corners, points, merits, filters * 0, filters, merits)
        is_hidden = picture.is_ignored(points)
        return Proposals.joined([own.take(~is_hidden), others])

    def _matched(self, picture: Picture, views: Array) -> tuple[Query, list[_Located]]:
        query = Query(CloseUp.of_picture(picture.rgb))
        return query, self._located(query, views)

    def _located(self, query: Query, views: Array) -> list[_Located]:
        rows = []
        for view in views:
            taught = self._close_ups[view]
            if found := query.correspond(taught):
                corners, point = _placed(taught, query.seen, found)
                rows.append(_Located(len(found.seen), corners, point, self._filters[view]))
        return rows


def _placed(taught: CloseUp, whole: CloseUp, found: Correspondences) -> tuple[Array, Array]:
    """Returns the corners of the taught mask in the picture, and the most central matched point."""
    size = whole.mask.shape[::-1]
    laid = cv2.warpPerspective(taught.unpacked_mask().view(np.uint8), found.homography, size)
    box = Box(*cv2.boundingRect(laid))
    point = found.seen[np.linalg.norm(found.seen - box.centre, axis=1).argmin()]
    return box.corners / np.tile(whole.scale, 2), point / whole.scale
