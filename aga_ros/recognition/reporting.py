"""Turns sightings and their places into the detections that users get."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from aga_ros.attributes import semantic
from aga_ros.camera.scene import Scene
from aga_ros.geometry.boxes import OrientedBox
from aga_ros.geometry.lengths import depth_from
from aga_ros.geometry.locating import Location
from aga_ros.geometry.rigid import quaternion_of
from aga_ros.networks.runtime import Networks
from aga_ros.recognition.embedding import masked_crop
from aga_ros.recognition.index import GalleryIndex
from aga_ros.recognition.viewpoint import viewpoints
from aga_ros.records import Detection, Region, Sighting, Viewpoint


class Reporter:
    def __init__(self, networks: Networks, index: GalleryIndex, threshold: float) -> None:
        self._networks, self._index, self.threshold = networks, index, threshold
        self._viewpoints: dict[bytes, Viewpoint] = {}  # by the features, which a track keeps

    def report(
        self, scene: Scene, sightings: Sequence[Sighting], locations: Sequence[Location]
    ) -> list[Detection]:
        named = [self.named(sighting.region, sighting.beliefs) for sighting in sightings]
        self._regress(
            scene, [sighting for sighting, x in zip(sightings, named) if x.match_source == "view"]
        )
        return [self._completed(scene, *parts) for parts in zip(named, sightings, locations)]

    def named(self, region: Region, beliefs: Mapping[str, float]) -> Detection:
        known = self._index.by_id
        object_id = max(
            (key for key in beliefs if key in known), key=beliefs.__getitem__, default=None
        )
        if object_id is None:
            return Detection(region)
        # Rounded, since the last digits depend on the number of threads.
        name, score = known[object_id].name, float(f"{beliefs[object_id]:.4g}")
        if score < self.threshold:
            return Detection(region, nearest=name, score=score)
        source = "view" if known[object_id].view_ids else "description"
        return Detection(region, name, object_id, nearest=name, score=score, match_source=source)

    def _regress(self, scene: Scene, sightings: Sequence[Sighting]) -> None:
        keyed, old = (
            {sighting.features.tobytes(): sighting for sighting in sightings},
            self._viewpoints,
        )
        self._viewpoints = {key: old[key] for key in keyed if key in old}
        if new := {key: sighting for key, sighting in keyed.items() if key not in old}:
            crops = [masked_crop(scene.picture.rgb, sighting.region) for sighting in new.values()]
            features = np.array([sighting.features for sighting in new.values()])
            found = viewpoints(self._networks, features, crops)
            self._viewpoints.update(zip(new, found))

    def _completed(
        self, scene: Scene, found: Detection, sighting: Sighting, location: Location
    ) -> Detection:
        found, object_id = measured(found, sighting, location), found.object_id
        if object_id is None:
            return found
        unusual = semantic.unusual(self._index.expectations(object_id), sighting.attributes)
        if found.match_source != "view":
            return replace(found, unusual=unusual)
        viewpoint = self._viewpoints[sighting.features.tobytes()]
        found = replace(found, viewpoint=viewpoint, unusual=unusual)
        if found.depth is not None:
            return found
        depth = depth_from(scene, self._index.length(object_id, sighting), found.region)
        return replace(found, depth=depth, depth_source="estimated") if depth else found


def measured(detection: Detection, sighting: Sighting, location: Location) -> Detection:
    """With what holds whatever the object's name is."""
    detection = replace(
        detection,
        attributes=semantic.by_name(sighting.attributes),
        depth=location.depth,
        depth_source=None if location.depth is None else "measured",
    )
    return with_box(detection, location.box) if location.box else detection


def with_box(detection: Detection, box: OrientedBox) -> Detection:
    return replace(
        detection,
        position=tuple(box.centre.tolist()),
        covariance=tuple(box.covariance.ravel().tolist()),
        orientation=quaternion_of(box.axes),
        yaw_ambiguous=box.yaw_ambiguous,
        size=tuple(box.size.tolist()),
    )
