"""One taught view with depth, as a surface that poses are fitted to."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.gallery.object_frames import ObjectFrame
from aga_ros.gallery.views import View
from aga_ros.geometry.boxes import OrientedBox
from aga_ros.geometry.locating import locate
from aga_ros.geometry.pose.config import CONFIG
from aga_ros.geometry.pose.patches import Patch, Surfels
from aga_ros.geometry.pose.references import Reference
from aga_ros.geometry.pose.visibility import Witness
from aga_ros.geometry.rigid import matrix_of
from aga_ros.recognition.correspondences import CloseUp, Query
from aga_ros.records import Intrinsics

_MIN_KEYPOINTS = 6
_REPROJECTION = 4.0  # pixels of a close-up


class TaughtSide:
    """A view with depth, whose camera saw the object's frame at `pose`."""

    def __init__(
        self, view: View, patch: Patch, surfels: Surfels, pose: Array, frame: ObjectFrame
    ) -> None:
        drift = CONFIG.side_drift * Reference(surfels, pose).turn_to(frame.pose) ** 0.5
        self._view, self.reference = view, Reference(surfels, pose, drift)
        patch.forget_blurs()
        self.witness = Witness(patch, pose)

    def box(self) -> OrientedBox | None:
        """Measures the view's own oriented box, with the object frame's z as the up direction."""
        scene = replace(self._view.scene, up=self.reference.pose[:3, 2])
        return locate(scene, [self._view.region])[0].box

    @cached_property
    def _keypoints(self) -> tuple[CloseUp, Array]:
        """The view's close-up, and its keypoints' positions from the surfels' centre, or NaN."""
        view = self._view
        assert view.depth is not None and view.intrinsics
        close_up = CloseUp.of_taught(view.rgb, view.region)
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
