"""Follows /tf, but only once a transform is needed: on a busy robot that costs CPU time."""

from __future__ import annotations

import threading

import rospy
from tf2_msgs.msg import TFMessage

from aga_ros.io.transforms import Transforms


class Listener:
    def __init__(self) -> None:
        self._transforms, self._lock = Transforms(), threading.Lock()
        self.is_listening = False

    def transforms(self) -> Transforms:
        with self._lock:
            if not self.is_listening:
                self.is_listening = True
                for topic, is_static in (("/tf", False), ("/tf_static", True)):
                    rospy.Subscriber(
                        topic, TFMessage, self._transforms.add, is_static, tcp_nodelay=True
                    )
        return self._transforms
