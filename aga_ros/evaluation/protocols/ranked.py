"""Relative attributes, on pairs of objects that no ranker has seen."""

from __future__ import annotations

from collections.abc import Callable
from typing import Sequence, Tuple

import numpy as np

from aga_ros.arrays import Array
from aga_ros.attributes.relative import CLEAR, SHIPPED, Rankers
from aga_ros.evaluation.one_view import coil_exam
from aga_ros.evaluation.protocols.described import truths
from aga_ros.evaluation.trial import PRODUCT, Outcome, Trial, percent, region_of
from aga_ros.recognition.embedding import masked_crop
from aga_ros.training.data import specimens
from aga_ros.training.data.labels import parsed
from aga_ros.training.simulation import shapes

_VIEWS = 16


Crops = Sequence[Tuple[Array, Array]]


def ranking(trial: Trial) -> Outcome:
    rankers = Rankers(trial.settings)

    def scores(attribute: str, crops: Crops) -> Array:
        return np.array([rating.score for rating in rankers.rate(attribute, crops)])

    return _ordered(trial, PRODUCT, scores)


def frozen(trial: Trial) -> Outcome:
    """The same rankers, trained with their last layers frozen."""
    from aga_ros.training import ranker  # needs torch

    known = specimens.training_specimens(trial.data, trial.cache, trial.networks)
    responses = ranker.cached_responses(known, trial.cache, trial.settings)

    def scores(attribute: str, crops: Crops) -> Array:
        fitted = ranker.train(
            responses, ranker.batches(attribute, known), ranker.STEPS, trial.settings, tunes=False
        )
        return fitted.scores(ranker.Frozen.of(crops, trial.settings))

    return _ordered(trial, "frozen features", scores)


def _ordered(trial: Trial, method: str, scores: Callable[[str, Crops], Array]) -> Outcome:
    """On rendered scans by their computed amounts, and on COIL by having the word or not."""
    scans = trial.slice(shapes.load_scans(trial.data, trial.split))
    rendered = specimens.stacked(specimens.rendered(trial.data, scans, _VIEWS))
    photos = coil_exam(trial).instances[::2]
    words = np.array([parsed(truths()["coil"][photo.name], SHIPPED) for photo in photos])
    crops = [
        *rendered.crops,
        *(masked_crop(photo.frame().rgb, region_of(photo.mask())) for photo in photos),
    ]
    on_scans, on_photos = {}, {}
    for place, attribute in enumerate(SHIPPED):
        first, second = np.split(scores(attribute, crops), [len(rendered.kind)])
        amounts = rendered.amounts[:, place] / CLEAR[attribute]
        on_scans[attribute] = _rightly(first, amounts, rendered.kind)
        on_photos[attribute] = _rightly(second, words[:, place], np.arange(len(words)))
    figures = {method: on_scans, f"{method}, COIL": on_photos}
    return Outcome("Relative attributes, pairs ordered rightly %", figures)


def _rightly(scores: Array, amounts: Array, objects: Array) -> float:
    """Among pairs of different objects whose amounts differ by 1 or more."""
    is_clear = (amounts[:, None] - amounts >= 1) & (objects[:, None] != objects)
    return percent(list((scores[:, None] > scores)[is_clear]))
