"""Naming objects from their given masks, with one enrolled view of each."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.evaluation import baselines, datasets
from aga_ros.evaluation.datasets import Instance
from aga_ros.evaluation.trial import PRODUCT, Outcome, Trial, percent, region_of
from aga_ros.imaging import resized, scaled_size
from aga_ros.records import Frame, Region

_EPISODES = 2
_CONDITIONS = ("unchanged", "far", "rolled", "relit")


def coil(trial: Trial) -> Outcome:
    outcome = Outcome("One-view identification, COIL, top-1 %")
    _identify(trial, datasets.coil_instances(trial.folder("coil")), _CONDITIONS, outcome)
    for figures in outcome.figures.values():
        figures["mean"] = float(np.mean(list(figures.values())))
    return outcome


def lmo(trial: Trial) -> Outcome:
    outcome = Outcome("One-view identification, LM-O, top-1 %")
    visible = [one for one in datasets.lmo_instances(trial.folder("lmo")) if one.visibility >= 0.5]
    _identify(trial, [one for one in visible if one.mask().any()], _CONDITIONS[:1], outcome)
    return outcome


def strangers(trial: Trial) -> Outcome:
    outcome, right, named = Outcome("Strangers, COIL, half enrolled"), [], []
    instances = datasets.coil_instances(trial.folder("coil"))
    for episode in range(_EPISODES):
        eye, views = (
            trial.perceiver(),
            datasets.one_view_each(np.random.default_rng(episode), instances),
        )
        known = {one.name: one for one in views[episode % 2 :: 2]}
        for one in known.values():
            eye.enroll(one.name, one.frame(), mask=one.mask())
        for one in trial.slice([one for one in instances if one not in known.values()]):
            frame = one.frame()
            (found,) = eye.identify(frame, [one.mask()])
            if one.name in known:
                right.append(found.label == one.name)
            else:
                named.append(found.label)
            if found.label not in (None, one.name):
                outcome.note_failure(
                    found.score or 0, f"{one.name} called {found.label}", frame.rgb, []
                )
    outcome.figures[PRODUCT] = {
        "right label %": percent(right),
        "strangers named %": percent(named),
    }
    return outcome


def _identify(
    trial: Trial, instances: list[Instance], conditions: Sequence[str], outcome: Outcome
) -> None:
    describers: dict[str, Callable[[Array, Region], Array]] = {
        "colour histogram": baselines.colour_histogram,
        "MobileNetV3, masked input": baselines.MaskedInputNetwork(trial.settings),
    }
    correct: dict[tuple[str, str], list[bool]] = defaultdict(list)
    for episode in range(_EPISODES):
        rng, eye = np.random.default_rng(episode), trial.perceiver()
        enrolled = datasets.one_view_each(rng, instances)
        for one in enrolled:
            eye.enroll(one.name, one.frame(), mask=one.mask())
        stored = {
            method: np.array([describe(one.frame().rgb, region_of(one.mask())) for one in enrolled])
            for method, describe in describers.items()
        }
        for one in trial.slice([one for one in instances if one not in enrolled]):
            for condition in conditions:
                rgb, mask = _altered(rng, condition, one.frame().rgb, one.mask())
                (found,) = eye.identify(Frame(rgb), [mask])
                correct[PRODUCT, condition].append(found.nearest == one.name)
                if found.nearest != one.name:
                    caption = f"{one.name}, {condition}: {found.nearest}"
                    outcome.note_failure(found.score or 0, caption, rgb, [], found.region)
                for method, describe in describers.items():
                    nearest = enrolled[np.argmax(stored[method] @ describe(rgb, found.region))]
                    correct[method, condition].append(nearest.name == one.name)
    for (method, condition), flags in correct.items():
        outcome.figures.setdefault(method, {})[condition] = percent(flags)


def _altered(
    rng: np.random.Generator, condition: str, rgb: Array, mask: Array
) -> tuple[Array, Array]:
    cover: Array = mask.astype(np.uint8) * 255
    if condition == "far":
        size = scaled_size(mask.shape, rng.uniform(24, 40) / max(region_of(mask).box[2:]))
        rgb, cover = resized(rgb, size), resized(cover, size)
    elif condition == "rolled":
        rgb, cover = (
            cv2.copyMakeBorder(x, 30, 30, 30, 30, cv2.BORDER_CONSTANT) for x in (rgb, cover)
        )
        height, width = cover.shape
        warp = cv2.getRotationMatrix2D((width / 2, height / 2), rng.uniform(0, 360), 1)
        rgb, cover = (cv2.warpAffine(x, warp, (width, height)) for x in (rgb, cover))
    elif condition == "relit":
        rgb = np.clip(rgb * rng.uniform(0.6, 1.4) * rng.uniform(0.85, 1.15, 3), 0, 255).astype(
            np.uint8
        )
    return rgb, cover > 127
