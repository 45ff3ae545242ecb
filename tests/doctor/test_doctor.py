import logging
import os
import re
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
from support import (
    LEFT,
    RIGHT,
    START_NS,
    camera_info,
    demo_records,
    edited,
    framed,
    image,
    stamped,
    transform,
    write_bag,
)

from aga_ros import InputError, Settings
from aga_ros.doctor import install
from aga_ros.doctor.camera import has_projector_dots
from aga_ros.io.images import decode_colour
from aga_ros.io.pairing import stamp_ns
from aga_ros.io.pictures import read_picture


def dotted(rgb):
    dots = (np.random.default_rng(0).random(rgb.shape[:2]) < 0.008).astype(np.float32)
    light = 1 + 9 * cv2.GaussianBlur(dots, (0, 0), 1.2)
    return np.clip(0.6 * cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) * light, 0, 255).astype(np.uint8)


FAULTS = {
    "swapped.*\n.*fix: exchange": lambda records: [
        ({LEFT: RIGHT, RIGHT: LEFT}.get(topic, topic), message) for topic, message in records
    ],
    "50 ms apart.*\n.*fix: have the driver": lambda records: edited(
        records, RIGHT, lambda message: stamped(message, stamp_ns(message) + 5 * 10**7)
    ),
    "uncalibrated\n.*fix: calibrate": lambda records: edited(
        records, "info", lambda info: replace(info, K=0 * info.K, P=0 * info.P)
    ),
    "principal point at .160, 120.*\n.*fix: correct the driver": lambda records: edited(
        records, "info", lambda info: camera_info(centre=(160, 120))
    ),
    "seems to be a body frame\n.*fix: stamp the image": lambda records: [
        *edited(records, "", lambda original: framed(original, "camera_link")),
        ("/tf", transform("odom", "camera_link", START_NS, (0, 0, 1))),
        ("/tf", transform("odom", "camera_link", START_NS + 10**9, (0, 0, 1))),
    ],
    "no transform connects 'tof'.*\n.*fix: publish or record": lambda records: [
        *(record for record in records[:4] if "left" in record[0]),
        ("/stereo/depth/image", framed(image(np.ones((480, 640), np.uint16), "16UC1"), "tof")),
    ],
    "projector's dots.*\n.*fix: use colour": lambda records: edited(
        records, "compressed", lambda x: image(dotted(decode_colour(x)), "8UC1", stamp_ns(x))
    ),
}


def test_a_healthy_bag_passes(run, demo_gallery, tmp_path):
    printed = run(
        "doctor", write_bag(tmp_path / "a.bag", demo_records(5)), "--gallery", demo_gallery
    )
    for fact in ("4 objects", "5 of 5 frames pair", "baseline of 0.080 m", "share a row to 0."):
        assert fact in printed
    assert f"using image {LEFT}, right image {RIGHT}" in printed


@pytest.mark.parametrize("words", FAULTS)
def test_each_fault_comes_with_its_fix(run, tmp_path, words):
    with pytest.raises(InputError, match="checks failed") as failure:
        run("doctor", write_bag(tmp_path / "a.bag", FAULTS[words](demo_records(3))))
    failure.value.args = (failure.value.printed,)
    failure.match(words)


def test_real_pictures_have_no_projector_dots_until_some_are_added(data):
    paths = [*data.glob("middlebury/*/im0.png"), *sorted(data.glob("osd/rgb/*"))[::20]]
    for rgb in map(read_picture, paths):
        assert not has_projector_dots(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY))
        assert has_projector_dots(dotted(rgb))


def test_a_broken_install_is_named(tmp_path, monkeypatch):
    (tmp_path / "cv_bridge").mkdir()
    (tmp_path / "cv_bridge/__init__.py").write_text("raise AttributeError('_ARRAY_API not found')")
    (tmp_path / "gallery.sqlite3").write_text("not a database" * 99)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    found = list(install.findings(Settings(models=tmp_path), tmp_path))
    faults = {finding.subject: str(finding) for finding in found if finding.level == "FAULT"}
    assert "cv_bridge" not in faults and "aga models fetch" in faults["models"]
    assert any(line.level == "warning" and "numpy<2" in line.fix for line in found)
    assert "cannot read" in faults["gallery"]


def test_the_topics_are_named_once(run, tmp_path, caplog):
    caplog.set_level(logging.INFO, "aga_ros")
    printed = run("doctor", write_bag(tmp_path / "a.bag", demo_records(1)))
    assert "first 1 frames" in printed
    assert (printed + caplog.text).count(f"using image {LEFT}") == 1


@pytest.mark.parametrize(
    ("modules", "level", "words"),
    [
        ("", "ok", "there is no node"),
        ("rclpy aga_ros.srv aga_ros.action", "ok", "rclpy and aga_ros's messages are there"),
        ("rospy rclpy aga_ros.srv aga_ros.action", "ok", "rclpy and"),
        ("rospy aga_ros.srv", "ok", "rospy and aga_ros's messages are there"),
        ("rclpy", "warning", "colcon build"),
        ("rclpy aga_ros.srv", "warning", "colcon build"),
        ("rospy", "warning", "catkin_make"),
    ],
)
def test_either_version_of_ros_is_recognised(monkeypatch, modules, level, words):
    monkeypatch.setattr(install, "find_spec", modules.split().__contains__)
    finding = install.ros_finding()
    assert finding.level == level and words in str(finding)


def test_the_doctor_outlives_an_onnx_runtime_that_aborts_at_import(tmp_path):
    (tmp_path / "onnxruntime.py").write_text(
        "import os, resource\nresource.setrlimit(resource.RLIMIT_CORE, (0, 0))\nos.abort()"
    )
    bag = write_bag(tmp_path / "a.bag", demo_records(1))
    doctor = subprocess.run(
        [sys.executable, "-c", "from aga_ros.cli.main import main; main()", "doctor", bag],
        env={**os.environ, "PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])},
        capture_output=True,
        text=True,
    )
    assert doctor.returncode == 1 and "1 of the checks failed" in doctor.stderr
    assert re.search(
        "FAULT   runtime: ONNX Runtime kills.*\n.*every CPU core online", doctor.stdout
    )
    assert "frames pair" in doctor.stdout


def test_a_description_needs_the_weights_of_siglip(perceiver, tmp_path):
    perceiver.enroll("lemon", description="yellow, round")
    *_, gallery = install.findings(Settings(models=tmp_path), perceiver.gallery.folder)
    assert gallery.level == "FAULT" and re.search("siglip.* is missing", gallery.text)
