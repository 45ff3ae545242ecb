#!/usr/bin/env python3
"""Prints where an enrolled object, or what fits a phrase, is: find_object.py NAME [TARGET_FRAME]"""

import sys

import rclpy
from aga_ros.action import Find
from rclpy.action import ActionClient
from rclpy.utilities import remove_ros_args


def main(name: str, target_frame: str = "") -> None:
    rclpy.init()
    node = rclpy.create_node("find_object")
    client = ActionClient(node, Find, "aga/find")
    if not client.wait_for_server(30):
        sys.exit("the aga node is not running")
    sent = client.send_goal_async(Find.Goal(name=name, timeout=5.0, target_frame=target_frame))
    rclpy.spin_until_future_complete(node, sent)
    ended = sent.result().get_result_async()
    rclpy.spin_until_future_complete(node, ended)
    result = ended.result().result
    if result.outcome != Find.Result.FOUND:
        sys.exit(f"{result.outcome}: {result.message}")
    print(result.message, file=sys.stderr)
    for found in result.objects:
        at, label = found.position, found.label or name
        print(f"{label} at {at.x:.3f} {at.y:.3f} {at.z:.3f} in {result.header.frame_id}")


if __name__ == "__main__":
    main(*remove_ros_args()[1:])
