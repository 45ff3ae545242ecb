"""What TF adds in replay: the optical frame, gravity, poses and the workspace."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import (
    BODY_TO_OPTICAL,
    PERIOD_NS,
    START_NS,
    camera_info,
    demo_records,
    edited,
    framed,
    image,
    lines_of,
    transform,
    write_bag,
)

from aga_ros import InputError
from aga_ros.io.bags import Recording
from aga_ros.io.source import Source
from aga_ros.replay.runner import replay

UPSIDE_DOWN = (0.5, 0.5, 0.5, 0.5)


def static(parent, child, turn=(0, 0, 0, 1), shift=(0, 0, 0)):
    return "/tf_static", transform(parent, child, START_NS, shift, turn)


def blank(stamp_ns=START_NS):
    return "/cam/image", framed(image(np.zeros((24, 32), np.uint8), "mono8", stamp_ns), "optical")


ON_A_SLOPE = [
    static("base_link", "optical", BODY_TO_OPTICAL),
    ("/tf", transform("odom", "base_link", START_NS, (0, 0, 0), (0, -0.1, 0, 0.99**0.5))),
]


@pytest.mark.parametrize(
    ("tf", "up_frame", "up"),
    [
        ([], "", None),
        ([static("base_link", "optical", UPSIDE_DOWN)], "", (0, 1, 0)),
        (ON_A_SLOPE, "", (0, -0.98, 0.199)),
        (ON_A_SLOPE, "base_link", (0, -1, 0)),
        (ON_A_SLOPE, "none", None),
        ([ON_A_SLOPE[0], static("map", "dock")], "", (0, -1, 0)),
        ([ON_A_SLOPE[0], ("/tf", transform("odom", "base_link", 9, (0, 0, 0)))], "", (0, -1, 0)),
        ([static("table", "optical", UPSIDE_DOWN)], "table", (0, 1, 0)),
        (ON_A_SLOPE, "moon", None),
    ],
)
def test_up_comes_from_the_first_frame_that_tf_connects(tmp_path, tf, up_frame, up):
    bag = write_bag(tmp_path / "a.bag", [blank(), *tf], period_ns=10**6)
    with Recording([bag], Source(up_frame=up_frame)) as recording:
        synced = recording.synced_at(0)
    assert synced.frame().up == (up and pytest.approx(up, abs=0.001))
    assert ("`up_frame`" in "".join(synced.mounting.problems)) == (up_frame == "moon")


@pytest.mark.parametrize(
    ("period", "lag", "is_stamped"), [(10, 0, True), (1, 5, True), (10, 5, True), (1, 0, False)]
)
def test_slow_late_or_unstamped_gives_poses_until_tf_stops(tmp_path, period, lag, is_stamped):
    """The robot drives at 1 m/s, and its TF stops after 3 s. `period` and `lag` count frames."""
    records = []
    for step in range(60):
        stamp, sent = START_NS + step * PERIOD_NS, step - lag
        driven = transform("odom", "optical", START_NS + sent * PERIOD_NS, (sent / 10, 0, 0))
        is_sent = 0 <= sent <= 30 and sent % period == 0
        filler = "/cam/camera_info", camera_info((32, 24), 30)
        records += [("/tf", driven) if is_sent else filler, blank(stamp * is_stamped)]
    places = []
    with Recording([write_bag(tmp_path / "a.bag", records, period_ns=PERIOD_NS // 2)]) as recording:
        for synced in recording.synced_messages(with_transforms=True):
            try:
                places.append(
                    recording.transforms.between("optical", "odom", synced.stamp_ns).shift[0]
                )
            except InputError:
                places.append(None)
    assert places[:31] == pytest.approx(np.arange(31) / 10)
    assert set(places[31 if is_stamped else 42 :]) == {None}


@pytest.fixture
def placed(taught, tmp_path):
    def outcome(frame, tf, **source):
        (tmp_path / "a.bag").unlink(missing_ok=True)
        records = edited(demo_records(1), "", lambda original: framed(original, frame))
        with Recording([write_bag(tmp_path / "a.bag", records + tf)], Source(**source)) as bag:
            return next(replay(taught, bag, target_frame="base_link"))

    return outcome


def test_an_image_in_a_body_frame_is_placed_by_the_optical_child_or_not_at_all(placed):
    tilt = Rotation.from_euler("y", 30, degrees=True)
    body = static("base_link", "camera_link", tilt.as_quat(), (0.1, 0, 0.5))
    children = [
        static("camera_link", "a_right_frame", shift=(0, -0.08, 0)),
        static("a_right_frame", "a_right_optical", BODY_TO_OPTICAL),
        static("camera_link", "b_left_frame"),
        static("b_left_frame", "b_left_optical", BODY_TO_OPTICAL),
    ]
    done = placed("camera_link", [body, *children])
    assert done.synced.header.frame_id == "b_left_optical" and "body frame" in done.problems[0]
    x, y, z = next(found.position for found in done.detections if found.label == "mug")
    mug = next(found for found in done.placed if found.label == "mug")
    assert mug.position == pytest.approx(tilt.apply([z, -x, -y]) + np.array([0.1, 0, 0.5]))

    done = placed("camera_link", [body])
    assert {found.position for found in done.placed} == {None} and done.frame.up is None
    assert done.problems[0].startswith("no poses") and "body frame; stamp" in done.problems[0]

    done = placed("rgb_camera_link", [static("base_link", "rgb_camera_link", BODY_TO_OPTICAL)])
    assert done.rigid and not done.synced.mounting.problems


def test_nothing_outside_the_workspace_is_reported(run, demo_gallery, tmp_path):
    turn = Rotation.from_euler("y", 35, degrees=True) * Rotation.from_quat(BODY_TO_OPTICAL)
    mount = static("base", "left_optical", turn.as_quat(), (0, 0, 1))
    bag = write_bag(tmp_path / "a.bag", [*demo_records(1), mount])

    def labels(target, *box):
        options = "--target-frame", target, "--gallery", demo_gallery, "--overwrite"
        run("replay", bag, *options, "--out", "OUT", "--workspace", *box)
        return [found["label"] for found in lines_of("OUT")[0]["objects"]]

    assert labels("base", 0, -0.4, 0, 2, -0.18, 2) == ["mug"]
    assert labels("", 0.18, -1, 0, 0.4, 1, 2) == ["mug"]
    assert labels("moon", -9, -9, -9, 9, 9, 9) == []
    assert "the workspace needs positions" in (tmp_path / "OUT/report.html").read_text()
    with pytest.raises(InputError, match="the least x y z and then the greatest"):
        labels("base", 0, 1, 0, 1, 0, 1)
