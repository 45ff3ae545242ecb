"""Recordings as robots leave them: namespaces, transports, late CameraInfo and lost metadata."""

import shutil
import sqlite3
import sys

import cv2
import numpy as np
import pytest
from inputs import bundle, compressed
from support import PERIOD_NS, START_NS, camera_info, image, stamped, transform, write_bag
from test_discovery import SIZE, stream
from test_field_faults import write_ros2

from aga_ros.io.assembly import Assembler
from aga_ros.io.bag_files import is_ros2_bag
from aga_ros.io.bags import Recording
from aga_ros.io.source import Source
from aga_ros.io.transforms import Transforms

STAMPS = [START_NS + number * PERIOD_NS for number in range(4)]
GREY, DEPTH = np.full(SIZE[::-1], 9, np.uint8), np.full(SIZE[::-1], 900, np.uint16)
reads_bare_files = pytest.mark.skipif(sys.version_info < (3, 10), reason="rosbags needs metadata")


def height(topic, metres):
    return topic, transform("base_link", "camera", START_NS, (0, 0, metres))


@pytest.mark.parametrize(
    ("camera", "heights"),
    [
        ("/robot1/cam", [height("/robot1/tf_static", 1)]),
        ("/robot1/cam", [height("/robot1/tf", 1)]),
        ("/robot1/cam", [height("/robot1/tf_static", 1), height("/robot2/tf_static", 2)]),
        ("/robot1/cam", [height("/robot1/tf_static", 1), height("/tf_static", 2)]),
        ("/fleet/robot1/cam", [height("/fleet/robot1/tf", 1), height("/fleet/tf", 2)]),
        ("/cam", [height("/robot1/tf_static", 1)]),
        ("/cam", [height("/tf_static", 1), height("/robot2/tf_static", 2)]),
    ],
)
def test_a_camera_takes_the_tf_of_its_own_robot(tmp_path, camera, heights):
    bag = write_bag(tmp_path / "a.bag", [*heights, *stream(f"{camera}/image", "rgb8", "camera")])
    with Recording([bag]) as recording:
        stamp = recording.synced_at(0).stamp_ns
        assert recording.transforms.between("camera", "base_link", stamp).shift[2] == 1


def test_another_robots_tf_is_never_borrowed(tmp_path):
    records = [x for n in "12" for x in stream(f"/robot{n}/cam/image", "rgb8", "camera")]
    bag = write_bag(tmp_path / "a.bag", [height("/robot2/tf_static", 2), *records])
    with Recording([bag], Source("/robot1/cam/image")) as recording:
        assert not recording.transforms.connects("camera", "base_link")


def encoded(pixels, suffix, label, prefix=b""):
    return compressed(label, prefix + cv2.imencode(suffix, pixels)[1].tobytes())


TRANSPORTS = {
    "color/image": image(GREY, "mono8"),
    "color/image/compressed": encoded(GREY, ".jpg", "mono8; jpeg compressed "),
    "color/image/compressedDepth": compressed("mono8; compressedDepth", b""),
    "depth/image": image(DEPTH, "16UC1"),
    "depth/image/compressed": encoded(GREY, ".jpg", "16UC1; jpeg compressed "),
    "depth/image/compressedDepth": encoded(DEPTH, ".png", "16UC1; compressedDepth", bytes(12)),
}


@pytest.mark.parametrize(
    ("counts", "chosen"),
    [
        ((4, 4, 4, 4, 4, 4), ("", "")),
        ((0, 4, 4, 0, 4, 4), ("/compressed", "/compressedDepth")),
        ((2, 4, 4, 4, 4, 4), ("/compressed", "")),
        ((4, 1, 4, 3, 4, 4), ("", "/compressedDepth")),
    ],
)
def test_the_intact_transport_is_chosen(tmp_path, counts, chosen):
    records = [
        (f"/cam/{topic}", stamped(content, stamp))
        for (topic, content), count in zip(TRANSPORTS.items(), counts)
        for stamp in STAMPS[:count]
    ]
    with Recording([write_bag(tmp_path / "a.bag", records)]) as recording:
        source = recording.source
        assert (source.rgb, source.depth) == tuple(
            f"/cam/{name}/image{transport}" for name, transport in zip(("color", "depth"), chosen)
        )
        depths = [synced.frame().depth[0, 0] for synced in recording.synced_messages()]
    assert depths == pytest.approx([0.9] * 4)


def test_the_sides_of_a_pair_may_need_different_transports(tmp_path):
    records = [
        (f"/{side}/{topic[6:]}", stamped(TRANSPORTS[topic], stamp))
        for side, counts in (("left", (4, 4)), ("right", (1, 4)))
        for topic, count in zip(TRANSPORTS, counts)
        for stamp in STAMPS[:count]
    ]
    with Recording([write_bag(tmp_path / "a.bag", records)]) as recording:
        assert [*recording.source.streams.values()] == ["/left/image", "/right/image/compressed"]


IMAGES = [stamped(image(GREY, "mono8"), stamp) for stamp in STAMPS]
ZOOMING = [stamped(camera_info(SIZE, 30 + n), stamp) for n, stamp in enumerate(STAMPS)]


@pytest.mark.parametrize("up_frame", ["", "none"])
@pytest.mark.parametrize("lag", [-2.5, -0.5, 0.5, 2.5])
def test_each_image_takes_the_camera_info_of_its_own_stamp(tmp_path, lag, up_frame):
    timed = [(n, "/cam/image", x) for n, x in enumerate(IMAGES)]
    timed += [(n + lag, "/cam/camera_info", x) for n, x in enumerate(ZOOMING)]
    bag = write_bag(tmp_path / "a.bag", [x[1:] for x in sorted(timed)], period_ns=PERIOD_NS // 2)
    with Recording([bag], Source(up_frame=up_frame)) as recording:
        focals = [synced.frame().camera.intrinsics.fx for synced in recording.synced_messages()]
    assert focals == [30, 31, 32, 33]


@pytest.mark.parametrize(
    ("infos", "is_awaited"),
    [
        (ZOOMING[:3], True),
        (ZOOMING, False),
        (ZOOMING[:1], False),
        (ZOOMING[::2], False),
        ([stamped(x, stamp - PERIOD_NS // 2) for x, stamp in zip(ZOOMING, STAMPS)], False),
    ],
)
def test_a_live_frame_waits_only_for_camera_info_that_comes_with_each_image(infos, is_awaited):
    assembler = Assembler(Source("/cam/image"), Transforms())
    for info in infos:
        assembler.add_info("rgb", info)
    frames = [assembler.add("rgb", picture)[0] for picture in IMAGES]
    assert assembler.is_info_awaited(frames[-1]) == is_awaited


def split_bag(folder, name, plugin, stamps):
    """Writes a part for each stamp, and has the CameraInfo only in the first."""
    folder.mkdir()
    for number, stamp in enumerate(stamps):
        records = [("/cam/camera_info", stamped(ZOOMING[0], stamp))] * (number == 0)
        records += [("/cam/image", stamped(IMAGES[0], stamp))]
        write_ros2(folder / "part", records, plugin)
        (file,) = (x for x in (folder / "part").iterdir() if x.suffix != ".yaml")
        file.rename(folder / f"{name}_{number}{file.suffix}")
        shutil.rmtree(folder / "part")
    return folder


@reads_bare_files
@pytest.mark.parametrize(("name", "plugin"), [("run", "SQLITE3"), ("renamed", "MCAP")])
def test_the_parts_of_a_recording_without_metadata_are_one(tmp_path, name, plugin):
    stamps = [START_NS + number * PERIOD_NS for number in range(11)]
    folder = split_bag(tmp_path / "run", name, plugin, stamps)
    for _ in ("missing", "empty"):
        with Recording([folder]) as recording:
            frames = list(recording.synced_messages())
            assert [synced.stamp_ns for synced in frames] == stamps and frames[-1].frame().camera
        (folder / "metadata.yaml").touch()


@reads_bare_files
def test_a_folder_without_metadata_is_replayed_as_one_unless_it_holds_separate_runs(run, tmp_path):
    folder = split_bag(tmp_path / "run", "run", "MCAP", STAMPS[:2])
    assert "results of 2 frames" in run("replay", folder, "--out", "out")
    assert not is_ros2_bag(
        split_bag(tmp_path / "all", "run", "MCAP", [START_NS, START_NS + 10**11])
    )


@reads_bare_files
def test_a_bundle_is_read_from_a_ros2_bag_without_definitions(tmp_path):
    parts = image(GREY, "mono8"), image(DEPTH, "16UC1"), ZOOMING[:1] * 2
    write_ros2(tmp_path / "run", [("/rgbd", bundle(*parts))], "SQLITE3")
    (file,) = tmp_path.glob("run/*.db3")
    with sqlite3.connect(file) as database:  # as Humble records
        database.execute("DELETE FROM message_definitions")
    with Recording([file]) as recording:
        assert recording.synced_at(0).frame().depth[0, 0] == pytest.approx(0.9)
