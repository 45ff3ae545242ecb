"""The gallery's objects, held in memory in the form that search and matching need."""

from __future__ import annotations

import logging
import time
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from safetensors import SafetensorError

from aga_ros.arrays import Array
from aga_ros.attention.proposals import Proposals
from aga_ros.attention.search import NO_FILTERS, visible_proposals
from aga_ros.attributes import semantic
from aga_ros.attributes.phrases import phrase_of
from aga_ros.attributes.vocabulary import WORDS
from aga_ros.camera.picture import Picture
from aga_ros.errors import FatalError, GalleryError
from aga_ros.gallery.database import GalleryBusyError
from aga_ros.gallery.object_frames import Registration
from aga_ros.gallery.store import Gallery, GalleryObject, clean_name
from aga_ros.gallery.views import View
from aga_ros.geometry.pose.networks import PoseNetworks
from aga_ros.networks.runtime import Networks
from aga_ros.networks.tasks import DENSE_FEATURES
from aga_ros.networks.threads import one_blas_thread
from aga_ros.recognition import score
from aga_ros.recognition.config import CONFIG
from aga_ros.recognition.descriptions import Descriptions, Reading
from aga_ros.recognition.matching import Matcher
from aga_ros.recognition.musl import metric_for
from aga_ros.recognition.print_search import PrintSearch
from aga_ros.recognition.registration import ObjectModels
from aga_ros.recognition.templates import RECIPE, Template, most_similar
from aga_ros.recognition.verification import Verifier
from aga_ros.records import Box, Sighting

_log = logging.getLogger(__name__)


def fingerprint_of(networks: Networks) -> str:
    """What cached templates are kept under."""
    return f"{networks.fingerprint}/{RECIPE}"


def _proposals(
    networks: Networks,
    filters: Array,
    prints: PrintSearch,
    picture: Picture,
    with_prints: bool = True,
    part: Box | None = None,
) -> Proposals:
    propose = partial(visible_proposals, networks, picture, filters, part)
    return prints.added(picture, propose) if with_prints else propose()


class GalleryIndex:
    """`objects` have the views that are learned. A new list makes a stream judge all anew, so it
    is replaced only when the gallery changes, or an object is learned on request.

    Without `wait_for_features`, a view with no cached features is pending until `learn` reaches
    it, and `problem` says why one could not be learned.
    """

    objects: list[GalleryObject]
    by_id: dict[str, GalleryObject]
    filters: Array
    propose: Callable[..., Proposals]  # for the objects of now, and safe in any thread
    prints: PrintSearch
    verifier: Verifier
    descriptions: Descriptions

    def __init__(
        self,
        gallery: Gallery,
        networks: Networks,
        matcher: str = "cosine",
        wait_for_features: bool = True,
    ) -> None:
        self._gallery, self._networks, self._waits = gallery, networks, wait_for_features
        self._impatient = gallery.with_lock_timeout(CONFIG.lock_timeout)
        self._source = gallery if wait_for_features else self._impatient
        self.models = ObjectModels(self._source, PoseNetworks(networks.weights))
        self.metric = metric_for(matcher, networks.weights)
        self._fingerprint = fingerprint_of(networks)
        self._templates: dict[str, Template] = {}
        self._pending: OrderedDict[str, None] = OrderedDict()
        self._unsaved: dict[str, bytes] = {}
        self._load(gallery)

    @property
    def pending_views(self) -> int:
        """How many views still lack their features."""
        return len(self._pending)

    def refresh(self) -> str:
        """Picks up what this process or another has changed, and returns the revision."""
        try:
            if self._source.revision() != self._revision:
                self._load(self._source)
        except GalleryBusyError:
            if self._waits:
                raise
        self._save()
        return self._revision

    def named(self, name: str) -> GalleryObject:
        """Looks an object up, from any thread. While the gallery is locked, it is as last seen."""
        try:
            return self._source.named(name)
        except GalleryBusyError:
            known = {entry.name: entry for entry in self.objects}
            if clean_name(name) not in known:
                raise
            return known[clean_name(name)]

    @one_blas_thread
    def learn(self, object_id: str | None = None) -> None:
        """Computes the features of the next pending view, or of this object's next one."""
        entry = self._stored.get(object_id or "")
        wanted = self._pending if object_id is None else entry.picture_ids if entry else ()
        view_id = next((view_id for view_id in wanted if view_id in self._pending), None)
        if view_id is None:
            return
        try:
            # Another node on the same gallery may have got there first.
            cached = self._cached(self._source, [view_id])
            self._templates[view_id] = cached.get(view_id) or self._computed(self._source, view_id)
        except GalleryBusyError:
            return
        except FatalError:
            raise
        except Exception as error:  # one bad view must not hold the others back
            self.problem = f"cannot learn the view {view_id}: {error}"
        del self._pending[view_id]
        if object_id:
            self.objects = self._rebuild()
        elif not self._pending or time.monotonic() >= self._next_rebuild:
            self.objects[:] = self._rebuild()

    def matched(
        self, sightings: Sequence[Sighting], lengths: Array, were_given: bool, skipped: int = 0
    ) -> list[Sighting]:
        """Returns the sightings with their likeliest objects. Views go before descriptions."""
        matched = self._matcher.matched(sightings, lengths, were_given, skipped)
        if not self._described:
            return matched
        worded = self.descriptions.beliefs(
            Reading(np.array([one.attributes for one in matched])),
            np.array([one.objectness for one in matched]),
            1 - np.array([sum(one.beliefs.values()) for one in matched]),
        )
        result = []
        for one, row in zip(matched, worded.tolist()):
            pairs = sorted([*one.beliefs.items(), *zip(self._described, row)], key=lambda x: -x[1])
            result.append(one._replace(beliefs=dict(pairs[: CONFIG.beliefs_kept])))
        return result

    def rivals(self) -> list[tuple[float, str, str, str]]:
        """Returns, for each view: its score as the likest other object, both names, and its id."""
        rows = []
        for object_id, views in self._views.items() if len(self._views) > 1 else ():
            for view_id, view in zip(self.by_id[object_id].view_ids, views):
                (own,) = self._matcher.matched([view.as_sighting()], view.length, True)
                others = [key for key in own.cues if key != object_id]
                cues = np.array([own.cues[key] for key in others])
                chances = score.probabilities(score.log_odds(self._networks.weights, cues))
                names = self.by_id[object_id].name, self.by_id[others[chances.argmax()]].name
                rows.append((float(chances.max()), *names, view_id))
        return rows

    def expectations(self, object_id: str) -> Array:
        """For each word: 1 if the object should have it, -1 if it should not, or else 0."""
        if object_id not in self._expectations:
            views = [template.attributes for template in self._views.get(object_id, ())]
            phrase = self._phrases.get(object_id)
            wishes = phrase.wishes if phrase else np.zeros(len(WORDS))
            shown = np.reshape(views, (-1, len(WORDS)))
            self._expectations[object_id] = semantic.expectations(shown, wishes)
        return self._expectations[object_id]

    def store(
        self,
        name: str,
        rows: Sequence[Mapping[str, Any]],
        are_counterexamples: bool = False,
        registration: Registration | None = None,
    ) -> tuple[str, list[str]]:
        """Takes each `View.to_row`. Returns the object's id and the views'."""
        # From each view as it is stored, so that a later recomputation gives the same result.
        templates = [Template.of(self._networks, self.metric, View.from_row(row)) for row in rows]
        features = [template.to_bytes() for template in templates]
        object_id, view_ids = self._gallery.add_views(
            name, list(zip(rows, features)), self._fingerprint, are_counterexamples, registration
        )
        self._templates.update(zip(view_ids, templates))
        return object_id, view_ids

    def templates_of(self, object_id: str) -> Sequence[Template]:
        return self._views.get(object_id, ())

    def filter_for(self, object_id: str, sighting: Sighting) -> Array | None:
        """Returns the filter, on the student's features, of the object's most similar view."""
        views = self.templates_of(object_id)
        return most_similar(views, sighting).filter[:DENSE_FEATURES] if views else None

    def length(self, object_id: str, sighting: Sighting) -> float:
        """That of the most similar view that has one, or NaN."""
        measured = [
            template for template in self.templates_of(object_id) if np.isfinite(template.length[0])
        ]
        return float(most_similar(measured, sighting).length[0]) if measured else np.nan

    def _load(self, gallery: Gallery) -> None:
        """Reads the objects anew. If that fails, what was held stays."""
        revision, objects = gallery.revision(), gallery.objects()
        view_ids = [view_id for entry in objects for view_id in entry.picture_ids]
        held = self._templates
        held.update(self._cached(gallery, [key for key in view_ids if key not in held]))
        missing = [view_id for view_id in view_ids if view_id not in held]
        if missing and self._waits:
            _log.info("computing the features of %d stored views", len(missing))
            for view_id in missing:
                held[view_id] = self._computed(gallery, view_id)
        self._phrases = {
            entry.object_id: phrase_of(entry.description) for entry in objects if entry.description
        }
        self._templates = {view_id: held[view_id] for view_id in view_ids if view_id in held}
        self._pending = OrderedDict.fromkeys(key for key in missing if key not in held)
        self._stored: dict[str, GalleryObject] = {entry.object_id: entry for entry in objects}
        self._revision: str = revision
        self.problem = ""
        self.models.keep_only(objects)
        self.objects = self._rebuild()

    def _rebuild(self) -> list[GalleryObject]:
        """Arranges the learned views for matching, and returns the objects with just those."""
        started, is_learned = time.monotonic(), self._templates.__contains__
        self.by_id = {
            object_id: replace(
                entry,
                view_ids=tuple(filter(is_learned, entry.view_ids)),
                counterexample_ids=tuple(filter(is_learned, entry.counterexample_ids)),
            )
            for object_id, entry in self._stored.items()
        }
        self._views = {
            object_id: [self._templates[view_id] for view_id in entry.view_ids]
            for object_id, entry in self.by_id.items()
            if entry.view_ids
        }
        counterexamples = {
            object_id: [self._templates[view_id] for view_id in entry.counterexample_ids]
            for object_id, entry in self.by_id.items()
            if entry.counterexample_ids
        }
        self._matcher, rejected = (
            Matcher(self._networks.weights, self.metric, templates)
            for templates in (self._views, counterexamples)
        )
        self._described = {key: x for key, x in self._phrases.items() if key not in self._views}
        self.descriptions = Descriptions(self._networks, self._described)
        self.verifier = Verifier(self._networks, self._matcher, rejected, self.descriptions)
        self._expectations: dict[str, Array] = {}
        taught = [view for views in self._views.values() for view in views]
        filters = [view.filter for view in taught]
        self.filters = np.array(filters, np.float32) if filters else NO_FILTERS
        self.prints = prints = PrintSearch(taught, self._networks)
        self.propose = partial(_proposals, self._networks, self.filters, prints)
        self._next_rebuild = started + (time.monotonic() - started) / CONFIG.rebuild_share
        return list(self.by_id.values())

    def _cached(self, gallery: Gallery, view_ids: Sequence[str]) -> dict[str, Template]:
        templates = {}
        for view_id, data in gallery.cached_features(self._fingerprint, view_ids).items():
            with suppress(SafetensorError):
                templates[view_id] = Template.from_bytes(data)
        return templates

    def _computed(self, gallery: Gallery, view_id: str) -> Template:
        """Returns a view's template, which is cached at once so that a stop does not lose it."""
        template = Template.of(self._networks, self.metric, gallery.view(view_id))
        self._unsaved[view_id] = template.to_bytes()
        self._save()
        return template

    def _save(self) -> None:
        if not self._unsaved:
            return
        try:
            self._impatient.cache_features(self._fingerprint, self._unsaved)
        except GalleryBusyError:
            return  # the next refresh tries again
        except GalleryError as error:  # a gallery on a read-only disk still works
            _log.debug("features will be computed again at the next start: %s", error)
        self._unsaved = {}
