import json

import cv2
import numpy as np
import pytest
from rosbags.highlevel import AnyReader
from support import PERIOD_NS, PROMPTS, START_NS, aga, demo_records, true_box, write_bag

from aga_ros import GalleryError
from aga_ros.io.pictures import encode_picture, read_picture
from aga_ros.paths import DEMO_BAG


@pytest.fixture
def folder(tmp_path, monkeypatch, frames, networks):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "left.png").write_bytes(encode_picture(frames[0].rgb, ".png"))
    write_bag(tmp_path / "short.bag", demo_records(4))
    return tmp_path


def succeeded(*arguments):
    result = aga(*arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_enroll_from_a_bag_and_replay_it(folder):
    enrolled = succeeded(
        "enroll",
        "Tasse grün",
        "--bag",
        DEMO_BAG,
        "--at",
        0,
        "--box",
        *PROMPTS["mug"],
        "--gallery",
        "G",
    )
    assert enrolled.startswith("enrolled view 1 of Tasse grün")
    assert "Tasse grün: seen in 4 frames" in succeeded(
        "replay", "short.bag", "--gallery", "G", "--out", "OUT"
    )
    assert {path.name for path in (folder / "OUT").iterdir()} == {
        "detections.jsonl",
        "detections.bag",
        "annotated.mp4",
        "report.html",
        "summary.json",
    }

    text = (folder / "OUT/detections.jsonl").read_text()
    lines = [json.loads(line) for line in text.splitlines()]
    assert [line["stamp_ns"] for line in lines] == [START_NS + n * PERIOD_NS for n in range(4)]
    with AnyReader([folder / "OUT/detections.bag"]) as bag:
        arrays = [
            bag.deserialize(data, connection.msgtype) for connection, _, data in bag.messages()
        ]
    assert len(arrays) == 4 and arrays[3].header.frame_id == lines[3]["frame_id"] == "left_optical"
    for sent, written in zip(arrays[3].objects, lines[3]["objects"]):
        assert (sent.label or None, sent.track_id) == (written["label"], written["track_id"])
        assert [sent.box.x_offset, sent.box.y_offset, sent.box.width, sent.box.height] == written[
            "box"
        ]
        assert (written["viewpoint"] is None) == (written["label"] is None)
        for angle in ("elevation", "roll", "azimuth"):
            expected = np.array((written["viewpoint"] or {}).get(angle), float)
            assert getattr(sent.viewpoint, angle) == pytest.approx(expected, nan_ok=True)
    assert cv2.VideoCapture("OUT/annotated.mp4").get(cv2.CAP_PROP_FRAME_COUNT) == 4

    assert "already holds results" in aga("replay", "short.bag", "--out", "OUT").stderr
    succeeded("replay", "short.bag", "--gallery", "G", "--out", "OUT", "--overwrite")
    assert (folder / "OUT/detections.jsonl").read_text() == text


def test_enroll_from_a_picture_detect_and_manage_the_default_gallery(folder, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(folder))
    x, y, w, h = true_box("mustard_bottle")
    succeeded(
        "enroll", "sauce", "left.png", "--point", x + w / 2, y + h / 2, "--preview", "seen.png"
    )
    assert np.any(read_picture(folder / "seen.png") != read_picture(folder / "left.png"))
    succeeded("gallery", "rename", "sauce", "mustard")
    first, second = map(json.loads, succeeded("detect", "left.png", "left.png").splitlines())
    assert first == second and [found["label"] for found in first["objects"] if found["label"]] == [
        "mustard"
    ]
    succeeded("gallery", "forget", "mustard")
    assert succeeded("gallery") == ""
    succeeded("gallery", "restore", "mustard")
    assert succeeded("gallery", "--gallery", "aga_ros/gallery", "list").startswith(
        "mustard  1 view"
    )


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("enroll mug nowhere.png", "cannot read nowhere.png"),
        ("enroll mug short.bag", "not a picture"),
        ("enroll mug left.png --box 900 10 50 50", "outside the 640x480 image"),
        ("enroll mug left.png --preview left.png", "needs a new file"),
        ("enroll mug left.png --preview /proc/seen.png", "cannot write the preview"),
        ("enroll mug --bag short.bag", "--at SECONDS"),
        ("enroll mug --bag short.bag --at 9", "none at 9 s"),
        ("detect left.png nowhere.png", "nowhere.png does not exist"),
        ("detect left.png --threshold 7", "between 0 and 1"),
        ("replay nowhere.bag --out OUT", "nowhere.bag does not exist"),
        ("replay blind.bag --out OUT", "no camera images; its topics are /stereo/left/camera_info"),
        ("replay cut.bag --out OUT", "rosbag reindex"),
        ("enroll lemon --description sour", "unknown word 'sour'; the nearest known are"),
        ("gallery forget mug", "no enrolled object is named 'mug'"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(folder, command, cause):
    write_bag(folder / "blind.bag", demo_records(1)[:1])
    (folder / "cut.bag").write_bytes((folder / "short.bag").read_bytes()[:100_000])
    before = {path: path.read_bytes() for path in folder.iterdir()}
    result = aga(*command.split(), "--gallery", "G")
    assert result.returncode == 1 and result.stdout == ""
    assert len(result.stderr.splitlines()) == 1 and cause in result.stderr
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_no_preview_is_left_of_a_view_that_was_not_stored(run, folder):
    with pytest.raises(GalleryError):
        run("enroll", "mug", "left.png", "--preview", "seen.png", "--gallery", "/proc/gallery")
    assert not (folder / "seen.png").exists()


def test_a_wrong_option_gets_the_usage():
    result = aga("replay", "--fast")
    assert result.returncode == 2 and result.stderr.startswith("Usage: aga replay")
