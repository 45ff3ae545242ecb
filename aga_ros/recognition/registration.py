"""Registers an object's views into its frame, and holds the models of the objects in use."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from aga_ros.arrays import Array
from aga_ros.errors import GalleryError
from aga_ros.gallery.database import GalleryBusyError
from aga_ros.gallery.object_frames import ObjectFrame, Registration
from aga_ros.gallery.store import Gallery, GalleryObject
from aga_ros.gallery.views import View
from aga_ros.geometry.boxes import OrientedBox
from aga_ros.geometry.clouds import coloured_points
from aga_ros.geometry.locating import locate
from aga_ros.geometry.pose.networks import PoseNetworks
from aga_ros.geometry.pose.patches import Patch
from aga_ros.geometry.pose.references import Reference
from aga_ros.geometry.pose.symmetries import angles_apart
from aga_ros.geometry.pose.visibility import Witness
from aga_ros.geometry.rigid import matrix_of, transformed
from aga_ros.recognition.object_model import ObjectModel
from aga_ros.recognition.taught_side import TaughtSide

_MAX_SIDES = 24  # of one object, the oldest first
_SLIPPED = 0.5  # radians
_MAX_RULED_OUT = 0.25  # the share of one view's surface that another may contradict
_NOISE = 0.03  # the share that it contradicts anyway
_MAX_MODELS = 64  # that are held


class Registrar:
    """Builds one object's `registration`. It stores nothing."""

    def __init__(self, networks: PoseNetworks, registration: Registration | None = None) -> None:
        self._networks, self.registration = networks, registration
        self._sides: dict[str, TaughtSide] = {}
        self._views: dict[str, View] = {}

    @property
    def model(self) -> ObjectModel | None:
        known = self.registration
        return (
            ObjectModel(known.frame, dict(self._sides), self._networks)
            if known and self._sides
            else None
        )

    @property
    def is_full(self) -> bool:
        return len(self._sides) >= _MAX_SIDES

    def add(
        self, view_id: str, view: View, pose: Array | None = None, box: OrientedBox | None = None
    ) -> Array | None:
        """Returns the view's pose, which is estimated unless it is given.

        An object's first view with depth defines its frame, by `box` if that was measured.
        """
        scene, region = view.scene, view.region
        patch = Patch(view.rgb, region, view.intrinsics, scene.depth) if view.intrinsics else None
        if not (patch and (surfels := patch.surfels())):
            return None
        if self.registration is None:
            if not (box := box or locate(scene, [region])[0].box):
                return None
            pose = matrix_of(box.axes, box.centre)
            self.registration = Registration(ObjectFrame(pose, box.size), {})
        if pose is None and (model := self.model):
            pose = self._same_picture(view)
            if pose is None:
                found = model.estimate(scene, region, patch, [*reversed(self._sides)], box)
                pose = found.pose if found and found.shows_its_side else None
        self.registration.poses[view_id] = pose
        if pose is not None:
            self._sides[view_id] = TaughtSide(view, patch, surfels, pose, self.registration.frame)
            self._views[view_id] = view
        return pose

    def add_together(
        self,
        rows: Sequence[Mapping[str, Any]],
        motions: Sequence[Array | None],
        box: OrientedBox | None,
    ) -> Array | None:
        """Adds the views of one teaching, and returns the first one's pose.

        A view's motion takes the object from where it was in the first. `box` is the first's.
        """
        start, skipped = None, []
        for number, (row, motion) in enumerate(zip(rows, motions)):
            view = View.from_row(row)
            if start is not None and motion is not None:
                self._add_carried(row["id"], view, motion @ start)
                continue
            pose = self.add(row["id"], view, None, None if number else box)
            skipped += [(row, motion)] if pose is None and motion is not None else []
            if start is None and pose is not None and (motion is not None or not number):
                start = pose if motion is None else np.linalg.solve(motion, pose)
        for row, motion in skipped if start is not None else ():
            self._add_carried(row["id"], View.from_row(row), motion @ start)
        return None if start is None else start.copy()

    def points(self) -> tuple[Array, Array]:
        """Returns the (N, 3) points of all registered views in the object's frame, and colours."""
        clouds = []
        for view_id, view in self._views.items():
            points, colours = coloured_points(view.scene, view.region)
            to_object = np.linalg.inv(self._sides[view_id].reference.pose)
            clouds.append((transformed(to_object, points), colours))
        points, colours = map(np.vstack, zip(*clouds))
        return points, colours

    def _add_carried(self, view_id: str, view: View, pose: Array) -> None:
        """A view whose carried pose has slipped stays unregistered, since a search may err too."""
        assert self.registration
        self.registration.poses[view_id] = None
        if self._holds(view, pose):
            self.add(view_id, view, pose)

    def _holds(self, view: View, pose: Array) -> bool:
        """Returns whether a pose that was carried through a turn has not slipped.

        Neither the view nor the registered ones may have surface where the other saw empty space.
        And a search must not find another pose at which they contradict each other far less.
        """
        scene, region, model = view.scene, view.region, self.model
        patch = Patch(view.rgb, region, view.intrinsics, scene.depth) if view.intrinsics else None
        if not (patch and (surfels := patch.surfels()) and model):
            return False

        def conflict(pose: Array) -> float:
            points, rest = Reference(surfels, pose).points, np.eye(4)[None]
            found = [side.witness.visibility(points, rest) for side in model.sides.values()]
            found.append(Witness(patch, pose).visibility(model.seen, rest))
            return float(max(one.ruled_out[0] for one in found))

        box = locate(scene, [region])[0].box
        rival = model.estimate(scene, region, patch, [*self._sides][:1], box, pose)
        is_other = rival and angles_apart(rival.pose[None], pose, model.shape.group)[0] > _SLIPPED
        if rival and is_other and 2 * conflict(rival.pose) + _NOISE < conflict(pose):
            return False
        return conflict(pose) < _MAX_RULED_OUT

    def _same_picture(self, view: View) -> Array | None:
        """A corrected mask has the pose of the first one, however little they share."""
        for view_id, other in self._views.items():
            is_same = np.array_equal(view.frame, other.frame)
            if is_same and view.region_in_frame.overlap(other.region_in_frame):
                return self._sides[view_id].reference.pose
        return None


def registrar_of(gallery: Gallery, entry: GalleryObject, networks: PoseNetworks) -> Registrar:
    """Views that were never tried, such as those of an earlier release, are registered now."""
    registrar = Registrar(networks, gallery.registration(entry.object_id))
    known = dict(registrar.registration.poses) if registrar.registration else {}
    posed = [view_id for view_id in entry.view_ids if known.get(view_id) is not None]
    rest = [key for key in entry.view_ids if key not in known]
    for view_id in [*posed, *rest[:_MAX_SIDES]]:
        if not registrar.is_full:
            registrar.add(view_id, gallery.view(view_id), known.get(view_id))
    return registrar


def registered(gallery: Gallery, entry: GalleryObject, networks: PoseNetworks) -> Registrar:
    """Returns the object's registrar, and stores any new poses so that they never move."""
    stored, registrar = (
        gallery.registration(entry.object_id),
        registrar_of(gallery, entry, networks),
    )
    new = registrar.registration
    if new is None or (stored and stored.poses.keys() >= new.poses.keys()):
        return registrar
    try:
        gallery.register(entry.object_id, new)
    except GalleryBusyError:
        raise
    except GalleryError:  # on a read-only disk, each start comes to the same frame
        return registrar
    return registrar_of(gallery, entry, networks)  # another process may have been first


def registrar_for_teaching(
    gallery: Gallery, entry: GalleryObject | None, networks: PoseNetworks
) -> tuple[Registrar, bool]:
    """Returns the registrar for an object's next views, and whether it abandons an earlier frame.

    Once every view with a pose has been removed, no later view could be registered in that frame.
    """
    registrar = registrar_of(gallery, entry, networks) if entry else Registrar(networks)
    known = registrar.registration
    if entry and known and not known.has_pose_for_any(entry.view_ids):
        return Registrar(networks), True
    return registrar, False


class ObjectModels:
    """A model is built when its object is first seen, so a large gallery costs nothing here."""

    def __init__(self, gallery: Gallery, networks: PoseNetworks) -> None:
        self._gallery, self.networks = gallery, networks
        self._models: OrderedDict[Sequence[str], ObjectModel | None] = OrderedDict()

    def keep_only(self, entries: Iterable[GalleryObject]) -> None:
        """Drops the models of other sets of views, which may be in another frame if they return."""
        for view_ids in self._models.keys() - {entry.view_ids for entry in entries}:
            del self._models[view_ids]

    def of(self, entry: GalleryObject) -> ObjectModel | None:
        """None if no view of it is registered, or while the gallery is locked."""
        if entry.view_ids not in self._models:
            with suppress(GalleryBusyError):
                self._models[entry.view_ids] = registered(self._gallery, entry, self.networks).model
        if entry.view_ids in self._models:
            self._models.move_to_end(entry.view_ids)
        if len(self._models) > _MAX_MODELS:
            self._models.popitem(last=False)
        return self._models.get(entry.view_ids)
