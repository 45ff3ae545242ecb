"""Tells which of the image topics of a bag or a graph form a stereo pair."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence

from aga_ros.camera.calibration import Calibration
from aga_ros.io.mounting import optical_frame
from aga_ros.io.source import Source
from aga_ros.io.stereo_tf import can_be_a_pair, is_parallel, pose_of_pair
from aga_ros.io.streams import ONE_HOUSING, Stream
from aga_ros.io.transforms import Rigid, Transforms

_SIDES = (("left", "right"), ("Left", "Right"), ("infra1", "infra2"), ("Infrared_1", "Infrared_2"))
# These names say where on a robot a camera is, and not that it is one side of a pair.
_CORNER = re.compile(r"(front|back|rear|side)[_-]?left|left[_-]?(front|back|rear|side)", re.I)


class StereoPartners:
    """Judges by names, CameraInfo and TF. `lenses` holds each CameraInfo topic's calibration."""

    def __init__(
        self,
        pictures: Sequence[Stream],
        depths: Sequence[Stream],
        lenses: Mapping[str, Calibration],
        transforms: Transforms,
        given: Source,
    ) -> None:
        self._pictures, self._depths, self._lenses = pictures, depths, lenses
        self._transforms, self._given = transforms, given

    def right_of(self, left: Stream) -> Stream | None:
        """Returns the right image of the pair whose left image this is, if there is one."""
        others = [stream for stream in self._pictures if stream.base != left.base]
        named = [
            stream
            for stream in others
            if is_named_right(left.base, stream.base) and self._is_named_pair(left, stream)
        ]
        unnamed = [
            stream
            for stream in others
            if stream.encoding == left.encoding
            and not (
                is_named_right(stream.base, left.base) or is_named_right(left.base, stream.base)
            )
            and (self.is_calibrated_right(left.info, stream.info) or self._is_beside(left, stream))
        ]
        return max(
            named or unnamed,
            key=lambda right: (
                len(set(right.topic.split("/")) & set(left.topic.split("/"))),
                right.fidelity == left.fidelity,
            ),
            default=None,
        )

    def _is_named_pair(self, left: Stream, right: Stream) -> bool:
        """Returns whether two cameras that are named left and right see the same scene.

        Many robots have cameras of those names that look in different directions.
        """
        offsets = {self._lenses[x.info].p[3:8:4] for x in (left, right) if x.info}  # Tx and Ty
        given = self._given
        if len(offsets) == 2 or given.baseline or len(given.calibrations) == 2:
            return True
        if any(
            is_named_right(ours.base, theirs.base) and _is_on_same_side(left, ours)
            for ours in self._depths
            for theirs in self._depths
        ):
            return False  # each has a depth image of its own
        pose = self._pose_between(left, right)
        return not _CORNER.search(left.base) if pose is None else is_parallel(pose)

    def _is_beside(self, left: Stream, right: Stream) -> bool:
        """Returns whether TF alone shows a pair: two like cameras in one housing, without depth."""
        if self._depths or not (left.info and right.info):
            return False
        ours, theirs = self._lenses[left.info], self._lenses[right.info]
        pose = self._pose_between(left, right)
        return (
            pose is not None
            and can_be_a_pair(pose)
            and 0 < -pose.shift[:2].sum() < ONE_HOUSING
            and ours.size == theirs.size
            and math.isclose(ours.p[0], theirs.p[0], rel_tol=0.05)
        )

    def _pose_between(self, left: Stream, right: Stream) -> Rigid | None:
        frames = [optical_frame(self._transforms, x.frame, x.topic) for x in (left, right)]
        return pose_of_pair(self._transforms, [frames])

    def is_calibrated_right(self, left: str, right: str) -> bool:
        """A rectified pair shares its focal length and rows, and the right camera has a Tx.

        A vertical pair shares its columns, and has a Ty.
        """
        if not (left and right):
            return False
        ours, theirs = self._lenses[left].p, self._lenses[right].p
        shared = (0, 5, 6) if theirs[3] else (0, 5, 2)
        has_baseline = theirs[3] < 0 if theirs[3] else theirs[7] != 0
        return (
            has_baseline and not (ours[3] or ours[7]) and all(ours[x] == theirs[x] for x in shared)
        )


def is_named_right(left: str, right: str) -> bool:
    return left != right and any(left.replace(*side) == right for side in _SIDES)


def _is_on_same_side(picture: Stream, depth: Stream) -> bool:
    """Returns whether a depth topic has the part of a picture's name that says which side it is."""
    sides = {part for part in picture.base.split("/") if any(left in part for left, _ in _SIDES)}
    return bool(sides & set(depth.base.split("/")))
