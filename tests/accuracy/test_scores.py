"""How cost is counted and how a plain box's pose is judged, on inputs whose answers are known."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import box_region

from aga_ros import Settings
from aga_ros.evaluation.cost import counted_networks
from aga_ros.evaluation.pose_scores import BoxPoseScores, Lesson
from aga_ros.evaluation.trial import PRODUCT, Trial
from aga_ros.geometry.rigid import matrix_of
from aga_ros.networks.tasks import CROP_SIDE
from aga_ros.recognition.embedding import masked_crop
from aga_ros.records import Detection

REGION = box_region((10, 10, 40, 40))


def test_every_crop_of_every_thread_is_counted(networks):
    crops = [masked_crop(np.zeros((480, 640, 3), np.uint8), REGION)] * 5
    with counted_networks() as cost, ThreadPoolExecutor(3) as pool:
        list(pool.map(networks.embedder, [crops] * 3))
    assert cost == {"network calls": 15, "megapixels": 15 * CROP_SIDE**2 / 1e6}


def turn(axis, degrees):
    return matrix_of(Rotation.from_euler(axis, degrees, degrees=True).as_matrix(), np.zeros(3))


@pytest.mark.parametrize(
    ("axis", "degrees", "is_ambiguous", "right", "wrong"),
    [
        ("y", 14, False, 100, 0),
        ("y", 20, False, 0, 0),
        ("y", 31, False, 0, 100),
        ("y", 175, False, 0, 100),
        ("y", 175, True, 100, 0),
        ("y", 90, True, 0, 100),
        ("x", 180, True, 0, 100),
    ],
)
def test_only_an_ambiguous_pose_may_be_off_by_a_half_turn_about_up(
    tmp_path, axis, degrees, is_ambiguous, right, wrong
):
    trial = Trial(tmp_path, tmp_path, Settings(), None, with_baselines=False)
    scores, taught, motion = (
        BoxPoseScores(trial, np.array([0, -1, 0])),
        turn("x", 70),
        turn("z", 50),
    )
    found = Detection(
        REGION,
        pose=motion @ turn(axis, degrees) @ taught,
        pose_covariance=np.eye(6),
        pose_ambiguous=is_ambiguous,
    )
    scores.add(Lesson(None, REGION, np.eye(3), taught), None, found, motion)
    figures = scores.figures()[PRODUCT]
    assert (figures["pose right %"], figures["pose wrong %"]) == (right, wrong)
