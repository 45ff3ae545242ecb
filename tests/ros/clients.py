"""What the tests talk to a node through."""

import threading
import time
from itertools import count

import numpy as np
import rospy
from aga_ros.msg import ObjectArray
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import CameraInfo, Image, RegionOfInterest
from std_msgs.msg import Header
from support import demo_records, wait_until

from aga_ros import srv
from aga_ros.node.conversions import to_image

DEMO_CAMERA = {"stereo": "/stereo", "image": "image_rect_color", "transport": "compressed"}
NAMES = (f"aga{number}" for number in count())


def roi(box):
    return RegionOfInterest(x_offset=box[0], y_offset=box[1], width=box[2], height=box[3])


class Client:
    def __init__(self, graph, folder, file="aga.launch", namespace="", listens=True, **arguments):
        arguments = {"name": next(NAMES), "respawn": "false", **arguments}
        self.name, self.arrays, self.statuses = (
            f"{namespace}/{arguments['name']}".lstrip("/"),
            [],
            [],
        )
        words = [f"{key}:={value}" for key, value in arguments.items()]
        environment = "env", f"ROS_NAMESPACE=/{namespace}", "PYTHONUNBUFFERED=1"
        launch = *environment, "roslaunch", "--skip-log-check", "aga_ros"
        self.launcher = graph.start(*launch, file, *words, folder=folder)
        self.subscribers = [
            rospy.Subscriber(
                "/diagnostics", DiagnosticArray, lambda report: self.statuses.extend(report.status)
            ),
        ]
        if listens:
            self.listen("objects", ObjectArray, self.arrays)

    def listen(self, topic, kind, heard=None):
        heard, name = (
            [] if heard is None else heard,
            topic if topic[0] == "/" else f"/{self.name}/{topic}",
        )
        self.subscribers.append(rospy.Subscriber(name, kind, heard.append))
        return heard

    def ready(self):
        rospy.wait_for_service(f"/{self.name}/enroll", 60)
        wait_until(self.subscribers[-1].get_num_connections)
        return self

    def call(self, service, **request):
        kind = getattr(srv, service.replace("reject", "enroll").title().replace("_", ""))
        return rospy.ServiceProxy(f"/{self.name}/{service}", kind)(**request)

    def next_objects(self):
        seen = len(self.arrays)
        return wait_until(lambda: self.arrays[seen + 1 :])[0].objects

    def values(self):
        seen = len(self.statuses)
        own = wait_until(
            lambda: [
                status for status in self.statuses[seen:] if status.name.startswith(f"{self.name}:")
            ]
        )
        return {value.key: value.value for value in own[-1].values}

    def status(self, text):
        return wait_until(
            lambda: [
                status
                for status in self.statuses
                if status.name.startswith(f"{self.name}:") and text in status.message
            ]
        )[-1]


class StillCamera:
    """Publishes one stereo frame at 10 Hz, with current stamps, while it `is_on`."""

    def __init__(self, frame, namespace="/stereo"):
        info = demo_records(1)[0][1]
        self.pictures, self.is_on, self._is_open = (frame.rgb, frame.right), True, True
        self._topics = []
        for side, shift in (("left", 0), ("right", -48)):
            latched = rospy.Publisher(
                f"{namespace}/{side}/camera_info", CameraInfo, queue_size=1, latch=True
            )
            latched.publish(CameraInfo(P=info.P + np.eye(12)[3] * shift))
            self._topics += [
                latched,
                rospy.Publisher(f"{namespace}/{side}/image_rect", Image, queue_size=1),
            ]
        self._thread = threading.Thread(target=self._publish)
        self._thread.start()

    def _publish(self):
        while self._is_open:
            now = rospy.Time.now()
            for topic, rgb in zip(self._topics[1::2], self.pictures if self.is_on else ()):
                topic.publish(to_image(Header(0, now, "camera"), np.ascontiguousarray(rgb)))
            time.sleep(0.1)

    def close(self):
        self._is_open = False
        self._thread.join()
        for topic in self._topics:
            topic.unregister()
