"""Depth as cameras publish it: with its own CameraInfo, frame, size and unit."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import START_NS, camera_info, framed, image, transform, write_bag

from aga_ros import Camera, Frame, InputError
from aga_ros.camera.rectification import rectify
from aga_ros.io.bags import Recording
from aga_ros.io.camera_info import stated_calibration
from aga_ros.io.pictures import encode_picture
from aga_ros.io.source import Source, info_beside

COLOUR, DEPTH = "/cam/color/image_raw", "/cam/depth/image_raw"
PLAIN, BARREL = camera_info(), camera_info(k1=-0.28)
WIDE = camera_info((424, 240), 210, frame="depth")
SHIFT, TURN = (0.05, 0.01, 0.004), Rotation.from_euler("yz", [2, 1], degrees=True)
MOUNT = "/tf_static", transform("camera", "depth", START_NS, SHIFT, TURN.as_quat())


def seen_by(info, is_mounted=False):
    """Ray-casts a card at 0.5 m, off to one side, before a slanted wall."""
    y, x = np.indices((info.height, info.width), np.float32)
    pixels = np.dstack([x, y]).reshape(-1, 1, 2)
    flat = cv2.undistortPoints(pixels, info.K.reshape(3, 3), info.D).reshape(*x.shape, 2)
    rays, origin = np.dstack([flat, np.ones(x.shape)]), np.zeros(3)
    if is_mounted:
        rays, origin = rays @ TURN.as_matrix().T, np.array(SHIFT)
    normal = np.array([0.2, 0, 1])
    wall, card = (1.5 - origin @ normal) / (rays @ normal), (0.5 - origin[2]) / rays[..., 2]
    on_card = (np.abs((origin + rays * card[..., None])[..., :2] - (0.15, 0.1)) < 0.06).all(axis=2)
    return np.where(on_card, card, wall)


TRUE_DEPTH = seen_by(PLAIN)


def records_of(depth, info, colour=PLAIN, topic=DEPTH, frame=None, colour_topic=COLOUR, unit=0.001):
    picture = image(np.rint(depth / unit).astype(np.uint16), "16UC1")
    return [
        (info_beside(colour_topic), colour),
        *([(info_beside(topic), info)] if info else []),
        (colour_topic, image(np.zeros((480, 640, 3), np.uint8), "rgb8")),
        (topic, framed(picture, info.header.frame_id if frame is None else frame)),
    ]


@pytest.fixture
def read(tmp_path):
    """Returns the depth of a bag's rectified frame, and its problem."""

    def depth_and_problem(records, **source):
        (tmp_path / "a.bag").unlink(missing_ok=True)
        with Recording([write_bag(tmp_path / "a.bag", records)], Source(**source)) as recording:
            return rectify(recording.synced_at(0).frame()).depth, recording.rig.problem

    return depth_and_problem


def assert_is_true(depth, edge=2, shadow=0):
    """Only within `edge` px of the card's outline may it err, and in its `shadow` be unknown."""

    def near_outline(reach):
        kernel = np.ones((2 * reach + 1,) * 2, np.uint8)
        return cv2.morphologyEx((TRUE_DEPTH < 1).view(np.uint8), cv2.MORPH_GRADIENT, kernel) > 0

    is_right = np.abs(depth - TRUE_DEPTH) < 0.004
    is_hidden = (depth == 0) & near_outline(shadow) & (TRUE_DEPTH > 1)
    assert (is_right | near_outline(edge) | is_hidden).all()


@pytest.mark.parametrize(
    ("info", "edge"),
    [
        (WIDE, 4),
        (camera_info((1280, 900), 900, frame="depth"), 2),
        (camera_info((640, 576), 400, frame="depth", k1=-0.1), 4),
    ],
    ids=["coarse", "fine", "distorted"],
)
def test_depth_from_another_sensor_is_registered_through_tf(read, info, edge):
    depth, problem = read([*records_of(seen_by(info, is_mounted=True), info, BARREL), MOUNT])
    assert problem is None
    assert_is_true(depth, edge, shadow=46)


HALF = camera_info((320, 240), 300, centre=(159.75, 119.75))
ALIGNED = {
    "without CameraInfo": (PLAIN, None, PLAIN, DEPTH),
    "at half size": (HALF, HALF, PLAIN, DEPTH),
    "at half size, without CameraInfo": (HALF, None, PLAIN, DEPTH),
    "at half size, with the colour's CameraInfo": (HALF, PLAIN, PLAIN, DEPTH),
    "with a wider view": (*[framed(WIDE, "camera")] * 2, PLAIN, DEPTH),
    "as raw as the colour": (BARREL, BARREL, BARREL, DEPTH),
    "as raw as the colour, without CameraInfo": (BARREL, None, BARREL, DEPTH),
    "rectified, by its CameraInfo": (PLAIN, PLAIN, BARREL, DEPTH),
    "rectified, by its name": (PLAIN, BARREL, BARREL, "/cam/depth_registered/image_rect"),
}


@pytest.mark.parametrize("name", ALIGNED)
def test_depth_in_the_colours_frame_is_rectified_once_and_has_no_holes(read, name):
    viewer, info, colour, topic = ALIGNED[name]
    depth, problem = read(records_of(seen_by(viewer), info, colour, topic, "camera"))
    assert problem is None
    assert_is_true(depth)


def test_raw_depth_beside_a_rectified_image_is_rectified(read):
    records = records_of(seen_by(BARREL), BARREL, BARREL, colour_topic="/cam/color/image_rect")
    assert_is_true(read(records)[0])


def test_a_frames_depth_is_aligned_with_its_raw_image():
    camera, rgb = (
        Camera.from_calibrations(stated_calibration(BARREL)),
        np.zeros((480, 640, 3), np.uint8),
    )
    assert_is_true(rectify(Frame(rgb, depth=seen_by(BARREL), camera=camera)).depth)


BODY = "/tf_static", transform("camera", "depth", START_NS, SHIFT, (0.5, -0.5, 0.5, 0.5))
WITHHELD = {
    "no transform connects 'depth' with 'camera'; publish or record": (WIDE, "depth", []),
    "no calibrated CameraInfo of its own; publish or record": (None, "depth", [MOUNT]),
    "424x240 and the colour image 640x480; publish": (None, "camera", []),
    "424x240, but its CameraInfo is for 640x480": (framed(PLAIN, "depth"), "depth", [MOUNT]),
    "turned 120 degrees from the image's 'camera'; stamp both": (WIDE, "depth", [BODY]),
    "a frame id is empty; stamp both": (WIDE, "", []),
}


@pytest.mark.parametrize("words", WITHHELD)
def test_depth_that_cannot_be_registered_is_withheld_with_the_fix(read, words):
    info, frame, more = WITHHELD[words]
    depth, problem = read(records_of(seen_by(WIDE), info, frame=frame) + more)
    assert depth is None and problem.startswith("no 3D") and words in problem


def test_an_old_transform_withholds_depth_but_is_no_fault_while_idle(tmp_path):
    old = "/tf", transform("camera", "depth", START_NS - 10**10, SHIFT)
    with Recording([write_bag(tmp_path / "a.bag", [*records_of(seen_by(WIDE), WIDE), old])]) as bag:
        synced = bag.synced_at(0)
    assert synced.frame().depth is None and "near the image's stamp" in bag.rig.problem
    assert bag.rig.foreseen_problem(synced.messages, synced.infos) is None


def test_depth_scale_in_a_bag_and_for_a_picture(read, run, frames, demo_gallery, tmp_path):
    assert_is_true(read(records_of(TRUE_DEPTH, PLAIN, unit=1e-4), depth_scale=1e-4)[0])
    (tmp_path / "c.png").write_bytes(encode_picture(frames[0].rgb, ".png"))
    (tmp_path / "d.png").write_bytes(encode_picture(np.full((480, 640), 7800, np.uint16), ".png"))
    words = "detect", "c.png", "--depth", "d.png", "--gallery", demo_gallery, "--depth-scale"
    objects = json.loads(run(*words, 1e-4))["objects"]
    assert [found["depth"] for found in objects if found["label"] == "mug"] == [pytest.approx(0.78)]
    with pytest.raises(InputError, match="depth_scale must be metres above 0"):
        run(*words, 0)


@pytest.mark.parametrize("centre", [(160, 120), (640, 360), (424, 240)])
def test_intrinsics_for_another_size_are_refused_unless_a_crop_explains_them(tmp_path, centre):
    info = camera_info(centre=centre)
    cropped = replace(info, roi=replace(info.roi, x_offset=8, width=640, height=480))
    for name, stated in (("wrong", info), ("cropped", cropped)):
        bag = write_bag(tmp_path / f"{name}.bag", records_of(TRUE_DEPTH, stated, stated))
        with Recording([bag]) as recording:
            camera = recording.synced_at(0).frame().camera
        assert (
            (camera is None)
            == ("principal point" in str(recording.rig.problem))
            == (name == "wrong")
        )


@pytest.mark.parametrize("k", ["the lens's", "the same as P", "zero"])
def test_a_rectified_pair_may_have_its_principal_point_far_to_one_side(tmp_path, k):
    records = []
    for side, tx in (("left", 0), ("right", -48)):
        info = camera_info(centre=(166, 211), tx=tx)
        changes = {"the lens's": {"K": BARREL.K, "D": BARREL.D}, "zero": {"K": 0 * info.K}}
        records += [
            (f"/{side}/camera_info", replace(info, **changes.get(k, {}))),
            (f"/{side}/image_rect", image(np.zeros((480, 640), np.uint8), "mono8")),
        ]
    with Recording([write_bag(tmp_path / "a.bag", records)]) as recording:
        assert recording.synced_at(0).frame().camera.baseline == pytest.approx(0.08)
