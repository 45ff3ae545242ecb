"""Turns sightings and their places into the detections that users get."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from aga_ros.attributes import semantic
from aga_ros.camera.scene import Scene
from aga_ros.geometry.lengths import depth_from
from aga_ros.geometry.locating import Location
from aga_ros.geometry.rigid import quaternion_of
from aga_ros.networks.runtime import Networks
from aga_ros.recognition.embedding import masked_crop
from aga_ros.recognition.index import GalleryIndex
from aga_ros.recognition.viewpoint import viewpoints
from aga_ros.records import Detection, Region, Sighting


class Reporter:
    def __init__(self, networks: Networks, index: GalleryIndex, threshold: float) -> None:
        self._networks, self._index, self.threshold = networks, index, threshold

    def report(
        self, scene: Scene, sightings: Sequence[Sighting], locations: Sequence[Location]
    ) -> list[Detection]:
        named = [self.named(sighting.region, sighting.beliefs) for sighting in sightings]
        rows = [row for row, found in enumerate(named) if found.match_source == "view"]
        crops = [masked_crop(scene.picture.rgb, sightings[row].region) for row in rows]
        features = np.array([sightings[row].features for row in rows])
        for row, viewpoint in zip(
            rows, viewpoints(self._networks, features, crops) if rows else ()
        ):
            named[row] = replace(named[row], viewpoint=viewpoint)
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

    def _completed(
        self, scene: Scene, found: Detection, sighting: Sighting, location: Location
    ) -> Detection:
        found, object_id = measured(found, sighting, location), found.object_id
        if object_id is None:
            return found
        unusual = semantic.unusual(self._index.expectations(object_id), sighting.attributes)
        return with_estimated_depth(replace(found, unusual=unusual), scene, self._index, sighting)


def measured(detection: Detection, sighting: Sighting, location: Location) -> Detection:
    """Returns the detection with its attributes and its place, which hold whatever its name is."""
    return placed(detection, location, attributes=semantic.by_name(sighting.attributes))


def placed(detection: Detection, location: Location, **others: Any) -> Detection:
    """Returns the detection with this measured depth and box, and with any other new fields."""
    depth, box = location
    return replace(
        detection,
        depth=depth,
        depth_source=None if depth is None else "measured",
        position=box and tuple(box.centre.tolist()),
        covariance=box and tuple(box.covariance.ravel().tolist()),
        orientation=box and quaternion_of(box.axes),
        yaw_ambiguous=box and box.yaw_ambiguous,
        size=box and tuple(box.size.tolist()),
        **others,
    )


def with_estimated_depth(
    found: Detection, scene: Scene, index: GalleryIndex, sighting: Sighting
) -> Detection:
    """Gives a taught object that has no measured depth the one that its apparent size implies."""
    if found.match_source != "view" or found.depth is not None or not scene.intrinsics:
        return found
    depth = depth_from(scene, index.length(found.object_id or "", sighting), found.region)
    return replace(found, depth=depth, depth_source="estimated") if depth else found
