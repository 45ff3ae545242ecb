"""What feature selection and discriminative attributes add. Each arm is fitted anew."""

from __future__ import annotations

import numpy as np

from aga_ros.arrays import Array, rows_by_object
from aga_ros.attributes.semantic import probabilities, with_discriminative
from aga_ros.attributes.vocabulary import WORDS
from aga_ros.evaluation.protocols.described import group_means, roc_areas, unseen_objects
from aga_ros.evaluation.trial import Outcome, Trial
from aga_ros.imaging import unit
from aga_ros.training import semantic
from aga_ros.training.data.specimens import Specimen, raw_of, training_specimens

_ARMS = {"selected features": True, "all features": False}
_PAIR = "wheel", "metal"


def selection(trial: Trial) -> Outcome:
    outcome, weights = Outcome("Feature selection, ROC area"), trial.networks.weights
    specimens = training_specimens(trial.data, trial.cache, trial.networks)
    raw, (names, labels, unseen, _) = raw_of(specimens, trial.networks), unseen_objects(trial)
    features, asked = (
        np.vstack([with_discriminative(weights, part) for part in np.array_split(standard, 30)])
        for standard in (
            (responses - weights["attributes.mean"]) / weights["attributes.spread"]
            for responses in (raw, unseen)
        )
    )
    shares = semantic.weights_of(specimens.kind)
    for arm, selects in _ARMS.items():
        training = features, specimens.labels, shares
        chosen = semantic.selection(*training, specimens.family) if selects else None
        directions, _ = semantic.classifiers(*training, chosen)
        outcome.figures[arm] = {
            **group_means(roc_areas(asked @ directions, labels)),
            **_correlated(features, specimens, shares, selects, asked, labels),
        }
    said, splits = probabilities(weights, unseen), asked[:, unseen.shape[1] :]
    for arm, vectors in (
        ("semantic", said),
        ("semantic and discriminative", np.hstack([said, splits])),
    ):
        outcome.figures[f"{arm} attributes"] = {"naming from 3 examples %": _naming(vectors, names)}
    return outcome


def _correlated(
    features: Array, specimens: Specimen, weights: Array, selects: bool, asked: Array, labels: Array
) -> dict[str, float]:
    """Trained where nearly all wheeled things, and no others, are metal. Tested the other way."""
    first, second = (WORDS.index(word) for word in _PAIR)
    wheeled, other = specimens.labels[:, first], specimens.labels[:, second]
    rows = (wheeled == other) | (
        (wheeled + other == 1) & (np.random.default_rng(0).random(len(wheeled)) < 0.03)
    )
    kept = features[rows], specimens.labels[rows][:, [first]], weights[rows]
    chosen = semantic.selection(*kept, specimens.family[rows]) if selects else None
    scores = asked @ semantic.classifiers(*kept, chosen)[0]
    has, lacks = labels[:, first] == 1, labels[:, first] == 0
    rows = has | (lacks & (labels[:, second] == 1))
    title = "{} against {} things without one".format(*_PAIR)
    return {title: float(roc_areas(scores[rows], labels[rows][:, [first]])[0])}


def _naming(vectors: Array, names: Array) -> float:
    """Each unseen class is the mean of three of its pictures."""
    rng, members, hits = np.random.default_rng(0), rows_by_object(names), []
    vectors = unit(vectors - vectors.mean(axis=0))
    for _ in range(10):
        shown = np.array([rng.choice(rows, 3, replace=len(rows) < 3) for rows in members])
        nearest = (vectors @ unit(vectors[shown].mean(axis=1)).T).argmax(axis=1)
        hits += np.delete(names[shown[nearest, 0]] == names, shown.ravel()).tolist()
    return 100 * float(np.mean(hits))
