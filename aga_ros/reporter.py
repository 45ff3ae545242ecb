"""Turns sightings and their places into the detections that users get."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from aga_ros.attributes import semantic
from aga_ros.networks.runtime import Networks
from aga_ros.recognition.features import masked_crop
from aga_ros.recognition.memory import Memory
from aga_ros.recognition.viewpoint import viewpoints
from aga_ros.records import Detection, Region, Sighting, Viewpoint
from aga_ros.scene import Place, Scene


class Reporter:
    def __init__(self, networks: Networks, memory: Memory, threshold: float) -> None:
        self._networks, self._memory, self.threshold = networks, memory, threshold
        self._viewpoints: dict[bytes, Viewpoint] = {}  # by the features, which a track keeps

    def report(
        self, scene: Scene, sightings: Sequence[Sighting], places: Sequence[Place]
    ) -> list[Detection]:
        named = [self.named(one.region, one.beliefs) for one in sightings]
        self._regress(scene, [one for one, x in zip(sightings, named) if x.match_source == "view"])
        return [self._completed(scene, *one) for one in zip(named, sightings, places)]

    def named(self, region: Region, beliefs: Mapping[str, float]) -> Detection:
        known = self._memory.by_id
        object_id = max(
            (key for key in beliefs if key in known), key=beliefs.__getitem__, default=None
        )
        if object_id is None:
            return Detection(region)
        name, score = known[object_id].name, beliefs[object_id]
        if score < self.threshold:
            return Detection(region, nearest=name, score=score)
        source = "view" if known[object_id].view_ids else "description"
        return Detection(region, name, object_id, nearest=name, score=score, match_source=source)

    def _regress(self, scene: Scene, sightings: Sequence[Sighting]) -> None:
        keyed, old = {one.features.tobytes(): one for one in sightings}, self._viewpoints
        self._viewpoints = {key: old[key] for key in keyed if key in old}
        if new := {key: one for key, one in keyed.items() if key not in old}:
            crops = [masked_crop(scene.picture.rgb, one.region) for one in new.values()]
            features = np.array([one.features for one in new.values()])
            found = viewpoints(self._networks, features, crops)
            self._viewpoints.update(zip(new, found))

    def _completed(
        self, scene: Scene, found: Detection, sighting: Sighting, place: Place
    ) -> Detection:
        found, object_id = measured(found, sighting, place), found.object_id
        if object_id is None:
            return found
        unusual = semantic.unusual(self._memory.expectations(object_id), sighting.attributes)
        if found.match_source != "view":
            return replace(found, unusual=unusual)
        viewpoint = self._viewpoints[sighting.features.tobytes()]
        found = replace(found, viewpoint=viewpoint, unusual=unusual)
        if found.depth is not None:
            return found
        depth = scene.depth_from(self._memory.length(object_id, sighting), found.region)
        return replace(found, depth=depth, depth_source="estimated") if depth else found


def measured(detection: Detection, sighting: Sighting, place: Place) -> Detection:
    """With what holds whatever the object's name is."""
    detection = replace(
        detection,
        attributes=semantic.by_name(sighting.attributes),
        depth=place.depth,
        depth_source=None if place.depth is None else "measured",
    )
    if place.solid is None:
        return detection
    return replace(
        detection,
        position=tuple(place.solid.centre.tolist()),
        covariance=tuple(place.solid.covariance.ravel().tolist()),
        orientation=place.solid.quaternion,
        yaw_ambiguous=place.solid.yaw_ambiguous,
        size=tuple(place.solid.size.tolist()),
    )
