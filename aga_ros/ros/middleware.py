"""The middleware on rospy."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import lru_cache
from typing import Any

import actionlib
import rosgraph
import rospy
from sensor_msgs.msg import Image

from aga_ros import msg
from aga_ros.errors import InputError
from aga_ros.node.middleware import CALL_SECONDS, CallTimeoutError, Fields, Goal
from aga_ros.ros.action_server import SingleGoalServer
from aga_ros.ros.callers import CancellableService

# With rospy's 64 KiB default, old images wait in the socket whatever the queue's size. This is
# as much as Linux lets a socket hold.
_BUFFER_BYTES = 6 * 2**20
_LONGEST_TEXT = 2**16
_CONNECTING = 30.0  # seconds


def join(name: str) -> Rospy:
    """Joins the graph as a client, on the wall clock."""
    if not rosgraph.is_master_online():
        raise InputError(f"no ROS master answers at {rosgraph.get_master_uri()}; start roscore")
    rospy.init_node(name, argv=[], anonymous=True, disable_signals=True, disable_rostime=True)
    return Rospy()


class Rospy:
    """For a process that has called `init_node`."""

    def __init__(self) -> None:
        self.name: str = rospy.get_name()
        self._action_clients: dict[str, Any] = {}

    @property
    def is_shut_down(self) -> bool:
        return bool(rospy.is_shutdown())

    def now_ns(self) -> int:
        return int(rospy.Time.now().to_nsec())

    def time(self, nanoseconds: int) -> Any:
        return rospy.Time(*divmod(nanoseconds, 10**9))

    def duration(self, seconds: float) -> Any:
        return rospy.Duration.from_sec(seconds)

    def publisher(
        self, topic: str, kind: Any, depth: int = 1, latch: bool = False, is_lossy: bool = False
    ) -> _Publisher:
        return _Publisher(
            rospy.Publisher(topic, kind, queue_size=depth, latch=latch, tcp_nodelay=True)
        )

    def subscribe(
        self,
        topic: str,
        kind: Any,
        hear: Callable[[Any], object],
        depth: int | None = 1,
        is_camera: bool = False,
        latch: bool = False,
    ) -> Callable[[], None]:
        options = {"buff_size": _BUFFER_BYTES} if is_camera else {}
        kind = _Image if is_camera and kind is Image else kind
        subscriber = rospy.Subscriber(
            topic, kind, hear, queue_size=depth, tcp_nodelay=True, **options
        )
        return subscriber.unregister

    def serve(
        self, name: str, kind: Any, handle: Callable[[Any, Callable[[], bool]], Fields]
    ) -> None:
        CancellableService(name, kind, handle)

    def serve_goals(self, name: str, action: str, execute: Callable[[Goal], None]) -> None:
        SingleGoalServer(name, getattr(msg, f"{action}Action"), execute).start()

    def topics(self) -> Mapping[str, str]:
        return dict(rospy.get_published_topics())

    def published_type(self, topic: str) -> str:
        return self.topics().get(topic, "")

    def wait_for_service(self, name: str, kind: Any, timeout: float) -> bool:
        with suppress(rospy.ROSException):
            rospy.wait_for_service(name, timeout)
            return True
        return False

    def call(self, name: str, kind: Any, limit: float = CALL_SECONDS, /, **request: Any) -> Any:
        reply: Future[Any] = Future()

        def ask() -> None:
            try:
                reply.set_result(rospy.ServiceProxy(name, kind)(**request))
            except Exception as error:
                reply.set_exception(error)

        # rospy's calls have no time limit. A daemon thread does not keep the program from exiting.
        threading.Thread(target=ask, daemon=True).start()
        if not wait([reply], limit).done:
            raise CallTimeoutError(name, limit)
        try:
            return reply.result()
        except rospy.ServiceException as error:
            raise InputError(f"the node did not answer: {error}") from error

    def send_goal(self, name: str, action: str, /, **goal: Any) -> _SentGoal:
        if name not in self._action_clients:
            self._action_clients[name] = actionlib.ActionClient(
                name, getattr(msg, f"{action}Action")
            )
        if not self._action_clients[name].wait_for_server(rospy.Duration(_CONNECTING)):
            raise InputError(f"no node offers {name}; is it running?")
        return _SentGoal(self._action_clients[name], getattr(msg, f"{action}Goal")(**goal))

    def close(self) -> None:
        rospy.signal_shutdown("done")


class _Publisher:
    def __init__(self, publisher: Any) -> None:
        self._publisher, self._is_tf = (
            publisher,
            publisher.resolved_name == rospy.resolve_name("/tf"),
        )

    @property
    def has_audience(self) -> bool:
        connections = self._publisher.impl.connections if self._publisher.impl else ()
        return any(not (self._is_tf and _is_aga_node(one.endpoint_id)) for one in connections)

    def publish(self, message: Any) -> None:
        try:
            self._publisher.publish(message)
        except rospy.ROSException:
            if not rospy.is_shutdown():
                raise

    def close(self) -> None:
        self._publisher.unregister()


class _SentGoal:
    def __init__(self, client: Any, goal: Any) -> None:
        self._ended = threading.Event()
        self._handle = client.send_goal(goal, self._changed)

    def result(self, timeout: float) -> Any:
        return self._handle.get_result() if self._ended.wait(timeout) else None

    def cancel(self) -> None:
        self._handle.cancel()

    def _changed(self, handle: Any) -> None:
        if handle.get_comm_state() == actionlib.CommState.DONE:
            self._ended.set()


@lru_cache(maxsize=256)
def _is_aga_node(name: str) -> bool:
    return name == rospy.get_name() or bool(rospy.has_param(f"{name}/up_frame"))


class _Image(Image):  # type: ignore[misc]
    """Its pixels stay where they were received."""

    def deserialize(self, received: bytes) -> Any:
        return super().deserialize(_Fields(received))


class _Fields:
    """genpy cuts each field out by a slice."""

    def __init__(self, received: bytes) -> None:
        self._view = memoryview(received)

    def __getitem__(self, part: slice) -> bytes | memoryview:
        field = self._view[part]
        return field if len(field) > _LONGEST_TEXT else field.tobytes()
