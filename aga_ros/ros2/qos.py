"""Quality of service: profiles, and subscriptions that suit whatever a camera offers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy


def profile(depth: int, is_reliable: bool, is_latched: bool) -> Any:
    return QoSProfile(
        depth=depth,
        reliability=ReliabilityPolicy.RELIABLE if is_reliable else ReliabilityPolicy.BEST_EFFORT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if is_latched else DurabilityPolicy.VOLATILE,
    )


class Subscription:
    """It starts as a reliable one."""

    def __init__(
        self,
        node: Any,
        topic: str,
        kind: Any,
        hear: Callable[[Any], object],
        depth: int,
        is_latched: bool,
    ) -> None:
        self._node, self._offer = node, (True, is_latched)
        self._create: Callable[[], Any] = lambda: node.create_subscription(
            kind, topic, hear, profile(depth, *self._offer)
        )
        self._subscription = self._create()

    def match_publishers(self) -> None:
        """Best effort hears any publisher, but loses a large image with any one fragment."""
        if self._subscription is None:
            return
        ends = self._node.get_publishers_info_by_topic(self._subscription.topic_name)
        offer = (
            all(end.qos_profile.reliability == ReliabilityPolicy.RELIABLE for end in ends),
            all(end.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL for end in ends),
        )
        if ends and offer != self._offer:
            self.close()
            self._offer = offer
            self._subscription = self._create()

    def close(self) -> None:
        subscription, self._subscription = self._subscription, None
        self._node.destroy_subscription(subscription)
