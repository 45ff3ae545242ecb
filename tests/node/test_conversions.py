"""Hand-made detections as the generated messages of whichever ROS is sourced."""

from dataclasses import replace
from io import BytesIO
from types import SimpleNamespace

import numpy as np
import pytest
from std_msgs.msg import Header

from aga_ros import Detection, Symmetry, msg
from aga_ros.io.message_types import ros1_types, ros2_types
from aga_ros.node.conversions import to_symmetric_poses
from aga_ros.node.markers import Markers
from aga_ros.records import Region

SEEN = Detection(Region.from_mask(np.ones((4, 4), bool)), label="unposed")
POSE = np.array([[0, -1, 0, 0.1], [1, 0, 0, 0.2], [0, 0, 1, 0.3], [0, 0, 0, 1]])
MUG = replace(SEEN, label="mug", pose=POSE, pose_covariance=np.eye(6), pose_ambiguous=False)
# ROS 2 refuses an integer for a float, and NumPy's integer for Python's.
TURNS = (Symmetry((0, 0, 1), (0.01, 0.02, 0), 0), Symmetry((1, 0, 0), (0, 0, 0.03), np.int64(2)))
CAN = replace(MUG, label="can", pose_ambiguous=True, symmetries=TURNS)
BALL = replace(CAN, symmetries=(TURNS[0], TURNS[1]._replace(order=0)))


def xyz(vector):
    return vector.x, vector.y, vector.z


def read_as_from_a_bag(message):
    name = f"aga_ros/msg/{type(message).__name__}"
    if hasattr(message, "serialize"):
        message.serialize(data := BytesIO())
        return ros1_types().deserialize_ros1(data.getvalue(), name)
    from rclpy.serialization import serialize_message

    return ros2_types().deserialize_cdr(serialize_message(message), name)


def test_each_pose_is_sent_with_its_own_symmetries():
    sent = msg.SymmetricPoseArray(poses=to_symmetric_poses([SEEN, CAN, MUG]))
    can, mug = read_as_from_a_bag(sent).poses
    assert [one.object_pose.object.label for one in (can, mug)] == ["can", "mug"]
    assert can.object_pose.ambiguous and not mug.object_pose.ambiguous and not mug.symmetries
    assert xyz(can.object_pose.pose.pose.position) == (0.1, 0.2, 0.3)
    assert tuple((xyz(one.axis), xyz(one.point), one.order) for one in can.symmetries) == TURNS
    assert can.symmetries[0].order == msg.Symmetry.ANY_ANGLE


@pytest.mark.parametrize(
    ("found", "lines"),
    [(MUG, {"poses": 3}), (CAN, {"poses": 1, "symmetries": 14}), (BALL, {"symmetries": 14})],
)
def test_markers_show_symmetries_and_only_the_known_axes(client, found, lines):
    outcome = SimpleNamespace(synced=SimpleNamespace(header=Header()), frame_id="a", placed=[found])
    _, *markers = Markers(client)(outcome).markers
    assert {marker.ns: len(marker.points) / 2 for marker in markers} == lines
    assert all(len(marker.colors) == len(marker.points) for marker in markers)
