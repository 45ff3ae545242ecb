import json
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
import pytest
from solids import CAMERA, HALF, ball, box, placed

from aga_ros import Gallery, InputError, Perceiver
from aga_ros.gallery.archive import export_objects, import_objects
from aga_ros.geometry.rigid import angle_between, transformed
from examples import ROOT

START = placed(yaw=25)


def teach(perceiver, pose=START):
    frame, mask = box(pose)
    return perceiver.enroll("box", frame, mask=mask)


def seen(perceiver, pose, **options):
    frame, mask = box(pose, **options)
    return perceiver.identify(frame, [mask])[0]


def assert_moved(pose, first, truth, degrees=2, metres=0.004):
    """`first` is the pose that was reported with the box at START."""
    expected = truth @ np.linalg.inv(START) @ first
    assert np.degrees(angle_between(pose, expected)) < degrees
    assert np.linalg.norm((pose - expected)[:3, 3]) < metres


@pytest.fixture
def first(perceiver):
    return teach(perceiver).detection.pose


def test_the_frame_is_the_first_views_box(perceiver):
    taught = teach(perceiver).detection
    assert taught.pose[:3, 3] == pytest.approx(taught.position)
    again = seen(perceiver, START)
    assert_moved(again.pose, taught.pose, START, 0.5, 0.001)
    assert again.viewpoint.azimuth == pytest.approx(0, abs=0.05)
    assert np.array(json.loads(json.dumps(again.to_json()))["pose"]).shape == (4, 4)


@pytest.mark.parametrize("yaw, roll", [(25, 170), (-10, 60), (55, -100)])
def test_a_moved_object_has_its_pose_and_an_honest_covariance(perceiver, first, yaw, roll):
    truth = placed(yaw, roll, (0.08, -0.03, 0.7))
    found = seen(perceiver, truth)
    assert_moved(found.pose, first, truth)
    assert found.pose_ambiguous is False
    assert 0.001 < np.sqrt(np.linalg.eigvalsh(found.pose_covariance[:3, :3]).max()) < 0.01


def test_one_camera_will_do_after_teaching_with_depth(perceiver, first):
    frame, mask = box(truth := placed(10, 120, (0.05, 0, 0.55)))
    (found,) = perceiver.identify(replace(frame, depth=None), [mask])
    assert_moved(found.pose, first, truth, 3, 0.015)
    assert found.position is None
    assert perceiver.identify(replace(frame, depth=None, camera=None), [mask])[0].pose is None


def test_a_side_that_was_never_taught_gets_no_pose(perceiver, first):
    perceiver.adjust(threshold=1e-6)
    found = seen(perceiver, placed(205))
    assert found.label == "box" and found.position and found.pose is None


def test_gravity_confirms_a_faint_match_only_if_it_stands_as_it_was_taught(perceiver):
    up, (frame, mask) = -START[:3, 1], box(START)
    first = perceiver.enroll("box", replace(frame, up=up), mask=mask).detection.pose
    perceiver.adjust(threshold=1e-6)
    truth = placed(45)
    (frame, mask), (reflection, _) = box(truth), box(truth, seed=1)
    counts = []
    for direction in (None, -up, up):
        pictures = (
            cv2.addWeighted(frame.rgb, 1 - share, reflection.rgb, share, 0)
            for share in np.arange(0.6, 0.9, 0.03)
        )
        found = [
            perceiver.identify(replace(frame, rgb=x, up=direction), [mask])[0] for x in pictures
        ]
        poses = [one.pose for one in found if one.pose is not None]
        for pose in poses:
            assert_moved(pose, first, truth)
        counts.append(len(poses))
    assert 0 < counts[1] <= counts[0] < counts[2] < 10


def test_the_box_does_not_shrink_behind_an_occluder(perceiver, first):
    whole = seen(perceiver, START)
    frame, mask = box(START)
    frame.rgb[205:], frame.depth[205:], mask[205:] = 30, 0.4, False
    (found,) = perceiver.identify(frame, [mask])
    assert found.size == pytest.approx(whole.size, abs=0.01)
    assert found.position == pytest.approx(whole.position, abs=0.005)


def test_a_track_keeps_the_pose_far_beyond_the_taught_side(perceiver, first):
    for step in range(25):
        truth = placed(25 + 6 * step, step, (0.002 * step, 0, 0.6))
        frame, mask = box(truth, 1 + step / 10)
        (found,) = perceiver.track(frame, masks=[mask])
        assert_moved(found.pose, first, truth, 6, 0.012)


def test_a_symmetric_object_says_so_and_keeps_its_rotation(perceiver):
    frame, mask = ball(np.array([0, 0, 0.6]))
    start = perceiver.enroll("ball", frame, mask=mask).detection.pose
    poses = []
    for step in range(20):
        frame, mask = ball(np.array([0.002 * step, 0, 0.6]), 1 + step / 10)
        (found,) = perceiver.track(frame, masks=[mask])
        assert found.pose_ambiguous and found.viewpoint.azimuth is None
        assert np.linalg.eigvalsh(found.pose_covariance[3:, 3:]).max() > 0.2
        poses.append(found.pose)
    assert max(np.degrees(angle_between(pose, poses[0])) for pose in poses) < 1
    assert (poses[-1] - start)[:3, 3] == pytest.approx([0.038, 0, 0], abs=0.008)


def test_turning_gives_a_pose_from_any_side_and_the_whole_surface(perceiver, run, tmp_path):
    frames = [box(placed(25 + 8 * step), 1 + step / 10)[0] for step in range(45)]
    first = perceiver.enroll_turning("box", frames, mask=box(START)[1]).detection.pose
    for yaw in (120, 205, 300):
        assert_moved(seen(perceiver, placed(yaw, 70)).pose, first, placed(yaw, 70), 5, 0.01)
    run("gallery", "points", "box", "box.ply", "--gallery", perceiver.gallery.folder)
    header, _, body = (tmp_path / "box.ply").read_bytes().partition(b"end_header\n")
    points = np.frombuffer(body, [("xyz", "<f4", 3), ("rgb", "u1", 3)])["xyz"]
    assert f"element vertex {len(points)}\n".encode() in header
    ends = np.percentile(transformed(np.linalg.inv(START) @ first, points), [1, 99], axis=0)
    assert ends == pytest.approx(np.array([-HALF, HALF]), abs=0.012)


def test_nothing_moves_the_frame(perceiver, networks, tmp_path):
    taught = teach(perceiver)
    first, gallery = taught.detection.pose, perceiver.gallery
    assert_moved(teach(perceiver, placed(55, 40)).detection.pose, first, placed(55, 40))
    unrelated = teach(perceiver, placed(205))
    assert unrelated.detection.pose is None and "no pose" in unrelated.summary()
    gallery.remove_view(taught.view_id)
    gallery.erase()
    with closing(sqlite3.connect(gallery.path)) as database, database:
        database.execute("DELETE FROM features")
    export_objects(gallery, tmp_path / "box.zip")
    import_objects(Gallery(tmp_path / "other"), tmp_path / "box.zip")
    for folder in (gallery.folder, tmp_path / "other"):
        found = seen(Perceiver(folder, networks=networks), placed(70, -30))
        assert_moved(found.pose, first, placed(70, -30), 3)


def test_an_earlier_releases_object_gets_a_frame_once(perceiver, networks):
    view_id = teach(perceiver).view_id
    teach(perceiver, placed(50))
    with closing(sqlite3.connect(perceiver.gallery.path)) as database:
        database.executescript("DROP TABLE frames; DROP TABLE poses")
    revision = perceiver.gallery.revision()
    first = seen(Perceiver(perceiver.gallery.folder, networks=networks), START).pose
    assert perceiver.gallery.revision() == revision
    perceiver.gallery.remove_view(view_id)
    found = seen(Perceiver(perceiver.gallery.folder, networks=networks), placed(60))
    assert_moved(found.pose, first, placed(60))


def test_an_import_with_a_damaged_pose_is_refused(perceiver, first, tmp_path):
    export_objects(perceiver.gallery, tmp_path / "box.zip")
    with zipfile.ZipFile(tmp_path / "box.zip") as good:
        entries = {name: good.read(name) for name in good.namelist()}
    manifest = json.loads(entries["objects.json"])
    manifest["objects"][0]["frame"]["pose"][0][0] = 7
    with zipfile.ZipFile(tmp_path / "bad.zip", "w") as bad:
        for name, data in {**entries, "objects.json": json.dumps(manifest)}.items():
            bad.writestr(name, data)
    with pytest.raises(InputError, match="not a rigid transform"):
        import_objects(Gallery(tmp_path / "other"), tmp_path / "bad.zip")


def test_the_example_gets_a_grasp_back(networks, tmp_path):
    later, grasp = placed(0, 110, (0.1, 0.04, 0.7)), transformed(START, HALF)
    words = ["--camera", *CAMERA.intrinsics, "--grasp", *grasp]
    for name, pose in (("first", START), ("later", later)):
        frame, files = box(pose)[0], [str(tmp_path / f"{name}{end}.png") for end in ("", "_depth")]
        cv2.imwrite(files[0], frame.rgb[..., ::-1])
        cv2.imwrite(files[1], (1000 * frame.depth).round().astype(np.uint16))
        words += [f"--{name}", *files]
    command = [sys.executable, ROOT / "examples/repeat_grasp.py", *map(str, words)]
    printed = np.array(subprocess.check_output(command).split(), float).reshape(4, 4)
    assert printed[:3, 3] == pytest.approx(transformed(later, HALF), abs=0.005)
    assert np.degrees(angle_between(printed, later @ np.linalg.inv(START))) < 2
