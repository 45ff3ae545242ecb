"""Runs a perceiver over the frames of a recording."""

from __future__ import annotations

import logging
import math
from collections.abc import Container, Iterator
from dataclasses import dataclass

from tqdm import tqdm

from aga_ros.errors import InputError
from aga_ros.io.bags import Recording
from aga_ros.io.footage import Footage
from aga_ros.perceiver import Perceiver
from aga_ros.service.localising import follow_path
from aga_ros.service.processing import Outcome, process

_CORRECTION_PERIOD = 0.5  # seconds, since SLAM may send its whole path with every frame

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Selection:
    """Seconds count from the first frame. `stamps`, in nanoseconds, narrow the frames further."""

    start: float = 0.0
    duration: float = math.inf
    stamps: Container[int] | None = None

    def __post_init__(self) -> None:
        if not (self.start >= 0 and self.duration > 0):
            raise InputError("--start cannot be negative, and --duration must be above 0")


def replay(
    perceiver: Perceiver,
    recording: Recording | Footage,
    selection: Selection | None = None,
    target_frame: str = "",
    shows_progress: bool = True,
    is_quiet: bool = False,
) -> Iterator[Outcome]:
    """Yields each frame's outcome. A bad frame is counted in `recording.dropped` and skipped.

    Each problem is explained once in the log, unless it `is_quiet`.
    """
    selection, done = selection or Selection(), 0
    corrected_at = 0.0
    explained: set[object] = set()
    synced_messages = recording.synced_messages(with_transforms=bool(target_frame))
    for synced in tqdm(
        synced_messages,
        total=recording.frame_count,
        unit=" frames",
        delay=0.5,
        disable=None if shows_progress else True,  # None draws it only on a terminal
    ):
        if synced.offset >= selection.start + selection.duration - 1e-6:
            break
        is_chosen = selection.stamps is None or synced.stamp_ns in selection.stamps
        if synced.offset < selection.start - 1e-6 or not is_chosen:
            continue
        try:
            outcome = process(synced, perceiver, target_frame)
        except InputError as error:
            recording.dropped[str(error)] += 1
            continue
        for problem in () if is_quiet else outcome.problems:
            if problem.kind not in explained:
                _log.warning("%s: %s", recording.name, problem)
                explained.add(problem.kind)
        done += 1
        if synced.offset - corrected_at >= _CORRECTION_PERIOD:
            corrected_at = synced.offset
            _correct(perceiver, recording)
        yield outcome
    _correct(perceiver, recording)
    dropped = +recording.dropped
    if not done:
        cause = dropped.most_common(1)[0][0] if dropped else "none is in the part that was chosen"
        raise InputError(f"no frame of {recording.name} can be used: {cause}")
    for cause, count in dropped.items():
        _log.warning("skipped %d of %d frames: %s", count, done + sum(dropped.values()), cause)


def _correct(perceiver: Perceiver, recording: Recording | Footage) -> None:
    """Applies the path that has been recorded since the last call, if there is one."""
    if isinstance(recording, Recording) and (path := recording.path):
        recording.path = None
        follow_path(perceiver.map, path)
