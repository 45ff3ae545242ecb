import re
import tempfile
from pathlib import Path

import cv2
import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from aga_ros import Camera, Frame, InputError
from aga_ros.camera.alignment import alignment_of
from aga_ros.camera.rectification import rectify

# Each with its focal length and baseline.
FILES = {
    "image_common/calib5.ini": (262.9, 0),
    "image_common/calib8.ini": (262.9, 0),
    "image_common/test_calibration.yaml": (1168.7, 0),
    "kalibr_openvins/euroc_mav/kalibr_imucam_chain.yaml": (457.4, 0.110),
    "kalibr_openvins/rs_t265/kalibr_imucam_chain.yaml": (281.1, 0.0627),
    "kalibr_user/camchain.yaml": (863.7, 0),
    "kalibr_user/kalibr-camchain-imucam.yaml": (863.7, 0),
    "opencv_thaytan/intrinsics.yml opencv_thaytan/extrinsics.yml": (548.4, 0.0607),
    "ros_oakd/left.yaml ros_oakd/right.yaml": (833.0, 0.291),
    "ros_oakd/rgb.yaml": (984.2, 0),
    "ros_stereo/left.yaml ros_stereo/right.yaml": (380.6, 0.0634),
}
SAVED = {
    "on Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "with exponents": lambda text: re.sub(
        r"(?<![\w.:])(\d+)\.(\d+)(?![\de])", lambda n: f"{int(n[1] + n[2])}e-{len(n[2])}", text
    ),
    "with OpenCV's first line": lambda text: text if "%YAML" in text else "%YAML:1.0\n" + text,
}


def loaded(paths):
    return Camera.load(*paths, baseline=0.0607 if paths[0].suffix == ".yml" else None)


@pytest.mark.parametrize("names", FILES)
def test_every_real_file_reads_the_same_however_it_was_saved(data, names, tmp_path):
    paths = [data / "calibrations" / name for name in names.split()]
    camera = loaded(paths)
    assert (camera.intrinsics.fx, camera.baseline or 0) == pytest.approx(FILES[names], rel=0.002)
    for change in SAVED.values():
        copies = [tmp_path / path.name for path in paths]
        for path, copy in zip(paths, copies):
            copy.write_bytes(change(path.read_text()).encode())
        assert loaded(copies) == camera


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("intrinsics.yml", "lacks R and T"),
        ("extrinsics.yml", r"60\.7\d* m is implausible.*`baseline`"),
    ],
)
def test_what_is_missing_or_in_millimetres_is_named(data, name, cause):
    with pytest.raises(InputError, match=cause):
        Camera.load(data / "calibrations/opencv_thaytan" / name)


def chain(model="radtan", key="T_cn_cnm1", shift=-0.08):
    """A Kalibr pair that is turned against itself, and its second camera's pose."""
    pose = np.eye(4)
    pose[:3] = np.c_[Rotation.from_rotvec([0.02, -0.03, 0.025]).as_matrix(), [shift, 0.002, -0.003]]
    cameras = {
        f"cam{n}": {
            "camera_model": "pinhole",
            "distortion_model": model,
            "distortion_coeffs": [-0.12 + 0.02 * n, 0.03, 0.001, 0],
            "intrinsics": [600 + 9 * n, 604, 322 - 7 * n, 236 + 5 * n],
            "resolution": [640, 480],
            key: (np.linalg.inv(focal) if key == "T_imu_cam" else focal).tolist(),
        }
        for n, focal in enumerate([np.eye(4), pose])
    }
    return cameras, pose


def photographed(wall, camera, pose):
    """A picture that hangs 1.2 m before the first camera, as this one sees it."""
    fx, fy, cx, cy = camera["intrinsics"]
    k, d = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1.0]]), np.array(camera["distortion_coeffs"])
    pixels = np.dstack(np.meshgrid(np.linspace(0, 639, 72), np.linspace(0, 479, 54))).reshape(
        -1, 1, 2
    )
    calibration = cv2.fisheye if camera["distortion_model"] == "equidistant" else cv2
    rays = (
        np.c_[calibration.undistortPoints(pixels, k, d)[:, 0], np.ones(len(pixels))] @ pose[:3, :3]
    )
    perceiver = -pose[:3, 3] @ pose[:3, :3]
    hits = (perceiver + rays * (1.2 - perceiver[2]) / rays[:, 2:])[:, :2] * 400 + [320, 240]
    coarse = np.meshgrid(np.linspace(0, 71, 640, dtype="f"), np.linspace(0, 53, 480, dtype="f"))
    places = cv2.remap(hits.reshape(54, 72, 2).astype("f"), *coarse, cv2.INTER_LINEAR)
    return cv2.remap(wall, places, None, cv2.INTER_LINEAR)


@pytest.mark.parametrize(
    "options",
    [{}, {"model": "equidistant", "key": "T_cam_imu"}, {"key": "T_imu_cam", "shift": 0.08}],
)
def test_a_pair_without_a_rectification_gets_one_that_aligns_its_pictures(options, tmp_path):
    cameras, pose = chain(**options)
    (tmp_path / "chain.yaml").write_text(yaml.safe_dump(cameras))
    wall = cv2.resize(np.random.default_rng(0).integers(0, 256, (96, 128), np.uint8), (640, 480))
    pictures = [
        photographed(wall, *mounted) for mounted in zip(cameras.values(), [np.eye(4), pose])
    ]
    assert alignment_of(*pictures).row_error > 3
    left, right = pictures[:: 1 if pose[0, 3] < 0 else -1]
    pair = rectify(Frame(left, right, camera=Camera.load(tmp_path / "chain.yaml"))).grey_pair
    assert alignment_of(*pair).row_error < 0.3 and not alignment_of(*pair).problem


INI = """[image]\nwidth\n64\nheight\n48\n[camera]
camera matrix\n50 0 32\n0 50 24\n0 0 1\ndistortion
0.1 0 0 0 0\nrectification\n1 0 0\n0 1 0\n0 0 1\nprojection\n50 0 32 0\n0 50 24 0\n0 0 1 0\n"""
OPENCV = "%YAML:1.0\n" + "".join(
    f"{key}: !!opencv-matrix\n  rows: 1\n  data: {values}\n"
    for key, values in {
        **dict.fromkeys(["M1", "M2"], (50, 0, 32, 0, 50, 24, 0, 0, 1)),
        **dict.fromkeys(["D1", "D2"], (0.1, 0, 0, 0)),
        "R": (1, 0, 0, 0, 1, 0, 0, 0, 1),
        "T": (-0.1, 0, 0),
    }.items()
).replace("(", "[").replace(")", "]")
TEXTS = {"a.ini": INI, "b.yml": OPENCV, "c.yaml": yaml.safe_dump(chain()[0])}
JUNK = ["", "0", "-1", ".nan", "1e999", "[]", "{}", "null", "x", "[[1]]", "2020-13-45", "*a", "\0"]


@pytest.mark.parametrize("name", TEXTS)
@given(st.integers(-1, 200), st.sampled_from(JUNK))
def test_any_damage_gives_a_usable_camera_or_a_clear_error(name, place, junk):
    words = re.split(r"([\s,\[\]]+)", TEXTS[name])
    if place >= 0:
        words[2 * place % len(words)] = junk
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_text("".join(words))
        try:
            camera = Camera.load(Path(folder, name))
            picture = np.zeros((camera.size or (64, 48))[::-1], np.uint8)
            assert rectify(Frame(picture, picture, camera=camera)).rgb.shape[:2] == picture.shape
        except InputError as error:
            assert place >= 0 and "\n" not in str(error)


def ost(name, focal_length, shift=0):
    """One camera, as camera_calibration writes it."""
    text = INI.replace("[camera]", f"\n[{name}]\n").replace("50 0 32 0", f"50 0 32 {shift}")
    return "# oST version 5.0 parameters\n\n\n" + text.replace("x\n50", f"x\n{focal_length}")


OST_LEFT, OST_RIGHT = ost("narrow_stereo/left", 51), ost("narrow_stereo/right", 55, -5)


@pytest.mark.parametrize("name", ["ost.txt", "ost.ini"])
@pytest.mark.parametrize(
    "text",
    [
        OST_LEFT + OST_RIGHT,
        OST_RIGHT + OST_LEFT,
        OST_LEFT + OST_RIGHT[OST_RIGHT.index("[narrow") :],
        ost("cam0", 51) + ost("cam1", 55, -5),
        SAVED["on Windows"](OST_LEFT + OST_RIGHT),
    ],
)
def test_a_stereo_ost_file_gives_both_cameras(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    camera = Camera.load(tmp_path / name)
    assert camera.baseline == pytest.approx(0.1)
    assert [calibration.k[0] for calibration in camera.calibrations] == [51, 55]


def test_an_ost_file_may_hold_one_camera_but_not_three(tmp_path):
    path = tmp_path / "ost.txt"
    path.write_text(ost("narrow_stereo", 51))
    camera = Camera.load(path)
    assert [calibration.k[0] for calibration in camera.calibrations] == [51] and not camera.baseline
    for text, cause in (
        (OST_LEFT + OST_RIGHT + OST_LEFT, "3 cameras"),
        (OST_LEFT + OST_RIGHT[OST_RIGHT.index("camera matrix") :], "repeats a value"),
        (OST_LEFT + OST_RIGHT[: OST_RIGHT.index("projection")], "lacks projection_matrix"),
    ):
        path.write_text(text)
        with pytest.raises(InputError, match=cause):
            Camera.load(path)
