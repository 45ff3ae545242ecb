"""The gallery's objects, held in memory in the form that search and matching need."""

from __future__ import annotations

import logging

import numpy as np
from safetensors import SafetensorError

from aga_ros.arrays import Array
from aga_ros.errors import GalleryError
from aga_ros.network.runtime import Networks
from aga_ros.recognition.gallery import Gallery, GalleryObject
from aga_ros.recognition.matching import Matcher
from aga_ros.recognition.similarity import Metric
from aga_ros.recognition.templates import RECIPE, Template
from aga_ros.recognition.views import View
from aga_ros.records import Sighting

_log = logging.getLogger(__name__)


class Memory:
    """`objects` are those that have a view, in the order of the matcher's columns."""

    objects: list[GalleryObject]
    names: dict[str, str]  # by object id
    looks: Array
    matcher: Matcher

    def __init__(self, gallery: Gallery, networks: Networks) -> None:
        self._gallery, self._networks = gallery, networks
        self.metric = Metric(networks.tables)
        self._fingerprint = f"{networks.fingerprint}/{RECIPE}"
        self._templates: dict[str, Template] = {}
        self._revision: str | None = None
        self.refresh()

    def refresh(self) -> None:
        """Picks up what this process or another has changed."""
        revision = self._gallery.revision()
        if revision == self._revision:
            return
        objects = [one for one in self._gallery.objects() if one.view_ids]
        self._templates = self._load([view for one in objects for view in one.view_ids])
        self._views = {
            one.object_id: [self._templates[view] for view in one.view_ids] for one in objects
        }
        self.objects, self.matcher = objects, Matcher(self.metric, list(self._views.values()))
        self.names = {one.object_id: one.name for one in objects}
        self.looks = np.array([template.look for template in self._templates.values()])
        self._revision = revision

    def store(self, name: str, view: View) -> tuple[str, str]:
        """Returns the object's id and the view's."""
        # From the view as it is stored, so that a later recomputation gives the same result.
        template = Template.of(self._networks, self.metric, View.from_row(view.to_row()))
        object_id, view_id = self._gallery.add_view(
            name, view, self._fingerprint, template.to_bytes()
        )
        self._templates[view_id] = template
        return object_id, view_id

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
