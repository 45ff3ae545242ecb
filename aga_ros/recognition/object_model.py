"""One object's taught surfaces in its own frame: the model that a pose is estimated against."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product

import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.scene import Scene
from aga_ros.gallery.object_frames import ObjectFrame
from aga_ros.geometry.boxes import OrientedBox, extent_of
from aga_ros.geometry.pose.acceptance import accepted
from aga_ros.geometry.pose.config import CONFIG
from aga_ros.geometry.pose.cues import measured
from aga_ros.geometry.pose.estimates import PoseEstimate
from aga_ros.geometry.pose.networks import PoseNetworks
from aga_ros.geometry.pose.patches import Patch
from aga_ros.geometry.pose.references import Hypotheses, Reference
from aga_ros.geometry.pose.search import Search, Setting
from aga_ros.geometry.pose.shape import WholeShape
from aga_ros.geometry.pose.symmetries import group_of
from aga_ros.geometry.pose.visibility import Points
from aga_ros.geometry.rigid import inverse, matrix_of, transformed
from aga_ros.imaging import unit
from aga_ros.recognition.correspondences import Query
from aga_ros.recognition.taught_side import TaughtSide
from aga_ros.records import Region

_SAME_BOX = 0.002  # metres between the top faces of two measurements of one view


class ObjectModel:
    """`sides` are by view id, the oldest first. `corners` are those of the box around them all."""

    def __init__(
        self, frame: ObjectFrame, sides: dict[str, TaughtSide], networks: PoseNetworks
    ) -> None:
        self.frame, self.sides, self._networks = frame, sides, networks
        self.corners = _corners_around([*sides.values()], frame)

    @property
    def is_patterned(self) -> bool:
        return any(side.reference.is_patterned for side in self.sides.values())

    @property
    def seen(self) -> Points:
        """Points of all the taught sides, in the object's frame."""
        return Points.joined([side.reference.points for side in self.sides.values()], CONFIG.points)

    @property
    def floor(self) -> Array:
        """The plane that the object stood on, in its own frame, or zeros if it stood on none."""
        up = unit(self.corners[1] - self.corners[0])
        plane, first = np.append(up, -up @ self.corners[0]), next(iter(self.sides.values()))
        return plane if first.witness.sees_plane(plane) else np.zeros(4)

    @cached_property
    def shape(self) -> WholeShape:
        witnesses = [side.witness for side in self.sides.values()]
        return WholeShape(self.seen, witnesses, self.floor, self._networks)

    def estimate(
        self,
        scene: Scene,
        region: Region,
        patch: Patch,
        view_ids: Sequence[str],
        box: OrientedBox | None = None,
        expected: Array | None = None,
    ) -> PoseEstimate | None:
        """Searches these views in their order. `box` is the one that was measured of the mask.

        `expected` is a pose that settles a symmetry. The later views, and keypoints, are asked only
        if the first ones leave a doubt.
        """
        setting, estimate = Setting(scene.up, box and box.axes), None
        for groups in self.hypotheses(scene, region, patch, view_ids, setting):
            estimate = self._judged(groups, patch, setting, expected)
            if estimate and estimate.chance >= CONFIG.sure_chance:
                break
        return estimate

    def estimate_near(self, pose: Array, patch: Patch, setting: Setting) -> PoseEstimate | None:
        """Refines and checks one pose, with no search for others."""
        side = self.nearest(pose)
        near = Hypotheses(side, Search(self.shape, side, patch).near(pose[None]))
        return self._judged([near], patch, setting, pose)

    def hypotheses(
        self, scene: Scene, region: Region, patch: Patch, view_ids: Sequence[str], setting: Setting
    ) -> Iterator[list[Hypotheses]]:
        """Yields the hypotheses of a first search, and then again with a costlier search's."""
        assert scene.intrinsics
        sides = [self.sides[view_id] for view_id in view_ids[: CONFIG.most_sides]]
        shape = self.shape

        def around(side: Reference) -> Hypotheses:
            return Hypotheses(side, Search(shape, side, patch).around_its_view())

        first = [around(side.reference) for side in sides[: CONFIG.first_sides]]
        rivals = Search(shape, shape.reference, patch).by_shape(setting, first[0].poses[0])
        first += self._by_side(rivals)
        yield first
        more = [around(side.reference) for side in sides[CONFIG.first_sides :]]
        for side in (side for side in sides if side.reference.is_patterned):
            seed = side.matched(Query.of(scene.picture, region), scene.intrinsics)
            if seed is not None:
                reference = side.reference
                poses = Search(shape, reference, patch).near(reference.object_poses(seed[None]))
                more.append(Hypotheses(reference, poses))
        if more:
            yield first + more

    def nearest(self, pose: Array) -> Reference:
        """Returns the taught side that an object at this pose shows, or a symmetric copy of it."""
        options = []
        for side in (side.reference for side in self.sides.values()):
            # A pattern's half turn is one that no view ruled out, not one that a view confirmed.
            repeats = [x for x in self.shape.symmetries if not (side.is_patterned and x.order)]
            group = group_of(repeats)
            turns = side.turns_to(pose @ group)
            options.append(
                (turns.min(), replace(side, pose=side.pose @ inverse(group[turns.argmin()])))
            )
        return min(options, key=lambda option: option[0])[1]

    def _by_side(self, poses: Array) -> list[Hypotheses]:
        """Turns each pose to its equivalent that shows most of a taught side, and groups them."""
        sides = [side.reference for side in self.sides.values()]
        options = poses[:, None] @ self.shape.group
        turns = np.array([side.turns_to(options) for side in sides])
        nearest = turns.min(axis=2).argmin(axis=0)
        rows = np.arange(len(poses))
        poses = options[rows, turns[nearest, rows].argmin(axis=1)]
        return [Hypotheses(sides[row], poses[nearest == row]) for row in np.unique(nearest)]

    def _judged(
        self, groups: Sequence[Hypotheses], patch: Patch, setting: Setting, expected: Array | None
    ) -> PoseEstimate | None:
        found = measured(self.shape, groups, patch, setting)
        return accepted(self._networks, self.shape, found, setting.up, expected)

    def azimuth(self, pose: Array) -> float:
        """Returns the radians from the first view's camera to this one's, about the frame's z."""
        first, now = (complex(*(-one[:3, 3] @ one[:3, :2])) for one in (self.frame.pose, pose))
        return float(np.angle(now * first.conjugate()))


def _corners_around(sides: Sequence[TaughtSide], frame: ObjectFrame) -> Array:
    """Returns the (8, 3) corners, in the object's frame, of the oldest side's box grown to all.

    The box that defined the frame counts only if that side still measures it, because its own view
    may have been removed as wrong. It is then the better one, since it was measured in the whole
    picture, which shows more of the plane that the box reaches down to.
    """
    to_object, ends = np.eye(4), []
    if box := sides[0].box():
        to_object = np.linalg.solve(sides[0].reference.pose, matrix_of(box.axes, box.centre))
        size, sides = box.size, sides[1:]
        top = transformed(to_object, size * [0, 0, 0.5]) - frame.size * [0, 0, 0.5]
        if np.abs([*top, *(size - frame.size)[:2]]).max() < _SAME_BOX:
            to_object, size = np.eye(4), frame.size
        ends = [-size / 2, size / 2]
    for side in sides:
        ends += [*extent_of(transformed(np.linalg.inv(to_object), side.reference.points.positions))]
    corners = np.array([*product(*zip(np.min(ends, axis=0), np.max(ends, axis=0)))])
    return transformed(to_object, corners)
