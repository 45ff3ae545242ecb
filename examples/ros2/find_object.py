#!/usr/bin/env python3
"""Prints where an enrolled object, or what fits a phrase, is: find_object.py NAME [TARGET_FRAME]"""

import sys
from typing import Any

import rclpy
from aga_ros.action import Find
from rclpy.action import ActionClient
from rclpy.utilities import remove_ros_args

# The node may have to load a network before its own timeout starts to count.
PATIENCE = 120.0  # seconds


def answer(node: Any, future: Any) -> Any:
    rclpy.spin_until_future_complete(node, future, timeout_sec=PATIENCE)
    if not future.done():
        sys.exit("the aga node did not answer")
    return future.result()


def main(name: str, target_frame: str = "") -> None:
    rclpy.init()
    node = rclpy.create_node("find_object")
    client = ActionClient(node, Find, "aga/find")
    if not client.wait_for_server(30):
        sys.exit("the aga node is not running")
    sent = client.send_goal_async(Find.Goal(name=name, timeout=5.0, target_frame=target_frame))
    result = answer(node, answer(node, sent).get_result_async()).result
    if result.outcome != Find.Result.FOUND:
        sys.exit(f"{result.outcome}: {result.message}")
    print(result.message, file=sys.stderr)
    for found in result.objects:
        at, label = found.position, found.label or name
        print(f"{label} at {at.x:.3f} {at.y:.3f} {at.z:.3f} in {result.header.frame_id}")


if __name__ == "__main__":
    main(*remove_ros_args()[1:])
