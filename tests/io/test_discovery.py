"""Which topics of a bag are taken for the camera, and bags in other shapes."""

import logging
import struct
from dataclasses import replace

import numpy as np
import pytest
from rosbags.rosbag1 import Writer
from support import (
    START_NS,
    camera_info,
    demo_records,
    framed,
    image,
    message,
    transform,
    write_bag,
)

from aga_ros import InputError
from aga_ros.io.bags import Recording
from aga_ros.io.message_types import ros1_types
from aga_ros.io.source import Source, info_beside

SIZE = 32, 24
KINDS = {"rgb8": (3, "u1"), "mono8": (1, "u1"), "mono16": (1, "u2"), "16UC1": (1, "u2")}


def stream(topic, encoding, frame, tx=0.0, has_info=True):
    channels, kind = KINDS.get(encoding, (1, "f4"))
    picture = framed(image(np.ones((*SIZE[::-1], channels), kind), encoding), frame)
    info = info_beside(topic), camera_info(SIZE, 30, frame=frame, tx=tx)
    return [info] * has_info + [(topic, picture)]


def mounted(*frames, topic="/tf_static"):
    return [
        (topic, transform("link", frame, START_NS, (0.02 * place, 0, 0)))
        for place, frame in enumerate(frames)
    ]


REALSENSE = [
    *stream("/c/color/image_raw", "rgb8", "color"),
    *stream("/c/depth/image_rect_raw", "16UC1", "depth"),
    *stream("/c/infra1/image_rect_raw", "mono8", "infra1"),
    *stream("/c/infra2/image_rect_raw", "mono8", "infra1", tx=-1.5),
]
CAMERAS = {
    "a pair beside the node's own images": (
        [
            *stream("/s/left/image_raw", "rgb8", "left"),
            *stream("/s/right/image_raw", "rgb8", "right"),
            *stream("/aga/image_annotated", "rgb8", "left", has_info=False),
            *stream("/aga/instances", "16UC1", "left", has_info=False),
        ],
        {"rgb": "/s/left/image_raw", "right": "/s/right/image_raw"},
    ),
    "a pair that only its CameraInfo shows": (
        [*stream("/b/image", "mono8", "b"), *stream("/a/image", "mono8", "a", tx=-3)],
        {"rgb": "/b/image", "right": "/a/image"},
    ),
    "a 16-bit pair": (
        [*stream("/left/image", "16UC1", "left"), *stream("/right/image", "16UC1", "right")],
        {"rgb": "/left/image", "right": "/right/image"},
    ),
    "aligned depth before any other": (
        [
            *REALSENSE,
            *mounted("color", "depth", "infra1"),
            *stream("/c/aligned_depth_to_color/image_raw", "16UC1", "color", has_info=False),
        ],
        {"rgb": "/c/color/image_raw", "depth": "/c/aligned_depth_to_color/image_raw"},
    ),
    "depth that /tf registers": (
        [*REALSENSE, *mounted("color", "depth", "infra1", topic="/tf")],
        {"rgb": "/c/color/image_raw", "depth": "/c/depth/image_rect_raw"},
    ),
    "a pair before depth that nothing registers": (
        REALSENSE,
        {"rgb": "/c/infra1/image_rect_raw", "right": "/c/infra2/image_rect_raw"},
    ),
    "ZED": (
        [
            *stream("/z/left/image_rect_color", "rgb8", "left"),
            *stream("/z/rgb/image_rect_color", "rgb8", "left"),
            *stream("/z/right/image_rect_color", "rgb8", "right", tx=-3),
            *stream("/z/stereo/image_rect_color", "rgb8", "center", has_info=False),
            *stream("/z/confidence/confidence_map", "32FC1", "left", has_info=False),
            *stream("/z/depth/depth_registered", "32FC1", "left"),
        ],
        {"rgb": "/z/left/image_rect_color", "depth": "/z/depth/depth_registered"},
    ),
    "OAK-D": (
        [
            *stream("/oak/rgb/image_raw", "rgb8", "rgb"),
            *stream("/oak/stereo/image_raw", "16UC1", "rgb"),
            *stream("/oak/left/image_raw", "mono8", "left", tx=2),
            *stream("/oak/right/image_raw", "mono8", "right"),
        ],
        {"rgb": "/oak/rgb/image_raw", "depth": "/oak/stereo/image_raw"},
    ),
    "Azure Kinect": (
        [
            *stream("/rgb/image_raw", "rgb8", "rgb_camera_link"),
            *stream("/depth/image_raw", "32FC1", "depth_camera_link"),
            *stream("/depth_to_rgb/image_raw", "32FC1", "rgb_camera_link"),
            *stream("/rgb_to_depth/image_raw", "rgb8", "depth_camera_link"),
            *stream("/ir/image_raw", "mono16", "depth_camera_link"),
            *mounted("rgb_camera_link", "depth_camera_link"),
        ],
        {"rgb": "/rgb/image_raw", "depth": "/depth_to_rgb/image_raw"},
    ),
    "a pair before an image that may hold labels": (
        [
            *stream("/s/left/image_raw", "rgb8", "left"),
            *stream("/s/right/image_raw", "rgb8", "right"),
            *stream("/network/output", "16UC1", "left", has_info=False),
        ],
        {"rgb": "/s/left/image_raw", "right": "/s/right/image_raw"},
    ),
    "a camera that is itself called depth": (
        [
            *stream("/depth_camera/rgb/image", "rgb8", "rgb"),
            *stream("/depth_camera/ir/image", "16UC1", "rgb"),
            *stream("/depth_camera/range/image", "16UC1", "rgb"),
            *stream("/webcam/image", "rgb8", "webcam"),
        ],
        {"rgb": "/depth_camera/rgb/image", "depth": "/depth_camera/range/image"},
    ),
    "names that say nothing": (
        [*stream("/one/data", "rgb8", "eye"), *stream("/two/data", "32FC1", "eye")],
        {"rgb": "/one/data", "depth": "/two/data"},
    ),
}


@pytest.mark.parametrize("name", CAMERAS)
def test_the_camera_is_found_by_what_its_topics_hold(tmp_path, name):
    records, chosen = CAMERAS[name]
    with Recording([write_bag(tmp_path / "a.bag", records)]) as recording:
        assert recording.source.streams == chosen


def test_the_topics_that_were_used_and_left_are_named(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    with Recording([write_bag(tmp_path / "a.bag", CAMERAS["OAK-D"][0])]) as recording:
        assert len(list(recording.synced_messages())) == 1
    assert (
        "using image /oak/rgb/image_raw, depth /oak/stereo/image_raw; "
        "leaving out /oak/left/image_raw, /oak/right/image_raw" in caplog.text
    )


def test_camera_info_under_another_name_is_found_by_its_frame(tmp_path):
    records = stream("/cam/image", "rgb8", "eye", has_info=False) + [
        (f"/calibration/{frame}", camera_info(SIZE, focal, frame=frame))
        for frame, focal in (("ear", 20), ("eye", 30))
    ]
    with Recording([write_bag(tmp_path / "a.bag", records)]) as recording:
        assert recording.synced_at(0).frame().camera.intrinsics.fx == 30


@pytest.mark.parametrize("layout", ["/{}/{}/image", "/robot/{1}/{0}/image"])
@pytest.mark.parametrize("kinds", [["rgb8"], ["rgb8", "16UC1"]])
def test_several_cameras_need_a_choice_in_a_short_line(tmp_path, layout, kinds):
    records = [
        record
        for number in range(20)
        for kind in kinds
        for record in stream(layout.format(f"cam{number}", f"as{kind}"), kind, f"cam{number}")
    ]
    bag = write_bag(tmp_path / "a.bag", records)
    with pytest.raises(InputError, match=r"several cameras.*--rgb-topic.* and 14 more$") as error:
        Recording([bag])
    assert len(str(error.value)) < len(str(bag)) + 300
    topics = [layout.format("cam7", f"as{kind}") for kind in kinds]
    with Recording([bag], Source(topics[0])) as recording:
        assert list(recording.source.streams.values()) == topics


def write_raw(path, records):
    """Each record has a topic, a message, and bytes that follow the message."""
    with Writer(path) as bag:
        for topic, content, tail in records:
            kind = content.__msgtype__
            connection = bag.add_connection(topic, kind, typestore=ros1_types())
            bag.write(
                connection, START_NS, bytes(ros1_types().serialize_ros1(content, kind)) + tail
            )
    return path


@pytest.mark.parametrize("has_units_in_images", [True, False])
def test_a_realsense_sdk_recording(tmp_path, has_units_in_images):
    depth = np.full((48, 64), 20_000, np.uint16)
    depth[:, 32:] = 5000
    streams = {
        "sensor_0/Depth_0": (image(depth, "mono16"), 30, 0, 1e-4),
        "sensor_0/Infrared_1": (image(depth.astype(np.uint8), "8UC1"), 30, 0, 0),
        "sensor_1/Color_0": (image(np.zeros((48, 64, 3), np.uint8), "rgb8"), 60, 0.05, 0),
    }
    option = "/device_0/sensor_0/option/Depth Units/value", message("std_msgs/Float32", 1e-4), b""
    records = [] if has_units_in_images else [option]
    for name, (picture, focal, shift, unit) in streams.items():
        info = camera_info((64, 48), focal, frame="", k1=1e-6)
        info = replace(info, distortion_model="Inverse Brown Conrady", P=0 * info.P, R=0 * info.R)
        extrinsics = transform("", "", 0, (shift, 0, 0)).transforms[0].transform
        tail = struct.pack("<f", unit) * has_units_in_images
        records += [
            (f"/device_0/{name}/image/data", framed(picture, "1"), tail),
            (f"/device_0/{name}/info/camera_info", info, b""),
            (f"/device_0/{name}/tf/0", extrinsics, b""),
        ]
    with Recording([write_raw(tmp_path / "a.bag", records)]) as recording:
        frame = recording.synced_at(0).frame()
    assert (frame.rgb.shape, recording.rig.problem) == ((48, 64, 3), None)
    # At 0.5 m, 5 cm move the edge by 6 px.
    assert frame.depth[24, [20, 38, 60]] == pytest.approx([2, 0.5, 0.5])
    assert frame.depth[24, 37] != pytest.approx(0.5)


def test_messages_that_cannot_be_decoded_are_named(tmp_path, run, caplog):
    records = demo_records(1)
    bad = [(topic, content, b"?" * ("image" in topic)) for topic, content in records]
    bag = write_raw(tmp_path / "all.bag", bad)
    for options in ((), ("--rgb-topic", "/stereo/left/image_rect_color/compressed")):
        with pytest.raises(InputError, match=r"messages on /stereo/left/.* cannot be decoded"):
            run("replay", bag, "--out", "OUT", *options)
    bad = [(topic, content, b"?" * ("right/image" in topic)) for topic, content in records]
    bag = write_raw(tmp_path / "right.bag", bad)
    with Recording([bag]) as recording:
        assert len(list(recording.synced_messages())) == 1
    assert "/stereo/right/image_rect_color/compressed cannot be decoded" in caplog.text
    with pytest.raises(InputError) as failure:
        run("doctor", bag)
    assert "cannot be decoded" in failure.value.printed
