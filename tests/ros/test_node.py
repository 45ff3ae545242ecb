"""The real node under roslaunch, on a private roscore, fed by `rosbag play`."""

import json
import math
import subprocess
import time
from itertools import count
from pathlib import Path

import cv2
import numpy as np
import pytest
import rosbag
import rospy
from aga_ros.msg import BoxArray, ObjectArray
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import Point
from sensor_msgs.msg import CompressedImage, Image, RegionOfInterest
from support import LEFT, PROMPTS, START_NS, aga, demo_records, rgbd_records, true_box, write_bag

from aga_ros import srv
from aga_ros.evaluation.streams import conveyor_figures
from aga_ros.paths import DEMO_BAG
from aga_ros.records import Box
from aga_ros.ros.local_graph import LocalGraph

DEMO_CAMERA = {"stereo": "/stereo", "image": "image_rect_color", "transport": "compressed"}
NAMES = (f"aga{number}" for number in count())


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


def roi(box):
    return RegionOfInterest(x_offset=box[0], y_offset=box[1], width=box[2], height=box[3])


class Client:
    def __init__(self, graph, folder, **arguments):
        self.name, self.arrays, self.statuses = next(NAMES), [], []
        words = [
            f"{key}:={value}"
            for key, value in {"name": self.name, "respawn": "false", **arguments}.items()
        ]
        self.launcher = graph.start("roslaunch", "aga_ros", "aga.launch", *words, folder=folder)
        self.subscribers = [
            rospy.Subscriber(f"/{self.name}/objects", ObjectArray, self.arrays.append),
            rospy.Subscriber(
                "/diagnostics", DiagnosticArray, lambda report: self.statuses.extend(report.status)
            ),
        ]

    def ready(self):
        rospy.wait_for_service(f"/{self.name}/enroll", 60)
        wait_until(self.subscribers[0].get_num_connections)
        return self

    def call(self, service, **request):
        return rospy.ServiceProxy(f"/{self.name}/{service}", getattr(srv, service.title()))(
            **request
        )

    def next_objects(self):
        seen = len(self.arrays)
        return wait_until(lambda: self.arrays[seen + 1 :])[0].objects

    def status(self, text):
        return wait_until(
            lambda: [
                one
                for one in self.statuses
                if one.name.startswith(f"{self.name}:") and text in one.message
            ]
        )[-1]


@pytest.fixture(scope="module")
def graph(tmp_path_factory, networks):
    with LocalGraph(tmp_path_factory.mktemp("ros")) as started:
        rospy.init_node("tests", disable_signals=True)
        yield started
        rospy.signal_shutdown("done")


@pytest.fixture
def ros(graph, tmp_path):
    """Starts nodes and players, and stops them after the test."""
    clients, players = [], []

    class Programs:
        def launch(self, **arguments):
            clients.append(Client(graph, tmp_path, **arguments))
            return clients[-1]

        def play(self, *arguments):
            players.append(graph.start("rosbag", "play", "--quiet", "--delay", 0.5, *arguments))
            return players[-1]

    yield Programs()
    for process in [*players, *(client.launcher for client in clients)]:
        graph.stop(process)
    for subscriber in (one for client in clients for one in client.subscribers):
        subscriber.unregister()


def test_enrolling_by_each_prompt_while_frames_flow(ros, tmp_path):
    node = ros.launch(gallery="my objects", **DEMO_CAMERA).ready()
    assert node.status("no frames").level == DiagnosticStatus.ERROR
    ros.play("--loop", "--duration", 0.55, DEMO_BAG)
    stranger = max(node.next_objects(), key=lambda one: one.box.y_offset)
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
    banana = max(shown.objects, key=lambda one: one.box.y_offset)
    assert node.call("enroll", name="anything", dry_run=True).success
    assert [reply.view_count for reply in (by_point, by_box, again)] == [1, 1, 2]
    assert again.header.stamp == by_point.header.stamp and banana.depth == pytest.approx(
        0.7, abs=0.03
    )
    mask = cv2.imdecode(np.frombuffer(by_box.mask.data, np.uint8), cv2.IMREAD_GRAYSCALE)
    assert true_box("mug").iou(Box(*cv2.boundingRect(mask))) > 0.7

    assert {one.name: len(one.view_ids) for one in node.call("list").objects} == {
        "sauce": 1,
        "Tasse grün": 2,
    }
    assert {one.label for one in node.next_objects()} == {"sauce", "Tasse grün", ""}
    assert (
        node.call("forget", name="sauce").success and not node.call("forget", name="sauce").success
    )
    assert {one.label for one in node.next_objects()} == {"Tasse grün", ""}
    assert aga("gallery", "--gallery", tmp_path / "my objects").stdout.startswith(
        "Tasse grün  2 views"
    )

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
    shown = wait_until(lambda: [one for one in node.arrays if one.header.stamp.nsecs >= 3 * 10**8])[
        0
    ]
    banana = max(shown.objects, key=lambda one: one.box.y_offset)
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
            in {(one.label, one.track_id) for one in node.arrays[-1].objects}
        )
    )


def test_a_flood_is_dropped_for_the_newest_frame_and_a_bad_frame_is_survived(ros, demo_gallery):
    node = ros.launch(gallery=demo_gallery, rgb=LEFT, read_only="true").ready()
    camera = rospy.Publisher(LEFT, CompressedImage, queue_size=100)
    wait_until(camera.get_num_connections)
    jpeg = next(one.data.tobytes() for topic, one in demo_records(1) if topic == LEFT)

    def send(seconds, data):
        sent = CompressedImage(format="jpeg", data=data)
        sent.header.stamp = rospy.Time(seconds)
        camera.publish(sent)

    send(1, jpeg)
    time.sleep(1.5)  # the node waits this long for a CameraInfo
    wait_until(
        lambda: send(2, b"not a picture") or any("damaged" in one.message for one in node.statuses)
    )
    for seconds in range(3, 63):
        send(seconds, jpeg)
    wait_until(lambda: node.arrays and node.arrays[-1].header.stamp.secs == 62)
    assert len(node.arrays) < 30
    assert {one.label for one in node.arrays[-1].objects if math.isnan(one.depth)} >= set(PROMPTS)
    assert node.status("no 3D").level == DiagnosticStatus.WARN
    assert all(
        "read_only" in node.call(service, name="mug").message for service in ("forget", "enroll")
    )
    assert len(node.call("list").objects) == len(PROMPTS)
    camera.unregister()


def test_an_rgbd_camera_gives_live_what_replay_gives(ros, frames, demo_gallery, tmp_path):
    bag = write_bag(tmp_path / "rgbd.bag", rgbd_records(frames[:1]))
    topics = {"rgb": "/camera/color/image_raw", "depth": "/camera/aligned_depth_to_color/image_raw"}
    node = ros.launch(gallery=demo_gallery, **topics).ready()
    ros.play("--loop", bag)
    live = wait_until(lambda: node.arrays)[0]
    assert aga("replay", bag, "--gallery", demo_gallery, "--out", tmp_path / "out").returncode == 0
    with rosbag.Bag(str(tmp_path / "out/detections.bag")) as results:
        ((_, replayed, _),) = results.read_messages()
    assert replayed._md5sum == ObjectArray._md5sum and live.header.stamp.to_nsec() == START_NS
    assert [(one.label, one.box.width, one.depth) for one in live.objects] == [
        (one.label, one.box.width, one.depth) for one in replayed.objects
    ]
    assert {one.label for one in live.objects} >= set(PROMPTS)


def test_another_nodes_boxes_replace_the_search(ros, demo_gallery):
    node = ros.launch(gallery=demo_gallery, boxes="/boxes", **DEMO_CAMERA).ready()
    publisher = rospy.Publisher("/boxes", BoxArray, queue_size=10)
    detector = rospy.Subscriber(
        LEFT, CompressedImage, lambda image: publisher.publish(image.header, [roi(PROMPTS["mug"])])
    )
    ros.play("--loop", "--duration", 0.55, DEMO_BAG)
    assert [one.label for one in node.next_objects()] == ["mug"]
    detector.unregister()


def test_a_misspelt_setting_stops_the_node_with_its_cause(ros, graph, tmp_path):
    (tmp_path / "settings.yaml").write_text("treshold: 0.7\n")
    ros.launch(settings="settings.yaml").launcher.wait(60)
    assert "did you mean threshold?" in graph.log.read_text()


def test_the_released_messages_are_unchanged():
    """A ROS 1 message that changes breaks every subscriber and recorded bag."""
    released = json.loads((Path(__file__).parents[1] / "data/message_md5sums.json").read_bytes())
    kinds = (ObjectArray, BoxArray, srv.Enroll, srv.Forget, srv.List)
    assert {kind._type: kind._md5sum for kind in kinds} == released


def test_the_conveyor_live(ros, data, tmp_path):
    bag = data / "conveyor/conveyor.bag"
    aga(
        "enroll",
        "box",
        "--bag",
        bag,
        "--at",
        5.31,
        "--box",
        755,
        326,
        173,
        142,
        "--gallery",
        tmp_path / "G",
    )
    node = ros.launch(
        gallery="G", stereo="/stereo", image="image_raw", transport="compressed"
    ).ready()
    ros.play("--rate", 0.5, bag).wait()

    def as_json(one):
        box = [one.box.x_offset, one.box.y_offset, one.box.width, one.box.height]
        return {"label": one.label, "track_id": one.track_id, "depth": one.depth, "box": box}

    frames = [
        (array.header.stamp.to_sec(), [as_json(one) for one in array.objects])
        for array in node.arrays
    ]
    figures = conveyor_figures(frames, data / "conveyor/reference.jsonl")
    assert figures["found %"] >= 90 and figures["depth within 5%"] >= 90
    assert (figures["track ids"], figures["false labels"]) == (1, 0)
