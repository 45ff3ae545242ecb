"""An action server that outlives a clock that stops or goes back, as a looping bag's does.

There, actionlib's status timer dies, and its simple server refuses goals as older than the last.
"""

from __future__ import annotations

import threading
import time
import traceback
from collections.abc import Callable
from typing import Any

import actionlib
import rospy
from actionlib_msgs.msg import GoalStatus

from aga_ros.node.middleware import Fields, Goal

_STATUS_PERIOD = 0.2  # seconds


class _Goal:
    def __init__(self, handle: Any, server: Any) -> None:
        self._handle, self._server, self.request = handle, server, handle.get_goal()

    @property
    def is_cancelled(self) -> bool:
        return self._handle.get_goal_status().status == GoalStatus.PREEMPTING

    def cancel(self) -> None:
        self._handle.set_cancel_requested()

    def report(self, feedback: Fields) -> None:
        self._handle.publish_feedback(type(self._server.ActionFeedback().feedback)(**feedback))

    def finish(self, result: Fields, has_succeeded: bool, text: str) -> None:
        if self.is_cancelled:
            self._handle.set_canceled()
        elif has_succeeded:
            self._handle.set_succeeded(self._server.ActionResultType(**result), text)
        else:
            self._handle.set_aborted(self._server.ActionResultType(**result), text)


class SingleGoalServer(actionlib.ActionServer):  # type: ignore[misc]
    """Runs one goal at a time, in a thread. A new goal cancels the last."""

    # Whatever the parameters say, so that actionlib starts no timer on ROS's clock.
    status_frequency = property(lambda _: 0.0, lambda _, frequency: None)

    def __init__(self, name: str, action: Any, execute: Callable[[Goal], None]) -> None:
        super().__init__(name, action, self._accept, auto_start=False)
        self._execute, self._executing = execute, threading.Lock()
        self._newest: _Goal | None = None
        self._now = rospy.Time()

    def start(self) -> None:
        super().start()
        threading.Thread(target=self._publish_forever, daemon=True).start()

    def internal_goal_callback(self, goal: Any) -> None:
        self._follow_clock()
        super().internal_goal_callback(goal)

    def _accept(self, handle: Any) -> None:
        if self._newest:
            self._newest.cancel()
        handle.set_accepted()
        self._newest = _Goal(handle, self)
        threading.Thread(target=self._run, args=[self._newest], daemon=True).start()

    def _run(self, goal: Goal) -> None:
        with self._executing:
            try:
                self._execute(goal)
            except Exception as error:  # a client waits for an end to its goal
                if not rospy.is_shutdown():
                    rospy.logerr("%s", traceback.format_exc())
                    goal.finish({}, False, repr(error))

    def _publish_forever(self) -> None:
        while not rospy.is_shutdown():
            self._follow_clock()
            try:
                self.publish_status()
            except rospy.ROSException:  # shut down meanwhile
                return
            time.sleep(_STATUS_PERIOD)

    def _follow_clock(self) -> None:
        """Brings the times that actionlib keeps back with the clock."""
        with self.lock:
            before, self._now = self._now, rospy.Time.now()
            if self._now < before:
                self.last_cancel = rospy.Time()
                for tracker in self.status_list:
                    tracker.handle_destruction_time = min(
                        tracker.handle_destruction_time, self._now
                    )
