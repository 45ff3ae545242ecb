"""What both nodes must do, each in its own process, over the real middleware."""

import json
import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from aga_ros.msg import ObjectCloudArray, ObjectPoseArray, SupportPlane, SymmetricPoseArray
from geometry_msgs.msg import Point
from sensor_msgs.msg import CompressedImage, Image, PointCloud2
from std_msgs.msg import String
from std_srvs.srv import Trigger
from support import PROMPTS, aga, true_box, wait_until
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from aga_ros import Gallery, Perceiver, srv
from aga_ros.evaluation.protocols.streams import CONVEYOR_VIEW, conveyor_figures
from aga_ros.io.bags import Recording
from aga_ros.io.images import decode_colour
from aga_ros.io.pairing import stamp_ns
from aga_ros.node import binding
from aga_ros.node.conversions import to_point, to_roi
from aga_ros.node.player import Player
from aga_ros.records import Box

IS_ROS2 = "ros2" in binding("middleware").__name__
EXAMPLES = Path(__file__).parents[2] / ("examples/ros2" if IS_ROS2 else "examples")


def box_of(found):
    return Box(found.box.x_offset, found.box.y_offset, found.box.width, found.box.height)


def labels(objects):
    return sorted(found.label for found in objects if found.label)


def change(node, name, value):
    """Returns whether the node took it."""
    if not IS_ROS2:
        from dynamic_reconfigure.client import Client

        return Client(node.name, timeout=30).update_configuration({name: value})[name] == value
    from rcl_interfaces.srv import SetParameters
    from rclpy.parameter import Parameter

    parameters = [Parameter(name, value=value).to_parameter_msg()]
    return node.call("set_parameters", SetParameters, parameters=parameters).results[0].successful


def test_teaching_by_service_click_phrase_and_command(launch, camera, client, tmp_path):
    camera()
    node = launch(max_rate=3.0)
    reply = node.call(
        "enroll", srv.Enroll, name="Tasse grün", prompt="box", box=to_roi(PROMPTS["mug"])
    )
    assert reply.success and box_of(reply.object).iou(true_box("mug")) > 0.7
    assert "no box is given" in node.call("enroll", srv.Enroll, name="a", prompt="box").message

    clicks = client.publisher(f"{node.name}/image_annotated_mouse_left", Point)
    wait_until(lambda: clicks.has_audience)
    clicks.publish(to_point([*true_box("mustard_bottle").centre, 0]))
    wait_until(lambda: len(node.call("list", srv.List).objects) == 2)

    (best,) = node.find("a yellow banana").result(90).objects
    assert box_of(best).iou(true_box("banana")) > 0.7 and best.track_id > 0 and not best.label
    assert "nearest known" in node.find("a bananna").result(60).message
    preview = tmp_path / "seen.png"
    taught = aga("teach", "fruit", "--find", "banana", "--node", node.name, "--preview", preview)
    assert "####" in taught.stdout and preview.exists(), taught.stderr
    assert labels(node.next_objects()) == ["Tasse grün", "fruit", "object 1"]

    ranked = node.call("rank", srv.Rank, attribute="distance")
    assert len(ranked.objects) == 6 and list(ranked.scores) == sorted(ranked.scores, reverse=True)
    assert node.call("forget", srv.Forget, name="fruit").success
    assert [entry.name for entry in Gallery(tmp_path / "G").objects()] == ["Tasse grün", "object 1"]


def test_poses_outputs_find_and_settings(launch, camera, demo_gallery, networks, frames, tmp_path):
    camera()
    node = launch(gallery=demo_gallery, target_frame="odom", max_rate=3.0)
    kinds = {
        "poses": ObjectPoseArray,
        "symmetric_poses": SymmetricPoseArray,
        "/tf": TFMessage,
        "markers": MarkerArray,
        "image_annotated": Image,
        "image_annotated/compressed": CompressedImage,
        "points": PointCloud2,
        "object_clouds": ObjectCloudArray,
        "support_plane": SupportPlane,
    }
    heard = {topic: node.listen(topic, kind) for topic, kind in kinds.items()}
    wait_until(lambda: all(heard.values()) and len(heard["poses"][-1].poses) == len(PROMPTS))
    wait_until(lambda: len(heard["symmetric_poses"][-1].poses) == len(PROMPTS))
    symmetric = heard["symmetric_poses"][-1]
    assert symmetric.header.frame_id == "odom"
    assert all(one.object_pose.ambiguous == bool(one.symmetries) for one in symmetric.poses)
    poses = [*heard["poses"][-1].poses, *(one.object_pose for one in symmetric.poses)]
    found = Perceiver(demo_gallery, networks=networks).detect(frames[0])
    expected = next(one.pose[:3, 3] for one in found if one.label == "mug") + np.array([0, 0, 1])
    result = node.find("mug", "FindPose").result(60)
    assert (result.outcome, result.header.frame_id) == ("found", "odom")
    for mug in (*result.poses, *(x for x in poses if x.object.label == "mug")):
        at = mug.pose.pose.position
        assert [at.x, at.y, at.z] == pytest.approx(expected, abs=0.003)
        assert 0 < mug.pose.covariance[0] < 1e-3
    children = {one.child_frame_id for message in heard["/tf"] for one in message.transforms}
    assert {f"{node.name[1:]}/mug", f"{node.name[1:]}/mug/pose"} <= children
    assert {marker.ns for marker in heard["markers"][-1].markers} >= {"boxes", "labels", "poses"}
    for topic in ("image_annotated", "image_annotated/compressed"):
        assert decode_colour(heard[topic][-1]).shape == (480, 640, 3)
    assert heard["points"][-1].width > 5000 and len(heard["object_clouds"][-1].clouds) == 6
    assert np.linalg.norm(heard["support_plane"][-1].coef[:3]) == pytest.approx(1)

    assert node.find("mug", timeout=1.5, target_frame="moon").result(60).outcome == "no_transform"
    replaced = node.find("mug", timeout=600.0, target_frame="moon")
    assert replaced.result(0.5) is None
    cancelled = node.find("mug", timeout=600.0, target_frame="moon")
    assert replaced.result(60).outcome == "" and cancelled.result(0.5) is None
    cancelled.cancel()
    assert cancelled.result(60).outcome == ""

    def example(name, *words):
        remaps = [f"__ns:={node.name[:-4]}", "image:=/stereo/left/image_rect"]
        remaps = (
            ["--ros-args", *(x for remap in remaps for x in ("-r", remap))] if IS_ROS2 else remaps
        )
        return subprocess.check_output(
            [sys.executable, EXAMPLES / name, *words, *remaps], text=True
        )

    assert example("find_object.py", "mug", "odom").startswith("mug at 0.2")
    assert example("save_crops.py", tmp_path).count(".png") == len(PROMPTS)

    states = node.listen("state", String, latch=True)
    assert wait_until(lambda: states) and change(node, "discover", False)
    assert not change(node, "min_depth", 50.0)
    assert len(node.next_objects()) == len(PROMPTS)
    wait_until(lambda: not json.loads(states[-1].data)["settings"]["discover"])
    assert node.call("pause", Trigger).success
    node.await_status("paused")


def test_a_best_effort_camera_that_restarts_as_a_reliable_one(launch, camera, graph, demo_gallery):
    first, node = camera(is_lossy=True), launch(gallery=demo_gallery, max_rate=3.0)
    assert labels(node.next_objects()) == sorted(PROMPTS)
    first.__exit__()
    node.await_status("no frames")
    camera()
    objects = node.next_objects()
    assert labels(objects) == sorted(PROMPTS) and not math.isnan(objects[0].depth)
    checked = aga("doctor", "--live", "--rgb-topic", "/stereo/left/image_rect")
    assert checked.returncode == 0 and "share a row" in checked.stdout
    logged = len(graph.log.read_text())
    graph.stop(node.process)
    assert node.process.returncode == 0 and "Traceback" not in graph.log.read_text()[logged:]


def test_a_looping_clock(launch, camera, demo_gallery):
    camera(loop=8)
    node = launch(gallery=demo_gallery, use_sim_time=True, target_frame="odom", max_rate=5.0)
    for _ in range(2):
        seen = len(node.arrays)
        wait_until(lambda seen=seen: np.any(np.diff([*map(stamp_ns, node.arrays[seen:])]) < 0))
        result = node.find("mug").result(60)
        assert result.outcome == "found"
        assert result.objects[0].position.z == pytest.approx(1.8, abs=0.03)


def test_the_conveyor(launch, client, data, networks, tmp_path):
    bag, (seconds, box) = data / "conveyor/conveyor.bag", CONVEYOR_VIEW
    with Recording([bag]) as recording:
        frame = recording.synced_at(seconds).frame()
    Perceiver(tmp_path / "G", networks=networks).enroll("box", frame, box=box)
    node, player = launch(image="image_raw", transport="compressed"), Player(client, bag)
    assert player.connect()
    node.await_status("no frames")
    player.play()
    player.close()
    frames = [
        (
            stamp_ns(array) / 1e9,
            [
                {"label": x.label, "track_id": x.track_id, "depth": x.depth, "box": box_of(x)}
                for x in array.objects
            ],
        )
        for array in node.arrays
    ]
    figures = conveyor_figures(frames, data / "conveyor/reference.jsonl")
    assert figures["found %"] >= 90 and figures["depth within 5%"] >= 90
    assert figures["track ids"] == 1 and figures["false labels"] == 0
