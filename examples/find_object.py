#!/usr/bin/env python3
"""Prints where an enrolled object, or what fits a phrase, is: find_object.py NAME [TARGET_FRAME]"""

import sys

import actionlib
import rospy
from aga_ros.msg import FindAction, FindGoal, FindResult


def main(name: str, target_frame: str = "") -> None:
    rospy.init_node("find_object", anonymous=True)
    # A service is waited for in wall time. ROS's time may stand still, or leap as a bag starts.
    try:
        rospy.wait_for_service("aga/list", timeout=30)
    except rospy.ROSException:
        sys.exit("the aga node is not running")
    client = actionlib.SimpleActionClient("aga/find", FindAction)
    client.wait_for_server()
    client.send_goal_and_wait(FindGoal(name=name, timeout=5, target_frame=target_frame))
    result = client.get_result()
    if result is None:
        sys.exit("interrupted")
    if result.outcome != FindResult.FOUND:
        sys.exit(f"{result.outcome}: {result.message}")
    print(result.message, file=sys.stderr)
    for found in result.objects:
        at, label = found.position, found.label or name
        print(f"{label} at {at.x:.3f} {at.y:.3f} {at.z:.3f} in {result.header.frame_id}")


if __name__ == "__main__":
    main(*rospy.myargv()[1:])
