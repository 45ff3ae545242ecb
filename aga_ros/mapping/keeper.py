"""Keeps a map in step with a stream's tracks, with the gallery and with the map's file."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from aga_ros.camera.frame import Frame
from aga_ros.camera.scene import Scene, observe
from aga_ros.detector import Detector
from aga_ros.errors import InputError
from aga_ros.gallery import map_files
from aga_ros.gallery.database import GalleryBusyError
from aga_ros.gallery.store import Gallery, GalleryObject
from aga_ros.mapping.entries import Entry
from aga_ros.mapping.object_map import ObjectMap
from aga_ros.mapping.objects import MapObject
from aga_ros.mapping.observations import Observation
from aga_ros.mapping.storage import MapWriter
from aga_ros.problems import Effect, Problem
from aga_ros.recognition.config import CONFIG as RECOGNITION
from aga_ros.recognition.index import GalleryIndex
from aga_ros.records import Candidate, Detection, Region, Sighting
from aga_ros.settings import Settings
from aga_ros.tracking.track import Track
from aga_ros.tracking.tracker import Tracker

NO_CAMERA_POSE = "there is no map, since no frame has had a camera pose"
_RESEMBLANCE, _MOST_EXAMINED = 0.6, 4  # the cosine and the number of entries, for a new view


class MapKeeper:
    """`models` is the fingerprint of the networks, on which the entries' embeddings depend."""

    def __init__(
        self,
        gallery: Gallery,
        index: GalleryIndex,
        detector: Detector,
        models: str,
        file: Path | None,
    ) -> None:
        self.map = ObjectMap(detector.threshold)
        self._gallery = gallery.with_lock_timeout(RECOGNITION.lock_timeout)
        self._index, self._detector = index, detector
        self._known, self._revision, self._time = index.by_id, "", 0.0
        self._lacks_pose = False
        self._writer = MapWriter(file.expanduser().resolve(), self.map, models) if file else None
        if self._writer:
            self.map.is_stored = True
            for entry in self.map.table if self._writer.has_other_models else ():
                self._embed_again(entry)
            self._writer.save()  # so that a file that cannot be written is refused at once
        self.follow_gallery(gallery.revision())

    def update(
        self, scene: Scene, tracker: Tracker, tracks: Sequence[Track], found: Sequence[Detection]
    ) -> list[Detection]:
        """Returns the tracks' detections, with the names that their places give them."""
        elapsed, self._time = tracker.now - self._time, tracker.now
        self._lacks_pose = not (scene.poses or self.map.has_camera_pose)
        named = {}
        if scene.poses:
            observations = [
                Observation.of(track, detection, scene.poses.camera)
                for track, detection in zip(tracks, found)
                if detection.position
            ]
            named = self.map.update(scene, observations, elapsed, tracker.seen_step)
        else:
            self.map.look_away()
        if self._writer:
            self._writer.save_soon()
            scene.problems += [Problem(Effect.NO_MAP, x) for x in [self._writer.problem] if x]
        return [named.get(detection, detection) for detection in found]

    def where(self, name: str | None) -> list[MapObject]:
        found = self.map.objects(None if name is None else self._index.named(name).object_id)
        if self._lacks_pose and not len(self.map.table):
            raise InputError(NO_CAMERA_POSE, "give each Frame its `camera_pose`")
        return found

    def clear(self, name: str | None) -> int:
        count = self.map.clear(None if name is None else self._index.named(name).object_id)
        if self._writer:
            self._writer.save()
        return count

    def follow_gallery(self, revision: str) -> None:
        """Takes over the index's names, and lets a change of the gallery reach the entries."""
        known, self._known = self._known, self._index.by_id
        if known is not self._known or revision != self._revision:
            with self.map.lock:
                self.map.names.follow(revision, [*self._known.values()])
                self.map.table.revision += 1
            for key, now in self._known.items() if len(self.map.table) else ():
                self._follow_object(known.get(key), now)
        if revision != self._revision:
            with suppress(GalleryBusyError):  # the next call tries again
                self.map.drop_erased(self._gallery.object_ids())
                self._revision = revision
            with suppress(OSError):  # nothing can be erased from a read-only gallery
                if self._writer:
                    map_files.register(self._gallery.folder, self._writer.path)
        if self._writer:
            self._writer.save_soon()

    def close(self) -> None:
        writer, self._writer = self._writer, None
        self.map.look_away()
        if writer:
            writer.close()

    def _follow_object(self, before: GalleryObject | None, now: GalleryObject) -> None:
        """A new view may name an unknown entry. A counterexample may take a name away."""
        old_views = before.view_ids if before else ()
        is_stricter = before and (
            set(old_views) - set(now.view_ids)
            or set(now.counterexample_ids) - set(before.counterexample_ids)
        )
        key, names = now.object_id, self.map.names
        chosen = [x for x in self.map.table if key in x.evidence] if is_stricter else []
        templates = zip(now.view_ids, self._index.templates_of(key))
        if new := [x.embeddings[0] for view_id, x in templates if view_id not in old_views]:
            unnamed = [x for x in self.map.table if not names.object_id(x) and x not in chosen]
            cosines = [max((np.array(new) @ y.embedding).max() for y in x.views) for x in unnamed]
            best = np.argsort(cosines)[::-1][:_MOST_EXAMINED]
            chosen += [unnamed[row] for row in best if cosines[row] > _RESEMBLANCE]
        for entry in chosen:
            sighting = self._examined(entry)
            with self.map.lock:
                entry.evidence.pop(key, None)
                entry.add_evidence({key: sighting.beliefs.get(key, 0.0) if sighting else 0.0})
                entry.gallery_id = names.gallery_id
                if self.map.table.get(entry.id) is entry:
                    self.map.table.put(entry)

    def _embed_again(self, entry: Entry) -> None:
        """Other models made its embeddings, so its one picture has to stand for all its views."""
        sighting, view = self._examined(entry), max(entry.views, key=lambda view: view.match)
        embedding = sighting.embedding if sighting else np.zeros_like(view.embedding)
        entry.views = [view._replace(embedding=embedding)]
        self.map.table.put(entry)

    def _examined(self, entry: Entry) -> Sighting | None:
        """Names an entry's picture as if the object were seen now."""
        scene = observe(Frame(entry.thumbnail.rgb), Settings())
        region = Region.from_mask(entry.thumbnail.mask)
        return self._detector.identified(scene, [Candidate(region)])[0] if region else None
