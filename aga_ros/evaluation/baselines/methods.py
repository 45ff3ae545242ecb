"""What an engineer would otherwise write in an afternoon."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.frame import Frame
from aga_ros.camera.rectification import rectify
from aga_ros.evaluation.trial import Trial
from aga_ros.geometry.planes import find_planes
from aga_ros.imaging import network_input, unit
from aga_ros.networks import dino
from aga_ros.networks.backends.onnx_runtime import OnnxRunner
from aga_ros.networks.manifest import Manifest
from aga_ros.networks.tasks import CROP_SIDE, DINO_SIDE
from aga_ros.recognition.embedding import masked_crop
from aga_ros.records import Detection, Region


class SiftDetector:
    """SIFT matches and a homography, the method of find_object_2d."""

    def __init__(self, views: Mapping[str, tuple[Array, Array]]) -> None:
        """`views` holds a picture and a mask for each name."""
        self._sift = cv2.SIFT.create()
        self._views: list[tuple[str, Array, Array, Array]] = []
        for name, (rgb, mask) in views.items():
            self.enroll(name, rgb, mask)

    def enroll(self, name: str, rgb: Array, mask: Array) -> None:
        self._views.append((name, mask, *self._keypoints(rgb, mask)))

    def detect(self, frame: Frame) -> list[Detection]:
        """Returns each name at most once, where the best of its views matches."""
        points, descriptors = self._keypoints(frame.rgb, np.ones(frame.rgb.shape[:2], bool))
        found = []
        for name, mask, own_points, own_descriptors in self._views:
            if len(own_points) < 4 or len(points) < 2:
                continue
            pairs = cv2.BFMatcher().knnMatch(own_descriptors, descriptors, k=2)
            good = [best for best, second in pairs if best.distance < 0.8 * second.distance]
            if len(good) < 6:
                continue
            warp, inliers = cv2.findHomography(
                own_points[[match.queryIdx for match in good]],
                points[[match.trainIdx for match in good]],
                cv2.RANSAC,
                5,
            )
            if warp is not None and inliers.sum() >= 6:
                region = Region.from_mask(
                    cv2.warpPerspective(mask.view(np.uint8), warp, frame.rgb.shape[1::-1])
                )
                score = float(inliers.sum() / (inliers.sum() + 6))
                found += [Detection(region, name, nearest=name, score=score)] if region else []
        found.sort(key=lambda detection: detection.score or 0)
        return list({detection.label: detection for detection in found}.values())

    def _keypoints(self, rgb: Array, mask: Array) -> tuple[Array, Array]:
        keypoints, descriptors = self._sift.detectAndCompute(
            cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), mask.view(np.uint8)
        )
        return np.array([keypoint.pt for keypoint in keypoints], np.float32), descriptors


def plane_and_clusters(frame: Frame) -> list[Detection]:
    """What stands over 1 cm above the largest plane, split where the depth jumps by 1 cm."""
    assert frame.camera and frame.depth is not None
    depth, intrinsics = np.where(frame.depth > 0, frame.depth, np.nan), frame.camera.intrinsics
    rows, columns = np.indices(depth.shape)
    planes = find_planes(depth, intrinsics)
    if not planes:
        return []
    above = planes[0].heights(intrinsics.points(columns, rows, depth)) > 0.01
    jumps = np.maximum(*(np.abs(depth - np.roll(depth, 1, axis)) for axis in (0, 1))) > 0.01
    count, pieces = cv2.connectedComponents((above & ~jumps).view(np.uint8), connectivity=4)
    large = np.flatnonzero(np.bincount(pieces.ravel(), minlength=count)[1:] > 500) + 1
    return [Detection(region) for label in large if (region := Region.from_mask(pieces == label))]


def sgbm_depth(frame: Frame) -> Array:
    """OpenCV's full-frame matcher at 128 disparities."""
    pair, camera = rectify(frame).grey_pair, frame.camera
    assert pair and camera and camera.baseline
    matcher = cv2.StereoSGBM.create(
        0, 128, 5, P1=200, P2=800, uniquenessRatio=10, speckleWindowSize=100, speckleRange=2
    )
    disparity = matcher.compute(*pair) / 16
    disparity[disparity <= 0] = np.nan
    return np.asarray(
        camera.intrinsics.fx * camera.baseline / (disparity + camera.disparity_offset)
    )


def colour_histogram(rgb: Array, region: Region) -> Array:
    hsv = cv2.cvtColor(rgb[region.box.slices], cv2.COLOR_RGB2HSV)
    counts = cv2.calcHist(
        [hsv], [0, 1, 2], region.pixels.astype(np.uint8), [16, 4, 4], [0, 180, 0, 256, 0, 256]
    )
    return unit(np.sqrt(counts.ravel()))


def embedders(trial: Trial) -> dict[str, Callable[[Array, Region], Array]]:
    """Each gives a unit vector, to be matched with the nearest enrolled one."""
    if not trial.with_baselines:
        return {}
    manifest, threads = Manifest(trial.settings), trial.settings.threads
    manifest.fetch("plain_mobilenet", "dinov2")
    mobilenet = OnnxRunner(manifest.model("plain_mobilenet"), threads)
    dinov2 = OnnxRunner(dino.model(manifest), threads)
    return {
        "colour histogram": colour_histogram,
        "MobileNetV3, masked input": partial(_masked_input, mobilenet, CROP_SIDE),
        "DINOv2-S, masked input": partial(_masked_input, dinov2, DINO_SIDE),
    }


def _masked_input(runner: OnnxRunner, side: int, rgb: Array, region: Region) -> Array:
    crop, mask = masked_crop(rgb, region, side)
    image = network_input(np.where(mask[..., None] > 127, crop, 115)[None])
    return unit(runner({"image": image})["features"][0])
