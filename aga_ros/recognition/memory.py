"""The gallery's objects, held in memory in the form that search and matching need."""

from __future__ import annotations

import logging
from collections.abc import Sequence

import numpy as np
from safetensors import SafetensorError

from aga_ros.arrays import Array
from aga_ros.attributes import semantic
from aga_ros.attributes.vocabulary import WORDS, wishes_of
from aga_ros.errors import GalleryError
from aga_ros.network.runtime import Networks
from aga_ros.recognition.gallery import Gallery, GalleryObject
from aga_ros.recognition.matching import Matcher
from aga_ros.recognition.musl import metric_for
from aga_ros.recognition.templates import RECIPE, Template
from aga_ros.recognition.views import View
from aga_ros.records import Sighting

_log = logging.getLogger(__name__)

_BELIEFS_KEPT = 3


def fingerprint_of(networks: Networks) -> str:
    """What cached templates are kept under."""
    return f"{networks.fingerprint}/{RECIPE}"


class Memory:
    """`objects` is replaced whenever the gallery changes."""

    objects: list[GalleryObject]
    by_id: dict[str, GalleryObject]
    looks: Array

    def __init__(self, gallery: Gallery, networks: Networks, matcher: str = "cosine") -> None:
        self._gallery, self._networks = gallery, networks
        self.metric = metric_for(matcher, networks.tables)
        self._fingerprint = fingerprint_of(networks)
        self._templates: dict[str, Template] = {}
        self._revision: str | None = None
        self.refresh()

    def refresh(self) -> str:
        """Picks up what this process or another has changed, and returns the revision."""
        revision = self._gallery.revision()
        if revision == self._revision:
            return revision
        objects = self._gallery.objects()
        self._templates = self._load([view for one in objects for view in one.view_ids])
        self._views = {
            one.object_id: [self._templates[view] for view in one.view_ids]
            for one in objects
            if one.view_ids
        }
        self._matcher = Matcher(self.metric, list(self._views.values()))
        self._wishes = {
            one.object_id: wishes_of(one.description) for one in objects if one.description
        }
        unseen = {key: wishes for key, wishes in self._wishes.items() if key not in self._views}
        self._columns = [*self._views, *unseen]
        self._unseen = np.reshape(list(unseen.values()), (-1, len(WORDS)))
        self._expectations: dict[str, Array] = {}
        self.objects, self.by_id = objects, {one.object_id: one for one in objects}
        self.looks = np.array([template.look for template in self._templates.values()])
        self._revision = revision
        return revision

    def beliefs(
        self, sightings: Sequence[Sighting], lengths: Array, were_given: bool
    ) -> list[dict[str, float]]:
        """For each, the probabilities of its likeliest objects. A view goes before any words."""
        _, objectness, _, seen, attributes, _ = (list(column) for column in zip(*sightings))
        tables, merit = self._networks.tables, np.array(objectness)
        rows = self._matcher.probabilities(
            tables, np.array(seen), lengths, None if were_given else merit
        )
        if len(self._unseen):
            odds = semantic.description_odds(tables, np.array(attributes), self._unseen)
            # Words fit a patch of table as well as they fit an object.
            left = (1 - rows.sum(axis=1)) * np.clip((merit - 0.4) / 0.25, 0, 1)
            rows = np.hstack([rows, odds * (left / (1 + odds.sum(axis=1)))[:, None]])
        return [
            {self._columns[i]: float(row[i]) for i in np.argsort(-row)[:_BELIEFS_KEPT]}
            for row in rows
        ]

    def rivals(self) -> list[tuple[float, str, str, str]]:
        rows, names = [], [self.by_id[key].name for key in self._views]
        for column, object_id in enumerate(self._views if len(names) > 1 else ()):
            for view_id, view in zip(self.by_id[object_id].view_ids, self._views[object_id]):
                odds = self._matcher.odds(
                    self._networks.tables, view.embeddings[:1], view.length, None
                )[0]
                odds[column] = 0
                rival = int(odds.argmax())
                rows.append(
                    (float(odds[rival] / (1 + odds.sum())), names[column], names[rival], view_id)
                )
        return rows

    def expectations(self, object_id: str) -> Array:
        """For each word: 1 if the object should have it, -1 if it should not, or else 0."""
        if object_id not in self._expectations:
            views = [one.attributes for one in self._views.get(object_id, ())]
            wishes = self._wishes.get(object_id, np.zeros(len(WORDS)))
            shown = np.reshape(views, (-1, len(WORDS)))
            self._expectations[object_id] = semantic.expectations(shown, wishes)
        return self._expectations[object_id]

    def store(self, name: str, view: View) -> tuple[str, str]:
        """Returns the object's id and the view's."""
        # From the view as it is stored, so that a later recomputation gives the same result.
        row = view.to_row()
        template = Template.of(self._networks, self.metric, View.from_row(row))
        object_id, view_id = self._gallery.add_view(
            name, row, self._fingerprint, template.to_bytes()
        )
        self._templates[view_id] = template
        return object_id, view_id

    def templates_of(self, object_id: str) -> Sequence[Template]:
        return self._views.get(object_id, ())

    def length(self, object_id: str, sighting: Sighting) -> float:
        """That of the most similar view that has one, or NaN."""
        measured = [one for one in self._views[object_id] if np.isfinite(one.length[0])]
        if not measured:
            return np.nan
        return float(
            max(measured, key=lambda one: one.embeddings[0] @ sighting.embedding).length[0]
        )

    def _load(self, view_ids: list[str]) -> dict[str, Template]:
        templates, computed = dict(self._templates), {}
        missing = [view for view in view_ids if view not in templates]
        cached = self._gallery.cached_features(self._fingerprint) if missing else {}
        for view in missing:
            try:
                templates[view] = Template.from_bytes(cached[view])
            except (KeyError, SafetensorError):
                templates[view] = Template.of(self._networks, self.metric, self._gallery.view(view))
                computed[view] = templates[view].to_bytes()
        if computed:
            _log.info("computed the features of %d stored views", len(computed))
            try:
                self._gallery.cache_features(self._fingerprint, computed)
            except GalleryError as error:  # a gallery on a read-only disk still works
                _log.info("they will be computed again at the next start: %s", error)
        return {view: templates[view] for view in view_ids}
