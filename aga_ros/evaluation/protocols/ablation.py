"""What each part of the recogniser adds: the same episodes, with one part changed at a time.

Objects are ranked by similarity alone, so that no arm needs a calibration.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np

from aga_ros.arrays import Array
from aga_ros.evaluation.baselines import augmenters
from aga_ros.evaluation.one_view import Exam, coil_exam, lmo_exam, mean_of
from aga_ros.evaluation.protocols.identification import nearest_view
from aga_ros.evaluation.searched_masks import Searched, searched_episodes
from aga_ros.evaluation.trial import Outcome, Trial, region_of
from aga_ros.recognition.embedding import embed, masked_crop, raw_features, reduced
from aga_ros.recognition.similarity import Metric
from aga_ros.recognition.synthesis import TARGETS
from aga_ros.records import Region
from aga_ros.training import arms as variants
from aga_ros.training.arms import Arms
from aga_ros.training.data.labelled import Instance
from aga_ros.training.fitting import Weights
from aga_ros.training.stages import Trainer
from aga_ros.training.torch_runner import embedder_for

Scorer = Callable[[Array], Array]  # as `Exam.marks` takes
_COMPLETE, _PLAIN = "complete", "plain features"


def masking(trial: Trial) -> Outcome:
    """The enrolled masks are true. Those asked about are shrunk and grown, or are the search's."""
    outcome, arms = Outcome("Masking, LM-O, top-1 %"), _arms(trial)
    exam = lmo_exam(trial)._replace(conditions=("unchanged", "0.75", "1.25"))
    marks, hits, episodes = {}, {}, list(searched_episodes(trial))
    for kind in variants.MASKINGS:
        weights = arms.masked_by(kind)
        raw = _raw(arms, weights, exam, kind == variants.BOX_ONLY)
        marks[kind] = kind_marks = exam.marks(
            partial(nearest_view, embed(weights, reduced(weights, raw)))
        )
        sizes = {"mask 0.75": kind_marks[:, 1], "1.0": kind_marks[:, 0], "1.25": kind_marks[:, 2]}
        outcome.figures[kind] = {size: mean_of(rows) for size, rows in sizes.items()}
        describe = _describer(arms, weights, kind == variants.BOX_ONLY)
        hits[kind] = np.concatenate([_found(weights, describe, *episode) for episode in episodes])
        outcome.figures[kind]["the search's masks"] = mean_of(hits[kind][None])
        if kind != variants.MULTI_LAYER:
            gain = mean_of((marks[variants.MULTI_LAYER] - kind_marks)[:, 0])
            outcome.figures[kind]["multi-layer's gain at 1.0"] = gain
            gain = mean_of((hits[variants.MULTI_LAYER] - hits[kind])[None])
            outcome.figures[kind]["and on the search's"] = gain
    return outcome


def ablation(trial: Trial) -> Outcome:
    outcome, arms = Outcome("Ablation, top-1 %"), _arms(trial)
    complete, plain = arms.complete, arms.plain()
    unaugmented = arms.with_targets("no synthesis", complete, variants.NO_TARGETS)
    rows = {
        _COMPLETE: complete,
        "no AGA": unaugmented,
        "AGA for depth only": arms.with_targets("depth", complete, variants.DEPTH_TARGETS),
        "AGA for pose only": arms.with_targets("pose", complete, variants.POSE_TARGETS),
        "no colour features": arms.without_colour(),
        "no learned metric": arms.with_targets("plain, synthesis", plain, TARGETS),
        _PLAIN: arms.with_targets("plain, no synthesis", plain, variants.NO_TARGETS),
    }
    input_masked = arms.input_masked()
    copies = augmenters.ImageSpace(arms)
    svm = augmenters.LinearSvm(arms, plain)
    for title, exam in (("COIL", coil_exam(trial)), ("LM-O", lmo_exam(trial))):
        raw = _raw(arms, complete, exam)
        scorers = {name: _scorer(weights, raw) for name, weights in rows.items()}
        scorers["input masking"] = _scorer(input_masked, _raw(arms, input_masked, exam))
        scorers.update({**copies.scorers(exam, raw), **svm.scorers(raw)})
        for views in (1, 5):
            marks = {name: exam.marks(scorer, views) for name, scorer in scorers.items()}
            for name, arm_marks in marks.items():
                figures = outcome.figures.setdefault(name, {})
                figures[f"{title}, {views} view{'s' * (views > 1)}"] = mean_of(arm_marks)
                if views == 1 and name != _COMPLETE:
                    figures[f"{title}, complete's gain"] = mean_of(marks[_COMPLETE] - arm_marks)
            if views == 1:
                gain = mean_of(marks["no learned metric"] - marks[_PLAIN])
                outcome.figures[_PLAIN][f"{title}, AGA's gain"] = gain
    return outcome


def _arms(trial: Trial) -> Arms:
    return Arms(Trainer(trial.data, trial.cache, trial.settings))


def _found(
    weights: Weights,
    describe: Callable[[Array, Region], Array],
    taught: Sequence[Instance],
    frames: Sequence[Searched],
) -> Array:
    """Returns, for each visible object, 100 if the mask most like its view is its own, or 0."""

    def embedded(pictures: Iterable[tuple[Array, Region]]) -> Array:
        return embed(weights, reduced(weights, np.array([describe(*pair) for pair in pictures])))

    views = embedded((instance.frame().rgb, region_of(instance.mask())) for instance in taught)
    hits = []
    for rgb, regions, truths in frames:
        rows = np.argmax(views @ embedded((rgb, region) for region in regions).T, axis=1)
        best = {instance.name: regions[row].box for instance, row in zip(taught, rows)}
        hits += [truth.box and truth.box.iou(best[truth.name]) >= 0.5 for truth in truths]
    return 100.0 * np.array(hits, bool)


def _raw(arms: Arms, weights: Weights, exam: Exam, in_box: bool = False) -> Array:
    return exam.described(_describer(arms, weights, in_box))


def _describer(arms: Arms, weights: Weights, in_box: bool) -> Callable[[Array, Region], Array]:
    embedder = embedder_for(arms.trainer.settings, weights)

    def describe(rgb: Array, region: Region) -> Array:
        crop, mask = masked_crop(rgb, region)
        return raw_features(embedder, [(crop, variants.boxed(mask) if in_box else mask)])[0]

    return describe


def _scorer(weights: Weights, raw: Array) -> Scorer:
    metric, features = Metric(weights), reduced(weights, raw)
    enrolled = metric.enrolled(features[0])
    similarities = np.array([metric.similarities(metric.seen(rows), enrolled) for rows in features])
    return partial(augmenters.best_view, similarities)
