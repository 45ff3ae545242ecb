"""Tells a service whether its caller still waits: ROS 1 has no way to cancel a call."""

from __future__ import annotations

import select
import socket
import threading
from collections.abc import Callable
from typing import Any

import rosgraph
import rospy


class Caller:
    """A killed client's connection closes. After Ctrl-C, a rospy client's stays open, but its node
    leaves the graph.
    """

    def __init__(self, connection: socket.socket, name: str) -> None:
        self._connection, self._name = connection, name
        self._was_registered = self._is_registered()

    def has_left(self) -> bool:
        return self._has_hung_up() or (
            self._was_registered is True and self._is_registered() is False
        )

    def _has_hung_up(self) -> bool:
        try:
            is_readable = select.select([self._connection], [], [], 0)[0]
            return bool(is_readable) and not self._connection.recv(1, socket.MSG_PEEK)
        except OSError:
            return True

    def _is_registered(self) -> bool | None:
        """None if the master does not answer."""
        try:
            return bool(rosgraph.Master(rospy.get_name()).lookupNode(self._name))
        except rosgraph.MasterError:
            return False
        except (OSError, rosgraph.MasterFailure):
            return None


class CancellableService(rospy.Service):  # type: ignore[misc]
    """Its handler gets a request, and a function that says whether the caller has given up."""

    def __init__(
        self, name: str, kind: Any, handler: Callable[[Any, Callable[[], bool]], Any]
    ) -> None:
        self._call = call = threading.local()  # rospy gives each connection a thread
        super().__init__(
            name, kind, lambda request: handler(request, Caller(call.socket, call.name).has_left)
        )

    def handle(self, transport: Any, header: dict[str, str]) -> None:
        self._call.socket, self._call.name = transport.socket, header["callerid"]
        super().handle(transport, header)
