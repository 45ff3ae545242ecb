"""TF for the node and for bags. A transform is interpolated at a stamp, and never extrapolated."""

from __future__ import annotations

import threading
from bisect import bisect_left
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from aga_ros.arrays import Array
from aga_ros.errors import InputError
from aga_ros.io.pairing import stamp_ns
from aga_ros.records import Detection

_KEPT_NS, _MOST_GAP_NS = 20 * 10**9, 10**9


class TransformError(InputError):
    """Two frames are not connected at a stamp."""


class Rigid(NamedTuple):
    turn: Rotation
    shift: Array

    def apply(self, points: Array) -> Array:
        return points @ self.turn.as_matrix().T + self.shift

    def then(self, outer: Rigid) -> Rigid:
        return Rigid(outer.turn * self.turn, outer.apply(self.shift))

    def inverse(self) -> Rigid:
        return Rigid(self.turn.inv(), -self.turn.inv().apply(self.shift))


IDENTITY = Rigid(Rotation.identity(), np.zeros(3))


class _Link(NamedTuple):
    """From a frame to its parent. A static one has no stamps."""

    parent: str
    stamps: list[int]
    poses: list[tuple[float, ...]]


class Transforms:
    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}
        self._changed = threading.Condition()

    def add(self, message: Any, is_static: bool) -> None:
        """Takes a tf2_msgs/TFMessage."""
        with self._changed:
            for one in message.transforms:
                self._add(one, is_static)
            self._changed.notify_all()

    def between(self, source: str, target: str, stamp: int, patience: float = 0) -> Rigid:
        """Takes points from `source` to `target`. It waits for that up to `patience` seconds."""
        outcome: list[Rigid | TransformError] = []

        def is_known() -> bool:
            try:
                outcome[:] = [self._between(source.lstrip("/"), target.lstrip("/"), stamp)]
            except TransformError as error:
                outcome[:] = [error]
            return isinstance(outcome[0], Rigid)

        with self._changed:
            self._changed.wait_for(is_known, patience)
        if isinstance(outcome[0], TransformError):
            raise outcome[0]
        return outcome[0]

    def _add(self, one: Any, is_static: bool) -> None:
        child, parent = one.child_frame_id.lstrip("/"), one.header.frame_id.lstrip("/")
        at, turn, stamp = one.transform.translation, one.transform.rotation, stamp_ns(one)
        pose = (at.x, at.y, at.z, turn.x, turn.y, turn.z, turn.w)
        if not (abs(sum(x * x for x in pose[3:]) - 1) < 0.1 and abs(sum(pose)) < np.inf):
            return
        link = self._links.get(child)
        if is_static:
            self._links[child] = _Link(parent, [], [pose])
        elif (
            not (link and link.stamps and link.parent == parent)
            or stamp < link.stamps[-1] - _MOST_GAP_NS
        ):
            self._links[child] = _Link(parent, [stamp], [pose])  # new, or the clock went back
        else:
            place, old = bisect_left(link.stamps, stamp), bisect_left(link.stamps, stamp - _KEPT_NS)
            if link.stamps[place : place + 1] != [stamp]:
                link.stamps.insert(place, stamp)
                link.poses.insert(place, pose)
            del link.stamps[:old], link.poses[:old]

    def _between(self, source: str, target: str, stamp: int) -> Rigid:
        ours, theirs = self._ancestors(source), self._ancestors(target)
        shared = next((frame for frame in ours if frame in theirs), None)
        if shared is None:
            raise TransformError(f"no transform connects {source!r} with {target!r}")
        sides = [IDENTITY, IDENTITY]
        for side, chain in enumerate((ours, theirs)):
            for frame in chain[: chain.index(shared)]:
                sides[side] = sides[side].then(self._to_parent(frame, stamp))
        return sides[0].then(sides[1].inverse())

    def _ancestors(self, frame: str) -> list[str]:
        chain = [frame]
        while chain[-1] in self._links and self._links[chain[-1]].parent not in chain:
            chain.append(self._links[chain[-1]].parent)
        return chain

    def _to_parent(self, frame: str, stamp: int) -> Rigid:
        parent, stamps, poses = self._links[frame]
        place = bisect_left(stamps, stamp)
        if not stamps or stamps[place : place + 1] == [stamp]:
            return Rigid(Rotation.from_quat(poses[place][3:]), np.array(poses[place][:3]))
        if not 0 < place < len(stamps) or stamps[place] - stamps[place - 1] > _MOST_GAP_NS:
            raise TransformError(
                f"no transform from {frame!r} to {parent!r} is near the image's stamp"
            )
        share = (stamp - stamps[place - 1]) / (stamps[place] - stamps[place - 1])
        before, after = np.array(poses[place - 1 : place + 1])
        first, second = Rotation.from_quat(before[3:]), Rotation.from_quat(after[3:])
        turn = Rotation.from_rotvec(share * (second * first.inv()).as_rotvec()) * first
        return Rigid(turn, before[:3] + share * (after[:3] - before[:3]))


def moved(found: Detection, rigid: Rigid | None) -> Detection:
    """Without a transform, it has no pose."""
    if rigid is IDENTITY or not (found.position and found.covariance):
        return found
    if rigid is None:
        return replace(found, position=None, covariance=None, orientation=None, yaw_ambiguous=None)
    matrix = rigid.turn.as_matrix()
    return replace(
        found,
        position=tuple(rigid.apply(np.array(found.position)).tolist()),
        covariance=tuple(
            (matrix @ np.reshape(found.covariance, (3, 3)) @ matrix.T).ravel().tolist()
        ),
        orientation=tuple((rigid.turn * Rotation.from_quat(found.orientation)).as_quat().tolist()),
    )
