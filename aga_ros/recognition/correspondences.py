"""Local features of one object, and the points that two pictures of it have in common."""

from __future__ import annotations

from typing import NamedTuple
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.picture import Picture
from aga_ros.imaging import resized, scaled_size, unit
from aga_ros.recognition.config import VERIFICATION as CONFIG
from aga_ros.records import Region

_DESCRIPTOR = 64
_TRIES = 400  # enough where a third of the matches are right


class CloseUp(NamedTuple):
    """An object at a usual size. Its pixel p is at `origin + p / scale` in the picture.

    `size` is its width and height. `points` and `descriptors` are its keypoints'.
    """

    rgb: Array
    mask: Array
    size: Array
    origin: Array
    scale: Array
    points: Array
    descriptors: Array

    @classmethod
    def of(cls, rgb: Array, region: Region) -> CloseUp:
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
        keypoints = _keypoints(pixels, mask, CONFIG.max_keypoints)
        return cls(pixels, mask, np.array(size), *place, *keypoints)

    @classmethod
    def of_picture(cls, rgb: Array) -> CloseUp:
        size = scaled_size(rgb.shape, min(CONFIG.picture_side / max(rgb.shape), CONFIG.max_zoom))
        pixels, mask = resized(rgb, size), np.ones(size[::-1], bool)
        place = np.zeros(2), np.divide(size, rgb.shape[1::-1])
        keypoints = _keypoints(pixels, mask, CONFIG.picture_keypoints)
        return cls(pixels, mask, np.array(size), *place, *keypoints)

    def in_picture(self) -> Array:
        """Returns where its keypoints lie in the whole picture."""
        return self.origin + (self.points + 0.5) / self.scale - 0.5

    def packed(self) -> CloseUp:
        """A fifth of the size, for a large gallery. Its keypoints can still be matched."""
        rgb = cv2.imencode(".jpg", self.rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 95])[1].ravel()
        mask = cv2.imencode(".png", self.mask.view(np.uint8))[1].ravel()
        return self._replace(rgb=rgb, mask=mask, descriptors=self.descriptors.astype(np.float16))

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
        self._rough_fits: dict[bytes, tuple[Array, int]] = {}

    @classmethod
    def of(cls, picture: Picture, region: Region) -> Query:
        """Returns the one query that verification and the pose search share for this mask."""
        queries = _QUERIES.setdefault(picture, {})
        if region not in queries:
            queries[region] = cls(CloseUp.of(picture.rgb, region))
        return queries[region]

    def putative(self, taught: CloseUp) -> tuple[Array, Array]:
        """Returns the taught and the seen rows of keypoints that are each other's clear best."""
        key = taught.points.tobytes()  # the same in a view's template and in its object's model
        if key not in self._matches:
            self._matches[key] = _clearly_mutual(self._cosines(taught))
        return self._matches[key]

    def rough_fit(self, taught: CloseUp) -> tuple[Array, int]:
        """Returns the 3x3 similarity transform that most putative matches fit, and their number."""
        key = taught.points.tobytes()
        if key not in self._rough_fits:
            (first, second), fit = self.putative(taught), None
            if len(first) >= CONFIG.min_matches:
                fit, is_near = cv2.estimateAffinePartial2D(
                    taught.points[first],
                    self.seen.points[second],
                    ransacReprojThreshold=CONFIG.reaches[0] / 2,
                )
            self._rough_fits[key] = (
                (np.eye(3), 0) if fit is None else (np.vstack([fit, [0, 0, 1]]), int(is_near.sum()))
            )
        return self._rough_fits[key]

    def correspond(self, taught: CloseUp) -> Correspondences | None:
        """A few sure matches give a rough fit, near which many less sure ones are then taken."""
        seen, (homography, inliers) = self.seen, self.rough_fit(taught)
        if inliers < CONFIG.min_matches:
            return None
        pairs = _similar_pairs(self._cosines(taught))
        for reach in CONFIG.reaches:
            expected = cv2.perspectiveTransform(taught.points[None], homography)[0]
            across, down = (expected.take(pairs[0], 0) - seen.points.take(pairs[1], 0)).T
            first, second = _first_of_each(pairs[:, across**2 + down**2 < reach**2])
            if len(first) < CONFIG.min_inliers:
                return None
            if not (found := _fitted(taught.points[first], seen.points[second], taught.size)):
                return None
            homography = found.homography
        return found if found and len(found.seen) >= CONFIG.min_inliers else None

    def _cosines(self, taught: CloseUp) -> Array:
        return taught.descriptors.astype(np.float32) @ self.seen.descriptors.T


# A picture's queries last as long as it does. They hold no reference to it.
_QUERIES: WeakKeyDictionary[Picture, dict[Region, Query]] = WeakKeyDictionary()


def _keypoints(rgb: Array, mask: Array, most: int) -> tuple[Array, Array]:
    """AKAZE's, which every OpenCV has. It finds none near an edge, hence the margin."""
    grey, margin = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), CONFIG.keypoint_margin
    inside = grey[mask] if mask.any() else grey
    gain = CONFIG.contrast / max(inside.std(), CONFIG.contrast / 3)
    levelled = np.where(mask, 0.5 + (grey - inside.mean()) * gain / 255, 0.5).astype(np.float32)
    inner = cv2.erode(mask.view(np.uint8), np.ones((5, 5), np.uint8), borderValue=(0,))
    detector = cv2.AKAZE.create(cv2.AKAZE_DESCRIPTOR_KAZE, threshold=CONFIG.keypoint_response)
    found, descriptors = detector.detectAndCompute(
        np.pad(levelled, margin, constant_values=0.5), np.pad(inner, margin)
    )
    if not found:
        return np.empty((0, 2), np.float32), np.empty((0, _DESCRIPTOR), np.float32)
    strongest = np.argsort([-point.response for point in found])[:most]
    points = np.array([point.pt for point in found], np.float32) - margin
    return points[strongest], unit(descriptors[strongest])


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


def _similar_pairs(cosines: Array) -> Array:
    """Returns the (2, N) rows and columns of the descriptors that are alike, the likest first."""
    alike = np.flatnonzero(cosines > CONFIG.min_cosine)
    return np.array(np.divmod(alike[np.argsort(-cosines.take(alike))], cosines.shape[1]))


def _first_of_each(pairs: Array) -> Array:
    """Keeps the (2, N) pairs that come first both among those of their row and of their column."""
    of_rows, of_columns = (np.unique(indices, return_index=True)[1] for indices in pairs)
    return pairs[:, of_rows[np.isin(of_rows, of_columns)]]


def _fitted(taught: Array, seen: Array, size: Array) -> Correspondences | None:
    """A homography, unless too few points hold it, or no camera would see a face so."""
    corners = np.array([[[0, 0], [1, 0], [1, 1], [0, 1]]], float) * size
    for fit, least in ((cv2.findHomography, 12), (cv2.estimateAffine2D, CONFIG.min_matches)):
        if len(taught) < least:
            continue
        warp, is_inlier = fit(
            taught, seen, method=cv2.RANSAC, ransacReprojThreshold=CONFIG.error, maxIters=_TRIES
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
