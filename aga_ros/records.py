"""The values that pass between the stages, and in and out of the API."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.errors import InputError
from aga_ros.imaging import box_ious

MIN_IMAGE_SIDE = 16
MAX_IMAGE_SIDE, MAX_IMAGE_PIXELS = 16_384, 80_000_000


class Box(NamedTuple):
    x: int
    y: int
    w: int
    h: int

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.y, self.y + self.h), slice(self.x, self.x + self.w)

    @property
    def corners(self) -> Array:
        """(left, top, right, bottom), on pixel edges."""
        return np.array([self.x, self.y, self.x + self.w, self.y + self.h], float)

    @property
    def centre(self) -> Array:
        return np.array([self.x + self.w / 2, self.y + self.h / 2])

    def iou(self, other: Box) -> float:
        return float(box_ious(self.corners[None], other.corners[None])[0, 0])

    def grown(self, margin: int, image_shape: tuple[int, ...]) -> Box:
        """This box with a margin, as far as the image reaches."""
        x, y = max(self.x - margin, 0), max(self.y - margin, 0)
        right = min(self.x + self.w + margin, image_shape[1])
        bottom = min(self.y + self.h + margin, image_shape[0])
        return Box(x, y, right - x, bottom - y)


@dataclass(frozen=True, eq=False)
class Region:
    """A mask kept as its tight box and the (h, w) bool pixels inside, to spare full-frame work."""

    box: Box
    pixels: Array = field(repr=False)
    image_shape: tuple[int, int]

    @classmethod
    def from_mask(
        cls, mask: Array, origin: tuple[int, int] = (0, 0), image_shape: tuple[int, ...] = ()
    ) -> Region | None:
        """None if the mask is empty. `origin` is its (x, y) in a larger image."""
        rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
        if not rows.size:
            return None
        pixels = mask[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1].astype(bool)
        box = Box(int(origin[0] + columns[0]), int(origin[1] + rows[0]), *pixels.shape[::-1])
        height, width = (image_shape or mask.shape)[:2]
        return cls(box, pixels, (height, width))

    @cached_property
    def area(self) -> int:
        return int(np.count_nonzero(self.pixels))

    @property
    def cut_sides(self) -> tuple[bool, ...]:
        """Left, top, right and bottom. A decoded mask may stop a pixel or two short of the edge."""
        (x, y, w, h), (height, width) = self.box, self.image_shape[:2]
        return x < 3, y < 3, x + w > width - 3, y + h > height - 3

    @property
    def reaches_edge(self) -> bool:
        return any(self.cut_sides)

    def within(self, window: Box) -> Array:
        """The mask as seen through any window of the image."""
        x, y = max(window.x, self.box.x), max(window.y, self.box.y)
        w = min(window.x + window.w, self.box.x + self.box.w) - x
        h = min(window.y + window.h, self.box.y + self.box.h) - y
        seen = np.zeros((window.h, window.w), bool)
        if w > 0 and h > 0:
            source = Box(x - self.box.x, y - self.box.y, w, h)
            seen[Box(x - window.x, y - window.y, w, h).slices] = self.pixels[source.slices]
        return seen

    def overlap(self, other: Region) -> int:
        (x, y, w, h), theirs = self.box, other.box
        if not (-theirs.w < theirs.x - x < w and -theirs.h < theirs.y - y < h):
            return 0
        return int(np.count_nonzero(self.pixels & other.within(self.box)))

    def iou(self, other: Region) -> float:
        shared = self.overlap(other)
        return shared / (self.area + other.area - shared)

    def union(self, other: Region) -> Region:
        ends = np.array([self.box.corners, other.box.corners], int).reshape(4, 2)
        box = Box(*ends.min(axis=0).tolist(), *np.ptp(ends, axis=0).tolist())
        return Region(box, self.within(box) | other.within(box), self.image_shape)

    def touches(self, other: Region) -> bool:
        """To within a tenth of this one's size."""
        return self.grown(max(self.box[2:]) // 10 + 1).overlap(other) > 0

    def grown(self, margin: int) -> Region:
        window, kernel = (
            self.box.grown(margin, self.image_shape),
            np.ones((2 * margin + 1,) * 2, np.uint8),
        )
        pixels = cv2.dilate(self.within(window).view(np.uint8), kernel)
        return Region(window, pixels > 0, self.image_shape)

    def holds(self, point: Array) -> bool:
        return bool(self.within(Box(int(point[0]), int(point[1]), 1, 1))[0, 0])

    def full(self) -> Array:
        return self.within(Box(0, 0, self.image_shape[1], self.image_shape[0]))


class Intrinsics(NamedTuple):
    """A pinhole camera, in pixels."""

    fx: float
    fy: float
    cx: float
    cy: float

    @property
    def matrix(self) -> Array:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    def resized(self, scale_x: float, scale_y: float) -> Intrinsics:
        cx, cy = (self.cx + 0.5) * scale_x - 0.5, (self.cy + 0.5) * scale_y - 0.5
        return Intrinsics(self.fx * scale_x, self.fy * scale_y, cx, cy)

    def cropped(self, x: float, y: float) -> Intrinsics:
        return self._replace(cx=self.cx - x, cy=self.cy - y)

    def pixels(self, points: Array) -> Array:
        """(..., 2) from (..., 3)."""
        return points[..., :2] / points[..., 2:] * self[:2] + self[2:]

    def points(self, x: Array, y: Array, depth: Array) -> Array:
        """(N, 3) positions, in the optical frame, of pixels at these depths."""
        return np.stack(
            [(x - self.cx) / self.fx * depth, (y - self.cy) / self.fy * depth, depth], -1
        )


class Evidence(NamedTuple):
    """What the mask decoder saw: the expected IoU, and the mean dense features in and around it."""

    quality: float
    inside: Array
    around: Array


class Candidate(NamedTuple):
    """`objectness`, from 0 to 1, is the belief that the mask is one whole object.

    A mask that was given has no `evidence`.
    """

    region: Region
    objectness: float = 1.0
    evidence: Evidence | None = None


class Sighting(NamedTuple):
    """A described candidate. `beliefs` are the probabilities of the likeliest objects, by id.

    `conditions` are the attributes that tell its light, blur and occlusion. `cues` are those that
    the probabilities came from, by id, to which verification adds its own.
    """

    region: Region
    objectness: float
    evidence: Evidence | None
    features: Array
    embedding: Array
    attributes: Array
    beliefs: dict[str, float]
    conditions: Array = np.empty(0)
    cues: Mapping[str, Array] = {}

    @property
    def nearest(self) -> str | None:
        return max(self.beliefs, key=self.beliefs.__getitem__, default=None)

    @property
    def score(self) -> float:
        return max(self.beliefs.values(), default=0.0)


class Viewpoint(NamedTuple):
    """Radians, or None if it cannot be told. The azimuth counts from the first enrolled view."""

    elevation: float | None
    roll: float
    azimuth: float | None


class Symmetry(NamedTuple):
    """Turns about one axis, after which an object looks the same as far as is known.

    The unit `axis` passes through `point`, and both are in the object's own frame. `order` is 2 for
    a half turn, 4 for quarter turns, and 0 for a turn by any angle.
    """

    axis: tuple[float, ...]
    point: tuple[float, ...]
    order: int

    def summary(self) -> str:
        """Returns a few words for a person to read."""
        turn = {0: "any turn", 2: "a half turn", 4: "a quarter turn"}[self.order]
        nearest = int(np.abs(self.axis).argmax())
        axis = "xyz"[nearest] if abs(self.axis[nearest]) > 0.95 else "a slanted axis"
        return f"{turn} about {axis}"


@dataclass(frozen=True, eq=False)
class Detection:
    """One object in one frame. What is unknown is None; docs/detections.md defines each field."""

    region: Region = field(repr=False)
    label: str | None = None
    object_id: str | None = None
    nearest: str | None = None
    score: float | None = None
    match_source: str | None = None
    track_id: int | None = None
    depth: float | None = None
    depth_source: str | None = None
    position: tuple[float, ...] | None = None
    covariance: tuple[float, ...] | None = field(default=None, repr=False)
    orientation: tuple[float, ...] | None = None
    yaw_ambiguous: bool | None = None
    size: tuple[float, ...] | None = None
    viewpoint: Viewpoint | None = None
    attributes: dict[str, float] = field(default_factory=dict)
    unusual: tuple[str, ...] = ()
    pose: Array | None = field(default=None, repr=False)
    pose_covariance: Array | None = field(default=None, repr=False)
    pose_ambiguous: bool | None = None
    symmetries: tuple[Symmetry, ...] = ()

    @property
    def box(self) -> Box:
        return self.region.box

    @property
    def mask(self) -> Array:
        """A full-frame bool array, made on each call."""
        return self.region.full()

    def without_pose(self) -> Detection:
        return replace(self, pose=None, pose_covariance=None, pose_ambiguous=None, symmetries=())

    def without_name(self) -> Detection:
        """Returns it as an unknown object, which still looks most like `nearest`."""
        unnamed = replace(self, label=None, object_id=None, match_source=None, score=0.0)
        return replace(unnamed, viewpoint=None, unusual=())

    def to_json(self) -> dict[str, Any]:
        values = {name: value for name, value in vars(self).items() if name != "region"}
        viewpoint = self.viewpoint._asdict() if self.viewpoint else None
        lists = {
            name: value.tolist() for name, value in values.items() if isinstance(value, np.ndarray)
        }
        parts = {"viewpoint": viewpoint, "symmetries": [one._asdict() for one in self.symmetries]}
        return {**values, **lists, **parts, "box": list(self.box)}


class Ranked(NamedTuple):
    """`score` is None where a size or distance is unknown. `evidence` is a ranker's, by place."""

    detection: Detection
    score: float | None
    evidence: Array | None = None

    def order(self) -> float:
        return np.inf if self.score is None else -self.score


class Turned(NamedTuple):
    """What turning gave: how many `views`, the ids of those that were stored, and the seconds after
    which the object was lost, if it was."""

    views: int
    view_ids: tuple[str, ...]
    lost_after: float | None


@dataclass(frozen=True, eq=False)
class Enrollment:
    """What `enroll` stored: a `detection` as the view `view_id`, or else a `description`.

    `starts_new_frame` says that the view replaced the object's pose frame, since no view was left
    in the earlier one.
    """

    name: str
    detection: Detection | None
    view_id: str | None
    view_count: int
    confused_with: str | None = None
    confusion: float | None = None
    description: str | None = None
    is_stored: bool = True
    turned: Turned | None = None
    is_counterexample: bool = False
    starts_new_frame: bool = False

    def summary(self) -> str:
        """One line for a person to read."""
        found = self.detection
        if found is None:
            verb = "enrolled" if self.is_stored else "would enroll"
            return f"{verb} {self.name} by description: {self.description}"
        verb = f"enrolled view {self.view_count} of" if self.is_stored else "would enroll"
        if self.is_counterexample:
            verb = (
                f"stored counterexample {self.view_count} of"
                if self.is_stored
                else "would say that this is not"
            )
        if turned := self.turned:
            some = f"{turned.views} view{'s' * (turned.views > 1)}"
            verb = f"{'enrolled' if self.is_stored else 'would enroll'} {some} of"
        parts = [f"{verb} {self.name}: box {' '.join(map(str, found.box))}"]
        parts.append(f"{found.depth:.2f} m away" if found.depth else "no depth")
        if found.size:
            parts.append(" x ".join(f"{100 * side:.0f}" for side in found.size) + " cm")
        if found.position and found.pose is None and not self.is_counterexample:
            parts.append("no pose, as it shares too little with the earlier views")
        if found.symmetries:
            turns = " or ".join(symmetry.summary() for symmetry in found.symmetries)
            parts.append(f"the same after {turns}, as far as it was seen")
        if self.starts_new_frame:
            parts.append("in a new frame for its pose, as no view is left in the earlier one")
        if self.confused_with:
            parts.append(f"most like {self.confused_with} (score {self.confusion:.2f})")
        if turned and turned.lost_after is not None:
            parts.append(f"lost after {turned.lost_after:.1f} s; turn it more slowly")
        return ", ".join(parts)


def check_size(name: str, shape: tuple[int, ...], image: Array) -> None:
    if tuple(shape) != image.shape[:2]:
        raise InputError(f"{name} has shape {tuple(shape)}, but the image has {image.shape[:2]}")


def check_limits(name: str, width: int, height: int) -> None:
    if max(width, height) > MAX_IMAGE_SIDE or width * height > MAX_IMAGE_PIXELS:
        raise InputError(
            f"{name} is {width}x{height}; the limits are {MAX_IMAGE_SIDE} px a side and "
            f"{MAX_IMAGE_PIXELS // 10**6} megapixels"
        )
