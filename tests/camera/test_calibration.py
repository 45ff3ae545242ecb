from dataclasses import replace

import cv2
import numpy as np
import pytest

from aga_ros import Camera, Frame, InputError
from aga_ros.camera.calibration import Calibration
from aga_ros.camera.rectification import rectify
from aga_ros.io.bags import Recording

K = (500, 0, 320, 0, 500, 240, 0, 0, 1)


def calibration(tx=0.0, model="plumb_bob", d=(0, 0, 0, 0, 0)):
    return Calibration(
        (640, 480),
        model,
        K,
        d,
        (1, 0, 0, 0, 1, 0, 0, 0, 1),
        (500, 0, 320, tx, 0, 500, 240, 0, 0, 0, 1, 0),
    )


@pytest.mark.parametrize("shifts", [(0, -50), (0, 50), (50, 0)])
def test_the_baseline_whichever_camera_carries_it(shifts):
    assert Camera.from_calibrations(*map(calibration, shifts)).baseline == pytest.approx(0.1)


def test_binning_leaves_the_baseline_alone():
    camera = Camera.from_calibrations(
        *(calibration(tx).windowed((0, 0, 640, 480), (2, 2)) for tx in (0, -50))
    )
    assert (camera.size, camera.intrinsics.fx, camera.baseline) == ((320, 240), 250, 0.1)


def test_a_baseline_in_millimetres_is_refused_unless_overridden():
    with pytest.raises(InputError, match="baseline of 60 m"):
        Camera.from_calibrations(calibration(), calibration(-30000))
    assert (
        Camera.from_calibrations(calibration(), calibration(-30000), baseline=0.06).baseline == 0.06
    )


@pytest.mark.parametrize("model", ["plumb_bob", "equidistant"])
def test_colour_and_depth_are_undistorted_together(model):
    d, ray = np.array([-0.2, 0.05, 0, 0]), np.array([[[0.4, -0.3, 1.0]]])
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    x, y = project(ray, np.zeros(3), np.zeros(3), np.reshape(K, (3, 3)).astype(float), d)[0].ravel()
    raw = cv2.circle(np.zeros((480, 640), np.uint8), (round(x), round(y)), 4, 255, -1)
    camera = Camera.from_calibrations(calibration(model=model, d=tuple(d)))
    rectified = rectify(Frame(raw, depth=raw / 255, camera=camera))
    for spot in (rectified.rgb[..., 0] > 127, rectified.depth > 0):
        assert np.argwhere(spot).mean(axis=0) == pytest.approx([90, 520], abs=1.5)


def test_what_cannot_be_rectified_is_refused():
    with pytest.raises(InputError, match="'omni'"):
        Camera.from_calibrations(calibration(model="omni", d=(0.1,)))
    with pytest.raises(InputError, match="640x400, but its calibration is for 640x480"):
        rectify(
            Frame(np.zeros((400, 640), np.uint8), camera=Camera.from_calibrations(calibration()))
        )


def test_real_files_and_camera_info_rectify_alike_and_to_the_same_row(data):
    with Recording([data / "conveyor/conveyor.bag"]) as recording:
        frame = recording.synced_at(5).frame()
    from_files = Camera.load(data / "conveyor/left.yaml", data / "conveyor/right.yaml")
    assert (
        from_files.baseline
        == pytest.approx(frame.camera.baseline)
        == pytest.approx(0.12, abs=0.001)
    )
    orb = cv2.ORB.create(1500)
    (left, ours), (right, theirs) = (
        orb.detectAndCompute(grey, None)
        for grey in rectify(replace(frame, camera=from_files)).grey_pair
    )
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(ours, theirs)
    assert abs(np.median([left[m.queryIdx].pt[1] - right[m.trainIdx].pt[1] for m in matches])) < 1
