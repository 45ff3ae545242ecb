"""The map follows jumps and corrections of the robot's localisation."""

import numpy as np
import pytest
from tabletop import AWAY, HERE, Tabletop, Thing, looking_at, shift

from aga_ros import Frame, InputError
from aga_ros.geometry.rigid import transformed

JUMP = shift(0.4, -0.3, yaw=0.2)


@pytest.mark.parametrize("has_odometry", [False, True])
def test_what_was_just_seen_moves_with_a_jump(has_odometry):
    table = Tabletop(mug := Thing("mug"), can := Thing("can", y=2))
    table.has_odometry = has_odometry
    table.watch()
    table.watch(AWAY)
    table.error = JUMP
    table.watch(HERE if has_odometry else AWAY)  # the pictures show no motion across a cut
    for camera in (None, HERE, AWAY):
        if camera is not None:
            table.watch(camera)
        for thing in (mug, can):
            (entry,) = table.entries(thing.name)
            assert entry.state != "gone"
            assert entry.position == pytest.approx(transformed(JUMP, thing.centre), abs=1e-3)


@pytest.mark.parametrize("was_drifting", [True, False])
def test_an_old_entry_is_found_on_either_side_of_a_jump(was_drifting):
    """The jump either ends a drift that the entry never had, or moves the whole map frame."""
    table, far = Tabletop(mug := Thing("mug")), looking_at(0, 8)
    table.watch()
    table.error = JUMP if was_drifting else np.eye(4)
    table.watch(far)
    table.error = np.eye(4) if was_drifting else JUMP
    table.watch(far)
    mug.is_tracked = False
    table.watch(seconds=3)
    assert table.states("mug") == ["remembered"]
    mug.is_tracked = True
    table.watch()
    (entry,) = table.entries("mug")
    assert entry.position == pytest.approx(transformed(table.error, mug.centre), abs=1e-3)


def test_a_corrected_trajectory_moves_each_entry_with_the_pose_that_saw_it():
    things = [Thing(name, y=2 * number) for number, name in enumerate(("mug", "can", "box"))]
    table = Tabletop(*things)
    for number in range(4):
        table.error = shift(0.15 * number, yaw=-0.03 * number)
        table.watch(looking_at(0, 2 * number))
    assert table.entries("box")[0].position != pytest.approx(things[2].centre, abs=0.1)
    for _ in range(2):  # the same path again moves nothing
        table.map.correct(*zip(*table.path[10::12]))
        for thing in things:
            assert table.entries(thing.name)[0].position == pytest.approx(thing.centre, abs=1e-3)


def test_a_trajectory_of_another_frame_or_without_stamps_is_refused():
    table = Tabletop(mug := Thing("mug"))
    table.watch()
    table.watch(AWAY)
    stamps, poses = zip(*table.path)
    for arguments, cause in (
        ((stamps, [np.eye(4)] * len(poses)), "another frame"),
        (([5.0] * len(poses), poses), "one stamp"),
        ((stamps[1:], poses), "for each"),
    ):
        with pytest.raises(InputError, match=cause):
            table.map.correct(*arguments)
    assert table.entries("mug")[0].position == pytest.approx(mug.centre)


@pytest.mark.parametrize("pose", [np.eye(3), 2 * np.eye(4), JUMP.T, np.full((4, 4), np.nan), "map"])
def test_a_camera_pose_must_be_rigid(pose):
    with pytest.raises(InputError, match="camera_pose must be"):
        Frame(np.zeros((20, 20), np.uint8), camera_pose=pose)


def test_a_camera_pose_implies_up():
    assert Frame(np.zeros((20, 20), np.uint8), camera_pose=HERE).up == pytest.approx(
        [0, -0.8, -0.6]
    )
