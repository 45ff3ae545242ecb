"""Notices that the master has restarted, after which nobody new can find the node."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Mapping
from http.client import HTTPException
from typing import Any

import rosgraph

_PERIOD = 1.0  # seconds


class MasterWatch:
    """Calls `on_restart` once a master answers that does not know the node.

    A master that is only out of reach is waited for: the topics still flow, and a respawned node
    could not start without it. `parameters` are the node's private ones, which a new master is
    given first: roslaunch does not set them again for a respawn.
    """

    def __init__(
        self, node_name: str, parameters: Mapping[str, Any], on_restart: Callable[[], None]
    ) -> None:
        self._name, self._on_restart = node_name, on_restart
        self._master = rosgraph.Master(node_name)
        self._pid = self._master.getPid()
        self.parameters, self.problem = dict(parameters), ""
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        while True:
            time.sleep(_PERIOD)
            try:
                if self._has_restarted():
                    self._restore_parameters()
                    break
                self.problem = ""
            except (OSError, HTTPException, rosgraph.MasterException):
                self.problem = f"no master: nothing answers at {self._master.master_uri}"
        self._on_restart()

    def _has_restarted(self) -> bool:
        """Both are asked: a container's pids repeat, and a late subscription registers the node."""
        try:
            self._master.lookupNode(self._name)
        except rosgraph.MasterError:
            return True
        return bool(self._master.getPid() != self._pid)

    def _restore_parameters(self) -> None:
        for key, value in self.parameters.copy().items():
            if not self._master.hasParam(f"{self._name}/{key}"):
                self._master.setParam(f"{self._name}/{key}", value)
