"""The less usual message types and TF namespaces, live."""

import os
import threading
import time
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from importlib.util import find_spec
from itertools import count

import numpy as np
import pytest
from inputs import bundle, cloud, compressed, disparity, points_of, video_packets
from support import camera_info, image, transform, wait_until

from aga_ros.node.conversions import message_type, with_data

PERIOD, INFO = 0.2, camera_info()
WALL = np.full((480, 640), 0.8)


def native(ros, read, stamp):
    """Returns a message of rosbags as one of the middleware, with this stamp in each header."""
    if isinstance(read, list):
        return [native(ros, item, stamp) for item in read]
    if not is_dataclass(read):
        return read.tolist() if isinstance(read, np.ndarray) else read
    message = message_type(*read.__msgtype__.split("/msg/"))()
    names = {name.lstrip("_").lower(): name.lstrip("_") for name in message.__slots__}
    for field in fields(read):
        name, value = names.get(field.name.lower()), getattr(read, field.name)
        if name == "data":
            with_data(message, value.tobytes())
        elif name == "stamp":
            message.stamp = ros.time(stamp)
        elif name:
            setattr(
                message,
                name,
                type(getattr(message, name))(value)
                if np.isscalar(value)
                else native(ros, value, stamp),
            )
    return message


@contextmanager
def publishing(ros, records_of, pause=0.0):
    """Publishes `records_of(number)`, which are topics and messages, at 5 Hz."""
    stopped, publishers = threading.Event(), {}

    def publish():
        for number in count():
            stamp = time.time_ns()
            for topic, read in records_of(number):
                message = native(ros, read, stamp)
                if topic not in publishers:
                    publishers[topic] = ros.publisher(topic, type(message), 10, "static" in topic)
                publishers[topic].publish(message)
                time.sleep(pause)
            if stopped.wait(PERIOD):
                return

    thread = threading.Thread(target=publish)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()
        for publisher in publishers.values():
            publisher.close()


def mugs(node):
    arrays = node.arrays[:]
    return [x for array in arrays for x in array.objects if x.label == "mug" and x.position.z > 0]


def test_a_cloud_that_starts_later_with_video_and_tf_in_a_namespace(
    launch, client, frames, demo_gallery
):
    node = launch(
        gallery=demo_gallery,
        rgb="/rover/cam/image",
        depth="/rover/cam/points",
        transport="compressed",
        target_frame="base_link",
    )
    packets = video_packets([frames[0].rgb] * 5)
    others = [
        ("/rover/cam/camera_info", INFO),
        ("/rover/cam/points", cloud(points_of(WALL, INFO)[::4, ::4])),
        ("/rover/tf_static", transform("mast", "camera", 0, (0, 0, 1))),
        ("/rover/tf", transform("base_link", "mast", 0, (0, 0, 2))),
        ("/other/tf", transform("base_link", "mast", 0, (0, 0, 9))),
    ]

    def records_of(number):
        return [
            *others,
            ("/rover/cam/image/compressed", compressed("h264", packets[number % 5][1])),
        ]

    with publishing(client, records_of):
        wait_until(lambda: len(mugs(node)) > 5)
    assert [mug.position.z for mug in mugs(node)] == pytest.approx(
        [3.8] * len(mugs(node)), abs=0.05
    )


def test_a_disparity_image_and_camera_info_that_follows_its_image(
    launch, client, frames, demo_gallery
):
    node = launch(gallery=demo_gallery, rgb="/zoom/image", depth="/zoom/disparity")
    node.await_status("no frames")
    with publishing(client, lambda _: [("/zoom/disparity", INFO)]):
        node.await_status("sensor_msgs/CameraInfo, which cannot serve as `depth`")
    images = [
        ("/zoom/disparity", disparity(WALL[::4, ::4], 150, 0.1)),
        ("/zoom/image", image(frames[0].rgb, "rgb8")),
    ]

    def records_of(number):
        """The focal length alternates, so that the CameraInfo of the frame before is wrong."""
        return [*images, ("/zoom/camera_info", camera_info(focal=(600, 650)[number % 2]))]

    infos = node.listen("/zoom/camera_info", message_type("sensor_msgs", "CameraInfo"))
    with publishing(client, records_of, pause=0.03):
        wait_until(lambda: len(mugs(node)) > 8)
    focals = {str(x.header.stamp): (x.P if hasattr(x, "P") else x.p)[0] for x in infos}
    for array in node.arrays[-4:]:
        (mug,) = (found for found in array.objects if found.label == "mug")
        assert mug.depth == pytest.approx(0.8, abs=0.01)
        focal = focals[str(array.header.stamp)]
        # A flat mug has no pose, so its centre is that of its mask, in column 502.
        assert mug.position.x / mug.position.z == pytest.approx(182.5 / focal, abs=0.005)


def test_an_rgbd_bundle(launch, client, frames, demo_gallery, tmp_path, monkeypatch):
    if not find_spec("realsense2_camera_msgs"):  # the ROS 2 workspace builds it
        from ros.vision_messages import generate

        parts = (
            "CameraInfo rgb_camera_info",
            "CameraInfo depth_camera_info",
            "Image rgb",
            "Image depth",
        )
        definition = ",".join(["Header header", *(f"sensor_msgs/{part}" for part in parts)])
        generate(tmp_path, "realsense2_camera_msgs", {"RGBD": definition})
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    depth = image(WALL.astype(np.float32), "32FC1")
    records = [("/bundled/rgbd", bundle(image(frames[0].rgb, "rgb8"), depth, (INFO, INFO)))]
    with publishing(client, lambda _: records):
        node = launch(gallery=demo_gallery, rgb="/bundled/rgbd")
        mug = wait_until(lambda: mugs(node))[0]
    assert (mug.position.x, mug.depth) == pytest.approx((0.24, 0.8), abs=0.025)
