"""The real node under roslaunch, on a private roscore, fed by `rosbag play`."""

import json
import math
import subprocess
import time
from pathlib import Path

import actionlib
import cv2
import numpy as np
import pytest
import rospy
from aga_ros.msg import BoxArray, FindAction, FindGoal
from clients import DEMO_CAMERA, roi
from diagnostic_msgs.msg import DiagnosticStatus
from genpy.message import get_message_class, get_service_class
from geometry_msgs.msg import Point
from sensor_msgs.msg import CompressedImage, Image
from support import LEFT, PROMPTS, aga, demo_records, true_box, wait_until

from aga_ros.paths import DEMO_BAG
from aga_ros.records import Box


def test_enrolling_by_each_prompt_while_frames_flow(ros, tmp_path):
    node = ros.launch(gallery="my objects", **DEMO_CAMERA).ready()
    assert node.status("no frames").level == DiagnosticStatus.ERROR
    ros.play("--loop", "--duration", 0.55, DEMO_BAG)
    stranger = max(node.next_objects(), key=lambda found: found.box.y_offset)
    assert (stranger.label, stranger.nearest) == ("", "") and math.isnan(stranger.score)

    x, y, w, h = true_box("mustard_bottle")
    by_point = node.call(
        "enroll", name="sauce", prompt="point", point=Point(x + w / 2, y + h / 2, 0)
    )
    by_box = node.call("enroll", name="Tasse grün", prompt="box", box=roi(PROMPTS["mug"]))
    again = node.call(
        "enroll",
        name="Tasse grün",
        prompt="box",
        box=roi(PROMPTS["mug"]),
        stamp=by_point.header.stamp,
    )
    shown = node.arrays[-1]
    banana = max(shown.objects, key=lambda found: found.box.y_offset)
    assert node.call("enroll", name="anything", dry_run=True).success
    assert [reply.view_count for reply in (by_point, by_box, again)] == [1, 1, 2]
    assert again.header.stamp == by_point.header.stamp and banana.depth == pytest.approx(
        0.7, abs=0.03
    )
    mask = cv2.imdecode(np.frombuffer(by_box.mask.data, np.uint8), cv2.IMREAD_GRAYSCALE)
    assert true_box("mug").iou(Box(*cv2.boundingRect(mask))) > 0.7

    assert {entry.name: len(entry.view_ids) for entry in node.call("list").objects} == {
        "sauce": 1,
        "Tasse grün": 2,
    }
    assert {found.label for found in node.next_objects()} == {"sauce", "Tasse grün", ""}
    assert (
        node.call("forget", name="sauce").success and not node.call("forget", name="sauce").success
    )
    assert {found.label for found in node.next_objects()} == {"Tasse grün", ""}
    assert aga("gallery", "--gallery", tmp_path / "my objects").stdout.startswith(
        "Tasse grün  2 views"
    )

    told = node.call("enroll", name="fruit", prompt="description", description="yellow, elongated")
    assert told.success and "description" in {found.match_source for found in node.next_objects()}
    assert (
        "unknown word"
        in node.call("enroll", name="a", prompt="description", description="x").message
    )
    ranked = node.call("rank", attribute="distance")
    assert len(ranked.objects) == 6 and list(ranked.scores) == sorted(ranked.scores, reverse=True)
    boxiest = node.call("rank", attribute="boxy").objects[0]
    assert boxiest.box.x_offset == pytest.approx(true_box("sugar_box").x, abs=15)
    assert "known: boxy" in node.call("rank", attribute="riper").message

    picture = rospy.wait_for_message(f"/{node.name}/image_annotated", Image, 30)
    assert (picture.width, picture.height, picture.header.frame_id) == (640, 480, "left_optical")
    assert "runtime" in {value.key for value in node.status("running").values}
    for request, cause in (
        ({"name": ""}, "cannot be empty"),
        ({"name": "a", "box": roi(PROMPTS["mug"])}, "add `prompt: box`"),
        ({"name": "a", "prompt": "box", "box": roi((900, 9, 50, 50))}, "outside"),
        ({"name": "a", "prompt": "circle"}, "prompt must be"),
        ({"name": "a", "prompt": "track", "track_id": 99999}, "track 99999 is not in view"),
    ):
        reply = node.call("enroll", **request)
        assert not reply.success and cause in reply.message
    typed = subprocess.run(
        ["rosservice", "call", f"/{node.name}/enroll", "{name: mug}"],
        capture_output=True,
        text=True,
    )
    assert "success: True" in typed.stdout


def test_a_stranger_is_enrolled_by_its_track(ros):
    node = ros.launch(gallery="G", **DEMO_CAMERA).ready()
    ros.play("--duration", 0.35, DEMO_BAG).wait()
    shown = wait_until(
        lambda: [array for array in node.arrays if array.header.stamp.nsecs >= 3 * 10**8]
    )[0]
    banana = max(shown.objects, key=lambda found: found.box.y_offset)
    reply = node.call(
        "enroll", name="banana", prompt="track", track_id=banana.track_id, stamp=shown.header.stamp
    )
    assert reply.success and (reply.object.track_id, reply.object.box) == (
        banana.track_id,
        banana.box,
    )
    ros.play("--start", 0.35, "--duration", 1.5, "--rate", 0.5, DEMO_BAG)
    wait_until(
        lambda: (
            ("banana", banana.track_id)
            in {(found.label, found.track_id) for found in node.arrays[-1].objects}
        )
    )


def test_a_flood_is_dropped_for_the_newest_frame_and_a_bad_frame_is_survived(ros, demo_gallery):
    node = ros.launch(gallery=demo_gallery, rgb=LEFT, read_only="true").ready()
    camera = rospy.Publisher(LEFT, CompressedImage, queue_size=100)
    wait_until(camera.get_num_connections)
    jpeg = next(message.data.tobytes() for topic, message in demo_records(1) if topic == LEFT)

    def send(seconds, data):
        sent = CompressedImage(format="jpeg", data=data)
        sent.header.stamp = rospy.Time(seconds)
        camera.publish(sent)

    send(1, jpeg)
    time.sleep(1.5)  # the node waits this long for a CameraInfo
    wait_until(
        lambda: (
            send(2, b"not a picture")
            or any("damaged" in status.message for status in node.statuses)
        )
    )
    for seconds in range(3, 63):
        send(seconds, jpeg)
    wait_until(lambda: node.arrays and node.arrays[-1].header.stamp.secs == 62)
    assert len(node.arrays) < 30
    assert {found.label for found in node.arrays[-1].objects if math.isnan(found.depth)} >= set(
        PROMPTS
    )
    assert node.status("no 3D").level == DiagnosticStatus.WARN
    finder = actionlib.SimpleActionClient(f"/{node.name}/find", FindAction)
    assert finder.wait_for_server(rospy.Duration(30))
    finder.send_goal(FindGoal("mug", 600, ""))  # with no depth to wait for, it answers at once
    wait_until(lambda: send(63, jpeg) or finder.get_result())
    assert finder.get_result().message.startswith("1 in view; no position: no 3D")
    assert all(
        "read_only" in node.call(service, name="mug").message for service in ("forget", "enroll")
    )
    assert len(node.call("list").objects) == len(PROMPTS)
    camera.unregister()


def test_another_nodes_boxes_replace_the_search(ros, demo_gallery):
    node = ros.launch(gallery=demo_gallery, boxes="/boxes", **DEMO_CAMERA).ready()
    publisher = rospy.Publisher("/boxes", BoxArray, queue_size=10)
    detector = rospy.Subscriber(
        LEFT, CompressedImage, lambda image: publisher.publish(image.header, [roi(PROMPTS["mug"])])
    )
    ros.play("--loop", "--duration", 0.55, DEMO_BAG)
    assert [found.label for found in node.next_objects()] == ["mug"]
    detector.unregister()


def test_a_misspelt_setting_stops_the_node_with_its_cause(ros, graph, tmp_path):
    (tmp_path / "settings.yaml").write_text("treshold: 0.7\n")
    ros.launch(settings="settings.yaml").launcher.wait(60)
    assert "did you mean threshold?" in graph.log.read_text()


def test_the_released_messages_are_unchanged():
    """A ROS 1 message that changes breaks every subscriber and recorded bag."""
    released = json.loads((Path(__file__).parents[1] / "data/message_md5sums.json").read_bytes())
    kinds = {name: get_message_class(name) or get_service_class(name) for name in released}
    assert {name: kind._md5sum for name, kind in kinds.items()} == released
