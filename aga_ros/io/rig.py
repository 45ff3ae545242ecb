"""The camera behind a stream, from its CameraInfo or from files, and as its pictures show it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from aga_ros.arrays import Array
from aga_ros.camera.alignment import alignment_of
from aga_ros.camera.calibration import Calibration
from aga_ros.camera.frame import Frame
from aga_ros.camera.model import Camera
from aga_ros.camera.rectification import rectify
from aga_ros.errors import InputError
from aga_ros.io.camera_info import calibration_from_info, check_principal_point, stated_calibration
from aga_ros.io.clouds import cloud_pose, decode_points, is_cloud, with_points
from aga_ros.io.depth_alignment import camera_frames, depth_alignment
from aga_ros.io.images import BitDepth, decode_colour, decode_depth
from aga_ros.io.mounting import optical_frame
from aga_ros.io.source import Source
from aga_ros.io.stereo_tf import placed_by_tf, pose_of_pair
from aga_ros.io.transforms import Rigid, TransformError, Transforms
from aga_ros.problems import Effect, Problem

CALIBRATE = "calibrate with cameracalibrator.py, or give a `calibration` file"
_RETRY_EVERY = 30  # frames that have too little in them to tell by


class Rig:
    """`problem` says why the last frame had no 3D, if its calibration was the cause."""

    def __init__(self, source: Source, transforms: Transforms | None = None) -> None:
        self.source, self.transforms = source, transforms or Transforms()
        self.problem: Problem | None = None
        self.latest_images: Mapping[str, Any] = {}  # by role; their frame ids place a pair in TF
        self._bit_depth = BitDepth()  # one for both sides, which have to match
        self._judged: Camera | None = None
        self._is_rectified, self._wait = False, 0

    def pictures(self, messages: Mapping[str, Any]) -> tuple[Array, Array | None]:
        """Decodes the left or only image, and the right one."""
        left = decode_colour(messages["rgb"], self._bit_depth)
        if "right" in messages:
            return left, decode_colour(messages["right"], self._bit_depth)
        if not self.source.side_by_side:
            return left, None
        half, odd = divmod(left.shape[1], 2)
        if odd:
            raise InputError(f"a side-by-side image cannot be {left.shape[1]} px wide")
        return left[:, :half], left[:, half:]

    def with_depth(
        self, frame: Frame, messages: Mapping[str, Any], infos: Mapping[str, Any]
    ) -> Frame:
        """Lays the depth on a calibrated frame, unless `problem` says why it cannot."""
        message, scale = messages["depth"], self.source.depth_scale
        depth = decode_points(message) if is_cloud(message) else decode_depth(message, scale)
        try:
            if is_cloud(message):
                return with_points(frame, depth, cloud_pose(messages, self.source, self.transforms))
            size = depth.shape[::-1]
            alignment = depth_alignment(messages, infos, self.source, self.transforms, size)
            return alignment.added(frame, depth)
        except InputError as error:
            self.problem = self.problem or Problem.of(Effect.NO_3D, error)
            return frame

    def foreseen_problem(
        self, messages: Mapping[str, Any], infos: Mapping[str, Any]
    ) -> Problem | None:
        """Returns what `problem` would be, as far as that shows without decoding an image."""
        problem = self.camera(infos)[1]
        if "depth" in messages and not problem:
            try:
                if is_cloud(messages["depth"]):
                    cloud_pose(messages, self.source, self.transforms)
                else:
                    depth_alignment(messages, infos, self.source, self.transforms)
            except InputError as error:
                # An idle node does not follow /tf, so a transform that is merely old is no fault.
                is_old = isinstance(error.__cause__, TransformError) and self.transforms.connects(
                    *camera_frames(messages, self.source, self.transforms)
                )
                return None if is_old else Problem.of(Effect.NO_3D, error)
        return problem

    def camera(
        self, infos: Mapping[str, Any], size: tuple[int, ...] = ()
    ) -> tuple[Camera | None, Problem | None]:
        """Returns what `camera_from_info` does, with a baseline from TF if CameraInfo has none."""
        return camera_from_info(infos, self.source, size, self._pair_pose(infos))

    def _pair_pose(self, infos: Mapping[str, Any]) -> Rigid | None:
        """Returns the pose between a pair's cameras from TF, unless its baseline is stated."""
        source = self.source
        if not source.is_pair or source.baseline:
            return None
        sides = {"rgb": source.rgb, "right": source.right or source.rgb}
        lenses = source.calibrations or [
            stated_calibration(infos[role]) for role in sides if role in infos
        ]
        if any(lens.has_baseline for lens in lenses):
            return None
        frames = (
            [optical_frame(self.transforms, by_role[x].header.frame_id, sides[x]) for x in sides]
            for by_role in (self.latest_images, infos)
            if by_role.keys() >= sides.keys()
        )
        return pose_of_pair(self.transforms, frames)

    def calibrated(self, frame: Frame, infos: Mapping[str, Any]) -> Frame:
        camera, self.problem = self.camera(infos, frame.rgb.shape[1::-1])
        frame = replace(frame, camera=camera)
        if (
            camera
            and camera.calibrations
            and self.source.rectified is None
            and self._came_rectified(frame)
        ):
            return replace(frame, camera=replace(camera, calibrations=()))
        return frame

    def _came_rectified(self, frame: Frame) -> bool:
        """Some drivers publish a rectified pair as image_raw, with the raw lenses' CameraInfo."""
        self._wait -= 1
        if frame.camera != self._judged or self._wait == 0:
            self._judged, self._is_rectified = frame.camera, False
            assert frame.camera
            as_sent = replace(frame, camera=replace(frame.camera, calibrations=()))
            pairs = [rectify(version).grey_pair for version in (as_sent, frame)]
            before, after = (pair and alignment_of(*pair) for pair in pairs)
            self._wait = _RETRY_EVERY if pairs[0] and not (before and after) else -1
            if before and after:
                self._is_rectified = (
                    after.row_error > max(1, 3 * before.row_error) and not before.problem
                )
        return self._is_rectified


def camera_from_info(
    infos: Mapping[str, Any],
    source: Source,
    size: tuple[int, ...] = (),
    pair_pose: Rigid | None = None,
) -> tuple[Camera | None, Problem | None]:
    """As much of a camera as its calibration supports, and why it falls short, if so.

    `pair_pose` is the pose between the cameras, for a pair whose calibration has no baseline.
    """
    calibrations, problem = list(source.calibrations[: 1 + source.is_pair]), None
    try:
        for role in source.needed_info_topics:
            calibrations.append(_checked_calibration(role, infos, source, size))
    except InputError as error:
        problem = Problem.of(Effect.NO_3D, error)
    if source.is_pair and len(source.calibrations) == 1:
        problem = Problem(
            Effect.NO_3D, "the calibration file describes one camera of the pair", "give both"
        )
    while calibrations:
        try:
            if pair_pose is not None and len(calibrations) == 2:
                calibrations = placed_by_tf(calibrations, pair_pose, source.is_rectified)
            options: dict[str, Any] = {
                "rectified": source.is_rectified,
                "baseline": source.baseline,
            }
            return Camera.from_calibrations(*calibrations, **options), problem
        except InputError as error:
            problem = Problem.of(Effect.NO_3D, error)
            calibrations.pop()
    return None, problem


def _checked_calibration(
    role: str, infos: Mapping[str, Any], source: Source, size: tuple[int, ...]
) -> Calibration:
    topic = source.needed_info_topics[role]
    if role not in infos:
        raise InputError(f"{topic} has no messages", "publish it, or give a `calibration` file")
    calibration = calibration_from_info(infos[role], size)
    if not calibration.is_calibrated:
        raise InputError(f"{topic} is uncalibrated", CALIBRATE)
    check_principal_point(topic, infos[role], size, source.is_rectified, source.is_pair)
    return calibration
