"""The node's topics. Each message is made only while someone subscribes to it."""

from __future__ import annotations

import json
import threading
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import numpy as np
from sensor_msgs.msg import CompressedImage, Image, PointCloud2
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from aga_ros.arrays import Array
from aga_ros.geometry.clouds import coloured_points
from aga_ros.io.drawing import annotated_scene
from aga_ros.io.pictures import encode_picture
from aga_ros.msg import (
    ObjectArray,
    ObjectCloud,
    ObjectCloudArray,
    ObjectPoseArray,
    SupportPlane,
    SymmetricPoseArray,
)
from aga_ros.node.conversions import (
    cloud_rows,
    header_of,
    to_cloud,
    to_compressed,
    to_image,
    to_object,
    to_object_poses,
    to_point,
    to_symmetric_poses,
)
from aga_ros.node.markers import Markers, no_markers
from aga_ros.node.middleware import Host, Publisher
from aga_ros.node.tf_frames import ObjectFrames, ViewFrame
from aga_ros.perceiver import Perceiver
from aga_ros.records import Detection
from aga_ros.service.parameters import Parameters
from aga_ros.service.processing import Outcome
from aga_ros.service.support import support_in


class Outputs:
    def __init__(self, ros: Host, parameters: Parameters) -> None:
        self._ros = ros
        self._topics: list[tuple[Publisher, Callable[[Outcome], Any]]] = []
        self._add("~objects", ObjectArray, _objects, depth=10)
        self._add("~poses", ObjectPoseArray, _poses, depth=10)
        self._add("~symmetric_poses", SymmetricPoseArray, _symmetric_poses, depth=10)
        self._add("~image_annotated", Image, _drawn)
        self._add("~image_annotated/compressed", CompressedImage, _drawn_small)
        self._add("~instances", Image, _instances)
        self._markers = self._add("~markers", MarkerArray, Markers(ros))
        self._add("~points", PointCloud2, _points)
        self._add("~object_clouds", ObjectCloudArray, _object_clouds)
        self._add("~support_plane", SupportPlane, _support_plane)
        if parameters.tf:
            self._add("/tf", TFMessage, ObjectFrames(ros.name), depth=10)
        self._vision = None
        if find_spec("vision_msgs"):
            from vision_msgs.msg import Detection2DArray, Detection3DArray

            from aga_ros.node import vision

            self._vision = vision.VisionMessages(ros)
            self._add("~detections_2d", Detection2DArray, self._vision.in_2d)
            self._add("~detections_3d", Detection3DArray, self._vision.in_3d)
        self._view = ViewFrame(ros, parameters.view_frame) if parameters.view_frame else None
        self._state = ros.publisher("~state", String, depth=1, latch=True)
        self._is_paused, self._last_header = False, None
        self._lock = threading.RLock()  # a signal's handler may pause in the midst of publishing

    def is_wanted(self) -> bool:
        return not self._is_paused and any(publisher.has_audience for publisher, _ in self._topics)

    def publish(self, outcome: Outcome) -> None:
        with self._lock:
            if self._is_paused:
                return
            self._last_header = header_of(outcome)
            if self._view:
                self._view.follow(outcome)
            for publisher, make in self._topics:
                if publisher.has_audience and (message := make(outcome)) is not None:
                    publisher.publish(message)

    def pause(self, is_paused: bool) -> None:
        """Stops the topics and takes the markers away, or lets the topics go on."""
        with self._lock:
            self._is_paused = is_paused
            if is_paused and self._last_header:
                self._markers.publish(no_markers(self._last_header))

    def announce(self, state: dict[str, Any], perceiver: Perceiver) -> None:
        self._state.publish(String(data=json.dumps(state)))
        if self._vision:
            self._vision.announce(perceiver.gallery.objects(), state["gallery_revision"])

    def _add(
        self, topic: str, kind: Any, make: Callable[[Outcome], Any], depth: int = 1
    ) -> Publisher:
        publisher = self._ros.publisher(topic, kind, depth)
        self._topics.append((publisher, make))
        return publisher


def _objects(outcome: Outcome) -> Any:
    return ObjectArray(header=header_of(outcome), objects=[*map(to_object, outcome.placed)])


def _poses(outcome: Outcome) -> Any:
    return ObjectPoseArray(header=header_of(outcome), poses=to_object_poses(outcome.placed))


def _symmetric_poses(outcome: Outcome) -> Any:
    return SymmetricPoseArray(header=header_of(outcome), poses=to_symmetric_poses(outcome.placed))


def _drawn(outcome: Outcome) -> Any:
    picture = annotated_scene(outcome.scene, outcome.detections)
    return to_image(header_of(outcome, is_3d=False), picture)


def _drawn_small(outcome: Outcome) -> Any:
    jpeg = encode_picture(annotated_scene(outcome.scene, outcome.detections), ".jpg", 80)
    return to_compressed(header_of(outcome, is_3d=False), "rgb8; jpeg compressed bgr8", jpeg)


def _instances(outcome: Outcome) -> Any:
    labels = np.zeros(outcome.scene.picture.rgb.shape[:2], "<u2")
    for number, found in enumerate(outcome.detections, 1):
        labels[found.box.slices][found.region.pixels] = number
    return to_image(header_of(outcome, is_3d=False), labels)


def _clouds(outcome: Outcome) -> list[tuple[Detection, Array]]:
    clouds = []
    for found in outcome.placed:
        if found.position and outcome.rigid:
            points, colours = coloured_points(outcome.scene, found.region)
            clouds.append(
                (found, cloud_rows(outcome.rigid.apply(points), colours, found.track_id or 0))
            )
    return clouds


def _points(outcome: Outcome) -> Any:
    return to_cloud(header_of(outcome), [rows for _, rows in _clouds(outcome)])


def _object_clouds(outcome: Outcome) -> Any:
    header = header_of(outcome)
    clouds = [
        ObjectCloud(object=to_object(found), cloud=to_cloud(header, [rows]))
        for found, rows in _clouds(outcome)
    ]
    return ObjectCloudArray(header=header, clouds=clouds)


def _support_plane(outcome: Outcome) -> Any:
    if not (support := support_in(outcome)):
        return SupportPlane(header=header_of(outcome), coef=np.full(4, np.nan))
    hull = [*map(to_point, support.hull)]
    return SupportPlane(header=header_of(outcome), coef=support.coefficients, hull=hull)
