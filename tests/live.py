"""A node and a camera, on whichever ROS is sourced."""

import threading
import time
from itertools import count

import numpy as np
from aga_ros.msg import ObjectArray
from diagnostic_msgs.msg import DiagnosticArray
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from support import START_NS, demo_records, wait_until
from tf2_msgs.msg import TFMessage

from aga_ros import srv
from aga_ros.node.conversions import to_image, to_pose
from aga_ros.node.tf_frames import tf_message

NUMBERS = count()


class Node:
    """It runs in a namespace of its own."""

    def __init__(self, graph, ros, parameters):
        self._graph, self.ros, self._ends = graph, ros, []
        self.name = f"/robot{next(NUMBERS)}/aga"
        defaults = {"name": self.name[1:], "stereo": "/stereo", "image": "image_rect"}
        self.process = graph.start_node(**{**defaults, **parameters})
        self.arrays = self.listen("objects", ObjectArray)
        self._reports = self.listen("/diagnostics", DiagnosticArray)

    def __enter__(self):
        assert self.ros.wait_for_service(f"{self.name}/reject", srv.Enroll, 90)
        return self

    def __exit__(self, *_):
        for end in self._ends:
            end()
        self._graph.stop(self.process)

    def listen(self, topic, kind, **options):
        heard, name = [], topic if topic[0] == "/" else f"{self.name}/{topic}"
        self._ends.append(self.ros.subscribe(name, kind, heard.append, None, **options))
        return heard

    def call(self, service, kind, **request):
        return self.ros.call(f"{self.name}/{service}", kind, **request)

    def find(self, name, action="Find", timeout=30.0, **goal):
        topic = f"{self.name}/{'find' if action == 'Find' else 'find_pose'}"
        return self.ros.send_goal(topic, action, name=name, timeout=timeout, **goal)

    def next_objects(self):
        seen = len(self.arrays)
        return wait_until(lambda: self.arrays[seen + 1 :])[0].objects

    def await_status(self, text):
        seen = len(self._reports)
        wait_until(
            lambda: any(
                status.name.startswith(self.name[1:]) and text in status.message
                for report in self._reports[seen:]
                for status in report.status
            )
        )


class Camera:
    """Publishes one stereo frame at 10 Hz, with `odom` 1 m behind it.

    With `loop`, it also gives the clock, which goes back after so many frames.
    """

    def __init__(self, ros, frame, is_lossy=False, loop=0):
        self._ros, self._loop, self._stopped = ros, loop, threading.Event()
        self._topics = [
            ros.publisher(f"/stereo/{side}/{name}", kind, 2, is_lossy=is_lossy)
            for name, kind in (("camera_info", CameraInfo), ("image_rect", Image))
            for side in ("left", "right")
        ]
        self._topics += [ros.publisher("/tf", TFMessage, 10), ros.publisher("/clock", Clock)]
        self._pictures = [np.ascontiguousarray(rgb) for rgb in (frame.rgb, frame.right)]
        self._thread = threading.Thread(target=self._publish)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        if not self._stopped.is_set():
            self._stopped.set()
            self._thread.join()
            for topic in self._topics:
                topic.close()

    def _publish(self):
        projection, field = demo_records(1)[0][1].P, "P" if hasattr(CameraInfo, "P") else "p"
        for number in count():
            now = START_NS + number % self._loop * 10**8 if self._loop else time.time_ns()
            header = Header(stamp=self._ros.time(now), frame_id="camera")
            base = Header(stamp=header.stamp, frame_id="odom")
            messages = [
                *(
                    CameraInfo(header=header, **{field: projection + np.eye(12)[3] * x})
                    for x in (0, -48)
                ),
                *(to_image(header, rgb) for rgb in self._pictures),
                tf_message(base, {"camera": to_pose((0, 0, 1))}),
                *[Clock(clock=header.stamp)] * bool(self._loop),
            ]
            for topic, message in zip(self._topics, messages):
                topic.publish(message)
            if self._stopped.wait(0.1):
                return
