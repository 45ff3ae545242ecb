"""When a stream's frames are searched, and which of the proposals get a mask in each."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np

from aga_ros.arrays import Array
from aga_ros.attention import search
from aga_ros.attention.proposals import Proposals
from aga_ros.camera.picture import Picture
from aga_ros.imaging import box_ious
from aga_ros.networks.runtime import Networks
from aga_ros.records import Candidate, Region
from aga_ros.tracking.background_search import BackgroundSearch, Proposer
from aga_ros.tracking.config import CONFIG
from aga_ros.tracking.motion import CameraMotion
from aga_ros.tracking.proposal_queue import ProposalQueue
from aga_ros.tracking.track import Track


class KeyframeScheduler:
    """A frame that `is_afresh` is searched whole, as `detect` would."""

    def __init__(self, networks: Networks, threads: int) -> None:
        # A GPU's one stream belongs to the calling thread.
        self._background_search = BackgroundSearch(threads > 1 and networks.is_on_cpu)
        self._queue, self._camera_motion = ProposalQueue(), np.eye(2, 3)
        self._networks = networks
        self._searched_at = self._appealed_at = self._printed_at = -np.inf
        self._tried: list[tuple[Proposals, Candidate | None]] = []
        self._usual_change = self._surprise = self._novelty = 0.0
        self._patience = CONFIG.quiet_period

    @property
    def is_afresh(self) -> bool:
        return self._searched_at == -np.inf

    def start_over(self) -> None:
        self._searched_at = -np.inf

    def appeal(self, now: float) -> None:
        """Starts over, unless it has done so for a doubted name a short while ago."""
        if now - self._appealed_at >= CONFIG.appeal_period:
            self._appealed_at = now
            self.start_over()

    def is_due(self, tracks: Sequence[Track], now: float) -> bool:
        age = now - self._searched_at
        if any(track.is_awaited and track.identity.object_id for track in tracks):
            return age >= CONFIG.eager_period
        return age >= (CONFIG.search_period if self._novelty >= 1 else self._patience)

    def advance(self, camera_motion: Array, motion: CameraMotion, tracks: Sequence[Track]) -> None:
        change = motion.unexplained
        self._surprise = change - 3 * min(self._usual_change, CONFIG.upheaval)
        self._usual_change += 0.3 * (change - self._usual_change)
        if self._surprise > CONFIG.upheaval:
            self.start_over()
        if motion.exposed:  # parallax changes every outline
            self._novelty += motion.exposed / CONFIG.exposure
            self._patience = CONFIG.moving_period
        else:
            boxes = (track.corners for track in tracks if track.is_visible)
            self._novelty += motion.unexplained_beside(boxes) / CONFIG.novelty
        self._camera_motion = camera_motion

    def search(
        self, picture: Picture, propose: Proposer, tracks: Sequence[Track], now: float
    ) -> Proposals | None:
        """Returns a search's proposals in the frames in which there are any."""
        self._queue.advance(self._camera_motion, picture.rgb.shape, now)
        if self.is_afresh:
            self._queue = ProposalQueue()
        if self.is_afresh or self._surprise > CONFIG.surprise:
            self._note_search(now)
            self._printed_at = now
            return self._background_search.search(picture, propose)
        proposals = self._background_search.collect(self._camera_motion, picture.rgb.shape, now)
        if self.is_due(tracks, now):
            with_prints = now - self._printed_at >= CONFIG.print_period
            self._printed_at = now if with_prints else self._printed_at
            self._note_search(now)
            self._background_search.start(picture, partial(propose, with_prints=with_prints), now)
        return proposals

    def enqueue(
        self, proposals: Proposals, taken: Sequence[Region], expected: Sequence[Array]
    ) -> None:
        """Those that no mask has `taken` wait for one. `expected` are missing objects' boxes."""
        proposals = search.shortlist(proposals, expected)
        boxes = np.reshape([region.box.corners for region in taken], (-1, 4))
        overlaps = box_ious(boxes, proposals.corners).max(axis=0, initial=0)
        self._queue.replace(proposals.take(overlaps < CONFIG.same_box))

    def candidates(self, picture: Picture, count: int, taken: Sequence[Region]) -> list[Candidate]:
        """Returns the masks, if they are new, of the next few proposals that wait."""
        if not (proposals := self._queue.take(count)):
            return []
        found = search.candidates_at(self._networks, picture, search.prompts_of(proposals))
        self._tried = [(proposals.take(np.array([row])), new) for row, new in enumerate(found)]
        distinct = search.distinct(list(filter(None, found)))
        return [new for new in distinct if not search.is_duplicate(new.region, taken)]

    def conclude(self, shown: Sequence[Region], now: float) -> None:
        """A proposal whose mask is no track's is not tried again for a while."""
        for proposal, candidate in self._tried:
            if not (candidate and candidate.region in shown):
                self._queue.reject(proposal, now)
        self._tried = []

    def _note_search(self, now: float) -> None:
        self._searched_at, self._novelty, self._patience = now, 0.0, CONFIG.quiet_period
