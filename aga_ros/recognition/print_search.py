"""Finds a large printed object by its keypoints, where heat maps would answer only its parts."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.attention.proposals import Proposals
from aga_ros.attributes.semantic import printedness
from aga_ros.camera.picture import Picture
from aga_ros.networks.tasks import DENSE_FEATURES
from aga_ros.recognition.config import VERIFICATION as CONFIG
from aga_ros.recognition.correspondences import CloseUp, Correspondences, correspond
from aga_ros.recognition.templates import Template
from aga_ros.records import Box


class PrintSearch:
    def __init__(self, views: Sequence[Template]) -> None:
        printed = [
            (view.portrait.close_up, view.filter[:DENSE_FEATURES])
            for view in views
            if view.portrait
            and len(view.portrait.close_up.points) >= CONFIG.printed_keypoints
            and printedness(view.attributes) >= CONFIG.min_printedness
        ]
        self._close_ups = [close_up for close_up, _ in printed]
        self._filters = np.reshape([filter for _, filter in printed], (-1, DENSE_FEATURES))

    def added(self, picture: Picture, others: Proposals) -> Proposals:
        """Returns its proposals before the others, whose features choose the views to look for."""
        if not (self._close_ups and len(others.scores)):
            return others
        whole, rows = CloseUp.of_picture(picture.rgb), []
        heats = (self._filters @ others.descriptors.T).max(axis=1)
        for view in np.argsort(-heats)[: CONFIG.shortlist]:
            taught = self._close_ups[view].unpacked()
            if found := correspond(taught, whole):
                rows.append((len(found.seen), *_placed(taught, whole, found), self._filters[view]))
        if not rows:
            return others
        rows.sort(key=lambda row: -row[0])
        _, corners, points, filters = map(np.array, zip(*rows[: CONFIG.matched]))
        merits = np.full(len(corners), CONFIG.search_score)
        own = Proposals(corners, points, merits, filters * 0, filters, merits)
        is_hidden = picture.is_ignored(points)
        return Proposals.joined([own.take(~is_hidden), others])


def _placed(taught: CloseUp, whole: CloseUp, found: Correspondences) -> tuple[Array, Array]:
    """Returns the corners of the taught mask in the picture, and the most central matched point."""
    size = whole.mask.shape[::-1]
    laid = cv2.warpPerspective(taught.mask.view(np.uint8), found.homography, size)
    box = Box(*cv2.boundingRect(laid))
    point = found.seen[np.linalg.norm(found.seen - box.centre, axis=1).argmin()]
    return box.corners / np.tile(whole.scale, 2), point / whole.scale
