"""Pairs that are vertical or have their baseline in TF, and cameras that are no pair."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import PROMPTS, START_NS, box_region, camera_info, framed, image, transform, write_bag
from test_discovery import stream

from aga_ros import Camera, InputError, Settings
from aga_ros.camera.scene import observe
from aga_ros.io.bags import Recording
from aga_ros.io.source import Source
from aga_ros.records import Region

MUG = box_region((470, 240, 50, 50))
LEFT, RIGHT = "left_optical", "right_optical"


def mount(shift, turn=(0, 0, 0, 1), frames=(LEFT, RIGHT)):
    return "/tf_static", transform(*frames, START_NS, shift, turn)


def pair(pictures, ty=0, names=("left", "right"), frames=(LEFT, RIGHT), topic="image_rect"):
    records = []
    for rgb, name, frame, offset in zip(pictures, names, frames, (0, ty)):
        info = camera_info(rgb.shape[1::-1], frame=frame)
        records += [
            (f"/{name}/camera_info", replace(info, P=info.P + offset * np.eye(12)[7])),
            (f"/{name}/{topic}", framed(image(rgb, "rgb8"), frame)),
        ]
    return records


@pytest.fixture
def observed(tmp_path):
    def scene_and_problem(records):
        with Recording([write_bag(tmp_path / "a.bag", records)]) as recording:
            return observe(recording.synced_at(0).frame(), Settings()), recording.rig.problem

    return scene_and_problem


@pytest.fixture(scope="module")
def level(frames):
    """The depth that the demo's horizontal pair gives."""
    return observe(frames[0], Settings()).depth


@pytest.mark.parametrize("names", [("left", "right"), ("top", "bottom")])
@pytest.mark.parametrize("turns", [1, -1])
def test_a_vertical_pair_gives_the_depth_of_a_horizontal_one(observed, frames, level, turns, names):
    pictures = [np.rot90(rgb, turns) for rgb in (frames[0].rgb, frames[0].right)]
    scene, problem = observed(pair(pictures, 48 * turns, names))
    assert problem is None and not scene.problems
    np.testing.assert_allclose(scene.depth.coarse, np.rot90(level.coarse, turns), rtol=1e-5)
    region = box_region(PROMPTS["mug"])
    turned = Region.from_mask(np.rot90(region.full(), turns))
    windows = [x.box.grown(9, x.image_shape) for x in (turned, region)]
    expected = np.rot90(level.around(region, windows[1]), turns)
    np.testing.assert_allclose(scene.depth.around(turned, windows[0]), expected, rtol=1e-5)
    assert scene.depth.measure(turned).depth == pytest.approx(0.78, abs=0.03)


def test_a_vertical_pairs_principal_points_may_differ(observed, frames, level):
    left, right = (np.rot90(rgb, -1) for rgb in (frames[0].rgb, frames[0].right))
    records = pair([left, np.roll(right, 12, axis=0)], -48)
    records[2] = records[2][0], replace(records[2][1], P=records[2][1].P + 12 * np.eye(12)[6])
    depth = observed(records)[0].depth.measure(Region.from_mask(np.rot90(MUG.full(), -1))).depth
    assert depth == pytest.approx(level.measure(MUG).depth, abs=0.005)


def test_a_calibration_file_may_describe_a_vertical_pair(tmp_path):
    lens, turn = "[500, 0, 320, 0, 500, 240, 0, 0, 1]", "[1, 0, 0, 0, 1, 0, 0, 0, 1]"
    (tmp_path / "pair.yaml").write_text(
        f"{{K1: {lens}, K2: {lens}, D1: [], D2: [], R: {turn}, T: [0, -0.1, 0]}}"
    )
    camera = Camera.load(tmp_path / "pair.yaml")
    assert (camera.baseline, camera.quarter_turns) == (pytest.approx(0.1), 1)


@pytest.mark.parametrize(
    ("placed", "options", "turns"),
    [
        (mount((0.08, 0, 0)), {}, 0),
        (mount((0.08, 0, 0)), {"topic": "image_raw"}, 0),
        (mount((0.08, 0, 0)), {"names": ("cam1", "cam0")}, 0),
        (("/tf", mount((0.08, 0, 0))[1]), {}, 0),
        (mount((0, -0.08, 0), frames=("a_link", "b_link")), {"frames": ("a_link", "b_link")}, 0),
        (mount((0, 0.08, 0)), {}, -1),
    ],
)
def test_the_baseline_comes_from_tf(observed, frames, level, placed, options, turns):
    pictures = [np.rot90(rgb, turns) for rgb in (frames[0].rgb, frames[0].right)]
    scene, problem = observed([placed, *pair(pictures, **options)])
    assert problem is None and scene.camera.baseline == pytest.approx(0.08)
    depth = scene.depth.measure(Region.from_mask(np.rot90(MUG.full(), turns))).depth
    assert depth == pytest.approx(level.measure(MUG).depth, abs=0.002)


def test_a_raw_pair_is_rectified_by_its_pose_in_tf(observed, frames, level):
    turn, k = Rotation.from_euler("yz", [-3, 1], degrees=True), camera_info().K.reshape(3, 3)
    warp = k @ turn.inv().as_matrix() @ np.linalg.inv(k)
    pictures = frames[0].rgb, cv2.warpPerspective(frames[0].right, warp, (640, 480))
    scene, _ = observed([mount((0.08, 0, 0), turn.as_quat()), *pair(pictures, topic="image_raw")])
    assert scene.depth.measure(MUG).depth == pytest.approx(level.measure(MUG).depth, abs=0.005)


def test_cameras_that_tf_puts_behind_each_other_give_no_3d(observed, frames):
    scene, problem = observed([mount((0.08, 0, 0.05)), *pair((frames[0].rgb, frames[0].right))])
    assert scene.depth is None and "not parallel and side by side" in problem


def cameras(names, has_depth=False, tx=0):
    records = []
    for name, offset in zip(names, (0, tx, 0)):
        records += stream(f"/camera/{name}/image", "mono8", f"{name}_optical", offset)
        records += stream(f"/depth/{name}/image", "16UC1", f"{name}_optical") * has_depth
    return records


APART = mount((0.1, 0, 0), Rotation.from_euler("y", 60, degrees=True).as_quat())
NO_PAIRS = {
    "corners": cameras(["frontleft", "frontright"]),
    "corners and a back": cameras(["front_left", "front_right", "back"]),
    "each with its depth": cameras(["left", "right"], has_depth=True),
    "looking apart": [APART, *cameras(["left", "right"])],
}


@pytest.mark.parametrize("name", NO_PAIRS)
def test_left_and_right_cameras_of_a_robot_are_no_pair(tmp_path, name):
    bag = write_bag(tmp_path / "a.bag", NO_PAIRS[name])
    with pytest.raises(InputError, match=r"several cameras.*left/image.*right/image"):
        Recording([bag])
    left = next(topic for topic, _ in NO_PAIRS[name] if topic.endswith("left/image"))
    with Recording([bag], Source(left)) as recording:
        assert not recording.source.right


def test_a_calibrated_pair_may_be_named_by_corners(tmp_path):
    records = cameras(["frontleft", "frontright"], tx=-3)
    with Recording([write_bag(tmp_path / "a.bag", records)]) as recording:
        assert recording.source.right == "/camera/frontright/image"
