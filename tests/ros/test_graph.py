"""How the node fits a robot's graph: outputs, TF, the action, control and teaching."""

import json
import math
import os
import subprocess
import time
from importlib.util import find_spec
from pathlib import Path

import actionlib
import numpy as np
import pytest
import rosbag
import rospy
import vision_messages
from aga_ros.msg import FindAction, FindGoal, ObjectCloudArray, SupportPlane
from clients import DEMO_CAMERA
from dynamic_reconfigure.client import Client as Reconfigurer
from geometry_msgs.msg import Point, PointStamped, Quaternion, Transform, TransformStamped, Vector3
from sensor_msgs import point_cloud2
from sensor_msgs.msg import Image, PointCloud2
from std_msgs.msg import Header, String
from std_srvs.srv import Trigger
from support import PROMPTS, aga, true_box, wait_until
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from aga_ros import Gallery, Perceiver
from aga_ros.io.images import decode_values
from aga_ros.paths import DEMO_BAG
from aga_ros.records import Box, Region


def xyz(point):
    return np.array([point.x, point.y, point.z])


def same_frame(*streams):
    """One message of each, with one stamp."""

    def whole():
        by_stamp = [
            {message.header.stamp: message for message in list(stream)} for stream in streams
        ]
        return [
            [messages[stamp] for messages in by_stamp]
            for stamp in set.intersection(*map(set, by_stamp))
        ]

    return wait_until(whole)[0]


@pytest.fixture
def base(graph):
    """A TF publisher: `odom` is 1 m behind the camera for as long as `base.is_on`."""
    publisher = rospy.Publisher("/tf", TFMessage, queue_size=10)
    publisher.is_on, pose = True, Transform(Vector3(0, 0, 1), Quaternion(0, 0, 0, 1))

    def send(_):
        if publisher.is_on:
            publisher.publish(
                [TransformStamped(Header(0, rospy.Time.now(), "odom"), "camera", pose)]
            )

    timer = rospy.Timer(rospy.Duration(0.05), send)
    yield publisher
    timer.shutdown()


def test_every_output_is_in_the_target_frame_and_none_by_a_stale_transform(
    ros, camera, base, demo_gallery, tmp_path, monkeypatch
):
    if not find_spec("vision_msgs"):
        vision_messages.generate(tmp_path / "generated")
        monkeypatch.syspath_prepend(tmp_path / "generated")
        monkeypatch.setenv("PYTHONPATH", f"{tmp_path / 'generated'}:{os.environ['PYTHONPATH']}")
    from vision_msgs import msg as vision

    node = ros.launch(
        gallery=demo_gallery, image="image_rect", target_frame="odom", max_rate=3
    ).ready()
    kinds = {
        "instances": Image,
        "points": PointCloud2,
        "object_clouds": ObjectCloudArray,
        "support_plane": SupportPlane,
        "detections_2d": vision.Detection2DArray,
        "detections_3d": vision.Detection3DArray,
    }
    markers, infos = (
        node.listen("markers", MarkerArray),
        node.listen("vision_info", vision.VisionInfo),
    )
    tf = node.listen("/tf", TFMessage)
    wait_until(lambda: node.arrays and node.arrays[-1].objects[0].position.z > 0)
    heard = same_frame(
        node.arrays, *(node.listen(*topic_and_kind) for topic_and_kind in kinds.items())
    )
    array, instances, points, clouds, plane, in_2d, in_3d = heard
    assert [message.header.frame_id for message in heard] == [
        "odom",
        "camera",
        *["odom"] * 3,
        "camera",
        "odom",
    ]
    place, mug = next((n, found) for n, found in enumerate(array.objects) if found.label == "mug")
    assert mug.position.z == pytest.approx(1.8, abs=0.03)
    assert Region.from_mask(decode_values(instances) == place + 1).box.iou(true_box("mug")) > 0.8
    cloud = np.array(list(point_cloud2.read_points(clouds.clouds[place].cloud)))
    assert (
        np.linalg.norm(cloud[:, :3] - xyz(mug.position), axis=1).max() < 0.12 and len(cloud) > 2000
    )
    assert set(cloud[:, 4]) == {mug.track_id} and points.width == sum(
        cloud.cloud.width for cloud in clouds.clouds
    )
    assert np.dot(plane.coef, [*xyz(mug.position), 1]) == pytest.approx(mug.size.z / 2, abs=0.005)
    assert "mug" in {marker.text for marker in wait_until(lambda: markers)[-1].markers}
    names = rospy.get_param(wait_until(lambda: infos)[0].database_location)
    assert names[str(in_2d.detections[place].results[0].id)] == "mug"
    assert in_3d.detections[place].bbox.center.position == mug.position
    children = {transform.child_frame_id for message in tf for transform in message.transforms}
    ours = [f"{node.name}/{name}{end}" for name in PROMPTS for end in ("", "/pose")]
    assert children == {"camera", *ours}
    assert np.diff([array.header.stamp.to_sec() for array in node.arrays[-3:]]).mean() > 0.2

    base.is_on = False
    node.status("no poses: no transform from 'camera' to 'odom'")
    assert all(math.isnan(found.position.x) and found.depth > 0 for found in node.next_objects())


def test_finding_tells_its_failures_apart_and_two_of_a_kind_get_two_frames(
    ros, camera, base, frames, networks, tmp_path
):
    perceiver = Perceiver(tmp_path / "G", networks=networks)
    perceiver.enroll("../Tasse grün", frames[0], box=PROMPTS["mug"])
    perceiver.enroll("ball", description="blue, round")
    camera.pictures = [np.hstack([picture[:, 320:]] * 2) for picture in camera.pictures]
    node = ros.launch(listens=False, name="aga", gallery="G", image="image_rect").ready()
    client = actionlib.SimpleActionClient("/aga/find", FindAction)
    assert client.wait_for_server(rospy.Duration(30))

    def find(name, target="", timeout=2):
        client.send_goal_and_wait(FindGoal(name, timeout, target))
        return client.get_result()

    node.status("idle")
    assert node.values()["frames processed"] == "0"
    asked, found = rospy.Time.now(), find("../Tasse grün", "odom", 30)
    assert (found.outcome, len(found.objects), found.header.frame_id) == ("found", 2, "odom")
    assert found.header.stamp > asked
    outcomes = [find("ball"), find("../Tasse grün", "moon"), find("unheard-of")]
    assert [outcome.outcome for outcome in outcomes] == ["not_seen", "no_transform", "not_enrolled"]
    example = (
        "/usr/bin/python3",
        Path(__file__).parents[2] / "examples/find_object.py",
        "../Tasse grün",
        "odom",
    )
    assert subprocess.check_output(example, encoding="utf-8").count(" in odom") == 2

    tf, name = node.listen("/tf", TFMessage), "aga/..%2FTasse%20gr%C3%BCn"
    ours = wait_until(lambda: [message for message in tf if len(message.transforms) == 4])[0]
    children = [transform.child_frame_id for transform in ours.transforms]
    assert children == [name, f"{name}/pose", f"{name}/2", f"{name}/2/pose"]
    camera.is_on = False
    assert find("../Tasse grün", timeout=1).outcome == "no_camera"


def test_two_nodes_do_not_keep_each_other_awake(ros, camera, base):
    shared = {"listens": False, "name": "aga", "stereo": "/stereo", "image": "image_rect"}
    nodes = [ros.launch(namespace=side, gallery=side, **shared) for side in ("left", "right")]
    for node in nodes:
        node.ready().status("idle")
    assert [node.values()["frames processed"] for node in nodes] == ["0", "0"]


def test_two_nodes_are_taught_and_controlled_apart(ros, graph, camera, frames, tmp_path):
    shared = {"name": "aga", "stereo": "/stereo", "image": "image_rect", "max_rate": 3}
    left, right = (ros.launch(namespace=side, gallery=side, **shared) for side in ("left", "right"))
    taught = left.ready().listen("taught", Image)
    banana = max(right.ready().next_objects(), key=lambda found: found.box.y_offset)

    def clicked(topic, message):
        publisher = rospy.Publisher(topic, type(message), queue_size=1)
        wait_until(publisher.get_num_connections)
        publisher.publish(message)

    def names(side):
        return [entry.name for entry in Gallery(tmp_path / side).objects()]

    x, y, w, h = true_box("mustard_bottle")
    on_banana = PointStamped(Header(frame_id="camera"), banana.position)
    clicked("/left/clicked_point", on_banana)
    clicked("/left/aga/image_annotated_mouse_left", Point(x + w / 2, y + h / 2, 0))
    clicked("/right/aga/clicked_point", on_banana)
    wait_until(lambda: taught and names("right"))
    assert names("left") == names("right") == ["object 1"]
    (named,) = [found.box for found in right.next_objects() if found.label]
    assert (
        Box(named.x_offset, named.y_offset, named.width, named.height).iou(true_box("banana")) > 0.7
    )

    teacher = graph.start("aga", "teach", "fruit", "--click", "--node", "/left/aga")
    wait_until(lambda: clicked("/left/clicked_point", on_banana) or teacher.poll() is not None)
    held_up = aga(
        "teach", "held", "--wait", 0, "--node", "/left/aga", "--preview", tmp_path / "seen.png"
    )
    assert "####" in held_up.stdout and (tmp_path / "seen.png").exists()
    assert names("left") == ["object 1", "fruit", "held"]

    states, settings = right.listen("state", String), Reconfigurer("/right/aga", timeout=30)
    assert settings.update_configuration({"discover": False})["max_rate"] == 3
    assert settings.update_configuration({"min_depth": 50})["min_depth"] == 0.2
    assert len(right.next_objects()) == 1 and len(left.next_objects()) == 6
    wait_until(lambda: not json.loads(states[-1].data)["settings"]["discover"])
    rospy.ServiceProxy("/right/aga/pause", Trigger)()
    right.status("paused")
    heard = len(right.arrays)
    left.next_objects()
    assert len(right.arrays) == heard
    rospy.ServiceProxy("/right/aga/resume", Trigger)()
    Gallery(tmp_path / "right").rename("object 1", "banana")
    assert [found.label for found in right.next_objects()] == ["banana"]
    assert right.values()["gallery hash"] == Gallery(tmp_path / "right").content_hash()

    checked = aga("doctor", "--live", "--rgb-topic", "/stereo/left/image_rect")
    assert checked.returncode == 0 and "share a row" in checked.stdout


def test_a_recorded_run_is_replayed_frame_for_frame(ros, graph, run, demo_gallery, tmp_path):
    node = ros.launch(gallery=demo_gallery, max_rate=4, **DEMO_CAMERA).ready()
    topics = f"/stereo/.*|/{node.name}/(objects|state)"
    recorder = graph.start("rosbag", "record", "-O", tmp_path / "run.bag", "-e", topics)
    wait_until((tmp_path / "run.bag.active").exists)
    time.sleep(1.5)  # until it has subscribed
    ros.play("--delay", 1.5, "--duration", 2, DEMO_BAG).wait()
    node.status("no frames: nothing more arrives")
    graph.stop(recorder)
    with rosbag.Bag(str(wait_until(lambda: list(tmp_path.glob("run.bag")))[0])) as bag:
        count = bag.get_message_count(f"/{node.name}/objects")
    options = "run.bag", "--as-recorded", "--gallery", demo_gallery
    same = run("replay", *options, "--out", "same")
    assert count < 15 and f"0 of {count} frames differ" in same and " was " not in same
    other = run("replay", *options, "--out", "other", "--threshold", 0.999)
    assert "threshold was 0.5, and is now 0.999" in other and "mug: only the node found it" in other
