"""Runs a perceiver over every frame of a recording."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterator

from tqdm import tqdm

from aga_ros.errors import InputError
from aga_ros.io.bags import Recording
from aga_ros.io.moments import Moment
from aga_ros.perceiver import Perceiver
from aga_ros.records import Detection, Frame

_log = logging.getLogger(__name__)


def replay(eye: Perceiver, recording: Recording) -> Iterator[tuple[Moment, Frame, list[Detection]]]:
    """A bad frame is skipped, and each cause is explained once at the end."""
    skipped: Counter[str] = Counter()
    done = 0
    with tqdm(total=recording.frame_count, unit=" frames", delay=0.5) as progress:
        for moment in recording.moments():
            try:
                frame, detections = moment.track(eye)
            except InputError as error:
                skipped[str(error)] += 1
                continue
            done += 1
            progress.update(done + sum(skipped.values()) - progress.n)
            yield moment, frame, detections
    if not done:
        raise InputError(
            f"no frame of {recording.name} can be used: {skipped.most_common(1)[0][0]}"
        )
    skipped["a partner with the same stamp is missing"] = (
        recording.frame_count - done - sum(skipped.values())
    )
    for cause, count in (+skipped).items():
        _log.warning("skipped %d of %d frames: %s", count, recording.frame_count, cause)
