"""Naming objects from their given masks, with one enrolled view of each.

It is what `Perceiver.identify` computes, with each picture described once for all the episodes.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from aga_ros import records
from aga_ros.arrays import Array
from aga_ros.camera.picture import Picture
from aga_ros.evaluation.baselines import methods
from aga_ros.evaluation.fillers import filler
from aga_ros.evaluation.one_view import HARSH_CONDITIONS, Exam, coil_exam, lmo_exam, mean_of
from aga_ros.evaluation.trial import PRODUCT, Outcome, Trial, region_of
from aga_ros.gallery.views import View
from aga_ros.io.pictures import read_picture
from aga_ros.recognition.descriptions import Descriptions
from aga_ros.recognition.matching import Matcher
from aga_ros.recognition.musl import metric_for
from aga_ros.recognition.sightings import sightings_of
from aga_ros.recognition.templates import Template
from aga_ros.recognition.verification import Verifier
from aga_ros.records import Region, Sighting

_GALLERY_SIZES = (1, 10, 100, 1000)
_SCORE_BINS = 10
_BATCH = 32  # masks that are matched at once


class Candidate:
    """The product, sitting an exam. `variant` changes each template, for an ablation."""

    def __init__(self, trial: Trial, exam: Exam) -> None:
        self._networks, self._exam = trial.networks, exam
        self.metric = metric_for(trial.settings.matcher, trial.networks.weights)
        self.variant: Callable[[Template, Array, Region], Template] = lambda template, *_: template
        self._templates: dict[int, tuple[Template, Array, Region]] = {}
        # Verification remembers what it has measured for as long as a picture lasts.
        self._asked = [
            (Picture(rgb), sightings_of(trial.networks, rgb, [records.Candidate(region)])[0])
            for condition in exam.conditions
            for rgb, region in exam.pictures(condition)
        ]

    def matched(self, gallery: Array, others: Sequence[Template] = ()) -> Array:
        """Returns (conditions, instances, objects) probabilities, before verification."""
        matcher = self._matcher(gallery, others)
        return self._table(matcher, self._matched(matcher))

    def probabilities(self, gallery: Array, others: Sequence[Template] = ()) -> Array:
        """Returns (conditions, instances, objects) probabilities, after verification."""
        networks, matcher = self._networks, self._matcher(gallery, others)
        nothing = Matcher(networks.weights, self.metric, {}), Descriptions(networks, {})
        verifier, pictures = Verifier(networks, matcher, *nothing), [x for x, _ in self._asked]
        verified = networks.workers.map(
            lambda pair: verifier.verified(pair[0], [pair[1]])[0],
            [*zip(pictures, self._matched(matcher))],
        )
        return self._table(matcher, verified)

    def _matched(self, matcher: Matcher) -> list[Sighting]:
        sightings = [sighting for _, sighting in self._asked]
        parts = (sightings[start : start + _BATCH] for start in range(0, len(sightings), _BATCH))
        return [
            x for part in parts for x in matcher.matched(part, np.full(len(part), np.nan), True)
        ]

    def _table(self, matcher: Matcher, sightings: Sequence[Sighting]) -> Array:
        table = np.zeros((len(sightings), len(matcher.templates)))
        for row, sighting in zip(table, sightings):
            row[list(map(int, sighting.beliefs))] = list(sighting.beliefs.values())
        return table.reshape(len(self._exam.conditions), len(self._exam.instances), -1)

    def _matcher(self, gallery: Array, others: Sequence[Template]) -> Matcher:
        objects = [[self._template(row) for row in views] for views in gallery]
        objects += [[template] for template in others]
        templates = {str(column): views for column, views in enumerate(objects)}
        return Matcher(self._networks.weights, self.metric, templates)

    def _template(self, row: int) -> Template:
        if row not in self._templates:
            instance = self._exam.instances[row]
            rgb, region = instance.frame().rgb, region_of(instance.mask())
            view = View.capture(rgb, region, None, None, None)
            self._templates[row] = Template.of(self._networks, self.metric, view), rgb, region
        return self.variant(*self._templates[row])


class Answers(NamedTuple):
    """Each field has the shape (galleries, conditions, instances), with NaN where it is not asked.

    `right` is 100 for an enrolled object's right label, `named` is 100 for any label on an unknown
    object, and `is_nearest` is 1 if the best `score` belongs to the object itself.
    """

    right: Array
    named: Array
    score: Array
    is_nearest: Array

    def figures(self, conditions: slice = slice(None)) -> dict[str, float]:
        right, named, score, is_nearest = (table[:, conditions] for table in self)
        score, is_nearest = score[np.isfinite(score)], is_nearest[np.isfinite(score)]
        gaps = np.bincount((score * _SCORE_BINS).astype(int), weights=score - is_nearest)
        return {
            "right label %": mean_of(right),
            "strangers named %": mean_of(named),
            "calibration error": float(np.abs(gaps).sum() / len(score)),
        }

    def right_at(self, percent_named: float, conditions: slice) -> Array:
        """Returns `right` at the threshold that names this share of the unknown objects."""
        right, named, score, is_nearest = (table[:, conditions] for table in self)
        threshold = np.percentile(score[np.isfinite(named)], 100 - percent_named)
        return np.where(np.isfinite(right), 100 * (score > threshold) * is_nearest, np.nan)


def coil(trial: Trial) -> Outcome:
    return _identified(trial, coil_exam(trial)._replace(episodes=trial.count(3)), "COIL")


def lmo(trial: Trial) -> Outcome:
    return _identified(trial, lmo_exam(trial)._replace(episodes=trial.count(8)), "LM-O")


def strangers(trial: Trial) -> Outcome:
    outcome, exam = Outcome("Strangers, COIL, half enrolled"), _unaltered_coil(trial, 4)
    half = len(set(exam.names)) // 2
    answers = open_set(trial, exam, Candidate(trial, exam), half, [], outcome)
    outcome.figures[PRODUCT] = answers.figures()
    return outcome


def harsh(trial: Trial) -> Outcome:
    """Runs the protocol of `strangers`, with each query changed in each of five harsh ways."""
    outcome = Outcome("Harsh conditions, COIL, half enrolled")
    exam = coil_exam(trial)._replace(conditions=HARSH_CONDITIONS, episodes=trial.count(2))
    half = len(set(exam.names)) // 2
    answers = open_set(trial, exam, Candidate(trial, exam), half, [], outcome)
    outcome.figures[PRODUCT] = answers.figures()
    for place, condition in enumerate(exam.conditions):
        outcome.figures[condition] = answers.figures(slice(place, place + 1))
    return outcome


def galleries(trial: Trial) -> Outcome:
    """Up to half of COIL is enrolled, and the middles of Caltech's photos fill the gallery up."""
    outcome, exam = Outcome("The default threshold, by gallery size"), _unaltered_coil(trial, 1)
    candidate, others = Candidate(trial, exam), []
    photos = sorted(trial.folder("categories/caltech").glob("*/*"))
    for path in trial.slice(photos[::2][: max(_GALLERY_SIZES)]):
        others.append(filler(trial.networks, candidate.metric, read_picture(path)))
    for size in _GALLERY_SIZES:
        known = min(size, len(set(exam.names)) // 2)
        filling = others[: size - known]
        outcome.figures[f"{known + len(filling)} enrolled"] = open_set(
            trial, exam, candidate, known, filling, Outcome("")
        ).figures()
    return outcome


def nearest_view(vectors: Array, gallery: Array) -> Array:
    return np.tensordot(vectors, vectors[0, gallery], (-1, -1)).max(axis=-1)


def _unaltered_coil(trial: Trial, episodes: int) -> Exam:
    exam = coil_exam(trial)
    return exam._replace(conditions=exam.conditions[:1], episodes=trial.count(episodes))


def _identified(trial: Trial, exam: Exam, title: str) -> Outcome:
    outcome = Outcome(f"One-view identification, {title}, top-1 %")
    marks = {PRODUCT: exam.marks(Candidate(trial, exam).probabilities)}
    for method, embedder in methods.embedders(trial).items():
        marks[method] = exam.marks(partial(nearest_view, exam.described(embedder)))
    for method, by_condition in marks.items():
        figures = {
            name: mean_of(by_condition[:, place]) for place, name in enumerate(exam.conditions)
        }
        outcome.figures[method] = (
            {**figures, "mean": mean_of(by_condition)} if len(figures) > 1 else {**figures}
        )
    wrong = (marks[PRODUCT][:, 0] == 0).mean(axis=0)
    for share, (rgb, region), name in zip(wrong, exam.pictures("unchanged"), exam.names):
        if share:
            outcome.note_failure(share, f"{name}: wrong in {share:.0%}", rgb, [], region)
    return outcome


def open_set(
    trial: Trial,
    exam: Exam,
    candidate: Candidate,
    known: int,
    others: Sequence[Template],
    outcome: Outcome,
) -> Answers:
    """Each episode's objects are dealt into galleries, so that all are enrolled in turn."""
    rng, names, rows = np.random.default_rng(0), exam.names, []
    for episode in exam.galleries():
        dealt = rng.permutation(episode)[: len(episode) // known * known].reshape(-1, known, 1)
        for gallery in dealt[:10]:
            probabilities = candidate.probabilities(gallery, others)
            score, enrolled = probabilities.max(axis=-1), names[gallery[:, 0]]
            nearest = np.append(enrolled, [""] * len(others))[probabilities.argmax(axis=-1)]
            is_named, is_known = score >= trial.settings.threshold, np.isin(names, enrolled)
            is_asked = ~np.isin(np.arange(len(names)), gallery)
            rows.append(
                (
                    np.where(is_known & is_asked, 100 * (is_named & (nearest == names)), np.nan),
                    np.where(is_known, np.nan, 100 * is_named),
                    np.where(is_asked, score, np.nan),
                    np.where(is_asked, nearest == names, np.nan),
                )
            )
            worst = np.unravel_index(np.argmax(score * ~is_known), score.shape)
            if is_named[worst]:
                condition, instance = exam.conditions[worst[0]], exam.instances[worst[1]]
                caption = f"{instance.name}, {condition}: called {nearest[worst]}"
                outcome.note_failure(score[worst], caption, instance.frame().rgb, [])
    return Answers(*map(np.array, zip(*rows)))
