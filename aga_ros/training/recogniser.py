"""From raw features to the heads that read them. The ablations share these steps."""

from __future__ import annotations

from functools import partial

import numpy as np

from aga_ros.arrays import Array
from aga_ros.recognition.embedding import reduced
from aga_ros.recognition.synthesis import TARGETS
from aga_ros.training import basis, metric, regressors, synthesizer
from aga_ros.training.data.examples import Examples
from aga_ros.training.fitting import Weights

STEPS = {"regressors": 1200, "metric": 1200, "synthesizer": 500}
_STRANGERS = 800


def fit_metric(raw: Examples, is_learned: bool = True) -> Weights:
    """The basis, the regressors and the metric. Plain features are compared by their angle."""
    mean, spread = basis.scales(raw.values)
    standard = raw.mapped(lambda values: (values - mean) / spread)
    identity = (
        basis.telling_directions(standard.values, raw.names)
        if is_learned
        else basis.principal_directions(standard.values)
    ).astype(np.float32)
    pose, weights = regressors.train(standard, STEPS["regressors"])
    directions = np.hstack([identity, pose])
    examples = standard.mapped(lambda values: values @ directions)
    strangers = np.random.default_rng(0).choice(examples.values, _STRANGERS)
    weights.update(
        metric.train(examples, STEPS["metric"])
        if is_learned
        else metric.cosine(directions.shape[1], identity.shape[1])
    )
    scales = {"basis.mean": mean, "basis.spread": spread, "basis.directions": directions}
    return {**weights, **scales, "metric.strangers": strangers}


def fit_linear(raw: Examples) -> Weights:
    """The basis alone, compared by angle, with no regressors and no synthesis."""
    mean, spread = basis.scales(raw.values)
    directions = basis.telling_directions((raw.values - mean) / spread, raw.names)
    weights = {"basis.mean": mean, "basis.spread": spread, "basis.directions": directions}
    return {**weights, **metric.cosine(directions.shape[1], directions.shape[1])}


def fit_synthesis(
    raw: Examples, held_out: Examples, weights: Weights, targets: Array = TARGETS
) -> Weights:
    examples, held_out = (
        examples.mapped(partial(reduced, weights)) for examples in (raw, held_out)
    )
    steps = STEPS["synthesizer"] if len(targets) else 0
    fitted = synthesizer.train(examples, weights, targets, steps)
    return {**fitted, **synthesizer.weigh_targets(held_out, {**weights, **fitted})}
