"""The map with the real networks, on the bundled tour: its file, the gallery and the commands."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from rosbags.highlevel import AnyReader
from support import BODY_TO_OPTICAL, PROMPTS, framed, header, message, transform, write_bag

from aga_ros import Frame, Gallery, GalleryError, InputError, Perceiver
from aga_ros.io.bags import Recording
from aga_ros.io.pairing import stamp_ns
from aga_ros.io.transforms import Rigid
from aga_ros.mapping.object_map import ObjectMap
from aga_ros.mapping.storage import read_map
from aga_ros.paths import DEMO_TOUR
from aga_ros.service.localising import localised

AWAY = 14  # frames of the tour, after which the camera has turned away
OLD_PLACE, NEW_PLACE = (0.12, 0.19, 0.74), (0.19, 0.07, 0.74)  # of the mug


@pytest.fixture(scope="module")
def tour():
    with Recording([DEMO_TOUR]) as recording:
        return [localised(x.frame(), x, ObjectMap(0.5))[0] for x in recording.synced_messages()]


@pytest.fixture(scope="module")
def first_run(tmp_path_factory, demo_gallery, networks, tour):
    folder = tmp_path_factory.mktemp("first_run")
    shutil.copytree(demo_gallery, folder / "G")
    with closing(Perceiver(folder / "G", networks=networks, map_file=folder / "map")) as perceiver:
        for frame in tour[:AWAY]:
            perceiver.track(frame)
        return folder, perceiver.where()


@pytest.fixture
def resumed(first_run, networks, tmp_path):
    shutil.copytree(first_run[0], tmp_path, dirs_exist_ok=True)
    with closing(Perceiver(tmp_path / "G", networks=networks, map_file=tmp_path / "map")) as opened:
        yield opened


def records(count):
    with AnyReader([DEMO_TOUR]) as reader:
        rows = [(x.topic, reader.deserialize(data, x.msgtype)) for x, _, data in reader.messages()]
    return rows[: 5 * count]


def test_a_map_survives_a_restart_and_goes_on(first_run, resumed, tour):
    assert [x.to_json() for x in resumed.where()] == [x.to_json() for x in first_run[1]]
    assert {x.label for x in resumed.where()} == {*PROMPTS, None}
    (before,) = resumed.where("mug")
    assert before.state == "remembered" and before.position == pytest.approx(OLD_PLACE, abs=0.02)
    for frame in tour[AWAY:]:
        resumed.track(frame)
    (after,) = resumed.where("mug")
    assert (after.id, after.state) == (before.id, "visible")
    assert after.position == pytest.approx(NEW_PLACE, abs=0.02) and len(resumed.where()) == 6


def test_a_map_survives_a_kill(tmp_path):
    program = f"""
import os, pathlib, signal, time
from tabletop import Tabletop, Thing
from aga_ros.mapping.storage import MapWriter
table = Tabletop(Thing("mug"))
writer = MapWriter(pathlib.Path({str(tmp_path / "map")!r}), table.map, "models")
table.watch()
writer.save_soon()
writer._timer.join()
os.kill(os.getpid(), signal.SIGKILL)
"""
    assert (
        subprocess.run([sys.executable, "-c", program], cwd=Path(__file__).parents[1]).returncode
        == -9
    )
    read_map(tmp_path / "map", objects := ObjectMap(0.5))
    assert [entry.likeliest(0.5) for entry in objects.table] == ["mug"]


def test_the_sample_of_format_1_opens_whole(networks, tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "data/map_v1", tmp_path, dirs_exist_ok=True)
    expected = json.loads((tmp_path / "expected.json").read_text())
    with closing(
        Perceiver(tmp_path, networks=networks, map_file=tmp_path / "map.sqlite3")
    ) as opened:
        assert opened.map.frame_id == "map" and all(x.mask.any() for x in opened.where())
        assert json.loads(json.dumps([x.to_json() for x in opened.where()])) == expected


def test_a_file_that_is_in_use_foreign_or_newer_is_refused_and_left_alone(
    resumed, networks, tmp_path
):
    (tmp_path / "notes").write_text("milk, eggs and a long list of other things to buy")
    shutil.copy(tmp_path / "map", tmp_path / "newer")
    with closing(sqlite3.connect(tmp_path / "newer")) as database:
        database.execute("PRAGMA user_version = 2")
    for name, cause in (
        ("map", "another program"),
        ("notes", "not a database"),
        ("G/gallery.sqlite3", "not an aga_ros map"),
        ("newer", "upgrade aga_ros"),
    ):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(GalleryError, match=cause):
            Perceiver(tmp_path / "G", networks=networks, map_file=tmp_path / name)
        assert (tmp_path / name).read_bytes() == before


def test_renaming_and_forgetting_reach_the_map(resumed):
    (mug,) = resumed.where("mug")
    resumed.gallery.rename("mug", "cup")
    assert [x.id for x in resumed.where("cup")] == [mug.id]
    resumed.forget("cup")
    assert mug.id not in [x.id for x in resumed.where()]
    resumed.gallery.restore("cup")
    assert [x.id for x in resumed.where("cup")] == [mug.id]


@pytest.mark.parametrize("is_running", [True, False])
def test_erasing_an_object_removes_its_picture_from_the_file(resumed, tmp_path, is_running):
    gone, kept = (resumed.where(name)[0].thumbnail.jpeg[700:740] for name in ("mug", "banana"))
    assert gone in (tmp_path / "map").read_bytes()
    if not is_running:
        resumed.close()
    Gallery(tmp_path / "G").forget("mug")
    Gallery(tmp_path / "G").erase()
    assert len(resumed.where()) == len(resumed.map.table) == 5
    resumed.close()
    assert gone not in (tmp_path / "map").read_bytes() and kept in (tmp_path / "map").read_bytes()


def test_another_gallery_hides_the_entries_and_loses_none(resumed, networks, tmp_path, frames):
    resumed.close()
    with closing(Perceiver(tmp_path / "H", networks=networks, map_file=tmp_path / "map")) as other:
        other.enroll("thing", description="a blue ball")
        assert not any(x.label for x in other.where())
    with closing(Perceiver(tmp_path / "G", networks=networks, map_file=tmp_path / "map")) as again:
        assert {x.label for x in again.where()} == {*PROMPTS, None}


def test_an_unknown_entry_is_taught_from_its_picture_and_a_counterexample_takes_a_name(resumed):
    unknown = max((x for x in resumed.where() if not x.label), key=lambda x: x.size[2])
    resumed.enroll("sugar", Frame(unknown.picture), mask=unknown.mask)
    assert [x.id for x in resumed.where("sugar")] == [unknown.id]
    (mug,) = resumed.where("mug")
    resumed.reject("mug", Frame(mug.picture), mask=mug.mask)
    assert not resumed.where("mug")


def test_without_a_camera_pose_where_says_so(taught, tour):
    assert taught.where() == []
    assert {x.label for x in taught.track(replace(tour[0], camera_pose=None))} >= set(PROMPTS)
    with pytest.raises(InputError, match="no frame has had a camera pose"):
        taught.where("mug")


def test_the_command_lists_pictures_and_clears_a_file(run, resumed, tmp_path):
    options = "--map-file", "map", "--gallery", "G"
    assert "mug was last seen at 0.1" in run("where", "mug", *options)
    with pytest.raises(GalleryError, match="another program"):
        run("where", "--clear", *options)
    resumed.close()
    assert run("where", "mug", "--clear", *options) == "removed 1 entries\n"
    lines = run("where", "--json", "--pictures", "P", *options).splitlines()
    assert {json.loads(line)["label"] for line in lines} == {*PROMPTS, None} - {"mug"}
    assert len(list((tmp_path / "P").iterdir())) == 2 * len(lines) == 10


def test_a_replay_writes_the_map_and_follows_a_path_of_the_base(run, demo_gallery, tmp_path):
    """The camera is on a turning head, and SLAM later finds that the base stood 1 m farther on."""
    rows = records(AWAY)
    stamps = [stamp_ns(x.transforms[0]) for topic, x in rows if topic == "/tf"]
    rows = [
        (
            topic,
            replace(x, transforms=[framed(x.transforms[0], "base_link")]) if topic == "/tf" else x,
        )
        for topic, x in rows
    ]
    rows.insert(0, ("/tf_static", transform("map", "base_link", stamps[0], (0, 2, 0))))
    pose = message(
        "geometry_msgs/Pose",
        message("geometry_msgs/Point", 1, 2, 0),
        message("geometry_msgs/Quaternion", 0, 0, 0, 1),
    )
    poses = [message("geometry_msgs/PoseStamped", header(x, "map"), pose) for x in stamps[::4]]
    rows.append(("/slam/path", message("nav_msgs/Path", header(stamps[-1], "map"), poses)))
    write_bag(tmp_path / "run.bag", rows)
    run("replay", "run.bag", "--gallery", demo_gallery, "--out", "O", "--path-topic", "slam/path")
    written = json.loads((tmp_path / "O/map.json").read_text())
    (mug,) = (found for found in written["objects"] if found["label"] == "mug")
    assert written["frame_id"] == "map" and len(written["path"]) == AWAY
    assert mug["position"] == pytest.approx(np.add(OLD_PLACE, (1, 2, 0)), abs=0.02)
    assert np.array(mug["seen_from"])[:3, 3] == pytest.approx((1, 2, 0))
    assert (tmp_path / "O/report.html").read_text().count("<polygon") == len(written["objects"])


def test_the_workspace_and_map_frame_none_limit_the_map(run, demo_gallery, tmp_path):
    write_bag(tmp_path / "run.bag", records(2))
    replay = "replay", "run.bag", "--gallery", demo_gallery, "--out", "O", "--overwrite"
    run(*replay, "--target-frame", "map", "--workspace", 0, 0.1, 0, 1, 1, 1)
    assert [x["label"] for x in json.loads((tmp_path / "O/map.json").read_text())["objects"]] == [
        "mug"
    ]
    run(*replay, "--map-frame", "none")
    assert not (tmp_path / "O/map.json").exists()


def test_the_map_moves_from_odom_to_a_map_frame_that_comes_later_but_a_file_waits(taught):
    with Recording([DEMO_TOUR]) as recording:
        synced = recording.synced_at(0)
        transforms, rigid = (
            recording.transforms,
            Rigid.of(transform("", "", 0, (0, 0, 1), BODY_TO_OPTICAL).transforms[0].transform),
        )
        transforms.mount("odom", "left_optical", rigid)
        taught.track(localised(synced.frame(), synced, taught.map)[0])
        (before,), stored = taught.where("mug"), ObjectMap(0.5)
        stored.is_stored = True
        assert "outlives a restart" in localised(synced.frame(), synced, stored)[1]
        transforms.add(transform("map", "odom", 0, (5, 0, 0)), is_static=True)
        taught.track(localised(synced.frame(), synced.at(0), taught.map)[0])
    (after,) = taught.where("mug")
    assert (taught.map.frame_id, after.id) == ("map", before.id)
    assert after.position == pytest.approx(np.add(before.position, (5, 0, 0)), abs=0.005)
