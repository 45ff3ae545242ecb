#!/usr/bin/env python3
"""Prints where an enrolled object, or what fits a phrase, is: find_object.py NAME [TARGET_FRAME]"""

import sys

import actionlib
import rospy
from aga_ros.msg import FindAction, FindGoal, FindResult

# The node may have to load a network before its own timeout starts to count.
PATIENCE = 120  # seconds


def main(name: str, target_frame: str = "") -> None:
    # The limits are in wall time. ROS's time may stand still, or leap as a bag starts.
    rospy.init_node("find_object", anonymous=True, disable_rostime=True)
    client = actionlib.SimpleActionClient("aga/find", FindAction)
    if not client.wait_for_server(rospy.Duration(30)):
        sys.exit("the aga node is not running")
    client.send_goal(FindGoal(name=name, timeout=5, target_frame=target_frame))
    result = client.wait_for_result(rospy.Duration(PATIENCE)) and client.get_result()
    if not result:
        sys.exit("interrupted" if rospy.is_shutdown() else "the aga node did not answer")
    if result.outcome != FindResult.FOUND:
        sys.exit(f"{result.outcome}: {result.message}")
    print(result.message, file=sys.stderr)
    for found in result.objects:
        at, label = found.position, found.label or name
        print(f"{label} at {at.x:.3f} {at.y:.3f} {at.z:.3f} in {result.header.frame_id}")


if __name__ == "__main__":
    main(*rospy.myargv()[1:])
