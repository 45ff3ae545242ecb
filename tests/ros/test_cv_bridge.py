"""Against the real cv_bridge, which users' own nodes use."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import rospy
from clients import roi
from cv_bridge import CvBridge
from sensor_msgs.msg import CompressedImage, Image
from support import PROMPTS, true_box, wait_until

from aga_ros.doctor import install
from aga_ros.io.images import decode_colour, decode_depth, decode_values
from aga_ros.io.pictures import read_mask, read_picture
from examples import ROOT

pytestmark = pytest.mark.filterwarnings("ignore:tostring:DeprecationWarning")  # in cv_bridge

BRIDGE = CvBridge()
CHANNELS = {
    **dict.fromkeys(["mono8", "mono16"], 1),
    **dict.fromkeys(["rgb8", "bgr8", "rgb16", "bgr16"], 3),
    **dict.fromkeys(["rgba8", "bgra8", "rgba16", "bgra16"], 4),
    **{f"bayer_{cell}{bits}": 1 for cell in ("rggb", "bggr", "gbrg", "grbg") for bits in (8, 16)},
    "yuv422": 2,
}
# What `passthrough` calls them.
UNNAMED = {"mono8": "8UC1", "bgr8": "8UC3", "bgra8": "8UC4"}
UNNAMED.update(mono16="16UC1", bgr16="16UC3", bgra16="16UC4")


def noise(channels, dtype):
    shape = (20, 30, channels)[: 2 + (channels > 1)]
    return np.random.default_rng(0).integers(np.iinfo(dtype).max, size=shape, dtype=dtype)


def in_colour(pixels):
    return np.dstack([pixels] * 3) if pixels.ndim == 2 else pixels


@pytest.mark.parametrize("encoding", CHANNELS)
def test_every_encoding_is_decoded_as_cv_bridge_decodes_it(encoding):
    pixels = noise(CHANNELS[encoding], np.uint16 if encoding.endswith("16") else np.uint8)
    sent = BRIDGE.cv2_to_imgmsg(pixels, encoding)
    decoded = decode_colour(sent)
    assert np.abs(in_colour(decoded).astype(int) - BRIDGE.imgmsg_to_cv2(sent, "rgb8")).max() <= 2
    if encoding in UNNAMED:
        unnamed = BRIDGE.cv2_to_imgmsg(pixels)
        assert unnamed.encoding == UNNAMED[encoding]
        assert np.array_equal(decode_colour(unnamed), decoded)


@pytest.mark.parametrize("kind", ["jpg", "jpeg", "png", "bmp", "tif", "tiff", "ppm"])
def test_compressed_images_are_decoded_as_cv_bridge_decodes_them(kind):
    sent = BRIDGE.cv2_to_compressed_imgmsg(noise(3, np.uint8), kind)
    assert np.array_equal(decode_colour(sent), BRIDGE.compressed_imgmsg_to_cv2(sent, "rgb8"))


def test_depths_and_labels_keep_their_values():
    millimetres = noise(1, np.uint16)
    metres = np.float32(millimetres / 1000)
    for sent in (
        BRIDGE.cv2_to_imgmsg(millimetres),
        BRIDGE.cv2_to_imgmsg(millimetres, "mono16"),
        BRIDGE.cv2_to_compressed_imgmsg(millimetres, "png"),
        BRIDGE.cv2_to_imgmsg(metres),
        BRIDGE.cv2_to_imgmsg(metres.astype(float)),
    ):
        assert decode_depth(sent) == pytest.approx(metres)
    for dtype in (np.uint8, np.int8, np.uint16, np.int16, np.int32):
        labels = noise(1, dtype)
        assert np.array_equal(decode_values(BRIDGE.cv2_to_imgmsg(labels)), labels)


def test_the_doctor_finds_it_working():
    assert install.cv_bridge_finding().level == "ok"


def test_it_reads_every_image_of_the_node_and_the_example_runs(ros, camera, frames, tmp_path):
    client = ros.launch(stereo="/stereo", image="image_rect", gallery=tmp_path / "gallery").ready()
    client.next_objects()
    assert client.call("enroll", name="mug", prompt="box", box=roi(PROMPTS["mug"])).success
    wait_until(lambda: any(found.label for found in client.next_objects()))
    kinds = {kind._type: kind for kind in (Image, CompressedImage)}
    topics = rospy.get_published_topics(f"/{client.name}/")
    heard = {
        topic.partition(f"{client.name}/")[2]: client.listen(topic, kinds[kind])
        for topic, kind in topics
        if kind in kinds
    }
    assert set(heard) == {"image_annotated", "image_annotated/compressed", "instances", "taught"}
    wait_until(lambda: all(heard.values()))
    box = true_box("mug")
    middle = box.y + box.h // 2, box.x + box.w // 2
    for topic in ("image_annotated", "taught"):
        rgb = BRIDGE.imgmsg_to_cv2(heard[topic][0], "bgr8")[..., ::-1]
        assert np.array_equal(rgb, decode_colour(heard[topic][0])) and rgb.std() > 10
    small = BRIDGE.compressed_imgmsg_to_cv2(heard["image_annotated/compressed"][0], "rgb8")
    assert np.median(np.abs(small.astype(int) - frames[0].rgb)) <= 3
    labels = BRIDGE.imgmsg_to_cv2(heard["instances"][0])
    assert labels.shape == (480, 640) and labels[middle] > 0 == labels[0, 0]

    remappings = (
        "image:=/stereo/left/image_rect",
        *(f"aga/{topic}:={client.name}/{topic}" for topic in ("instances", "objects")),
    )
    command = [sys.executable, ROOT / "examples/save_crops.py", tmp_path, *remappings]
    name, _, path = subprocess.check_output(command, text=True, timeout=60).strip().partition(": ")
    crop, opaque = read_picture(Path(path)), read_mask(Path(path))
    assert name == "mug" and crop.shape[:2] == pytest.approx((box.h, box.w), abs=6)
    colour = np.median(frames[0].rgb[labels == labels[middle]], axis=0)
    assert np.median(crop[opaque], axis=0) == pytest.approx(colour, abs=5)
