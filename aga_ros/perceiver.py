"""The whole path of a frame: rectify, attend, describe, match, track and locate."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace

from scipy.spatial.transform import Rotation

from aga_ros.arrays import Array
from aga_ros.attention import prompts
from aga_ros.attention.cutter import Candidate
from aga_ros.attention.reuse import RecentCuts
from aga_ros.errors import InputError
from aga_ros.network.runtime import Networks, fetch_weights, load_networks
from aga_ros.recognition.features import masked_crop
from aga_ros.recognition.gallery import Gallery, GalleryObject, clean_name
from aga_ros.recognition.memory import Memory
from aga_ros.recognition.viewpoint import layouts_of, viewpoints
from aga_ros.records import Detection, Enrollment, Frame, Region, Sighting
from aga_ros.scene import Place, Scene
from aga_ros.settings import Settings
from aga_ros.spotter import Spotter
from aga_ros.tracking.tracker import Tracker


class Perceiver:
    """Finds, names and locates the objects of one gallery. Use it from one thread at a time.

    `gallery` is a folder; the default is under the user's data folder. `networks` lets several
    perceivers share what `load_networks` returned.
    """

    def __init__(
        self,
        gallery: str | os.PathLike[str] | None = None,
        settings: Settings | None = None,
        *,
        networks: Networks | None = None,
    ) -> None:
        self.settings = settings or Settings()
        self.gallery = Gallery(gallery)
        if networks is None and not self.settings.models:
            fetch_weights(self.settings)
        self.networks = networks or load_networks(self.settings)
        self._memory = Memory(self.gallery, self.networks)
        self._tracker, self._recent = Tracker(), RecentCuts()
        self._tracked_with: set[GalleryObject] = set()
        self._spotter = Spotter(self.networks, self._memory, self.settings.threshold)

    def enroll(
        self,
        name: str,
        frame: Frame,
        *,
        box: Sequence[float] | None = None,
        point: Sequence[float] | None = None,
        mask: Array | None = None,
        dry_run: bool = False,
    ) -> Enrollment:
        """Stores a view of the object in a box, at a point or under a mask, or of the main object.

        A name that is already enrolled gains one more view.
        """
        name, scene = clean_name(name), self._scene(frame)
        region = self._prompted(scene, box, point, mask)
        (sighting,) = self._spotter.describe(scene, [Candidate(region, 1.0)], were_given=True)
        (place,) = scene.locate([region])
        namesake = next((one for one in self.gallery.objects() if one.name == name), None)
        object_id, view_id = namesake.object_id if namesake else None, None
        rivals = {key: belief for key, belief in sighting.beliefs.items() if key != object_id}
        rival = self._named(region, rivals)
        if not dry_run:
            object_id, view_id = self._memory.store(name, scene.view_of(region))
        stored = Detection(region, name, object_id, nearest=name, score=1.0, match_source="view")
        view_count = (len(namesake.view_ids) if namesake else 0) + (not dry_run)
        return Enrollment(_placed(stored, place), view_id, view_count, rival.nearest, rival.score)

    def forget(self, name: str) -> None:
        """`gallery.restore(name)` undoes it."""
        self.gallery.forget(name)

    def detect(
        self,
        frame: Frame,
        *,
        masks: Sequence[Array] | None = None,
        boxes: Sequence[Sequence[float]] | None = None,
    ) -> list[Detection]:
        """The known and unknown objects of one frame. `masks` or `boxes` replace the search."""
        scene = self._scene(frame)
        sightings = [one for one in self._sight(scene, masks, boxes) if self._spotter.is_sure(one)]
        was_given = masks is not None or boxes is not None
        return [
            found
            for found, place in self._report(scene, sightings)
            if self._is_wanted(found, place, was_given)
        ]

    def track(
        self,
        frame: Frame,
        *,
        masks: Sequence[Array] | None = None,
        boxes: Sequence[Sequence[float]] | None = None,
    ) -> list[Detection]:
        """Like `detect` for the next frame of a stream, with track ids and gathered evidence."""
        scene = self._scene(frame)
        objects = set(self._memory.objects)
        self._tracker.reconsider({one.object_id for one in objects - self._tracked_with})
        self._tracked_with = objects
        expected = self._tracker.advance(scene.picture.rgb, frame.stamp)
        sightings = self._sight(scene, masks, boxes, expected, self._recent)
        tracks = self._tracker.update(sightings, [self._spotter.is_sure(one) for one in sightings])
        followed = [(sighting, track) for sighting, track in zip(sightings, tracks) if track]
        places = scene.locate([sighting.region for sighting, _ in followed])
        detections = []
        for (sighting, track), place in zip(followed, places):
            place = Place(place.depth, place.solid and track.steadied(place.solid))
            found = self._detection(scene, sighting._replace(beliefs=track.evidence), place)
            if self._is_wanted(found, place, masks is not None or boxes is not None):
                detections.append(replace(found, track_id=track.track_id))
        return detections

    def identify(self, frame: Frame, masks: Sequence[Array]) -> list[Detection]:
        """One detection for each mask, in order."""
        scene = self._scene(frame)
        candidates = [Candidate(prompts.from_mask(scene.picture, mask), 1.0) for mask in masks]
        sightings = self._spotter.describe(scene, candidates, were_given=True)
        return [found for found, _ in self._report(scene, sightings)]

    def _scene(self, frame: Frame) -> Scene:
        self._memory.refresh()
        return Scene(frame, self.settings)

    def _prompted(
        self,
        scene: Scene,
        box: Sequence[float] | None,
        point: Sequence[float] | None,
        mask: Array | None,
    ) -> Region:
        if sum(prompt is not None for prompt in (box, point, mask)) > 1:
            raise InputError("give only one of box, point and mask")
        if mask is not None:
            return prompts.from_mask(scene.picture, mask)
        if box is not None:
            return prompts.from_box(self.networks, scene.picture, box)
        if point is not None:
            return prompts.from_point(self.networks, scene.picture, point)
        return prompts.main_object(self.networks, scene.picture)

    def _sight(
        self,
        scene: Scene,
        masks: Sequence[Array] | None,
        boxes: Sequence[Sequence[float]] | None,
        expected: Sequence[Array] = (),
        recent: RecentCuts | None = None,
    ) -> list[Sighting]:
        if masks is None and boxes is None:
            return self._spotter.find(scene, expected, recent)
        given = prompts.given(self.networks, scene.picture, masks, boxes)
        return self._spotter.describe(scene, given, were_given=True)

    def _report(self, scene: Scene, sightings: Sequence[Sighting]) -> list[tuple[Detection, Place]]:
        places = scene.locate([one.region for one in sightings])
        return [
            (self._detection(scene, one, place), place) for one, place in zip(sightings, places)
        ]

    def _detection(self, scene: Scene, sighting: Sighting, place: Place) -> Detection:
        found = _placed(self._named(sighting.region, sighting.beliefs), place)
        object_id = found.object_id
        if object_id is None:
            return found
        layouts = layouts_of(self.networks, [masked_crop(scene.picture.rgb, found.region)])
        (viewpoint,) = viewpoints(self.networks.tables, sighting.features[None], layouts)
        found = replace(found, viewpoint=viewpoint)
        if found.depth is not None:
            return found
        depth = scene.depth_from(self._memory.length(object_id, sighting), found.region)
        return replace(found, depth=depth, depth_source="estimated") if depth else found

    def _is_wanted(self, detection: Detection, place: Place, was_given: bool) -> bool:
        """A stranger that lies flat in a table or wall is a shadow or a pattern."""
        return bool(
            detection.label or (self.settings.discover and (was_given or not place.is_flat))
        )

    def _named(self, region: Region, beliefs: Mapping[str, float]) -> Detection:
        names = self._memory.names
        object_id = max(
            (key for key in beliefs if key in names), key=beliefs.__getitem__, default=None
        )
        if object_id is None:
            return Detection(region)
        name, score = names[object_id], beliefs[object_id]
        if score < self.settings.threshold:
            return Detection(region, nearest=name, score=score)
        return Detection(region, name, object_id, nearest=name, score=score, match_source="view")


def _placed(detection: Detection, place: Place) -> Detection:
    if place.depth is not None:
        detection = replace(detection, depth=place.depth, depth_source="measured")
    if place.solid is None:
        return detection
    return replace(
        detection,
        position=tuple(place.solid.centre.tolist()),
        covariance=tuple(place.solid.covariance.ravel().tolist()),
        orientation=tuple(Rotation.from_matrix(place.solid.axes).as_quat().tolist()),
        yaw_ambiguous=place.solid.yaw_ambiguous,
        size=tuple(place.solid.size.tolist()),
    )
