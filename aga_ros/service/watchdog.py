"""Ends the process when its worker or the tracker's back end hangs, so that the launcher respawns it."""

from __future__ import annotations

import faulthandler
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from aga_ros.errors import FatalError
from aga_ros.service.config import CONFIG


@contextmanager
def watched(seconds: float) -> Iterator[None]:
    """It prints where each thread stands, and exits with 1, even if a library holds the GIL."""
    faulthandler.dump_traceback_later(seconds, exit=True, file=sys.__stderr__ or sys.stderr)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()


@contextmanager
def back_end_watched(busy_seconds: float, limit: float) -> Iterator[None]:
    """Guards an idle wait of the worker, beside which a job has been running for `busy_seconds`.

    No frame waits for that job, so its hanging would otherwise go unnoticed.
    """
    if busy_seconds > limit:
        faulthandler.dump_traceback(sys.__stderr__ or sys.stderr)
        raise FatalError(f"the tracker's back end has hung for {busy_seconds:.0f} s")
    with watched(limit + CONFIG.idle) if busy_seconds else nullcontext():
        yield
