"""Gives named detections their 6-DoF pose, and what follows from it."""

from __future__ import annotations

from dataclasses import replace

from aga_ros.arrays import Array
from aga_ros.camera.scene import Scene
from aga_ros.geometry.boxes import completed
from aga_ros.geometry.locating import Location
from aga_ros.geometry.pose.estimates import PoseEstimate
from aga_ros.geometry.pose.patches import Patch
from aga_ros.geometry.rigid import transformed
from aga_ros.recognition.index import GalleryIndex
from aga_ros.recognition.object_model import ObjectModel
from aga_ros.recognition.reporting import placed
from aga_ros.recognition.taught_size import TaughtSize
from aga_ros.records import Detection, Sighting


class Poser:
    """For one named detection. Without a `model`, it can have no pose."""

    def __init__(
        self,
        index: GalleryIndex,
        scene: Scene,
        detection: Detection,
        sighting: Sighting,
        location: Location,
    ) -> None:
        self._index, self._scene, self._detection = index, scene, detection
        self._sighting, self._location = sighting, location
        entry = index.by_id.get(detection.object_id or "")
        self.model = index.models.of(entry) if entry and scene.intrinsics else None

    def search(
        self, patch: Patch | None = None, expected: Array | None = None
    ) -> PoseEstimate | None:
        """Tries the taught views that look most like it."""
        scene, region, object_id = self._scene, self._sighting.region, self._detection.object_id
        if not (self.model and scene.intrinsics and object_id):
            return None
        views = zip(self._index.by_id[object_id].view_ids, self._index.templates_of(object_id))
        likeness = {key: view.embeddings[0] @ self._sighting.embedding for key, view in views}
        view_ids = sorted(self.model.sides, key=lambda key: -likeness[key])
        patch = patch or Patch(scene.picture.rgb, region, scene.intrinsics, scene.depth)
        return self.model.estimate(scene, region, patch, view_ids, self._location.box, expected)

    def posed(self, estimate: PoseEstimate | None) -> Detection:
        """Returns the detection with this pose, and with the box of the whole object."""
        if not (estimate and self.model):
            return self._detection
        found = with_pose(self._detection, estimate, self.model)
        return placed(found, self.completed(estimate)) if self._location.box else found

    def completed(self, estimate: PoseEstimate | None) -> Location:
        """Returns the location with the box of all that was taught of an object at this pose."""
        location = self._location
        if not (estimate and self.model and location.box):
            return location
        diameter = TaughtSize.of(self._index.templates_of(self._detection.object_id or "")).diameter
        corners = transformed(estimate.pose, self.model.corners)
        covariance = estimate.covariance_at(corners.mean(axis=0))
        box = completed(location.box, corners, covariance, diameter, self._scene.up)
        return location._replace(box=box)


def with_pose(found: Detection, estimate: PoseEstimate, model: ObjectModel) -> Detection:
    azimuth = model.azimuth(estimate.pose) if estimate.shows_its_side else None
    return replace(
        found,
        pose=estimate.pose.copy(),
        pose_covariance=estimate.covariance.copy(),
        pose_ambiguous=estimate.is_ambiguous,
        symmetries=estimate.symmetries,
        viewpoint=found.viewpoint and found.viewpoint._replace(azimuth=azimuth),
    )
