"""The middleware on rclpy. One thread spins, and whatever may wait gets a thread of its own."""

from __future__ import annotations

import os
import threading
import time
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import rclpy
from rclpy.action import ActionClient
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.duration import Duration
from rclpy.node import Node, NodeNameNonExistentError
from rclpy.signals import SignalHandlerOptions
from rclpy.time import Time

import aga_ros.action as actions
from aga_ros.errors import InputError
from aga_ros.node.middleware import CALL_SECONDS, CallTimeoutError, Fields, Goal
from aga_ros.ros2.action_server import SingleGoalServer
from aga_ros.ros2.failures import SkippingExecutor, always_replying
from aga_ros.ros2.qos import Subscription, profile
from aga_ros.ros2.waiting import in_thread, result_of

_DISCOVERY = 7.0  # seconds: a process announces itself every 3, and an announcement can be lost
_CONNECTING = 30.0  # seconds
_GRAPH_PERIOD = 0.25  # seconds between looks at who publishes and who listens
_TF_DEPTH = 100


def join(name: str) -> Rclpy:
    """Joins the graph as a client, on the wall clock."""
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    return Rclpy(Node(f"{name}_{os.getpid()}"))


class Rclpy:
    def __init__(self, node: Any) -> None:
        self.node, self.name = node, str(node.get_fully_qualified_name())
        self.is_shut_down, self._joined_at = False, time.monotonic()
        self._executor, self._group = SkippingExecutor(), ReentrantCallbackGroup()
        self._clients: dict[str, Any] = {}
        self._watchers: list[Callable[[], None]] = []
        node.create_timer(_GRAPH_PERIOD, self._watch, clock=Clock(clock_type=ClockType.STEADY_TIME))
        for service in node.services:  # rclpy's own, for the parameters
            service.callback = always_replying(node, service.callback)
        self._executor.add_node(node)
        self._spinner = threading.Thread(target=self._spin, daemon=True)
        self._spinner.start()

    def now_ns(self) -> int:
        return int(self.node.get_clock().now().nanoseconds)

    def time(self, nanoseconds: int) -> Any:
        return Time(nanoseconds=nanoseconds).to_msg()

    def duration(self, seconds: float) -> Any:
        return Duration(seconds=seconds).to_msg()

    def publisher(
        self, topic: str, kind: Any, depth: int = 1, latch: bool = False, is_lossy: bool = False
    ) -> _Publisher:
        qos = profile(depth, not is_lossy, latch)
        return _Publisher(self, self.node.create_publisher(kind, _named(topic), qos))

    def subscribe(
        self,
        topic: str,
        kind: Any,
        hear: Callable[[Any], object],
        depth: int | None = 1,
        is_camera: bool = False,
        latch: bool = False,
    ) -> Callable[[], None]:
        subscription = Subscription(self.node, _named(topic), kind, hear, depth or _TF_DEPTH, latch)
        if is_camera:
            self._watchers.append(subscription.match_publishers)
        return subscription.close

    def serve(
        self, name: str, kind: Any, handle: Callable[[Any, Callable[[], bool]], Fields]
    ) -> None:
        async def answer(request: Any, _: object) -> Any:
            has_left = self._caller_check(self.node.resolve_service_name(_named(name)))
            return await in_thread(
                self._executor, lambda: kind.Response(**handle(request, has_left))
            )

        self.node.create_service(
            kind, _named(name), always_replying(self.node, answer), callback_group=self._group
        )

    def serve_goals(self, name: str, action: str, execute: Callable[[Goal], None]) -> None:
        SingleGoalServer(self.node, _named(name), getattr(actions, action), execute, self._group)

    def topics(self) -> Mapping[str, str]:
        time.sleep(max(self._joined_at + _DISCOVERY - time.monotonic(), 0))
        return {
            topic: kinds[0].replace("/msg/", "/")
            for topic, kinds in self.node.get_topic_names_and_types()
            if self.node.count_publishers(topic)
        }

    def published_type(self, topic: str) -> str:
        ends = self.node.get_publishers_info_by_topic(topic)
        return str(ends[0].topic_type).replace("/msg/", "/") if ends else ""

    def wait_for_service(self, name: str, kind: Any, timeout: float) -> bool:
        if name not in self._clients:
            self._clients[name] = self.node.create_client(kind, name)
        return bool(self._clients[name].wait_for_service(timeout))

    def call(self, name: str, kind: Any, limit: float = CALL_SECONDS, /, **request: Any) -> Any:
        if self.wait_for_service(name, kind, _CONNECTING):
            client = self._clients[name]
            reply = client.call_async(kind.Request(**request))
            deadline = time.monotonic() + limit
            while not reply.done() and client.service_is_ready():
                if (left := deadline - time.monotonic()) <= 0:
                    client.remove_pending_request(reply)
                    raise CallTimeoutError(name, limit)
                result_of(reply, min(left, 1))
            if reply.done():
                return reply.result()
        raise InputError(f"the node did not answer: nothing offers {name}")

    def send_goal(self, name: str, action: str, /, **goal: Any) -> _SentGoal:
        kind = getattr(actions, action)
        if name not in self._clients:
            self._clients[name] = ActionClient(self.node, kind, name)
        client = self._clients[name]
        if not client.wait_for_server(_CONNECTING):
            raise InputError(f"no node offers {name}; is it running?")
        sent = _request(self._executor, partial(client.send_goal_async, kind.Goal(**goal)))
        if not (handle := result_of(sent, _CONNECTING)):
            raise CallTimeoutError(name, _CONNECTING)
        return _SentGoal(self._executor, handle)

    def close(self) -> None:
        self.is_shut_down = True
        self._executor.wake()
        self._spinner.join()
        self.node.destroy_node()
        rclpy.shutdown()

    def offers(self, node: tuple[str, str], ending: str, lister: str = "service") -> bool:
        """Whether a node, by name and namespace, has a service or a client whose name ends so."""
        if not node[1].startswith("/"):
            # This is the placeholder for a plain DDS program, or for a node that is not discovered
            # yet. rclpy raises if it is asked about one.
            return False
        with suppress(NodeNameNonExistentError):
            listed = getattr(self.node, f"get_{lister}_names_and_types_by_node")(*node)
            return any(name.endswith(ending) for name, _ in listed)
        return False

    def _caller_check(self, service: str) -> Callable[[], bool]:
        """A service cannot be cancelled and does not know its caller, but all may have gone."""
        was_seen = False

        def has_left() -> bool:
            nonlocal was_seen
            nodes = self.node.get_node_names_and_namespaces()
            is_seen = any(self.offers(node, service, "client") for node in nodes)
            was_seen = was_seen or is_seen
            return was_seen and not is_seen

        return has_left

    def _spin(self) -> None:
        while not self.is_shut_down:
            try:
                self._executor.spin_once()
            except Exception:  # one bad message must not leave the node deaf
                self.node.get_logger().error(traceback.format_exc())

    def _watch(self) -> None:
        for watcher in self._watchers[:]:
            watcher()


class _Publisher:
    def __init__(self, ros: Rclpy, publisher: Any) -> None:
        self._ros, self._publisher = ros, publisher
        self._heard = (-_GRAPH_PERIOD, False)  # when it was asked, and the answer

    @cached_property
    def _is_tf(self) -> bool:
        return bool(self._publisher.topic_name == self._ros.node.resolve_topic_name("/tf"))

    @property
    def has_audience(self) -> bool:
        if self._ros.is_shut_down or not self._publisher.get_subscription_count():
            return False
        if self._is_tf and time.monotonic() - self._heard[0] > _GRAPH_PERIOD:
            ends = self._ros.node.get_subscriptions_info_by_topic(self._publisher.topic_name)
            nodes = ((end.node_name, end.node_namespace) for end in ends)
            self._heard = (
                time.monotonic(),
                not all(self._ros.offers(node, "/enroll_turning") for node in nodes),
            )
        return self._heard[1] or not self._is_tf

    def publish(self, message: Any) -> None:
        if not self._ros.is_shut_down:
            self._publisher.publish(message)

    def close(self) -> None:
        self._ros.node.destroy_publisher(self._publisher)


class _SentGoal:
    def __init__(self, executor: Any, handle: Any) -> None:
        self._executor, self._handle = executor, handle
        self._ended = _request(executor, handle.get_result_async)

    def result(self, timeout: float) -> Any:
        reply = result_of(self._ended, timeout)
        return reply and reply.result

    def cancel(self) -> None:
        _request(self._executor, self._handle.cancel_goal_async)


def _request(executor: Any, send: Callable[[], Any]) -> Any:
    """Sends a request of an action client from the executor's thread, and returns its future.

    Up to Jazzy, rclpy notes such a request only after sending it, and holds no lock meanwhile. If
    another thread sent it, the executor could get the answer first, and would drop it.
    """
    if (future := result_of(executor.create_task(send), _CONNECTING)) is None:
        raise InputError("the request was not sent, because this client has stopped spinning")
    return future


def _named(name: str) -> str:
    return name.replace("~", "~/", 1) if name.startswith("~") else name
