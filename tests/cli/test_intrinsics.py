import json

import cv2
import numpy as np
import pytest
from support import PROMPTS

from aga_ros import InputError
from aga_ros.io.pictures import encode_picture


@pytest.fixture
def pictures(tmp_path, frames):
    for name, rgb in (("a.png", frames[0].rgb), ("right.png", frames[0].right)):
        (tmp_path / name).write_bytes(encode_picture(rgb, ".png"))
    cv2.imwrite(str(tmp_path / "depth.png"), np.full((480, 640), 800, np.uint16))


def position_of_mug(printed):
    (mug,) = [found for found in json.loads(printed)["objects"] if found["label"] == "mug"]
    return mug["position"]


def test_four_numbers_replace_a_calibration_file(run, pictures):
    options = ["--depth", "depth.png", "--intrinsics", 500, 600, 300, 200, "--gallery", "G"]
    assert " m away" in run("enroll", "mug", "a.png", "--box", *PROMPTS["mug"], *options)
    x, y, width, height = PROMPTS["mug"]
    expected = 0.8 * np.array([(x + width / 2 - 300) / 500, (y + height / 2 - 200) / 600, 1])
    assert position_of_mug(run("detect", "a.png", *options)) == pytest.approx(expected, abs=0.02)


def test_with_a_baseline_they_describe_a_rectified_pair(run, pictures, taught, frames):
    camera = frames[0].camera
    options = ["--intrinsics", *camera.intrinsics, "--baseline", camera.baseline]
    options += ["--right", "right.png", "--gallery", taught.gallery.folder]
    (mug,) = [found for found in taught.detect(frames[0]) if found.label == "mug"]
    position = position_of_mug(run("detect", "a.png", *options))
    assert position == pytest.approx(mug.position, abs=0.001)


def test_depth_without_them_says_why_there_is_no_position(run, pictures, caplog):
    run("detect", "a.png", "--depth", "depth.png")
    assert "--depth also needs --intrinsics" in caplog.text


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("detect a.png --intrinsics 0 500 320 240", "positive focal lengths"),
        ("detect a.png --intrinsics 500 500 nan 240", "finite"),
        ("detect a.png --intrinsics 500 500 320 240 --raw", "for rectified pictures"),
        ("rank size a.png --intrinsics 500 500 320 240 --right right.png", "--baseline"),
        ("enroll mug --bag a.bag --at 0 --intrinsics 500 500 320 240", "not with a bag"),
    ],
)
def test_a_mistake_is_named(run, pictures, words, cause):
    with pytest.raises(InputError, match=cause):
        run(*words.split())
