"""Searches beside a stream's next frames, so that no one frame has to wait for it."""

from __future__ import annotations

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Callable

import numpy as np

from aga_ros.arrays import Array
from aga_ros.attention.proposals import Proposals
from aga_ros.camera.picture import Picture

_LAG = 0.09  # seconds of the stamps. Results are taken then, so they never depend on the speed.

Proposer = Callable[..., Proposals]


class BackgroundSearch:
    def __init__(self, has_own_thread: bool) -> None:
        self._pool = ThreadPoolExecutor(1, "search") if has_own_thread else None
        self._pending: Future[Proposals] | None = None
        self._due, self._motion = 0.0, np.eye(3)

    def search(self, picture: Picture, propose: Proposer) -> Proposals:
        """At once. What was started before is dropped."""
        self._pending = None
        return propose(picture)

    def start(self, picture: Picture, propose: Proposer, now: float) -> None:
        self._due, self._motion = now + _LAG, np.eye(3)
        if self._pool:
            # The caller may write its next frame into the same array.
            copy = replace(picture, rgb=picture.rgb.copy())
            self._pending = self._pool.submit(propose, copy)
        else:
            self._pending = Future()
            self._pending.set_result(propose(picture))

    def collect(self, camera_motion: Array, shape: tuple[int, ...], now: float) -> Proposals | None:
        """Call it for each frame. Once they are due, the proposals, moved as the camera has."""
        self._motion = np.vstack([camera_motion, [0, 0, 1]]) @ self._motion
        if self._pending is None or now < self._due:
            return None
        pending, self._pending = self._pending, None
        return pending.result().moved(self._motion[:2], shape)
