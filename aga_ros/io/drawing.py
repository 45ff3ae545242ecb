"""Draws detections on their picture."""

from __future__ import annotations

import unicodedata
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.scene import Scene
from aga_ros.mapping.objects import MapObject
from aga_ros.recognition.embedding import masked_crop
from aga_ros.records import Detection, Intrinsics, Region, Symmetry

# Okabe and Ito's colours, which stay apart for colour-blind readers.
_PALETTE = (
    (230, 159, 0),
    (86, 180, 233),
    (0, 200, 140),
    (240, 228, 66),
    (230, 110, 30),
    (220, 130, 180),
)
_AXIS_COLOURS = ((255, 40, 40), (40, 230, 40), (60, 110, 255))
_SYMMETRY_COLOUR = (255, 120, 255)
# The ends of the dashes reach past a pose axis, which would otherwise hide half of the line.
_DASHES = np.linspace(-1.3, 1.3, 14).reshape(-1, 2, 1)
# A symmetry's axis is measured, so it is never exactly parallel to a pose axis.
_PARALLEL_COSINE = np.cos(np.radians(10))
_STRANGER = (215, 215, 215)
_FONT = cv2.FONT_HERSHEY_SIMPLEX


class Line(NamedTuple):
    """A line to draw. `ends` is (2, 3), in metres in the object's own frame."""

    ends: Array
    colour: tuple[int, int, int]


def pose_axis_lines(symmetries: Sequence[Symmetry], length: float) -> list[Line]:
    """Returns the x, y and z axes, without those that a turn by any angle leaves arbitrary."""
    any_angle = [symmetry for symmetry in symmetries if symmetry.order == 0]
    # Such a turn also moves the origin, unless the origin lies on the symmetry's axis.
    start = _nearest_to_origin(any_angle[0]) if any_angle else np.zeros(3)
    return [
        Line(np.array([start, start + length * axis]), colour)
        for axis, colour in zip(np.eye(3), _AXIS_COLOURS)
        if all(abs(axis @ symmetry.axis) > _PARALLEL_COSINE for symmetry in any_angle)
    ]


def symmetry_lines(symmetries: Sequence[Symmetry], length: float) -> list[Line]:
    """Returns the dashes along each symmetry's axis, for pose axes of this length."""
    return [
        Line(ends, _SYMMETRY_COLOUR)
        for symmetry in symmetries
        for ends in _nearest_to_origin(symmetry) + length * _DASHES * symmetry.axis
    ]


def _nearest_to_origin(symmetry: Symmetry) -> Array:
    axis, point = np.array(symmetry.axis), np.array(symmetry.point)
    return np.asarray(point - (point @ axis) * axis)


def annotated(
    rgb: Array, detections: Sequence[Detection], intrinsics: Intrinsics | None = None
) -> Array:
    """A copy of the rectified picture with each object's outline, name, track and depth.

    With `intrinsics`, poses are drawn as axes: x red, y green and z blue. A symmetry's axis is a
    thin dashed line.
    """
    picture = np.array(rgb, order="C")
    scale = max(picture.shape[1] / 1500, 0.4)
    strangers_first = sorted(detections, key=lambda detection: detection.label is not None)
    for detection in strangers_first:
        box, mask = detection.box, detection.region.pixels.astype(np.uint8)
        outlines, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=box[:2])
        width = round(scale * (4 if detection.label else 2))
        cv2.drawContours(picture, outlines, -1, colour_of(detection), width, cv2.LINE_AA)
    for detection in strangers_first:
        _draw_axes(picture, detection, intrinsics, round(4 * scale))
        write(picture, caption_of(detection), detection.box[:2], colour_of(detection), scale)
    return picture


def with_axes(scene: Scene, detection: Detection) -> Array:
    """A copy of the rectified picture with the detection's pose, if it has one."""
    picture = np.array(scene.picture.rgb, order="C")
    _draw_axes(picture, detection, scene.intrinsics, max(detection.box[2:]) // 50 + 1)
    return picture


def _draw_axes(picture: Array, found: Detection, intrinsics: Intrinsics | None, width: int) -> None:
    if (pose := found.pose) is None or intrinsics is None:
        return
    length = min(max(found.box[2:]) / intrinsics.fx, 1) / 2 * pose[2, 3]
    for lines, thickness in (
        (symmetry_lines(found.symmetries, length), max(width // 2, 1)),
        (pose_axis_lines(found.symmetries, length), width),
    ):
        for ends, colour in lines:
            pixels = intrinsics.pixels(pose[:3, 3] + ends @ pose[:3, :3].T)
            start, end = map(tuple, pixels.clip(-1e4, 1e5).astype(int).tolist())
            cv2.line(picture, start, end, colour, thickness, cv2.LINE_AA)


def annotated_scene(scene: Scene, detections: Sequence[Detection]) -> Array:
    return annotated(scene.picture.rgb, detections, scene.intrinsics)


def portrait(rgb: Array, region: Region, side: int = 128) -> Array:
    """A square picture of one object, with all that is not under its mask dimmed."""
    crop, mask = masked_crop(rgb, region, side)
    return np.asarray(crop * (0.35 + mask[..., None] * (0.65 / 255)), np.uint8)


def with_evidence(rgb: Array, region: Region, evidence: Array) -> Array:
    """The object beside a heat map of a ranker's evidence, which is brightest where it is most."""
    crop, mask = masked_crop(rgb, region, 384)
    smooth = cv2.GaussianBlur(cv2.resize(evidence, mask.shape), (0, 0), 8)
    low, high = np.percentile(smooth[mask >= min(128, mask.max())], [30, 99])
    heat = ((smooth - low) / (high - low + 1e-6)).clip(0, 1) * mask
    colours = cv2.applyColorMap(heat.astype(np.uint8), cv2.COLORMAP_INFERNO)[..., ::-1]
    return np.hstack([crop, (0.3 * crop + 0.7 * colours).astype(np.uint8)])


def colour_of(detection: Detection | MapObject) -> tuple[int, int, int]:
    label = detection.label
    return _PALETTE[zlib.crc32(label.encode()) % len(_PALETTE)] if label else _STRANGER


def write(
    picture: Array,
    text: str,
    above: Sequence[int],
    colour: tuple[int, int, int],
    scale: float = 0.4,
) -> None:
    """Black text on a coloured tag. OpenCV's font has only ASCII, so accents are dropped."""
    letters = "".join(
        c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c)
    )
    text = letters.encode("ascii", "replace").decode()
    (width, height), descent = cv2.getTextSize(text, _FONT, scale, 1)
    x, y = max(min(above[0], picture.shape[1] - width - 4), 0), max(above[1], height + descent + 3)
    cv2.rectangle(picture, (x, y - height - descent - 3), (x + width + 4, y), colour, -1)
    cv2.putText(picture, text, (x + 2, y - descent), _FONT, scale, (0, 0, 0), 1, cv2.LINE_AA)


def caption_of(detection: Detection) -> str:
    parts = [detection.label or "unknown"]
    if detection.track_id:
        parts.append(f"#{detection.track_id}")
    if detection.label and detection.depth:
        parts.append(f"{detection.depth:.2f} m")
    return " ".join(parts)
