import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from solids import CAMERA, box, placed

from aga_ros.camera.depth import ImageDepth
from aga_ros.geometry.kernels import pose_search
from aga_ros.geometry.pose.alignment import aligned, load_kernels
from aga_ros.geometry.pose.patches import Patch
from aga_ros.geometry.rigid import angle_between, matrix_of
from aga_ros.records import Region


@pytest.fixture(scope="module")
def patch():
    frame, mask = box(placed(yaw=25))
    depth = ImageDepth(frame.depth, 0, np.inf)
    return Patch(frame.rgb, Region.from_mask(mask), CAMERA.intrinsics, depth)


def test_a_disturbed_pose_returns_and_then_fits_best(patch):
    surfels = patch.surfels()
    truth = matrix_of(np.eye(3), surfels.centre)
    turn = Rotation.from_euler("xyz", [6, -5, 8], degrees=True).as_matrix()
    start = matrix_of(turn, surfels.centre + 0.004)[None]
    found = aligned(surfels, start, patch, 0, 300, steps=12)
    assert np.degrees(angle_between(found.poses[0], truth)) < 1
    assert np.linalg.norm(found.poses[0, :3, 3] - surfels.centre) < 0.001
    assert found.fits[0] > 0.85 > aligned(surfels, start, patch, 0, 300).fits[0]


@pytest.mark.parametrize("place", [np.nan, np.inf, -1e30, 0, 1e6])
def test_a_wild_pose_reads_nothing_outside_the_patch(patch, place):
    wild = matrix_of(np.eye(3), np.array([place, place, 0.5 if place else -1]))
    with np.errstate(invalid="ignore"):
        assert not aligned(patch.surfels(), wild[None], patch, 0, 64, steps=1).fits[0] > 0.2


def test_loading_leaves_nothing_to_compile(patch):
    load_kernels()
    surfels = patch.surfels()
    start = matrix_of(np.eye(3), surfels.centre)[None]
    aligned(surfels, start, patch, 2, 64, 1, with_hessians=True)
    assert len(pose_search.align.signatures) == 1
