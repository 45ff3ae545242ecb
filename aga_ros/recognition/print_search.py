"""Finds a large printed object by its keypoints, where heat maps would answer only its parts."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.attention.proposals import Proposals
from aga_ros.attention.search import distinct, masks_of
from aga_ros.attributes.semantic import printedness
from aga_ros.camera.picture import Picture
from aga_ros.networks.runtime import Networks
from aga_ros.networks.tasks import DENSE_FEATURES
from aga_ros.recognition.config import VERIFICATION as CONFIG
from aga_ros.recognition.correspondences import CloseUp, Correspondences, Query
from aga_ros.recognition.keypoint_cues import covered_share
from aga_ros.recognition.templates import Template
from aga_ros.recognition.verification import is_legible, is_printed
from aga_ros.records import Box, Candidate, Region, Sighting


class PrintSearch:
    def __init__(self, views: Sequence[Template], networks: Networks) -> None:
        self._networks = networks
        printed = [
            (view.close_up, view.filter[:DENSE_FEATURES])
            for view in views
            if view.close_up.untilted.item() >= CONFIG.printed_keypoints
            and is_printed(view.attributes)
        ]
        self._close_ups = [close_up for close_up, _ in printed]
        self._filters = np.reshape([filter for _, filter in printed], (-1, DENSE_FEATURES))

    def added(self, picture: Picture, propose: Callable[[], Proposals]) -> Proposals:
        """Returns its proposals before those of `propose`, which runs meanwhile."""
        if not self._close_ups:
            return propose()
        whole = self._networks.workers.start(CloseUp.of_picture, picture.rgb)
        others = propose()
        return Proposals.joined([self._proposals(picture, whole(), others), others])

    def sightings(
        self,
        picture: Picture,
        others: Proposals,
        describe: Callable[[Sequence[Candidate]], list[Sighting]],
        choose: Callable[[Sequence[Sighting]], list[Sighting]],
    ) -> list[Sighting]:
        """Returns the sightings that are chosen from the masks of the `others`, and from its own.

        It searches the whole picture only if much of that is printed, or if a chosen mask is a part
        of a taught view. The matches that tell so cost nothing more: verification needs them too.
        """
        networks, views = self._networks, self._shortlist(others)
        candidates = masks_of(networks, picture, others)
        described = {sighting.region: sighting for sighting in describe(candidates)}
        chosen = choose([*described.values()])
        printed = [
            sighting.region
            for sighting in chosen
            if is_printed(sighting.attributes)
            and (is_legible(sighting) or sighting.score >= CONFIG.min_belief)
        ]

        def is_part(region: Region) -> bool:
            return any(_is_part(Query.of(picture, region), self._close_ups[row]) for row in views)

        is_needed = len(views) > 0 and (
            _printed_share(picture, described.values()) > CONFIG.min_printed_share
            or any(networks.workers.map(is_part, printed))
        )
        if not is_needed:
            return chosen
        own = self._proposals(picture, CloseUp.of_picture(picture.rgb), others)
        if not (wholes := masks_of(networks, picture, own)):
            return chosen
        candidates = distinct([*wholes, *candidates])
        new = describe([one for one in candidates if one.region not in described])
        described.update((sighting.region, sighting) for sighting in new)
        return choose([described[x.region]._replace(objectness=x.objectness) for x in candidates])

    def _shortlist(self, others: Proposals) -> Array:
        """Returns the rows of the views that the other proposals' features resemble most."""
        if not len(others.scores):
            return np.empty(0, int)
        return np.argsort(-(self._filters @ others.descriptors.T).max(axis=1))[: CONFIG.shortlist]

    def _proposals(self, picture: Picture, whole: CloseUp, others: Proposals) -> Proposals:
        query, rows = Query(whole), []
        for view in self._shortlist(others):
            taught = self._close_ups[view]
            if found := query.correspond(taught):
                rows.append((len(found.seen), *_placed(taught, whole, found), self._filters[view]))
        if not rows:
            return others.take(np.empty(0, int))
        rows.sort(key=lambda row: -row[0])
        _, corners, points, filters = map(np.array, zip(*rows[: CONFIG.matched]))
        merits = np.full(len(corners), CONFIG.search_score)
        own = Proposals(corners, points, merits, filters * 0, filters, merits)
        return own.take(~picture.is_ignored(points))


def _printed_share(picture: Picture, sightings: Iterable[Sighting]) -> float:
    covered = np.zeros(picture.rgb.shape[:2], bool)
    for sighting in sightings:
        if printedness(sighting.attributes) > CONFIG.clearly_printed:
            covered[sighting.region.box.slices] |= sighting.region.pixels
    return np.count_nonzero(covered) / covered.size


def _is_part(query: Query, taught: CloseUp) -> bool:
    """Tells whether a mask's keypoints match a taught view that reaches well beyond the mask."""
    found = query.correspond(taught)
    return bool(
        found and covered_share(taught, query.seen, found.homography) <= CONFIG.max_part_share
    )


def _placed(taught: CloseUp, whole: CloseUp, found: Correspondences) -> tuple[Array, Array]:
    """Returns the corners of the taught mask in the picture, and the most central matched point."""
    size = whole.mask.shape[::-1]
    laid = cv2.warpPerspective(taught.unpacked_mask().view(np.uint8), found.homography, size)
    box = Box(*cv2.boundingRect(laid))
    point = found.seen[np.linalg.norm(found.seen - box.centre, axis=1).argmin()]
    return box.corners / np.tile(whole.scale, 2), point / whole.scale
