"""Starts `aga`. An expected failure is one line and a non-zero exit, and Ctrl-C is quiet."""

from __future__ import annotations

import os
import signal
import sys
from typing import Any

from aga_ros.errors import AgaError

_INTERRUPTED = 128 + signal.SIGINT


def __getattr__(name: str) -> Any:
    """Imports `aga`, the group of commands, on first use: that takes long enough for a Ctrl-C."""
    if name != "aga":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from aga_ros.cli.commands import aga

    return aga


def main() -> None:
    # A background job ignores Ctrl-C, and must go on doing so.
    hears = signal.getsignal(signal.SIGINT) is not signal.SIG_IGN
    end_at_once = signal.SIG_DFL if hears else signal.SIG_IGN
    was_interrupted = False

    def unwind(*_: object) -> None:
        nonlocal was_interrupted
        was_interrupted = True
        signal.signal(signal.SIGINT, end_at_once)
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, end_at_once)  # there is nothing to clean up yet
    # A video that cannot be read or written is reported once, as an error.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    import logging

    import click

    from aga_ros.cli.commands import aga

    logging.basicConfig(format="%(message)s")
    logging.getLogger("aga_ros").setLevel(logging.INFO)
    # The commands name the runtime once they have succeeded, so that an error stands alone.
    logging.getLogger("aga_ros.networks.runtime").setLevel(logging.WARNING)
    try:
        signal.signal(signal.SIGINT, unwind if hears else end_at_once)
        status = aga(prog_name="aga", standalone_mode=False)
    except BaseException as error:
        # A library may have turned the interruption into an error of its own.
        if was_interrupted or isinstance(error, click.Abort):
            status = _INTERRUPTED
        elif isinstance(error, click.ClickException):
            error.show()
            status = error.exit_code
        elif isinstance(error, (AgaError, OSError)):
            status = f"error: {error}"
        else:
            raise
    signal.signal(signal.SIGINT, end_at_once)
    sys.exit(status)
