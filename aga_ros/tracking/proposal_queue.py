"""A stream's proposals that wait for a mask, and those that were lately found to be nothing new."""

from __future__ import annotations

import numpy as np

from aga_ros.arrays import Array
from aga_ros.attention.proposals import Proposals
from aga_ros.imaging import box_ious

_REJECTED_SECONDS = 5.0
_CLEAR, _MOST_CLEAR = 0.55, 3
_SAME_BOX, _SAME_DESCRIPTOR, _BETTER = 0.6, 0.85, 0.12


class ProposalQueue:
    def __init__(self) -> None:
        self._waiting: Proposals | None = None
        self._rejected: Proposals | None = None
        self._until = np.zeros(0)  # when each of those may be tried again

    def advance(self, camera_motion: Array, shape: tuple[int, ...], now: float) -> None:
        self._waiting = self._waiting and self._waiting.moved(camera_motion, shape)
        is_kept = self._until > now
        self._rejected = self._rejected and self._rejected.take(is_kept).moved(camera_motion, shape)
        self._until = self._until[is_kept]

    def replace(self, proposals: Proposals) -> None:
        """A rejected one is tried again early if it looks different, or more like an object."""
        if old := self._rejected:
            is_known = (
                (box_ious(proposals.corners, old.corners) > _SAME_BOX)
                & (proposals.descriptors @ old.descriptors.T > _SAME_DESCRIPTOR)
                & (proposals.merits[:, None] < old.merits + _BETTER)
            )
            proposals = proposals.take(~is_known.any(axis=1))
        self._waiting = proposals

    def take(self, count: int) -> Proposals | None:
        """The first few, and the clear objects, which must not wait behind doubtful ones."""
        if self._waiting is None:
            return None
        is_clear = self._waiting.merits > _CLEAR
        is_taken = is_clear & (np.cumsum(is_clear) <= _MOST_CLEAR)
        is_taken |= np.cumsum(~is_taken) <= count - is_taken.sum()
        taken, self._waiting = self._waiting.take(is_taken), self._waiting.take(~is_taken)
        return taken if is_taken.any() else None

    def reject(self, proposals: Proposals, now: float) -> None:
        self._rejected = Proposals.joined([*filter(None, [self._rejected]), proposals])
        self._until = np.append(self._until, [now + _REJECTED_SECONDS] * len(proposals.scores))
