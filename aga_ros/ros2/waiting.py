"""Between threads and rclpy's futures."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

from rclpy.task import Future


def in_thread(executor: Any, work: Callable[[], Any]) -> Any:
    """Returns a future that a callback can await, while the executor serves the others."""
    future = Future(executor=executor)

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:  # raised again by the await
            future.set_exception(error)
        executor.wake()

    threading.Thread(target=run, daemon=True).start()
    return future


def result_of(future: Any, timeout: float) -> Any:
    """Waits outside the executor's thread. None if it is not done by then."""
    done = threading.Event()
    future.add_done_callback(lambda _: done.set())
    return future.result() if future.done() or done.wait(timeout) else None
