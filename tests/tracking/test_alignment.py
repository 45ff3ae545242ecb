"""The front end's one mechanism, on pictures whose true motion is known."""

from dataclasses import replace

import numpy as np
import pytest
from solids import CAMERA, box, placed

from aga_ros import Frame, Settings
from aga_ros.camera.scene import observe
from aga_ros.geometry.rigid import angle_between
from aga_ros.records import Region
from aga_ros.tracking.body import ObjectBody
from aga_ros.tracking.pyramid import Pyramid

START, MOVED = placed(25), placed(29, 3, (0.008, -0.005, 0.62))


def rgbd(pose):
    return box(pose)[0]


def mono(pose):
    return Frame(rgbd(pose).rgb)


def stereo(pose, turns=0):
    """The second camera is 6 cm to the right, or below if the pair is vertical."""
    other = pose.copy()
    other[turns, 3] -= 0.06
    camera = replace(CAMERA, baseline=0.06, quarter_turns=turns)
    return Frame(rgbd(pose).rgb, rgbd(other).rgb, camera=camera)


def aligned(first, later):
    scene, region = observe(first, Settings()), Region.from_mask(box(START)[1])
    body = ObjectBody(Pyramid(scene), region, scene.depth and scene.depth.measure(region), 1.0)
    pyramid = Pyramid(observe(later, Settings()))
    found = body.aligned(pyramid, body.start.pose, body.start.light, 0.0, levels=3)
    return body, found, body.mask(pyramid, found)


@pytest.mark.parametrize("frame_at", [rgbd, stereo, lambda pose: stereo(pose, 1)])
def test_alignment_recovers_the_motion_in_3d(frame_at):
    body, found, _ = aligned(frame_at(START), frame_at(MOVED))
    pose = found.pose @ np.linalg.solve(body.start.pose, START)
    assert body.holds(found, is_returning=True) and found.fit.ranged > 0.8
    assert pose[:3, 3] == pytest.approx(MOVED[:3, 3], abs=0.004)
    assert np.degrees(angle_between(pose, MOVED)) < 2


@pytest.mark.parametrize("frame_at", [rgbd, stereo, mono])
def test_the_mask_goes_with_the_surfels(frame_at):
    truth = Region.from_mask(box(MOVED)[1])
    body, _, mask = aligned(frame_at(START), frame_at(MOVED))
    assert mask.iou(truth) > 0.93 > body.region.iou(truth) + 0.04


def test_what_is_nearer_is_cut_out_of_the_mask_and_does_not_move_the_pose():
    later = rgbd(START)
    later.rgb[200:], later.depth[200:] = 30, 0.4
    body, found, mask = aligned(rgbd(START), later)
    assert body.holds(found, is_returning=True) and 0.4 < found.fit.visible < 0.8
    assert mask.box.y + mask.box.h == 200
    assert found.pose[:3, 3] == pytest.approx(body.start.pose[:3, 3], abs=0.002)


@pytest.mark.parametrize("other", [box(START, seed=1)[0], box(placed(25, 0, (0.2, 0, 0.6)))[0]])
def test_alignment_knows_that_it_has_failed_on_another_object_or_none(other):
    body, found, _ = aligned(mono(START), Frame(other.rgb))
    assert not body.holds(found, is_returning=False)
