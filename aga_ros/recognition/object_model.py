"""One object's taught surfaces in its own frame: the model that a pose is estimated against."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import product

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.scene import Scene
from aga_ros.gallery.object_frames import ObjectFrame
from aga_ros.gallery.views import View
from aga_ros.geometry.boxes import OrientedBox, extent_of
from aga_ros.geometry.locating import locate
from aga_ros.geometry.pose.config import CONFIG
from aga_ros.geometry.pose.estimates import (
    Hypothesis,
    PoseEstimate,
    Reference,
    chosen,
    hypotheses_of,
    object_points,
)
from aga_ros.geometry.pose.patches import Patch, Surfels
from aga_ros.geometry.pose.search import refined, searched
from aga_ros.geometry.rigid import matrix_of, transformed
from aga_ros.recognition.correspondences import CloseUp, Query
from aga_ros.records import Intrinsics, Region

_MIN_KEYPOINTS = 6
_REPROJECTION = 4.0  # pixels of a close-up
_SAME_BOX = 0.002  # metres between the top faces of two measurements of one view


class TaughtSide:
    """A view with depth, whose camera saw the object's frame at `pose`."""

    def __init__(self, view: View, surfels: Surfels, pose: Array, frame: ObjectFrame) -> None:
        drift = CONFIG.side_drift * Reference(surfels, pose).turn_to(frame.pose) ** 0.5
        self._view, self.reference = view, Reference(surfels, pose, drift)

    def box(self) -> OrientedBox | None:
        """Measures the view's own oriented box, with the object frame's z as the up direction."""
        scene = replace(self._view.scene, up=self.reference.pose[:3, 2])
        return locate(scene, [self._view.region])[0].box

    @cached_property
    def _keypoints(self) -> tuple[CloseUp, Array]:
        """The view's close-up, and its keypoints' positions from the surfels' centre, or NaN."""
        view = self._view
        assert view.depth is not None and view.intrinsics
        close_up = CloseUp.of(view.rgb, view.region).packed()
        x, y = close_up.in_picture().T
        depths = view.depth[np.round(y).astype(int), np.round(x).astype(int)]
        return close_up, view.intrinsics.points(x, y, depths) - self.reference.surfels.centre

    def matched(self, query: Query, intrinsics: Intrinsics) -> Array | None:
        """Returns the pose that most keypoints agree on. It holds up where a mask is poor."""
        (taught, points), seen = self._keypoints, query.seen
        first, second = query.putative(taught)
        has_depth = np.isfinite(points[first, 2])
        first, second = first[has_depth], second[has_depth]
        if len(first) < _MIN_KEYPOINTS:
            return None
        with suppress(cv2.error):  # the points lie in a line
            is_found, turn, position, _ = cv2.solvePnPRansac(
                points[first].astype(float),
                seen.in_picture()[second].astype(float),
                intrinsics.matrix,
                np.zeros(4),
                reprojectionError=_REPROJECTION / float(seen.scale[0]),
                iterationsCount=300,
                flags=cv2.SOLVEPNP_EPNP,
            )
            if is_found and np.isfinite(position).all() and position[2, 0] > 0:
                return matrix_of(cv2.Rodrigues(turn)[0], position[:, 0])
        return None


class ObjectModel:
    """`sides` are by view id, the oldest first. `corners` are those of the box around them all."""

    def __init__(self, frame: ObjectFrame, sides: dict[str, TaughtSide]) -> None:
        self.frame, self.sides = frame, sides
        self.corners = _corners_around([*sides.values()], frame)

    def estimate(
        self,
        scene: Scene,
        region: Region,
        patch: Patch,
        view_ids: Sequence[str],
        expected: Array | None = None,
    ) -> PoseEstimate | None:
        """Searches these views in their order. `expected` is a pose that settles a tie.

        The later views, and keypoints, are asked only if the first ones leave a doubt.
        """
        assert scene.intrinsics
        sides = [self.sides[view_id] for view_id in view_ids[: CONFIG.most_sides]]
        hypotheses = _searched(sides[: CONFIG.first_sides], patch)
        found = chosen(hypotheses, patch, scene.up, expected)
        if found and found.confidence >= CONFIG.sure_confidence:
            return found
        hypotheses += _searched(sides[CONFIG.first_sides :], patch)
        query = Query.of(scene.picture, region)
        for side in sides:
            if (seed := side.matched(query, scene.intrinsics)) is not None:
                surfels = side.reference.surfels
                hypotheses += hypotheses_of(side.reference, refined(surfels, patch, seed[None]))
        return chosen(hypotheses, patch, scene.up, expected)

    def nearest(self, pose: Array) -> Reference:
        """Returns the taught side that an object at this pose shows."""
        references = (side.reference for side in self.sides.values())
        return min(references, key=lambda reference: reference.turn_to(pose))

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
        ends += [*extent_of(transformed(np.linalg.inv(to_object), object_points(side.reference)))]
    corners = np.array([*product(*zip(np.min(ends, axis=0), np.max(ends, axis=0)))])
    return transformed(to_object, corners)


def _searched(sides: Sequence[TaughtSide], patch: Patch) -> list[Hypothesis]:
    return [
        hypothesis
        for side in sides
        for hypothesis in hypotheses_of(side.reference, searched(side.reference.surfels, patch))
    ]
