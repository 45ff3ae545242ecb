"""Holds frames until what they need has come, and lets them go at the pace at which they came."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

Item = TypeVar("Item")


class DelayLine(Generic[Item]):
    """Times are in seconds. Nothing waits longer than `patience`, and `is_ready` ends a wait."""

    def __init__(self, is_ready: Callable[[Item], bool], patience: float) -> None:
        self._is_ready, self._patience = is_ready, patience
        self._waiting: deque[tuple[float, Item]] = deque()  # since when
        self._ready: deque[tuple[float, Item]] = deque()  # until when

    def __len__(self) -> int:
        return len(self._waiting) + len(self._ready)

    def add(self, item: Item, now: float) -> None:
        self._waiting.append((now, item))

    def due(self, now: float, most_held: int) -> list[Item]:
        """Removes and returns the items whose time has come, and the oldest beyond `most_held`."""
        oldest = None
        while self._waiting and (
            len(self._waiting) > most_held
            or now - self._waiting[0][0] > self._patience
            or self._is_ready(self._waiting[0][1])
        ):
            # One slow transform frees many frames at once. A worker that takes only the newest
            # would lose the rest, so they keep their spacing.
            since, item = self._waiting.popleft()
            oldest = since if oldest is None else oldest
            self._ready.append((now + (since - oldest), item))
        last = max(
            (place for place, (until, _) in enumerate(self._ready, 1) if until <= now), default=0
        )
        count = max(last, min(len(self) - most_held, len(self._ready)))
        return [self._ready.popleft()[1] for _ in range(count)]
