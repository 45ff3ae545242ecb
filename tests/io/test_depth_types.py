"""Depth that is no plain depth image: clouds, disparities, RGBD bundles and ranges."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from inputs import bundle, cloud, compressed, disparity, points_of
from support import BODY_TO_OPTICAL, START_NS, camera_info, framed, image, transform, write_bag
from test_depth_topics import (
    BARREL,
    COLOUR,
    MOUNT,
    PLAIN,
    TRUE_DEPTH,
    WIDE,
    assert_is_true,
    read,  # noqa: F401
    seen_by,
)
from test_images import rvl

from aga_ros import InputError
from aga_ros.io.bags import Recording
from aga_ros.io.images import decode_colour
from aga_ros.io.source import Source, info_beside

# ruff: noqa: F811
POINTS, CLOUD = points_of(TRUE_DEPTH, PLAIN), "/cam/depth/points"
BODY_POINTS = POINTS[..., [2, 0, 1]] * (1, -1, -1)
BLACK = image(np.zeros((480, 640, 3), np.uint8), "rgb8")
MILLIMETRES = np.rint(1000 * TRUE_DEPTH).astype(np.uint16)


def camera(info=PLAIN):
    return [(info_beside(COLOUR), info), (COLOUR, BLACK)]


CLOUDS = {
    "registered": lambda: (cloud(POINTS), []),
    "padded big-endian doubles": lambda: (cloud(POINTS, kind=">f8", padding=4), []),
    "decimated": lambda: (cloud(POINTS[::2, ::2]), []),
    "unorganised": lambda: (cloud(POINTS.reshape(1, -1, 3)), []),
    "with x forward, as in Gazebo": lambda: (cloud(BODY_POINTS), []),
    "in a body frame, as from a ZED": lambda: (
        cloud(BODY_POINTS, "link"),
        [("/tf_static", transform("link", "camera", START_NS, (0, 0, 0), BODY_TO_OPTICAL))],
    ),
    "from another lens": lambda: (cloud(points_of(seen_by(WIDE, True), WIDE), "depth"), [MOUNT]),
}


@pytest.mark.parametrize("name", CLOUDS)
def test_a_cloud_gives_the_depth(read, name):
    points, mounts = CLOUDS[name]()
    depth, problem = read([*mounts, *camera(), (CLOUD, points)])
    assert problem is None
    assert_is_true(depth, edge=5, shadow=60 * (name == "from another lens"))


@pytest.mark.parametrize("hole", [np.nan, np.inf, 0])
def test_a_clouds_holes_stay_holes(read, hole):
    points = POINTS.copy()
    points[100:200] = hole
    depth, _ = read([*camera(), (CLOUD, cloud(points))])
    assert not depth[100:200].any() and depth[200:] == pytest.approx(TRUE_DEPTH[200:], abs=0.004)
    assert not read([*camera(), (CLOUD, cloud(np.full((4, 4, 3), hole)))])[0].any()


def test_a_cloud_without_its_transform_says_so(read):
    depth, problem = read([*camera(), (CLOUD, cloud(POINTS, "depth"))])
    assert depth is None and "no transform connects 'depth' with 'camera'" in problem


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda x: replace(x, data=x.data[:-1]), "does not fit its"),
        (lambda x: replace(x, point_step=8), "does not fit its"),
        (lambda x: replace(x, row_step=0), "does not fit its"),
        (lambda x: replace(x, fields=x.fields[:2]), "needs the fields x, y and z"),
    ],
)
def test_a_damaged_cloud_is_refused(read, change, cause):
    with pytest.raises(InputError, match=cause):
        read([*camera(), (CLOUD, change(cloud(POINTS[::8, ::8])))])


def test_a_cloud_is_the_last_resort_and_never_a_lidars_or_the_nodes(tmp_path):
    few = np.ones((4, 4, 4))
    records = [
        *camera(),
        ("/cam/lidar/points", cloud(few, names=[*"xyz", "ring"])),
        ("/cam/aga/points", cloud(few[:1], names=[*"xyz", "label"])),
        ("/cam/map", cloud(few[:1, :, :3])),
    ]
    for number, (more, depth) in enumerate(
        [
            ([], ""),
            ([(CLOUD, cloud(POINTS[::8, ::8]))], CLOUD),
            ([("/cam/depth/image", image(MILLIMETRES, "16UC1"))], "/cam/depth/image"),
        ]
    ):
        records += more
        with Recording([write_bag(tmp_path / f"{number}.bag", records)]) as recording:
            assert recording.source.depth == depth


@pytest.mark.parametrize("baseline", [0.1, -0.1])
def test_a_disparity_image_gives_the_depth_of_the_rectified_image(read, baseline):
    known = TRUE_DEPTH.copy()
    known[:10] = 0
    depth, problem = read([*camera(BARREL), ("/cam/disparity", disparity(known, 600, baseline))])
    assert problem is None and depth == pytest.approx(known, abs=1e-5)


def png(pixels):
    return compressed("png", cv2.imencode(".png", pixels)[1])


def floats_as_png():
    return png(TRUE_DEPTH.astype("<f4")[..., None].view(np.uint8))


def rtabmap_rvl():
    return compressed("rvl", b"DEPTHRVL" + rvl(MILLIMETRES[2::4, 2::4]).data[12:].tobytes())


@pytest.mark.parametrize(
    ("package", "depth"),
    [
        ("realsense2_camera_msgs", lambda: image(MILLIMETRES, "16UC1")),
        ("rtabmap_ros", lambda: image(TRUE_DEPTH.astype(np.float32), "32FC1")),
        ("rtabmap_msgs", lambda: png(MILLIMETRES)),
        ("rtabmap_msgs", floats_as_png),
        ("rtabmap_msgs", rtabmap_rvl),
    ],
)
def test_a_bundle_gives_image_depth_and_calibration(read, package, depth):
    rgb = png(decode_colour(BLACK)) if package == "rtabmap_msgs" else BLACK
    records = [("/cam/rgbd", bundle(rgb, framed(depth(), ""), (PLAIN, PLAIN), package))]
    for given in ({}, {"rgb": "/cam/rgbd", "depth": "/cam/rgbd"}):
        found, problem = read(records, **given)
        assert problem is None
        assert_is_true(found, edge=4)


def test_a_bundles_depth_may_be_from_another_lens(read):
    depth = framed(image(seen_by(WIDE, True).astype(np.float32), "32FC1"), "depth")
    found, problem = read([MOUNT, ("/cam/rgbd", bundle(BLACK, depth, (PLAIN, WIDE)))])
    assert problem is None
    assert_is_true(found, edge=4, shadow=60)


def test_a_bundle_may_hold_a_stereo_pair(tmp_path):
    right = image(np.full((480, 640), 7, np.uint8), "mono8")
    pair = bundle(BLACK, right, (PLAIN, camera_info(tx=-48)), "rtabmap_msgs")
    with Recording([write_bag(tmp_path / "a.bag", [("/rgbd_image", pair)])]) as recording:
        frame = recording.synced_at(0).frame()
    assert frame.depth is None and (frame.right == 7).all()
    assert frame.camera.baseline == pytest.approx(0.08)


def test_a_bundle_beside_its_cameras_own_topics_is_no_second_camera(tmp_path):
    depth = image(MILLIMETRES, "16UC1")
    records = [*camera(), ("/rgbd_image", bundle(BLACK, depth, (PLAIN, PLAIN)))]
    for name, more, chosen in [("a", [], "/rgbd_image"), ("b", [("/cam/depth/x", depth)], COLOUR)]:
        with Recording([write_bag(tmp_path / f"{name}.bag", records + more)]) as recording:
            assert recording.source.rgb == chosen


@pytest.mark.parametrize("info", [PLAIN, WIDE])
@pytest.mark.parametrize(
    ("topic", "given"), [("/cam/sim/DepthPerspective", None), ("/cam/depth/image", True)]
)
def test_a_range_along_the_ray_becomes_depth(read, info, topic, given):
    ranges = np.linalg.norm(points_of(seen_by(info, info is WIDE), info), axis=2)
    depth = framed(image(ranges.astype(np.float32), "32FC1"), info.header.frame_id)
    records = [MOUNT, *camera(), (info_beside(topic), info), (topic, depth)]
    assert_is_true(read(records, depth_is_range=given)[0], edge=4, shadow=60)
    assert read(records, depth_is_range=False)[0][0, 0] > TRUE_DEPTH[0, 0] + 0.2


def test_a_d405s_colour_is_distorted_whatever_its_name():
    names = ["color/image_rect_raw", "color/image_rect_raw/compressed", "infra1/image_rect_raw"]
    assert [Source(f"/camera/{name}").is_rectified for name in names] == [False, False, True]
