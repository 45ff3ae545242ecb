#!/usr/bin/python3
"""A user's client. It runs on the system's Python, which has ROS but none of our dependencies."""

import json
import queue
import unittest
from pathlib import Path

import rospy
import rostest
from aga_ros.msg import ObjectArray
from aga_ros.srv import Enroll, Forget, List

TRUTH = Path(__file__).resolve().parents[2] / "demo/truth.jsonl"
START = rospy.Time(1_700_000_000)


class Replay(unittest.TestCase):
    def test_an_object_enrolled_while_the_bag_loops_is_recognised_until_it_is_forgotten(self):
        truths = [json.loads(line)["power_drill"] for line in TRUTH.read_text().splitlines()]
        arrays = queue.Queue()
        rospy.init_node("replay_test")
        rospy.wait_for_service("/aga/enroll", 60)
        rospy.Subscriber("/aga/objects", ObjectArray, arrays.put)

        def truth_of(header):
            return truths[round((header.stamp - START).to_sec() * 10)]

        def next_arrays(count):
            with arrays.mutex:
                arrays.queue.clear()
            return [arrays.get(timeout=30) for _ in range(count + 2)][2:]

        (shown,) = next_arrays(1)
        self.assertEqual(shown.header.frame_id, "left_optical")
        request = Enroll._request_class(name="drill", prompt="box", stamp=shown.header.stamp)
        box = request.box
        box.x_offset, box.y_offset, box.width, box.height = truth_of(shown.header)["box"]
        reply = rospy.ServiceProxy("/aga/enroll", Enroll)(request)
        self.assertTrue(reply.success, reply.message)
        self.assertEqual(
            [entry.name for entry in rospy.ServiceProxy("/aga/list", List)().objects], ["drill"]
        )

        drills = [
            (array.header, found)
            for array in next_arrays(20)
            for found in array.objects
            if found.label
        ]
        self.assertGreaterEqual(len(drills), 16)
        for header, drill in drills:
            self.assertEqual(drill.object_id, reply.object.object_id)
            self.assertAlmostEqual(drill.depth, truth_of(header)["depth"], delta=0.03)

        self.assertTrue(rospy.ServiceProxy("/aga/forget", Forget)("drill").success)
        self.assertEqual({found.label for array in next_arrays(3) for found in array.objects}, {""})


if __name__ == "__main__":
    rostest.rosrun("aga_ros", "replay", Replay)
