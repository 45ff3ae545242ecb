"""Tracks the start of a bag with the gallery, and checks the results."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from aga_ros.doctor.findings import FAULT, OK, WARNING, Finding
from aga_ros.errors import AgaError
from aga_ros.io.bags import Recording
from aga_ros.io.source import Source
from aga_ros.perceiver import Perceiver
from aga_ros.replay.anomalies import Anomalies, tallies
from aga_ros.replay.runner import replay
from aga_ros.settings import Settings

MOST_FRAMES = 150


def of_bag(
    paths: Sequence[Path], source: Source, gallery: Path | None, settings: Settings
) -> Iterator[Finding]:
    anomalies, frames, sightings = Anomalies(), 0, 0
    withholding: set[str] = set()
    try:
        with Recording(paths, source) as recording:
            perceiver = Perceiver(gallery, settings)
            outcomes = replay(perceiver, recording, shows_progress=False, is_quiet=True)
            for outcome in islice(outcomes, MOST_FRAMES):
                anomalies.add(outcome)
                withholding.update(outcome.scene.problems)
                frames += 1
                sightings += sum(bool(detection.label) for detection in outcome.detections)
    except AgaError as error:
        yield Finding(WARNING, "tracking", f"it stopped after {frames} frames: {error}")
        if not frames:
            return
    text = f"{sightings} sightings of enrolled objects in the first {frames} frames"
    fix = "to check positions too, name a --gallery with objects that are in view"
    yield Finding(OK, "tracking", text, "" if sightings else fix)
    for kind, total, tally in tallies(anomalies.summary()) if sightings else ():
        yield Finding(WARNING if total else OK, kind.title, tally, kind.fix if total else "")
    for problem, count in anomalies.problems.items():
        level = FAULT if problem in withholding and 2 * count > frames else WARNING
        text = f"in {count} of {frames} frames, {problem.symptom}"
        yield Finding(level, "tracking", text, problem.fix or "see docs/troubleshooting.md")
