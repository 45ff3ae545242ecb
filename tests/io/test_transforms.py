import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import transform

from aga_ros.io.transforms import TransformError, Transforms

SECOND = 10**9


def driving(*seconds, clock=lambda: 0):
    """A base with an arm and a camera moves along x at 1 m/s, and turns at 0.2 rad/s."""
    transforms = Transforms(clock)
    transforms.add(transform("base", "camera", 0, (0, 0, 1)), is_static=True)
    transforms.add(transform("/base", "arm", 0, (0, 2, 0)), is_static=True)
    for time in seconds:
        turn = Rotation.from_euler("z", 0.2 * time).as_quat()
        transforms.add(transform("map", "base", int(time * SECOND), (time, 0, 0), turn), False)
    return transforms


def test_a_pose_is_interpolated_at_the_stamp_through_the_tree():
    transforms = driving(10, 11, 10.25)
    rigid = transforms.between("camera", "map", int(10.5 * SECOND))
    assert rigid.apply(np.eye(3)[0]) == pytest.approx([10.5 + np.cos(2.1), np.sin(2.1), 1])
    assert transforms.between("camera", "arm", 0).apply(np.zeros(3)) == pytest.approx([0, -2, 1])


@pytest.mark.parametrize(
    ("seconds", "target"),
    [
        ((9, 9.9), "map"),
        ((10.1, 11), "map"),
        ((8, 12), "map"),
        ((9.5, 10.5, 3), "map"),
        ((10,), "moon"),
    ],
)
def test_a_stale_early_or_missing_transform_is_not_used(seconds, target):
    with pytest.raises(TransformError, match="no transform"):
        driving(*seconds).between("camera", target, 10 * SECOND)


def test_a_transform_that_comes_every_second_or_two_is_interpolated():
    for seconds in ((9, 10.02), (8.5, 10.5)):
        assert driving(*seconds).between("camera", "map", 10 * SECOND).shift[0] == pytest.approx(10)


def test_a_stamp_of_0_takes_the_latest_common_time_until_the_publisher_stops():
    now = [0]
    transforms = driving(10, 11, clock=lambda: now[0])
    assert transforms.between("camera", "map", 0).shift[0] == pytest.approx(11)
    for stamp in (10 * SECOND, int(10.5 * SECOND)):
        transforms.add(transform("earth", "map", stamp, (0, 0, 0)), is_static=False)
    assert transforms.between("camera", "earth", 0).shift[0] == pytest.approx(10.5)
    now[0] = 2 * SECOND
    with pytest.raises(TransformError, match="has come lately"):
        transforms.between("camera", "map", 0)


def test_only_a_transform_that_will_come_is_awaited():
    now = [0]
    transforms = driving(9, 9.5, clock=lambda: now[0])
    cases = ("map", 10), ("map", 9.2), ("map", 99), ("arm", 10), ("moon", 10)
    awaited = [transforms.is_awaited("camera", frame, time * SECOND) for frame, time in cases]
    assert awaited == [True, False, False, False, False]
    now[0] = 2 * SECOND
    assert not transforms.is_awaited("camera", "map", 10 * SECOND)
