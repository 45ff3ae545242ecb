"""An action server that runs one goal at a time."""

from __future__ import annotations

import threading
import traceback
from collections.abc import Callable
from typing import Any

from rclpy.action import ActionServer, CancelResponse

from aga_ros.node.middleware import Fields, Goal
from aga_ros.ros2.waiting import in_thread


class _Goal:
    def __init__(self, handle: Any, kind: Any) -> None:
        self._handle, self._kind, self.request = handle, kind, handle.request
        self.is_replaced, self.has_succeeded, self.result = False, False, kind.Result()

    @property
    def is_cancelled(self) -> bool:
        return self.is_replaced or bool(self._handle.is_cancel_requested)

    def report(self, feedback: Fields) -> None:
        self._handle.publish_feedback(self._kind.Feedback(**feedback))

    def finish(self, result: Fields, has_succeeded: bool, text: str) -> None:
        if not self.is_cancelled:
            self.result, self.has_succeeded = self._kind.Result(**result), has_succeeded


class SingleGoalServer:
    """A goal that a new one replaces is aborted: in ROS 2, only its client can cancel it."""

    def __init__(
        self, node: Any, name: str, kind: Any, execute: Callable[[Goal], None], group: Any
    ) -> None:
        self._node, self._kind, self._execute = node, kind, execute
        self._newest: _Goal | None = None
        self._executing = threading.Lock()
        ActionServer(
            node,
            kind,
            name,
            execute_callback=self._accepted,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            callback_group=group,
        )

    async def _accepted(self, handle: Any) -> Any:
        if self._newest:
            self._newest.is_replaced = True
        self._newest = goal = _Goal(handle, self._kind)
        await in_thread(self._node.executor, lambda: self._run(goal))
        if handle.is_cancel_requested:
            handle.canceled()
        elif goal.has_succeeded:
            handle.succeed()
        else:
            handle.abort()
        return goal.result

    def _run(self, goal: _Goal) -> None:
        with self._executing:
            try:
                self._execute(goal)
            except Exception as error:  # a client waits for an end to its goal
                self._node.get_logger().error(traceback.format_exc())
                goal.finish({"message": repr(error)}, False, "")
