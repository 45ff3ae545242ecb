"""Each camera's launch file, on a bag that is shaped like its driver's topics."""

import threading
from collections import deque
from dataclasses import replace

import cv2
import numpy as np
import pytest
import rosbag
import rosgraph
import rospy
from aga_ros.msg import ObjectArray
from geometry_msgs.msg import Quaternion, Transform, TransformStamped, Vector3
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from support import (
    BODY_TO_OPTICAL,
    PROMPTS,
    START_NS,
    aga,
    demo_records,
    image,
    stamped,
    wait_until,
    write_bag,
)
from tf2_msgs.msg import TFMessage

from aga_ros.node.conversions import to_image

# The left image, its encoding, the other image and its encoding, and the two cameras' Tx.
SHAPES = {
    ("realsense", False): (
        "/camera/color/image_raw",
        "rgb8",
        "/camera/aligned_depth_to_color/image_raw",
        "16UC1",
        [0],
    ),
    ("realsense", True): (
        "/camera/infra1/image_rect_raw",
        "8UC1",
        "/camera/infra2/image_rect_raw",
        "8UC1",
        [0, 48],
    ),
    ("zed", False): (
        "/zed/zed_node/left/image_rect_color",
        "bgra8",
        "/zed/zed_node/depth/depth_registered",
        "32FC1",
        [0],
    ),
    ("zed", True): (
        "/zed/zed_node/left/image_rect_color",
        "bgra8",
        "/zed/zed_node/right/image_rect_color",
        "bgra8",
        [0, -48],
    ),
    ("oakd", False): ("/oak/rgb/image_raw", "bgr8", "/oak/stereo/image_raw", "16UC1", [0]),
    ("oakd", True): ("/oak/left/image_raw", "mono8", "/oak/right/image_raw", "mono8", [48, 0]),
}
CONVERSIONS = {
    "bgra8": cv2.COLOR_RGB2BGRA,
    "bgr8": cv2.COLOR_RGB2BGR,
    "8UC1": cv2.COLOR_RGB2GRAY,
    "mono8": cv2.COLOR_RGB2GRAY,
}


def records(frame, left, left_kind, other, other_kind, shifts):
    def pixels(rgb, kind):
        depths = {"16UC1": np.uint16(780), "32FC1": np.float32(0.78)}
        if kind in depths:
            return np.full(rgb.shape[:2], depths[kind])
        return cv2.cvtColor(rgb, CONVERSIONS[kind]) if kind in CONVERSIONS else rgb

    info = demo_records(1)[0][1]
    infos = [
        (topic.rpartition("/")[0] + "/camera_info", replace(info, P=info.P + np.eye(12)[3] * shift))
        for topic, shift in zip((left, other), shifts)
    ]
    second = image(pixels(frame.right, other_kind), other_kind)
    return [
        *infos,
        (left, image(pixels(frame.rgb, left_kind), left_kind)),
        (other, stamped(second, START_NS + 10**6)),
    ]


@pytest.mark.parametrize("pair", [False, True])
def test_each_camera_gives_live_what_replay_gives(ros, run, frames, demo_gallery, tmp_path, pair):
    names = [name for name, has_pair in SHAPES if has_pair == pair]
    nodes = [
        ros.launch(f"{name}.launch", gallery=demo_gallery, pair=str(pair).lower()) for name in names
    ]
    bags = [
        write_bag(tmp_path / f"{name}.bag", records(frames[0], *SHAPES[name, pair]))
        for name in names
    ]
    for node in nodes:
        node.ready()
    player = ros.play("--loop", "--rate", 0.002, *bags)
    lives = [wait_until(lambda node=node: node.arrays)[0] for node in nodes]
    player.terminate()
    for live, bag in zip(lives, bags):
        run("replay", bag, "--gallery", demo_gallery, "--out", bag.stem)
        with rosbag.Bag(f"{bag.stem}/detections.bag") as results:
            ((_, replayed, _),) = results.read_messages()
        assert replayed._md5sum == ObjectArray._md5sum and live.header.stamp.to_nsec() == START_NS
        assert [(found.label, found.box.width, found.depth) for found in live.objects] == [
            (found.label, found.box.width, found.depth) for found in replayed.objects
        ]
        depths = {
            found.label: found.depth for found in live.objects if found.depth_source == "measured"
        }
        assert set(depths) >= set(PROMPTS) and depths["mug"] == pytest.approx(0.78, abs=0.02)


class Robot:
    """Drives at 1 m/s with a 5 Hz camera. Its odometry's `period` and `lag` count frames."""

    def __init__(self, images, infos):
        self.start, self.period, self.lag = rospy.Time.now(), 1, 0
        self._images = [
            (rospy.Publisher(image, Image, queue_size=2), *images[image]) for image in images
        ]
        self._tf = rospy.Publisher("/tf", TFMessage, queue_size=10)
        self._publishers = [self._tf, *(publisher for publisher, *_ in self._images)]
        for topic, info in infos.items():
            self.latch(topic, info)
        self._stopped, self._thread = threading.Event(), threading.Thread(target=self._drive)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopped.set()
        self._thread.join()
        for publisher in self._publishers:
            publisher.unregister()

    def latch(self, topic, content):
        self._publishers.append(rospy.Publisher(topic, type(content), queue_size=1, latch=True))
        self._publishers[-1].publish(content)

    def _drive(self):
        odometry, count = deque(), 0
        while not self._stopped.wait(0.2):
            now, count = rospy.Time.now(), count + 1
            for publisher, frame, pixels in self._images:
                publisher.publish(to_image(Header(count, now, frame), pixels))
            if count % self.period == 0:
                shift = (now - self.start).to_sec(), 0, 0
                odometry.append((count, link("odom", "rover", shift, stamp=now)))
            while odometry and odometry[0][0] + self.lag <= count:
                self._tf.publish([odometry.popleft()[1]])


def link(parent, child, shift=(0, 0, 0), turn=(0, 0, 0, 1), stamp=None):
    pose = Transform(Vector3(*shift), Quaternion(*turn))
    return TransformStamped(Header(0, stamp, parent), child, pose)


def test_unaligned_depth_a_body_frame_and_slow_tf_live(ros, frames, demo_gallery):
    """The depth camera, 10 cm behind the other, sees a wall at 0.88 m in units of 0.1 mm."""
    images = {
        "/rover/color/image_raw": ("head_link", frames[0].rgb),
        "/rover/tof/depth": ("tof_optical", np.full((120, 160), 8800, np.uint16)),
    }
    infos = {
        "/rover/color/camera_info": CameraInfo(P=demo_records(1)[0][1].P),
        "/rover/tof/camera_info": CameraInfo(P=[100, 0, 80, 0, 0, 100, 60, 0, 0, 0, 1, 0]),
    }
    mounts = [
        link("rover", "head_link", (0, 0, 1)),
        link("head_link", "head_optical", turn=BODY_TO_OPTICAL),
        link("head_optical", "tof_optical", (0, 0, -0.1)),
    ]
    options = {"depth_scale": 1e-4, "target_frame": "odom", "workspace": "0 -0.3 0 999 -0.17 2"}
    rgb, depth = images
    with Robot(images, infos) as robot:
        node = ros.launch(
            listens=False, gallery=demo_gallery, rgb=rgb, depth=depth, tf="false", **options
        ).ready()
        node.status("no transform connects 'tof_optical' with 'head_link'; publish")
        robot.latch("/tf_static", TFMessage(mounts))

        def listens_to_tf():
            return f"/{node.name}" in dict(rosgraph.Master("/tests").getSystemState()[1]).get(
                "/tf", ()
            )

        wait_until(lambda: not listens_to_tf())
        node.listen("objects", ObjectArray, node.arrays)
        instances = node.listen("instances", Image)
        for robot.period, robot.lag in ((1, 0), (1, 3), (5, 0)):
            seen = len(node.arrays)
            wait_until(lambda seen=seen: len(node.arrays) > seen + 10)
        arrays = list(node.arrays)
        checked = aga("doctor", "--live", "--depth-scale", 1e-4)
    assert {labels.header.frame_id for labels in instances} == {"head_optical"}
    for array in arrays:
        (mug,) = array.objects
        driven = (array.header.stamp - robot.start).to_sec()
        assert (mug.label, mug.position.x - driven) == ("mug", pytest.approx(0.78, abs=0.04))
        assert mug.depth == pytest.approx(0.78, abs=0.001)
    # Frames are skipped on a busy machine, but a worker that waited for TF would skip every time.
    steps = np.diff([array.header.stamp.to_sec() for array in arrays])
    assert steps[14:21].min() < 0.3 and steps[-7:].min() < 0.3
    assert f"using image {rgb}, depth {depth}" in checked.stdout and checked.returncode == 0
    assert "up is (0.00, -1.00, 0.00)" in checked.stdout


def test_a_pair_side_by_side_live(ros, frames, demo_gallery):
    images = {"/pair/image_rect": ("pair", np.hstack([frames[0].rgb, frames[0].right]))}
    infos = {
        topic.replace("stereo", "pair"): CameraInfo(P=info.P)
        for topic, info in demo_records(1)
        if "info" in topic
    }
    with Robot(images, infos):
        options = {"stereo": "/pair", "image": "image_rect", "side_by_side": "true"}
        objects = ros.launch(gallery=demo_gallery, **options).ready().next_objects()
    depths = {found.label: found.depth for found in objects}
    assert depths["mug"] == pytest.approx(0.78, abs=0.02)
