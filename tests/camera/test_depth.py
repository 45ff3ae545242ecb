import cv2
import numpy as np
import pytest
from support import box_region

from aga_ros import Camera, Frame
from aga_ros.camera.depth import depth_of
from aga_ros.camera.rectification import rectify
from aga_ros.records import Intrinsics

FOCAL, BASELINE = 500, 0.1


def texture(seed):
    noise = np.random.default_rng(seed).integers(0, 256, (480, 640), np.uint8)
    return cv2.normalize(cv2.GaussianBlur(noise, (0, 0), 1.5), None, 0, 255, cv2.NORM_MINMAX)


def card_depth(box, metres, face=None, offset=0, right_gain=1.0):
    """What stereo makes of a flat card in front of a wall at 4 m."""
    face, region = texture(1) if face is None else face, box_region(box)

    def shifted(pixels, depth):
        warp = np.array([[1, 0, offset - FOCAL * BASELINE / depth], [0, 1, 0]])
        return cv2.warpAffine(pixels, warp, (640, 480))

    left = np.where(region.full(), face, texture(0))
    cover = shifted(region.full().astype(np.float32), metres) > 0.5
    right = (np.where(cover, shifted(face, metres), shifted(texture(0), 4)) * right_gain).astype(
        np.uint8
    )
    camera = Camera(Intrinsics(FOCAL, FOCAL, 320, 240), BASELINE, offset)
    surface = depth_of(rectify(Frame(left, right, camera=camera)), 0.2, 10).measure(region)
    return surface and surface.depth


@pytest.mark.parametrize("metres", [0.21, 0.5, 1.5, 3])
def test_depth_over_the_working_range(metres):
    assert card_depth((380, 150, 120, 100), metres) == pytest.approx(metres, rel=0.02)


def test_an_object_at_the_left_edge_that_the_right_camera_half_sees():
    assert card_depth((5, 150, 100, 100), 1.0) == pytest.approx(1.0, rel=0.02)


def test_an_object_that_the_right_camera_cannot_see_has_no_depth():
    assert card_depth((5, 150, 60, 100), 0.5) is None


def test_an_object_nearer_than_the_range_has_no_depth():
    assert card_depth((420, 150, 160, 160), 0.15) is None


def test_a_plain_object_has_its_right_depth_or_none():
    assert card_depth((300, 150, 90, 90), 0.8, np.full((480, 640), 250, np.uint8)) in (
        None,
        pytest.approx(0.8, rel=0.03),
    )


def test_principal_points_and_exposures_may_differ():
    assert card_depth((300, 150, 90, 90), 2, offset=40, right_gain=0.5) == pytest.approx(
        2, rel=0.02
    )


def test_holes_in_a_depth_image_are_not_depths():
    depth = np.full((480, 640), 1.25)
    depth[100:130], depth[130:140], depth[140:160] = 0, np.inf, np.nan
    source = depth_of(rectify(Frame(texture(0), depth=depth)), 0.2, 10)
    assert source.measure(box_region((50, 100, 80, 100))).depth == 1.25
    assert source.measure(box_region((50, 100, 80, 60))) is None
