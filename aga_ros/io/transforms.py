"""TF for the node and for bags. A transform is interpolated at a stamp, and never extrapolated."""

from __future__ import annotations

import math
import threading
import time
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from aga_ros.arrays import Array
from aga_ros.errors import InputError
from aga_ros.geometry.rigid import matrix_of
from aga_ros.io.pairing import stamp_ns
from aga_ros.records import Detection

MOST_GAP_NS = 3 * 10**9  # between two transforms around a stamp, and so the longest wait for one
_KEPT_NS = 20 * 10**9
_JITTER_NS = 10**9  # by which transforms may be out of order, or overdue
_OTHER_CLOCK_NS = 3600 * 10**9  # an offset that no delay explains, as when stamps count from boot


class TransformError(InputError):
    """Two frames are not connected at a stamp."""


class Rigid(NamedTuple):
    turn: Rotation
    shift: Array

    @classmethod
    def of(cls, transform: Any) -> Rigid:
        """Takes a geometry_msgs/Transform."""
        pose = _pose(transform)
        return cls(Rotation.from_quat(pose[3:]), np.array(pose[:3]))

    @property
    def matrix(self) -> Array:
        return matrix_of(self.turn.as_matrix(), self.shift)

    def apply(self, points: Array) -> Array:
        return points @ self.turn.as_matrix().T + self.shift

    def inverse(self) -> Rigid:
        return Rigid(self.turn.inv(), -self.turn.inv().apply(self.shift))


IDENTITY = Rigid(Rotation.identity(), np.zeros(3))


class _Span(NamedTuple):
    """A link's poses before and after a stamp, and the share of the way between them."""

    before: tuple[float, ...]
    after: tuple[float, ...]
    share: float


@dataclass
class _Link:
    """From a frame to its parent. A static one has no stamps. `heard` holds the last arrivals."""

    parent: str
    stamps: list[int]
    poses: list[tuple[float, ...]]
    heard: deque[int] = field(default_factory=lambda: deque(maxlen=10))

    def is_behind(self, stamp: int) -> bool:
        """Whether its next transform could still serve this stamp, which its last does not."""
        return bool(self.stamps) and 0 < stamp - self.stamps[-1] <= MOST_GAP_NS

    def is_alive(self, now: int) -> bool:
        """Whether its publisher still keeps its usual pace."""
        heard = list(self.heard)
        pauses = (later - earlier for earlier, later in zip(heard, heard[1:]))
        return now - heard[-1] <= min(_JITTER_NS + max(pauses, default=_JITTER_NS), MOST_GAP_NS)


class Transforms:
    """`clock` gives the nanoseconds by which a publisher is noticed to have stopped."""

    def __init__(self, clock: Callable[[], int] = time.monotonic_ns) -> None:
        self._links: dict[str, _Link] = {}
        self._ranks: dict[str, int] = {}
        self._changed, self._clock = threading.Condition(), clock

    def add(self, message: Any, is_static: bool, rank: int = 0) -> None:
        """Takes a tf2_msgs/TFMessage. If several topics give a frame, the highest `rank` holds."""
        with self._changed:
            for stamped in message.transforms:
                child = stamped.child_frame_id.lstrip("/")
                if rank >= self._ranks.get(child, rank):
                    self._ranks[child] = rank
                    self._add(stamped, is_static)
            self._changed.notify_all()

    def mount(self, parent: str, child: str, rigid: Rigid) -> None:
        """Adds a static transform, which takes the child's points to the parent."""
        with self._changed:
            self._links[child] = _Link(parent, [], [(*rigid.shift, *rigid.turn.as_quat())])

    def forget_motion(self) -> None:
        """Keeps only the static transforms."""
        with self._changed:
            self._links = {name: link for name, link in self._links.items() if not link.stamps}

    def children(self, frame: str) -> list[tuple[str, tuple[float, ...], bool]]:
        """Returns each child's name, its latest quaternion, and whether it is static."""
        with self._changed:
            links = [(name, link) for name, link in self._links.items() if link.parent == frame]
            return sorted((name, link.poses[-1][3:], not link.stamps) for name, link in links)

    def connects(self, source: str, target: str) -> bool:
        """Whether the frames are in one tree, at whatever time."""
        with self._changed:
            return self._path(source, target) is not None

    def is_behind(self, stamp: int) -> bool:
        """Whether any transform has yet to reach this stamp."""
        with self._changed:
            return any(link.is_behind(stamp) for link in self._links.values())

    def is_awaited(self, source: str, target: str, stamp: int) -> bool:
        """Whether a transform between them is still to come for this stamp."""
        with self._changed:
            return any(
                link.is_behind(stamp) and link.is_alive(self._clock())
                for link in self._moving(self._path(source, target) or ())
            )

    def between(self, source: str, target: str, stamp: int, patience: float = 0) -> Rigid:
        """Takes points from `source` to `target`. It waits for that up to `patience` seconds.

        As in tf2, a stamp of 0 means the latest time that every transform on the way has reached.
        """
        outcome: list[Rigid | TransformError] = []

        def is_known() -> bool:
            try:
                outcome[:] = [self._between(source, target, stamp)]
            except TransformError as error:
                outcome[:] = [error]
            return isinstance(outcome[0], Rigid)

        with self._changed:
            self._changed.wait_for(is_known, patience)
        if isinstance(outcome[0], TransformError):
            raise outcome[0]
        return outcome[0]

    def _add(self, stamped: Any, is_static: bool) -> None:
        child, parent = stamped.child_frame_id.lstrip("/"), stamped.header.frame_id.lstrip("/")
        pose, stamp = _pose(stamped.transform), stamp_ns(stamped)
        if not (abs(sum(part * part for part in pose[3:]) - 1) < 0.1 and abs(sum(pose)) < np.inf):
            return
        link = self._links.get(child)
        if is_static:
            self._links[child] = _Link(parent, [], [pose])
            return
        if not (
            link and link.stamps and link.parent == parent and stamp >= link.stamps[-1] - _JITTER_NS
        ):
            link = self._links[child] = _Link(parent, [], [])  # new, or the clock went back
        place, old = bisect_left(link.stamps, stamp), bisect_left(link.stamps, stamp - _KEPT_NS)
        same = slice(place, place + (link.stamps[place : place + 1] == [stamp]))
        link.stamps[same], link.poses[same] = [stamp], [pose]
        del link.stamps[:old], link.poses[:old]
        link.heard.append(self._clock())

    def _between(self, source: str, target: str, stamp: int) -> Rigid:
        path = self._path(source, target)
        if path is None:
            raise TransformError(f"no transform connects {source!r} with {target!r}")
        frames = [*path[0], *path[1]]
        if not frames:
            return IDENTITY
        if stamp:
            spans = [self._span(frame, stamp) for frame in frames]
        else:
            common = min(filter(None, (link.stamps[-1] for link in self._moving(path))), default=0)
            spans = [self._latest_span(frame, common) for frame in frames]
        to_parents, split = _interpolated(spans), len(path[0])
        ours, theirs = (
            reduce(np.matmul, chain[::-1], np.eye(4)) for chain in np.split(to_parents, [split])
        )
        matrix = np.linalg.solve(theirs, ours)
        return Rigid(Rotation.from_matrix(matrix[:3, :3]), matrix[:3, 3])

    def _path(self, source: str, target: str) -> tuple[list[str], list[str]] | None:
        """Returns the frames from each end up to the ancestor that they share, without it."""
        ours, theirs = self._ancestors(source.lstrip("/")), self._ancestors(target.lstrip("/"))
        shared = next((frame for frame in ours if frame in theirs), None)
        if shared is None:
            return None
        return ours[: ours.index(shared)], theirs[: theirs.index(shared)]

    def _moving(self, path: tuple[list[str], ...]) -> list[_Link]:
        links = (self._links[frame] for chain in path for frame in chain)
        return [link for link in links if link.stamps]

    def _ancestors(self, frame: str) -> list[str]:
        chain = [frame]
        while chain[-1] in self._links and self._links[chain[-1]].parent not in chain:
            chain.append(self._links[chain[-1]].parent)
        return chain

    def _latest_span(self, frame: str, common_stamp: int) -> _Span:
        link = self._links[frame]
        if link.stamps and not link.is_alive(self._clock()):
            raise TransformError(f"no transform from {frame!r} to {link.parent!r} has come lately")
        return self._span(frame, common_stamp if any(link.stamps) else 0)

    def _span(self, frame: str, stamp: int) -> _Span:
        link = self._links[frame]
        parent, stamps, poses = link.parent, link.stamps, link.poses
        place = bisect_left(stamps, stamp)
        if not stamps or stamps[place : place + 1] == [stamp]:
            return _Span(poses[place], poses[place], 0)
        if not 0 < place < len(stamps) or stamps[place] - stamps[place - 1] > MOST_GAP_NS:
            offset = min((known - stamp for known in stamps), key=abs)
            raise TransformError(
                f"no transform from {frame!r} to {parent!r} is near the image's stamp: the nearest "
                f"is {abs(offset) / 1e9:.2f} s {'later' if offset > 0 else 'earlier'}"
                + ", so the camera and TF seem to use different clocks"
                * (abs(offset) > _OTHER_CLOCK_NS)
            )
        share = (stamp - stamps[place - 1]) / (stamps[place] - stamps[place - 1])
        return _Span(poses[place - 1], poses[place], share)


def _interpolated(spans: list[_Span]) -> Array:
    """Returns (N, 4, 4) matrices. All are made at once, since each call of SciPy's is slow."""
    poses, matrices = np.array([*map(_pose_within, spans)]), np.zeros((len(spans), 4, 4))
    matrices[:, :3, :3] = Rotation.from_quat(poses[:, 3:]).as_matrix()
    matrices[:, :3, 3], matrices[:, 3, 3] = poses[:, :3], 1
    return matrices


def _pose_within(span: _Span) -> Sequence[float]:
    """Interpolates the position along a line, and the quaternion along the shorter arc."""
    before, after, share = span
    if not share:
        return before
    lengths = math.hypot(*before[3:]), math.hypot(*after[3:])
    cosine = sum(a * b for a, b in zip(before[3:], after[3:])) / math.prod(lengths)
    angle = max(math.acos(min(abs(cosine), 1)), 1e-6)
    first, second = (math.sin(x * angle) / n for x, n in zip((1 - share, share), lengths))
    second = math.copysign(second, cosine)
    position = [a + share * (b - a) for a, b in zip(before[:3], after[:3])]
    return position + [first * a + second * b for a, b in zip(before[3:], after[3:])]


def _pose(transform: Any) -> tuple[float, ...]:
    at, turn = transform.translation, transform.rotation
    return at.x, at.y, at.z, turn.x, turn.y, turn.z, turn.w


def moved(found: Detection, rigid: Rigid | None) -> Detection:
    """Without a transform, it has no pose."""
    if rigid is IDENTITY:
        return found
    if rigid is None:
        unplaced = replace(found.without_pose(), position=None, covariance=None)
        return replace(unplaced, orientation=None, yaw_ambiguous=None)
    matrix = rigid.turn.as_matrix()
    if found.pose is not None:
        found = replace(found, pose=matrix_of(matrix, rigid.shift) @ found.pose)
    if found.pose_covariance is not None:
        both = np.kron(np.eye(2), matrix)
        found = replace(found, pose_covariance=both @ found.pose_covariance @ both.T)
    if not (found.position and found.covariance):
        return found
    return replace(
        found,
        position=tuple(rigid.apply(np.array(found.position)).tolist()),
        covariance=tuple(
            (matrix @ np.reshape(found.covariance, (3, 3)) @ matrix.T).ravel().tolist()
        ),
        orientation=tuple((rigid.turn * Rotation.from_quat(found.orientation)).as_quat().tolist()),
    )
