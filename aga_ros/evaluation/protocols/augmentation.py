"""What the synthesis of harsh conditions gains, beside none and beside copies of the picture."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from aga_ros.arrays import Array
from aga_ros.evaluation.one_view import HARSH_CONDITIONS, coil_exam, mean_of
from aga_ros.evaluation.protocols.identification import Candidate, open_set
from aga_ros.evaluation.trial import PRODUCT, Outcome, Trial
from aga_ros.networks.runtime import Networks
from aga_ros.recognition.conditions import CONDITIONS, changed_crop
from aga_ros.recognition.embedding import embed, masked_crop, raw_features, reduced
from aga_ros.recognition.patches import reduced_shape
from aga_ros.recognition.templates import Template
from aga_ros.records import Region

_STRANGERS_NAMED = 3.0  # percent, at which the arms are compared
_LEVEL = "right label %, with 3% of strangers named"


def augmentation(trial: Trial) -> Outcome:
    """Runs `harsh`, and COIL unchanged, with each arm on the same episodes.

    The arms' scores are on different scales. So each one's threshold is also set afterwards, to
    name the same share of unknown objects.
    """
    outcome = Outcome("Synthesis of harsh conditions, COIL, half enrolled")
    conditions = (*HARSH_CONDITIONS, "unchanged")
    exam = coil_exam(trial)._replace(conditions=conditions, episodes=trial.count(2))
    candidate, half = Candidate(trial, exam), len(set(exam.names)) // 2
    arms: dict[str, Callable[[Template, Array, Region], Template]] = {
        PRODUCT: candidate.variant,
        "no synthesis": without_synthesis,
        "copies of the picture": partial(with_copies, trial.networks),
    }
    marks = {}
    for arm, candidate.variant in arms.items():
        answers, figures = open_set(trial, exam, candidate, half, [], Outcome("")), {}
        for name, part in (("harsh", slice(-1)), ("unchanged", slice(-1, None))):
            marks[arm, name] = answers.right_at(_STRANGERS_NAMED, part)
            figures[f"{name}: {_LEVEL}"] = mean_of(marks[arm, name])
            if arm != PRODUCT:
                gain = mean_of(marks[PRODUCT, name] - marks[arm, name])
                figures[f"{name}: synthesis's gain"] = gain
        outcome.figures[arm] = {**figures}
    return outcome


def without_synthesis(template: Template, *_: object) -> Template:
    """Returns a template that stands for the view itself in every condition."""

    def repeated(values: Array) -> Array:
        return np.repeat(values[:1], len(values), axis=0)

    return template._replace(
        conditions=repeated(template.conditions),
        crowding=repeated(template.crowding),
        patches=template.patches._replace(shapes=repeated(template.patches.shapes)),
    )


def with_copies(networks: Networks, template: Template, rgb: Array, region: Region) -> Template:
    """Returns a template from the networks' own responses to a changed copy in each condition."""
    weights, crop = networks.weights, masked_crop(rgb, region)
    copies = [changed_crop(crop, condition) for condition in CONDITIONS]
    shapes = reduced_shape(weights, networks.shape_embedder(copies).features)
    return template._replace(
        conditions=embed(weights, reduced(weights, raw_features(networks.embedder, copies))),
        patches=template.patches._replace(shapes=embed(weights, shapes, "shape.metric")),
    )
