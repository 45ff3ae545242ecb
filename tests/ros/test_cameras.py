"""Each camera's launch file, on a bag that is shaped like its driver's topics."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import rosbag
from aga_ros.msg import ObjectArray
from clients import wait_until
from support import PROMPTS, START_NS, demo_records, image, stamped, write_bag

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
    bags = [write_bag(tmp_path / f"{x}.bag", records(frames[0], *SHAPES[x, pair])) for x in names]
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
        assert [(one.label, one.box.width, one.depth) for one in live.objects] == [
            (one.label, one.box.width, one.depth) for one in replayed.objects
        ]
        depths = {one.label: one.depth for one in live.objects if one.depth_source == "measured"}
        assert set(depths) >= set(PROMPTS) and depths["mug"] == pytest.approx(0.78, abs=0.02)
