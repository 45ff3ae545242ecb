"""Keeps a node answering and listening after an exception, which rclpy alone does not."""

from __future__ import annotations

import traceback
from collections.abc import Callable
from typing import Any

from rcl_interfaces.msg import SetParametersResult
from rcl_interfaces.srv import SetParameters, SetParametersAtomically
from rclpy.executors import SingleThreadedExecutor, await_or_execute

_LOG_PERIOD = 10.0  # seconds between reports of unreadable messages, which may come with each frame


class SkippingExecutor(SingleThreadedExecutor):  # type: ignore[misc]
    """Skips a message that cannot be taken, such as one with a field that fails rclpy's checks.

    rclpy would never again wait for that subscription or service, and would leave its whole
    callback group locked. It has no public hook for this. The method below is called in the same
    way from Humble on, and takes None to mean that there was no message.
    """

    def _make_handler(self, entity: Any, node: Any, take: Callable[[Any], Any], *more: Any) -> Any:
        def take_or_skip(ready: Any) -> Any:
            try:
                return take(ready)
            except Exception as error:
                source = getattr(entity, "topic_name", None) or getattr(entity, "srv_name", entity)
                node.get_logger().error(
                    f"skipped an unreadable message on {source}: {error}",
                    throttle_duration_sec=_LOG_PERIOD,
                )
                return None

        return super()._make_handler(entity, node, take_or_skip, *more)


def always_replying(node: Any, callback: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """Wraps a service's callback, so that an exception is logged and the caller gets a refusal."""

    async def answer(request: Any, response: Any) -> Any:
        try:
            return await await_or_execute(callback, request, response)
        except Exception as error:
            node.get_logger().error(traceback.format_exc())
            _refuse(request, response, f"the request failed: {error!r}")
            return response

    return answer


def _refuse(request: Any, response: Any, cause: str) -> None:
    """Writes the cause where the response has room for it. Its `success` is false by default."""
    refusal = SetParametersResult(successful=False, reason=cause)
    if isinstance(response, SetParameters.Response):
        # The parameters before the one that failed have been set, and have their results.
        response.results += [refusal] * (len(request.parameters) - len(response.results))
    elif isinstance(response, SetParametersAtomically.Response):
        response.result = refusal
    elif hasattr(response, "message"):
        response.message = cause
