"""Clicks in RViz and in rqt_image_view, as pixels of the rectified image."""

from __future__ import annotations

from functools import partial
from typing import Any, Callable, Tuple

import numpy as np
import rospy
from geometry_msgs.msg import Point, PointStamped

from aga_ros.errors import InputError
from aga_ros.io.moments import Moment
from aga_ros.io.rig import camera_from_info
from aga_ros.ros.click_waiter import ClickWaiter
from aga_ros.ros.listener import Listener

_TF_PATIENCE = 3.0

Click = Callable[[Moment], Tuple[float, float]]


class Clicks:
    """A click that no request waits for goes to `unasked`, if it came on one of the node's topics.

    Other nodes use RViz's usual clicked_point too, so that one counts only for a waiting request.
    """

    def __init__(self, listener: Listener, unasked: Callable[[Click], None]) -> None:
        self._listener, self._unasked = listener, unasked
        self.waiter: ClickWaiter[Click] = ClickWaiter()
        rospy.Subscriber("~image_annotated_mouse_left", Point, self._in_image, queue_size=1)
        rospy.Subscriber("~clicked_point", PointStamped, self._in_space, True, queue_size=1)
        rospy.Subscriber("clicked_point", PointStamped, self._in_space, False, queue_size=1)

    def _in_image(self, point: Any) -> None:
        self._pass_on(lambda _: (point.x, point.y), is_ours=True)

    def _in_space(self, point: Any, is_ours: bool) -> None:
        self._pass_on(partial(self._projected, point), is_ours)

    def _pass_on(self, click: Click, is_ours: bool) -> None:
        if not self.waiter.offer(click) and is_ours:
            self._unasked(click)

    def _projected(self, clicked: Any, moment: Moment) -> tuple[float, float]:
        camera, problem = camera_from_info(moment.infos, moment.rig.source)
        if camera is None:
            raise InputError(problem)
        frames, at = (clicked.header.frame_id, moment.header.frame_id), clicked.point
        rigid = self._listener.transforms().between(*frames, moment.stamp_ns, _TF_PATIENCE)
        point = rigid.apply(np.array([at.x, at.y, at.z]))
        if not point[2] > 0:
            raise InputError("the clicked point is behind the camera")
        x, y = camera.intrinsics.pixels(point)
        return float(x), float(y)
