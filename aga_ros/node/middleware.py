"""What the node and its clients ask of ROS. A name that starts with "~" is under the node's."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Dict, Protocol

from aga_ros.errors import InputError

Fields = Dict[str, Any]  # of a request, a reply, a goal or its result

CALL_SECONDS = 120.0  # twice the node's default watchdog, so that a request can wait for another


class CallTimeoutError(InputError):
    def __init__(self, service: str, limit: float) -> None:
        super().__init__(f"the node did not answer {service} within {limit:g} s")


class Publisher(Protocol):
    @property
    def has_audience(self) -> bool:
        """On /tf, other aga nodes are none: they listen for themselves, and would never idle."""

    def publish(self, message: Any) -> None:
        """Does nothing once the middleware has shut down."""

    def close(self) -> None: ...


class Goal(Protocol):
    """An accepted goal. Whoever runs it watches `is_cancelled`, and calls `finish`."""

    request: Any

    @property
    def is_cancelled(self) -> bool: ...

    def report(self, feedback: Fields) -> None: ...

    def finish(self, result: Fields, has_succeeded: bool, text: str) -> None:
        """A cancelled goal gets an empty result."""


class SentGoal(Protocol):
    def result(self, timeout: float) -> Any:
        """None if the goal has not ended by then."""

    def cancel(self) -> None: ...


class Middleware(Protocol):
    """One node of the graph. `name` is absolute."""

    name: str

    @property
    def is_shut_down(self) -> bool: ...

    def now_ns(self) -> int:
        """By ROS's clock, which may be simulated."""

    def time(self, nanoseconds: int) -> Any: ...

    def duration(self, seconds: float) -> Any: ...

    def publisher(
        self, topic: str, kind: Any, depth: int = 1, latch: bool = False, is_lossy: bool = False
    ) -> Publisher:
        """`is_lossy` asks for best effort, where there is such a thing."""

    def subscribe(
        self,
        topic: str,
        kind: Any,
        hear: Callable[[Any], object],
        depth: int | None = 1,
        is_camera: bool = False,
        latch: bool = False,
    ) -> Callable[[], None]:
        """Returns what ends the subscription. With no `depth`, it is as deep as will do for TF."""

    def serve(
        self, name: str, kind: Any, handle: Callable[[Any, Callable[[], bool]], Fields]
    ) -> None:
        """The handler runs in a thread of its own, and can ask whether its caller has left.

        If it raises, the caller still gets an answer: an error on ROS 1, and a refusal on ROS 2.
        """

    def serve_goals(self, name: str, action: str, execute: Callable[[Goal], None]) -> None:
        """Runs one goal of an action of aga_ros at a time, in a thread. A new one cancels it."""

    def topics(self) -> Mapping[str, str]:
        """Returns the published topics' types, such as sensor_msgs/Image."""

    def published_type(self, topic: str) -> str:
        """Returns the type that a topic is published with, or "" if it has no publisher yet."""

    def wait_for_service(self, name: str, kind: Any, timeout: float) -> bool: ...

    def call(self, name: str, kind: Any, limit: float = CALL_SECONDS, /, **request: Any) -> Any:
        """Calls a service. Raises InputError if no answer comes within `limit` seconds."""

    def send_goal(self, name: str, action: str, /, **goal: Any) -> SentGoal: ...

    def close(self) -> None: ...


class Host(Middleware, Protocol):
    """The perception node's own middleware."""

    @property
    def problem(self) -> str:
        """What is wrong with the graph, if anything is."""

    def on_shutdown(self, leave: Callable[[], None]) -> None: ...

    def set_parameter(self, name: str, value: Any) -> None: ...

    def offer_settings(
        self, current: Callable[[], Fields], adjust: Callable[[Fields], None]
    ) -> None:
        """Lets users change these while it runs. `adjust` refuses by an InputError."""


class Graph(Protocol):
    """A private graph on this machine, for a `with` block. What its programs print is in `log`."""

    log: Path

    def __enter__(self) -> Graph: ...

    def __exit__(self, *_: object) -> None: ...

    def start_node(self, **parameters: object) -> Any:
        """Returns the process that `stop` takes. A parameter may be the node's `name`."""

    def pid_of(self, process: Any, name: str) -> int:
        """Returns the id of the node's own process."""

    def stop(self, *processes: Any) -> None: ...
