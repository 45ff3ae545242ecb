"""Tracks and labels over time: in simulated sequences, on the demo bag and on a real conveyor."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from aga_ros.evaluation.cost import counted_networks
from aga_ros.evaluation.trial import PRODUCT, Outcome, Trial, percent
from aga_ros.io.bags import Recording
from aga_ros.paths import DEMO_BAG, DEMO_PROMPTS
from aga_ros.records import Box, Detection
from aga_ros.replay.runner import replay

CONVEYOR_VIEW = 5.31, (755, 326, 173, 142)  # seconds and box


def tracking(trial: Trial) -> Outcome:
    """Every other object is enrolled from the first frame; the strangers must be tracked too."""
    from aga_ros.evaluation.simulated import SimulatedScenes  # the conveyor needs no MuJoCo

    outcome = Outcome("Tracking, simulated moving camera with occlusions")
    agreed = truths = reports = 0
    labels = []
    with SimulatedScenes(trial) as stage:
        for number in range(trial.count(6)):
            perceiver, shots = trial.perceiver(), stage.sequence(number)
            enrolled = [entry for entry in shots[0].objects[::2] if entry.visibility >= 0.85]
            for instance in enrolled:
                perceiver.enroll(instance.name, shots[0].frame, mask=instance.region.full())
            together: Counter[tuple[str, int | None]] = Counter()
            for shot in shots:
                found, scored = (
                    perceiver.track(shot.frame),
                    [entry for entry in shot.objects if entry.visibility >= 0.5],
                )
                pairs = [
                    (truth, other)
                    for truth in scored
                    for other in found
                    if truth.region.box.iou(other.box) >= 0.5
                ]
                hidden = [entry.region for entry in shot.objects if entry.visibility < 0.5]
                matched = [other for _, other in pairs]
                counted = [
                    other
                    for other in found
                    if other in matched
                    or all(other.region.overlap(part) < other.region.area / 2 for part in hidden)
                ]
                together.update((pair.name, other.track_id) for pair, other in pairs)
                truths, reports = truths + len(scored), reports + len(counted)
                labels += [
                    other.label == pair.name
                    for pair, other in pairs
                    if pair.name in {e.name for e in enrolled}
                ]
                errors = len(scored) + len(counted) - 2 * len(pairs)
                outcome.note_failure(
                    errors, f"sequence {number}: {errors} missed or false", shot.frame.rgb, found
                )
            agreed += _best_agreement(together)
    outcome.figures[PRODUCT] = {
        "IDF1": 200 * agreed / (truths + reports),
        "right label %": percent(labels),
    }
    return outcome


def _best_agreement(together: Mapping[tuple[str, int | None], int]) -> int:
    """The frames that agree when each object is given one track."""
    names, tracks = {name for name, _ in together}, {track for _, track in together}
    counts = np.array([[together.get((n, track), 0) for track in tracks] for n in names], ndmin=2)
    return int(counts[linear_sum_assignment(counts, maximize=True)].sum())


def demo(trial: Trial) -> Outcome:
    """Tracks the bundled bag, and detects once in its last frame. It needs no data set."""
    outcome, perceiver = Outcome("The demo bag"), trial.perceiver()
    prompts = json.loads(DEMO_PROMPTS.read_bytes())
    truths = list(map(json.loads, DEMO_BAG.with_name("truth.jsonl").read_bytes().splitlines()))
    with Recording([DEMO_BAG]) as recording:
        frames = [synced.frame() for synced in recording.synced_messages()]
    for name, box in prompts.items():
        perceiver.enroll(name, frames[0], box=box)
    # Tracking comes last, since its back end may still be running networks when it returns.
    for method, perceive, first in (
        (f"{PRODUCT}, one detect", perceiver.detect, -1),
        (PRODUCT, perceiver.track, 0),
    ):
        with counted_networks() as cost:
            seen = list(map(perceive, frames[first:]))
        found = [
            _is_found(detections, name, Box(*truth[name]["box"]))
            for detections, truth in zip(seen, truths[first:])
            for name in prompts
        ]
        outcome.figures[method] = {"found %": percent(found), **cost}
    return outcome


def _is_found(detections: Sequence[Detection], name: str, truth: Box) -> bool:
    return any(found.label == name and found.box.iou(truth) >= 0.5 for found in detections)


def conveyor(trial: Trial) -> Outcome:
    outcome, perceiver, folder = (
        Outcome("Conveyor bag"),
        trial.perceiver(),
        trial.folder("conveyor"),
    )
    with Recording([folder / "conveyor.bag"]) as recording:
        perceiver.enroll("box", recording.synced_at(CONVEYOR_VIEW[0]).frame(), box=CONVEYOR_VIEW[1])
        with counted_networks() as cost:
            frames = [
                (done.synced.stamp_ns / 1e9, [found.to_json() for found in done.detections])
                for done in replay(perceiver, recording)
            ]
    outcome.figures[PRODUCT] = {**conveyor_figures(frames, folder / "reference.jsonl"), **cost}
    return outcome


def conveyor_figures(
    frames: Iterable[tuple[float, Sequence[Mapping[str, Any]]]], reference: Path
) -> dict[str, float]:
    """`frames` are stamps with their objects as in detections.jsonl. Only those are scored."""
    truths = [json.loads(line) for line in reference.read_text().splitlines()]
    found, near, tracks, false = [], [], set(), 0
    for stamp, objects in frames:
        for truth in (truth for truth in truths if abs(truth["stamp"] - stamp) < 0.005):
            named = [entry for entry in objects if entry["label"] == "box"]
            hits = [
                detection
                for detection in named
                if truth["box"] and Box(*detection["box"]).iou(Box(*truth["box"])) >= 0.5
            ][:1]
            false += len(named) - len(hits)
            found += [hits] if truth["box"] else []
            near += [abs((hit["depth"] or 0) / truth["depth"] - 1) <= 0.05 for hit in hits]
            tracks |= {hit["track_id"] for hit in hits}
    return {
        "reference frames": len(found),
        "found %": percent(found),
        "track ids": len(tracks),
        "depth within 5%": percent(near),
        "false labels": false,
    }
