"""Ends the process when its worker hangs, or is slow to obey a shutdown. roslaunch respawns it."""

from __future__ import annotations

import faulthandler
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import rospy

_SHUTDOWN_SECONDS = 1.0


def exit_soon_after_shutdown() -> None:
    def arm() -> None:
        timer = threading.Timer(_SHUTDOWN_SECONDS, os._exit, [0])
        timer.daemon = True
        timer.start()

    rospy.on_shutdown(arm)


@contextmanager
def watched(seconds: float) -> Iterator[None]:
    """It prints where each thread stands, and exits with 1, even if a library holds the GIL."""
    faulthandler.dump_traceback_later(seconds, exit=True)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()
