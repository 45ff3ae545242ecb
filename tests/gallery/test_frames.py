"""An object's pose frame and box, as views are removed and as two processes teach it."""

import numpy as np
import pytest
from solids import box, placed
from support import PROMPTS

from aga_ros import Gallery, Perceiver
from aga_ros.gallery.archive import export_objects, import_objects
from aga_ros.geometry.rigid import angle_between

START = placed(yaw=25)


def teach(perceiver, pose, seed=0, **options):
    frame, mask = box(pose, seed=seed)
    return perceiver.enroll("box", frame, mask=mask, **options)


def pose_seen(perceiver, pose, seed=0):
    frame, mask = box(pose, seed=seed)
    return perceiver.identify(frame, [mask])[0].pose


def assert_same(pose, expected):
    assert np.degrees(angle_between(pose, expected)) < 2
    assert pose[:3, 3] == pytest.approx(expected[:3, 3], abs=0.004)


@pytest.mark.parametrize(("name", "neighbour"), [("mug", "banana"), ("mustard_bottle", "mug")])
def test_the_box_comes_from_the_views_that_remain(
    perceiver, taught, frames, networks, tmp_path, name, neighbour
):
    own, other = (taught.describe(frames[0], box=PROMPTS[key]).mask for key in (name, neighbour))
    wrong = perceiver.enroll(name, frames[0], mask=own | other)
    assert max(wrong.detection.size) > 0.35
    perceiver.enroll(name, frames[0], mask=own)
    perceiver.gallery.remove_view(wrong.view_id)
    export_objects(perceiver.gallery, tmp_path / "export.zip")
    import_objects(Gallery(tmp_path / "other"), tmp_path / "export.zip")

    right = next(found for found in taught.detect(frames[12]) if found.label == name)
    for robot in (perceiver, Perceiver(tmp_path / "other", networks=networks)):
        (found,) = robot.identify(frames[12], [right.mask])
        assert found.size == pytest.approx(right.size, abs=0.01)
        assert found.position == pytest.approx(right.position, abs=0.005)
        assert np.trace(np.reshape(found.covariance, (3, 3))) == pytest.approx(
            np.trace(np.reshape(right.covariance, (3, 3))), rel=0.1
        )
        assert_same(robot.identify(frames[0], [own])[0].pose, wrong.detection.pose)


def test_the_next_view_starts_a_new_frame_when_no_registered_view_is_left(perceiver):
    wrong = teach(perceiver, placed(-20, 70), seed=1)
    right = teach(perceiver, START)
    assert right.detection.pose is None
    assert not (wrong.starts_new_frame or right.starts_new_frame)
    perceiver.gallery.remove_view(wrong.view_id)
    assert pose_seen(perceiver, START) is None

    entry = perceiver.gallery.named("box")
    assert teach(perceiver, placed(45), dry_run=True).starts_new_frame
    assert_same(perceiver.gallery.registration(entry.object_id).frame.pose, wrong.detection.pose)

    again = teach(perceiver, placed(45))
    assert again.starts_new_frame and "new frame" in again.summary()
    assert again.detection.pose[:3, 3] == pytest.approx(again.detection.position)
    in_box = np.linalg.solve(placed(45), again.detection.pose)
    assert_same(pose_seen(perceiver, placed(60)), placed(60) @ in_box)

    # The view that did not fit the old frame has joined the new one, and now keeps it in place.
    perceiver.gallery.remove_view(again.view_id)
    assert_same(pose_seen(perceiver, START), START @ in_box)
    perceiver.gallery.restore_view(wrong.view_id)
    later = teach(perceiver, placed(10))
    assert not later.starts_new_frame and "new frame" not in later.summary()
    assert_same(later.detection.pose, placed(10) @ in_box)


def test_two_teachers_of_a_new_name_both_return_poses_in_the_stored_frame(
    perceiver, networks, monkeypatch
):
    """The rival stores its view after this one has chosen a frame, and before it is stored."""
    rival, rivals = Perceiver(perceiver.gallery.folder, networks=networks), []
    store = perceiver.index.store

    def store_second(*arguments):
        if not rivals:
            rivals.append(teach(rival, START))
        return store(*arguments)

    monkeypatch.setattr(perceiver.index, "store", store_second)
    upside_down = placed(35, 170)
    second = teach(perceiver, upside_down)
    in_box = np.linalg.solve(START, rivals[0].detection.pose)
    assert_same(second.detection.pose, upside_down @ in_box)
    assert second.view_count == len(perceiver.gallery.named("box").view_ids) == 2
    stored = perceiver.gallery.registration(second.detection.object_id)
    assert stored.poses[second.view_id] == pytest.approx(second.detection.pose)
    assert stored.frame.pose == pytest.approx(rivals[0].detection.pose)
