"""How an object that has no model yet has moved since a first frame."""

from __future__ import annotations

import numpy as np
from scipy.spatial.transform import Rotation

from aga_ros.arrays import Array
from aga_ros.camera.scene import Scene
from aga_ros.geometry.pose.chain import PoseChain
from aga_ros.geometry.pose.estimates import PoseEstimate
from aga_ros.geometry.pose.patches import Patch
from aga_ros.geometry.pose.references import Reference
from aga_ros.geometry.rigid import matrix_of
from aga_ros.records import Region


class TurnOdometry:
    """A turn that comes back to its first side shows the drift, which is then taken out."""

    def __init__(self, scene: Scene, region: Region) -> None:
        self._chain: PoseChain | None = None
        self._path: dict[float, PoseEstimate] = {}  # by time
        patch = _patch(scene, region)
        if patch and (surfels := patch.surfels()):
            centre = surfels.centre * (1 + surfels.radius / 2 / surfels.centre[2])
            self._first = first = Reference(surfels, matrix_of(np.eye(3), centre))
            start = PoseEstimate(first.pose, np.zeros((6, 6)), 1, 1, 0, (), np.zeros(4), True)
            self._chain = PoseChain(start, patch)

    def step(self, scene: Scene, region: Region, now: float) -> None:
        patch = _patch(scene, region) if self._chain else None
        if not (self._chain and patch):
            return
        last, expected = self._chain.estimate, self._chain.onward
        if found := self._chain.step(patch, lambda _: self._first, is_whole=True):
            if last.drift and not found.drift:
                self._close_loop(np.linalg.solve(expected, found.pose), last.drift)
            self._path[now] = found

    def motion_at(self, time: float) -> Array | None:
        """Returns the 4x4 motion in the camera's frame, or None if it was not followed then."""
        found = self._path.get(time)
        return found.pose @ np.linalg.inv(self._first.pose) if found else None

    def _close_loop(self, error: Array, drift: float) -> None:
        turn = Rotation.from_matrix(error[:3, :3]).as_rotvec()
        for time, found in reversed(list(self._path.items())):
            if not found.drift:
                return
            share = (found.drift / drift) ** 2
            part = matrix_of(Rotation.from_rotvec(share * turn).as_matrix(), share * error[:3, 3])
            self._path[time] = found._replace(pose=found.pose @ part)


def _patch(scene: Scene, region: Region) -> Patch | None:
    if not (scene.intrinsics and scene.depth):
        return None
    return Patch(scene.picture.rgb, region, scene.intrinsics, scene.depth)
