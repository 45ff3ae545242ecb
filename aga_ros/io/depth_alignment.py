"""Decides from CameraInfo, frame ids and TF how a depth image lies on the colour image."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.calibration import Calibration
from aga_ros.camera.frame import Frame
from aga_ros.camera.model import Camera
from aga_ros.camera.rectification import rectified_depth
from aga_ros.camera.registration import Pinhole, register
from aga_ros.errors import InputError
from aga_ros.io.camera_info import calibration_from_info, check_principal_point
from aga_ros.io.images import is_disparity
from aga_ros.io.mounting import optical_frame
from aga_ros.io.pairing import stamp_ns
from aga_ros.io.source import Source, is_named_rectified
from aga_ros.io.transforms import Rigid, TransformError, Transforms
from aga_ros.records import Intrinsics

_MOST_TURN = math.radians(60)  # beyond it, one of two frames is not an optical one
_OR_ALIGN = "or use depth that the driver aligns with the colour image"


@dataclass(frozen=True, eq=False)
class DepthAlignment:
    """`camera` is the depth image's, or None if its pixels lie on the colour image's.

    `pose` is (3, 4), from the depth's frame to the colour's, or None if they share one.
    `is_range` says that the image holds distances along the rays, and not along the optical axis.
    """

    camera: Camera | None
    pose: Array | None
    is_rectified: bool
    is_range: bool

    def added(self, frame: Frame, depth: Array) -> Frame:
        """Returns the frame with this depth image laid on its colour image."""
        size, depth_size = _size(frame.rgb), _size(depth)
        if self.camera is None:
            if not _has_same_shape(size, depth_size):
                raise InputError(
                    f"the depth image is {_text(depth_size)} and the colour image {_text(size)}",
                    f"publish the depth's own CameraInfo, {_OR_ALIGN}",
                )
            if size != depth_size:
                rows, columns = (
                    ((np.arange(new) + 0.5) * old / new).astype(int)
                    for new, old in zip(size[::-1], depth_size[::-1])
                )
                depth = depth[rows].take(columns, axis=1)
            if self.is_range:
                if frame.camera is None:
                    return frame
                depth = depth * _ray_cosines(frame.camera.intrinsics, size)
            return replace(frame, depth=depth, is_depth_rectified=self.is_rectified)
        if frame.camera is None:
            return frame
        if self.camera.size != depth_size:
            raise InputError(
                f"the depth image is {_text(depth_size)}, but its CameraInfo is for "
                f"{_text(self.camera.size or ())}",
                f"correct the driver, {_OR_ALIGN}",
            )
        source = Pinhole(self.camera.intrinsics, depth_size)
        target = Pinhole(frame.camera.intrinsics, size)
        depth = rectified_depth(depth, self.camera)
        if self.is_range:
            depth = depth * _ray_cosines(source.intrinsics, depth_size)
        depth = register(depth, source, target, self.pose)
        return replace(frame, depth=depth, is_depth_rectified=True)


def depth_alignment(
    messages: Mapping[str, Any],
    infos: Mapping[str, Any],
    source: Source,
    transforms: Transforms,
    size: tuple[int, ...] = (),
) -> DepthAlignment:
    """Raises an InputError that names the fix if it cannot be told. `size` is the depth image's."""
    pose, is_stereo = _pose(messages, source, transforms), is_disparity(messages["depth"])
    is_rectified = is_stereo or is_named_rectified(source.depth)
    is_range = source.has_range_depth and not is_stereo
    aligned = DepthAlignment(None, None, is_rectified, is_range)
    calibration = calibration_from_info(infos["depth"], size) if "depth" in infos else None
    if not (calibration and calibration.is_calibrated):
        if pose is None:
            return aligned
        raise InputError(
            f"{source.depth} is in another frame than the image, and has no calibrated CameraInfo "
            f"of its own",
            f"publish or record that, {_OR_ALIGN}",
        )
    colour = (
        calibration_from_info(infos["rgb"])
        if "rgb" in infos
        else next(iter(source.calibrations), None)
    )
    if pose is None and (colour is None or _is_scaled_copy(calibration, colour)):
        # Where the colour image is rectified by name, its raw depth still has the distortion.
        is_raw = calibration.distorts and not (is_rectified or source.rectified)
        if not (is_raw and source.is_rectified):
            return aligned
    is_framed = all(messages[role].header.frame_id for role in ("rgb", "depth"))
    if colour and not (is_framed or _has_same_view(calibration, colour)):
        raise InputError(
            f"{source.depth} is from another lens than the image, and a frame id is empty",
            f"stamp both with their optical frames, {_OR_ALIGN}",
        )
    check_principal_point(source.info_topics["depth"], infos["depth"], size, is_rectified)
    camera = Camera.from_calibrations(
        calibration, rectified=is_rectified or not calibration.distorts
    )
    return DepthAlignment(camera, pose, True, is_range)


def camera_frames(messages: Mapping[str, Any], source: Source, transforms: Transforms) -> list[str]:
    """Returns the optical frames of the depth image and the colour image, or none if they agree."""
    stamped = [messages[role].header.frame_id.lstrip("/") for role in ("depth", "rgb")]
    if stamped[0] == stamped[1] or not all(stamped):
        return []
    return [optical_frame(transforms, *named) for named in zip(stamped, (source.depth, source.rgb))]


def depth_to_colour(
    frames: Sequence[str], messages: Mapping[str, Any], source: Source, transforms: Transforms
) -> Rigid:
    """Looks up the transform from the depth's frame to the colour's, at the colour's stamp."""
    try:
        return transforms.between(frames[0], frames[1], stamp_ns(messages["rgb"]))
    except TransformError as error:
        raise InputError(
            f"{source.depth} is in another frame than the image, and {error}",
            f"publish or record that transform, {_OR_ALIGN}",
        ) from error


@lru_cache(maxsize=2)
def _ray_cosines(intrinsics: Intrinsics, size: tuple[int, int]) -> Array:
    """Returns for each pixel the factor that turns a distance along its ray into a depth."""
    y, x = np.indices(size[::-1])
    return 1 / np.linalg.norm(intrinsics.points(x, y, np.ones(x.shape)), axis=-1).astype(np.float32)


def _pose(messages: Mapping[str, Any], source: Source, transforms: Transforms) -> Array | None:
    frames = camera_frames(messages, source, transforms)
    if not frames:
        return None
    rigid = depth_to_colour(frames, messages, source, transforms)
    if (turn := rigid.turn.magnitude()) > _MOST_TURN:
        raise InputError(
            f"by TF, the depth's frame {frames[0]!r} is turned {math.degrees(turn):.0f} degrees "
            f"from the image's {frames[1]!r}",
            "stamp both images with their optical frames",
        )
    pose = np.column_stack([rigid.turn.as_matrix(), rigid.shift]).round(6)
    return None if np.allclose(pose, np.eye(3, 4), atol=1e-4) else pose


def _is_scaled_copy(calibration: Calibration, colour: Calibration) -> bool:
    """Whether a driver made this calibration from the colour camera's, perhaps for another size."""
    if not (all(calibration.size) and all(colour.size)):
        return calibration.p == colour.p and calibration.distorts == colour.distorts
    scale = colour.size[0] / calibration.size[0]
    ours, theirs = ([*each.k[:6], *each.intrinsics] for each in (calibration, colour))
    return (
        _has_same_shape(calibration.size, colour.size)
        and (calibration.d == colour.d or not (calibration.distorts or colour.distorts))
        and np.allclose(np.multiply(ours, scale), theirs, rtol=0, atol=max(scale, 1) / 2)
    )


def _has_same_view(calibration: Calibration, colour: Calibration) -> bool:
    return math.isclose(
        calibration.p[0] * colour.size[0], colour.p[0] * calibration.size[0], rel_tol=0.01
    )


def _has_same_shape(size: tuple[int, ...], other: tuple[int, ...]) -> bool:
    return math.isclose(size[0] * other[1], size[1] * other[0], rel_tol=0.01)


def _size(image: Array) -> tuple[int, int]:
    return image.shape[1], image.shape[0]


def _text(size: tuple[int, ...]) -> str:
    return "x".join(map(str, size))
