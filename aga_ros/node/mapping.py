"""Binds the map: its latched topic, markers and TF frames, its services, and SLAM's path."""

from __future__ import annotations

import logging
import threading
import time
from typing import Any

from nav_msgs.msg import Path
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from aga_ros import msg, srv
from aga_ros.errors import AgaError, InputError
from aga_ros.io.map_frames import MAP_FRAMES, NO_FRAME
from aga_ros.mapping.keeper import NO_CAMERA_POSE
from aga_ros.mapping.objects import MapObject
from aga_ros.node.conversions import to_compressed
from aga_ros.node.map_messages import map_markers, map_transforms, to_map_object
from aga_ros.node.middleware import Fields, Middleware
from aga_ros.perceiver import Perceiver
from aga_ros.service.config import CONFIG
from aga_ros.service.inbox import Inbox
from aga_ros.service.localising import follow_path
from aga_ros.service.parameters import Parameters

_PERIOD = 0.5  # seconds between two publications, at least
_REST = 30  # times as long as the last one took, so that a large map does not slow the stream

_log = logging.getLogger(__name__)


class Mapping:
    """Publishes from a thread of its own. Its services never wait for a frame."""

    def __init__(
        self, ros: Middleware, perceiver: Perceiver, inbox: Inbox, parameters: Parameters
    ) -> None:
        self._ros, self._perceiver, self._inbox = ros, perceiver, inbox
        self._map, self._parameters, self.is_paused = perceiver.map, parameters, False
        self._topic = ros.publisher("~map", msg.MapObjectArray, latch=True)
        self._markers = ros.publisher("~map_markers", MarkerArray)
        self._tf = ros.publisher("/tf", TFMessage, depth=10) if parameters.tf else None
        self._path: Any = None
        self._revision, self._complaint = -1, ""
        self._objects: list[MapObject] = []
        if parameters.source.path:
            ros.subscribe(parameters.source.path, Path, lambda path: setattr(self, "_path", path))
        ros.serve("~where", srv.Where, self._where)
        ros.serve("~clear_map", srv.ClearMap, self._clear)
        threading.Thread(target=self._run, name="map", daemon=True).start()

    def is_wanted(self) -> bool:
        """Tells whether frames should be processed for the map's sake alone."""
        frame = self._parameters.source.map_frame
        has_audience = self._topic.has_audience or self._markers.has_audience
        is_asked_for = has_audience or frame or self._parameters.map_file
        return bool(is_asked_for and frame != NO_FRAME and not self.is_paused)

    def _run(self) -> None:
        rest, frame_time, frame_at = _PERIOD, 0.0, 0.0
        while not self._ros.is_shut_down:
            started, worked = time.monotonic(), time.thread_time()
            if frame_time != self._map.localisation.now.time:
                frame_time, frame_at = self._map.localisation.now.time, started
            elif started - frame_at > CONFIG.silence:
                self._map.look_away()
            self._follow_path()
            self._publish(rest)
            time.sleep(rest := max(_PERIOD, _REST * (time.thread_time() - worked)))

    def _follow_path(self) -> None:
        path, self._path = self._path, None
        try:
            if path:
                follow_path(self._map, path)
        except InputError as error:
            if self._complaint != str(error):
                self._complaint = str(error)
                _log.error("ignoring %s: %s", self._parameters.source.path, error)

    def _publish(self, period: float) -> None:
        if not (frame := self._map.frame_id):
            return
        if self._revision != (revision := self._map.table.revision):
            self._revision, self._objects = revision, self._map.objects()
            messages = [to_map_object(self._ros, found) for found in self._objects]
            self._topic.publish(msg.MapObjectArray(header=self._header(), objects=messages))
        if self.is_paused:
            return
        if self._markers.has_audience:
            lifetime = self._ros.duration(2 + 4 * period)
            self._markers.publish(map_markers(frame, self._objects, self._now(), lifetime))
        if self._tf and self._tf.has_audience and any(found.label for found in self._objects):
            prefix = f"{self._ros.name.lstrip('/')}_map"
            self._tf.publish(map_transforms(self._header(), prefix, self._objects))

    def _now(self) -> float:
        """Returns the time on the camera's clock, which is not ROS's while an old bag is played."""
        now, last = self._ros.now_ns() / 1e9, self._map.localisation.now.stamp
        return last if last and self._inbox.has_other_clock else now

    def _header(self) -> Any:
        return Header(stamp=self._ros.time(round(self._now() * 1e9)), frame_id=self._map.frame_id)

    def _object_id(self, name: str) -> str | None:
        return self._perceiver.index.named(name).object_id if name else None

    def _where(self, request: Any, _is_cancelled: object) -> Fields:
        try:
            objects = self._map.objects(self._object_id(request.name))
        except AgaError as error:
            return {"message": str(error)}
        if not objects:
            return {"message": self._why_none(request.name), "header": self._header()}
        pictured = objects if request.with_pictures else []
        return {
            "success": True,
            "message": "\n".join(x.summary(self._map.frame_id, self._now()) for x in objects),
            "header": self._header(),
            "objects": [to_map_object(self._ros, found) for found in objects],
            "pictures": [to_compressed(Header(), "jpeg", x.thumbnail.jpeg) for x in pictured],
            "masks": [to_compressed(Header(), "png", x.thumbnail.png) for x in pictured],
        }

    def _why_none(self, name: str) -> str:
        frame = self._parameters.source.map_frame
        if frame == NO_FRAME:
            return "there is no map, since `map_frame` is none"
        if self._map.has_camera_pose or len(self._map.table):
            return f"{name} is not in the map" if name else "the map is empty"
        frames = frame or ", ".join(MAP_FRAMES[:-1]) + f" or {MAP_FRAMES[-1]}"
        idle = "; also, the node is idle until something subscribes or `map_frame` is set"
        hint = idle * (not self._inbox.is_wanted())
        return f"{NO_CAMERA_POSE}: TF must connect the camera with {frames}{hint}"

    def _clear(self, request: Any, _is_cancelled: object) -> Fields:
        if self._parameters.read_only:
            return {"message": "the node is read-only, so its map cannot be cleared"}
        try:
            count = self._inbox.call(lambda: self._perceiver.clear_map(request.name or None))
        except AgaError as error:
            return {"message": str(error)}
        return {"success": True, "message": f"removed {count} entries"}
