"""Local features of one object, and the points that two pictures of it have in common."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Tuple
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.picture import Picture
from aga_ros.errors import ModelError
from aga_ros.imaging import resized, sampled, scaled_size, unit
from aga_ros.recognition.config import VERIFICATION as CONFIG
from aga_ros.records import Region

Pair = Tuple[float, float]

_DESCRIPTOR = 128
_TRIES = 1000
# SIFT bears a tilt of about 40 degrees. A taught view that is squeezed to this share of its width,
# and then of its height, extends that to the tilts at which a shelf's goods are seen.
_SQUEEZES = ((0.6, 1.0), (1.0, 0.6))
_LEVELS = 512  # of a descriptor's unit length, when it is stored in bytes


class CloseUp(NamedTuple):
    """An object at a usual size. Its pixel p is at `origin + p / scale` in the picture.

    `size` is its width and height. `points` and `descriptors` are its keypoints', of which the
    first `untilted` are of the picture as it is.
    """

    rgb: Array
    mask: Array
    size: Array
    origin: Array
    scale: Array
    points: Array
    descriptors: Array
    untilted: Array

    @classmethod
    def of(cls, rgb: Array, region: Region, squeezes: Sequence[Pair] = ()) -> CloseUp:
        box = region.box.grown(2, region.image_shape)
        scale = min(
            CONFIG.close_up_side / max(box[2:]),
            np.sqrt(CONFIG.close_up_area / (box.w * box.h)),
            CONFIG.max_zoom,
        )
        size = scaled_size((box.h, box.w), scale)
        pixels = resized(rgb[box.slices], size)
        mask = resized(region.within(box).view(np.uint8) * 255, size) > 127
        place = np.array(box[:2], np.float32), np.divide(size, box[2:], dtype=np.float32)
        # SIFT enlarges its picture by itself, so a close-up's own zoom would only cost time.
        keypoints = _keypoints(pixels, mask, min(1 / scale, 1), CONFIG.max_keypoints, squeezes)
        return cls(pixels, mask, np.array(size), *place, *keypoints)

    @classmethod
    def of_taught(cls, rgb: Array, region: Region) -> CloseUp:
        """Returns a packed close-up, which also has the keypoints of two synthesized tilts."""
        return cls.of(rgb, region, _SQUEEZES)._packed()

    @classmethod
    def of_picture(cls, rgb: Array) -> CloseUp:
        size = scaled_size(rgb.shape, min(CONFIG.picture_side / max(rgb.shape), 1))
        pixels, mask = resized(rgb, size), np.ones(size[::-1], bool)
        place = np.zeros(2), np.divide(size, rgb.shape[1::-1])
        keypoints = _keypoints(pixels, mask, 1, CONFIG.picture_keypoints)
        return cls(pixels, mask, np.array(size), *place, *keypoints)

    @property
    def key(self) -> bytes:
        """What tells it from other close-ups. A view's template and its pose model share it."""
        return self.points.tobytes() + self.size.tobytes()

    def in_picture(self) -> Array:
        """Returns where its keypoints lie in the whole picture."""
        return self.origin + (self.points + 0.5) / self.scale - 0.5

    def _packed(self) -> CloseUp:
        """A fifth of the size, for a large gallery. Its keypoints can still be matched."""
        rgb = cv2.imencode(".jpg", self.rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 95])[1].ravel()
        mask = cv2.imencode(".png", self.mask.view(np.uint8))[1].ravel()
        descriptors = np.minimum(self.descriptors * _LEVELS + 0.5, 255).astype(np.uint8)
        return self._replace(rgb=rgb, mask=mask, descriptors=descriptors)

    def unpacked_rgb(self) -> Array:
        return cv2.cvtColor(cv2.imdecode(self.rgb, cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)

    def unpacked_mask(self) -> Array:
        return cv2.imdecode(self.mask, cv2.IMREAD_GRAYSCALE) > 0


class Correspondences(NamedTuple):
    """(N, 2) points of two close-ups, and the homography that takes the first's to the second's."""

    taught: Array
    seen: Array
    homography: Array


class Query:
    """A close-up that is seen. Its keypoints are matched with each taught close-up only once."""

    def __init__(self, seen: CloseUp) -> None:
        self.seen = seen
        self._matches: dict[bytes, tuple[Array, Array]] = {}
        self._fits: dict[bytes, Correspondences | None] = {}

    @classmethod
    def of(cls, picture: Picture, region: Region) -> Query:
        """Returns the one query that verification and the pose search share for this mask."""
        queries = _QUERIES.setdefault(picture, {})
        if region not in queries:
            queries[region] = cls(CloseUp.of(picture.rgb, region))
        return queries[region]

    def putative(self, taught: CloseUp) -> tuple[Array, Array]:
        """Returns the taught and the seen rows of keypoints that are each other's clear best."""
        if (key := taught.key) not in self._matches:
            cosines = taught.descriptors @ (self.seen.descriptors.T / np.float32(_LEVELS))
            self._matches[key] = _clearly_mutual(cosines)
        return self._matches[key]

    def correspond(self, taught: CloseUp) -> Correspondences | None:
        """Returns the matches that one warp of a flat face explains, if there are enough."""
        if (key := taught.key) not in self._fits:
            first, second = self.putative(taught)
            self._fits[key] = _fitted(taught.points[first], self.seen.points[second], taught.size)
        return self._fits[key]


# A picture's queries last as long as it does. They hold no reference to it.
_QUERIES: WeakKeyDictionary[Picture, dict[Region, Query]] = WeakKeyDictionary()


def require_sift() -> None:
    if not (hasattr(cv2, "SIFT") and hasattr(cv2, "USAC_MAGSAC")):
        raise ModelError(
            f"OpenCV {cv2.__version__} has no SIFT with MAGSAC, which came with 4.5.1",
            "run scripts/create_robot_venv again, or `pip install 'opencv-python-headless>=4.5.1'`",
        )


def _keypoints(
    rgb: Array, mask: Array, scale: float, most: int, squeezes: Sequence[Pair] = ()
) -> tuple[Array, Array, Array]:
    """Returns RootSIFT's points and descriptors under a mask, and how many are not of a squeeze."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    inside = grey[mask] if mask.any() else grey
    gain = CONFIG.contrast / max(inside.std(), CONFIG.contrast / 3)
    levelled = (
        np.where(mask, 128 + (grey - inside.mean()) * gain, 128).clip(0, 255).astype(np.uint8)
    )
    inner = cv2.erode(mask.view(np.uint8), np.ones((5, 5), np.uint8), borderValue=(0,))
    points, descriptors = [], [np.empty((0, _DESCRIPTOR), np.float32)]
    for number, (across, down) in enumerate([(1.0, 1.0), *squeezes]):
        size = np.maximum(np.multiply(mask.shape[::-1], [across * scale, down * scale]), 1).round()
        width, height = size.astype(int).tolist()
        detector = cv2.SIFT.create(most // 2 if number else most, 3, CONFIG.keypoint_response)
        found, rows = detector.detectAndCompute(
            resized(levelled, (width, height)), sampled(inner, (width, height))
        )
        places = np.reshape([point.pt for point in found], (-1, 2))
        points.append(((places + 0.5) * mask.shape[::-1] / size - 0.5).astype(np.float32))
        descriptors += [np.asarray(rows, np.float32)] if found else []
    roots = unit(np.sqrt(np.vstack(descriptors)))
    within = np.vstack(points).clip(0, np.subtract(mask.shape[::-1], 1, dtype=np.float32))
    return within, roots, np.array([len(points[0])])


def _clearly_mutual(cosines: Array) -> tuple[Array, Array]:
    """Returns the rows and columns that are each other's best, and pass Lowe's ratio test."""
    if min(cosines.shape) < 2:
        return np.empty(0, int), np.empty(0, int)
    rows, columns = np.arange(len(cosines)), cosines.argmax(axis=1)
    best = cosines[rows, columns]
    is_mutual = best >= cosines.max(axis=0)[columns]
    rows, columns, best = rows[is_mutual], columns[is_mutual], best[is_mutual]
    rest = cosines[rows]
    rest[np.arange(len(rows)), columns] = 0
    is_clear = 1 - best < CONFIG.ratio**2 * (1 - rest.max(axis=1))
    return rows[is_clear], columns[is_clear]


def _fitted(taught: Array, seen: Array, size: Array) -> Correspondences | None:
    """A homography, unless too few points hold it, or no camera would see a face so."""
    corners = np.array([[[0, 0], [1, 0], [1, 1], [0, 1]]], float) * size
    for fit, least in ((cv2.findHomography, 15), (cv2.estimateAffine2D, CONFIG.min_inliers)):
        if len(taught) < least:
            continue
        warp, is_inlier = fit(
            taught,
            seen,
            method=cv2.USAC_MAGSAC,
            ransacReprojThreshold=CONFIG.error,
            maxIters=_TRIES,
        )
        if warp is None or is_inlier.sum() < least:
            continue
        warp, rows = np.vstack([warp, [0, 0, 1]])[:3], is_inlier.ravel() > 0
        depths = np.column_stack([corners[0], np.ones(4)]) @ warp[2]
        outline = cv2.perspectiveTransform(corners, warp)[0].astype(np.float32)
        growth = cv2.contourArea(outline, oriented=True) / size.prod()
        if depths.min() > depths.max() / 2.5 and 0.08 < growth < 12:
            return Correspondences(taught[rows], seen[rows], warp)
    return None
