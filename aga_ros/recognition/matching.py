"""Compares the masks of a frame with every enrolled object, by the cues that cost little."""

from __future__ import annotations

from itertools import combinations
from typing import Any, Mapping, NamedTuple, Sequence

import numpy as np

from aga_ros.arrays import Array
from aga_ros.attributes.semantic import printedness
from aga_ros.networks.tasks import DENSE_FEATURES
from aga_ros.recognition import conditions, score
from aga_ros.recognition.config import CONFIG
from aga_ros.recognition.similarity import Metric
from aga_ros.recognition.templates import Template
from aga_ros.records import Evidence, Sighting

Templates = Mapping[str, Sequence[Template]]  # by their objects' ids


class Found(NamedTuple):
    """What the search says of one frame's masks, row by row.

    `apart` and `alike` are (masks, masks). They say which lie in different places, and which
    look so much alike that they may be two objects of one kind.
    """

    objectness: Array
    quality: Array
    inside: Array
    around: Array
    apart: Array
    alike: Array

    @classmethod
    def of(cls, candidates: Sequence[Sighting]) -> Found:
        """A mask that was given, and that a stream still follows, has no evidence."""
        unknown = Evidence(1.0, *np.zeros((2, DENSE_FEATURES), np.float32))
        regions = [candidate.region for candidate in candidates]
        areas = np.array([region.area for region in regions])
        shared = np.diag(areas)
        for first, second in combinations(range(len(regions)), 2):
            shared[first, second] = shared[second, first] = regions[first].overlap(regions[second])
        quality, inside, around = map(
            np.array, zip(*(candidate.evidence or unknown for candidate in candidates))
        )
        objectness = np.array([candidate.objectness for candidate in candidates])
        apart = shared < CONFIG.apart * np.minimum(areas[:, None], areas)
        embeddings = np.array([candidate.embedding for candidate in candidates])
        alike = embeddings @ embeddings.T > CONFIG.twin_similarity
        return cls(objectness, quality, inside, around, apart, alike)


class _Views(NamedTuple):
    """The columns of the templates. `owners` are their objects' numbers, in ascending order."""

    owners: Array
    packed: Array
    conditions: Array
    expected: Array
    crowding: Array
    rivals: Array
    length: Array
    filters: Array
    printedness: Array
    log_views: Array

    @classmethod
    def of(cls, metric: Metric, objects: Sequence[Sequence[Template]]) -> _Views:
        views = [view for entry in objects for view in entry]
        owners = np.repeat(np.arange(len(objects)), [len(entry) for entry in objects])
        return cls._make(
            [
                owners,
                metric.packed(np.array([view.embeddings for view in views])),
                *(np.array([getattr(view, name) for view in views]) for name in cls._fields[2:7]),
                np.array([view.filter[:DENSE_FEATURES] for view in views]),
                np.array([printedness(view.attributes) for view in views]),
                np.log([_distinct_views(entry) for entry in objects])[owners],
            ]
        )

    def of_objects(self, numbers: Array | Sequence[int]) -> _Views:
        rows = np.isin(self.owners, numbers)
        return _Views(*(column[rows] for column in self))

    def best(self, values: Array) -> Array:
        """Returns each object's largest of (masks, views) values."""
        return np.maximum.reduceat(values, _starts(self.owners), axis=1)


class Matcher:
    """`templates` are those of each enrolled object's views.

    A similarity alone means little: plain objects resemble many things, and a large gallery holds
    a look-alike of anything. So it is one of several cues to the score.
    """

    def __init__(self, weights: Mapping[str, Array], metric: Metric, templates: Templates) -> None:
        self._weights, self._metric, self.templates = weights, metric, templates
        self._ids = list(templates)
        if templates:
            self._views = _Views.of(metric, list(templates.values()))
            poses = [view.embeddings.mean(axis=0) for entry in templates.values() for view in entry]
            self._outlines = poses + self._views.conditions.mean(axis=1)

    def matched(
        self, sightings: Sequence[Sighting], lengths: Array, were_given: bool, skipped: int = 0
    ) -> list[Sighting]:
        """Returns the sightings with the cues and the probabilities of their likeliest objects.

        `lengths` are in metres, or NaN. Masks that `were_given` do not compete with each other.
        `skipped` is the number of the frame's other masks, which a stream has not decoded again.
        """
        if not (sightings and self._ids):
            return [sighting._replace(beliefs={}, cues={}) for sighting in sightings]
        seen = np.array([sighting.embedding for sighting in sightings])
        views = self._shortlisted(seen)
        cues = self._view_cues(views, sightings)
        cues.update(self._context_cues(views, sightings, lengths), was_found=not were_given)
        if not were_given:
            cues.update(_search_cues(views, Found.of(sightings), cues["similarity"]))
            cues["log_masks"] = np.log(min(len(sightings) + skipped, CONFIG.many_masks))
            cues["reaches_edge"] = [[sighting.region.reaches_edge] for sighting in sightings]
        table = np.zeros((*cues["similarity"].shape, len(score.MATCH_CUES)), np.float32)
        for column, name in enumerate(score.MATCH_CUES):
            table[..., column] = cues.get(name, np.nan)
        chances = score.probabilities(score.log_odds(self._weights, table))
        ids = [self._ids[number] for number in views.owners[_starts(views.owners)]]
        orders = np.argsort(-chances, axis=1)[:, : CONFIG.cues_kept].tolist()
        return [
            sighting._replace(
                beliefs={ids[n]: row[n].item() for n in order[: CONFIG.beliefs_kept]},
                cues={ids[n]: rows[n] for n in order},
            )
            for sighting, order, row, rows in zip(sightings, orders, chances, table)
        ]

    def view_cues(
        self, sighting: Sighting, object_ids: Sequence[str]
    ) -> dict[str, dict[str, float]]:
        """Returns one mask's `score.VIEW_CUES` for each of these objects."""
        numbers = sorted(map(self._ids.index, object_ids))
        cues = self._view_cues(self._views.of_objects(numbers), [sighting]) if numbers else {}
        return {
            self._ids[number]: {name: values[0, place].item() for name, values in cues.items()}
            for place, number in enumerate(numbers)
        }

    def _shortlisted(self, seen: Array) -> _Views:
        """A view's mean embedding is enough to rule most objects out."""
        if len(self._ids) < 6 * CONFIG.shortlist:
            return self._views
        rough = self._views.best(seen @ self._outlines.T)
        order = np.argpartition(-rough, CONFIG.shortlist, axis=1)
        return self._views.of_objects(order[:, : CONFIG.shortlist])

    def _view_cues(self, views: _Views, sightings: Sequence[Sighting]) -> dict[str, Any]:
        """Compares each mask with each view as synthesized in the mask's own condition."""
        seen = np.array([sighting.embedding for sighting in sightings])
        measured = np.array([sighting.conditions for sighting in sightings])
        cosines = np.tensordot(seen, views.conditions, (1, 2))
        differences = measured[:, None, None] - views.expected
        fits, misfits = conditions.fits(self._weights, cosines, differences)
        plain = self._metric.similarities(seen, views.packed)
        guided = plain + np.sum(fits * cosines, axis=2) - cosines[..., 0]

        similarity, starts = views.best(guided), _starts(views.owners)
        is_best = guided >= np.repeat(similarity, np.diff([*starts, len(views.owners)]), axis=1)
        best = views.best(is_best * np.arange(len(views.owners)))
        fits, misfits = (x[np.arange(len(seen))[:, None], best] for x in (fits, misfits))
        rivalry = views.best(np.tensordot(seen, views.rivals, (1, 2)).max(axis=2))
        return {
            "similarity": similarity,
            "plain_similarity": views.best(plain),
            **dict(zip(conditions.KINDS, np.moveaxis(fits @ conditions.IS_KIND, 2, 0))),
            "condition_misfit": np.sum(fits * misfits, axis=2),
            "view_crowding": np.sum(fits * views.crowding[best], axis=2),
            "nearer_to_a_rival": np.maximum(rivalry - similarity, 0),
            "view_printedness": views.printedness[best],
            "is_catalogue": conditions.is_on_white(views.expected[best, 0]),
            "log_views": views.log_views[best],
        }

    def _context_cues(
        self, views: _Views, sightings: Sequence[Sighting], lengths: Array
    ) -> dict[str, Any]:
        starts = _starts(views.owners)
        longer = np.log(lengths[:, None] / np.fmax.reduceat(views.length.ravel(), starts))
        shorter = np.log(np.fmin.reduceat(views.length.ravel(), starts) / lengths[:, None])
        seen = np.array([sighting.embedding for sighting in sightings])
        return {
            "query_crowding": self._metric.crowding(seen)[:, None],
            "query_printedness": [[printedness(sighting.attributes)] for sighting in sightings],
            "log_pixels": np.log([[sighting.region.area] for sighting in sightings]),
            "log_gallery_size": np.log(min(len(self._ids), CONFIG.full_gallery)),
            "has_length": np.isfinite(longer),
            "too_long": (longer - CONFIG.length_slack).clip(0, CONFIG.max_too_long),
            "too_short": (shorter - CONFIG.length_slack).clip(0, CONFIG.max_too_short),
        }


def condition_fits(
    weights: Mapping[str, Array], sighting: Sighting, views: Sequence[Template]
) -> Array:
    """Returns, for each view, the probability that the mask shows it in each condition."""
    cosines = np.array([view.conditions @ sighting.embedding for view in views])
    differences = sighting.conditions - np.array([view.expected for view in views])
    return conditions.fits(weights, cosines, differences)[0]


def _search_cues(views: _Views, found: Found, similarity: Array) -> dict[str, Any]:
    heat, around = (
        views.best(means @ views.filters.T).clip(0, 1.1) for means in (found.inside, found.around)
    )
    # A better match elsewhere speaks against a mask, unless that may be its twin.
    elsewhere = found.apart & ~found.alike
    return {
        "objectness": found.objectness[:, None],
        "quality": found.quality[:, None],
        "heat": heat,
        "heat_around": around,
        "more_similar_elsewhere": np.clip(
            _best_of(elsewhere, similarity) - similarity, *CONFIG.lead_range
        ),
        "hotter_elsewhere": np.clip(_best_of(elsewhere, heat) - heat, *CONFIG.lead_range),
        "more_similar_here": _best_of(~found.apart, similarity) - similarity,
        "hotter_here": _best_of(~found.apart, heat) - heat,
    }


def _distinct_views(views: Sequence[Template]) -> float:
    """Counts an object's views, with those that are nearly the same counted as one."""
    embeddings = np.array([view.embeddings[0] for view in views])
    sameness = np.exp((embeddings @ embeddings.T - 1) / CONFIG.distinct_view)
    return max(float(np.sum(1 / sameness.sum(axis=1))), 1.0)


def _best_of(others: Array, values: Array) -> Array:
    """Returns, for each mask and object, the best of (masks, objects) among that mask's others."""
    return np.array([values[chosen].max(axis=0, initial=0) for chosen in others])


def _starts(owners: Array) -> Array:
    return np.flatnonzero(np.diff(owners, prepend=-1))
