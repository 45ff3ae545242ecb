"""Plain and symmetric objects, and things that only look like the taught one."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from solids import box, placed

from aga_ros import Camera, Frame, Symmetry
from aga_ros.geometry.pose.symmetries import angles_apart, group_of, nearest_equivalent, turns
from aga_ros.geometry.rigid import angle_between, inverse, matrix_of
from aga_ros.io.pictures import read_depth, read_picture
from aga_ros.problems import Effect

START = placed(yaw=30, pitch=35)
UP = -START[:3, 1]
PLAIN = [None] * 6


def shown(yaw, stamp=None, **options):
    frame, mask = box(placed(yaw, pitch=35), stamp, **options)
    return replace(frame, up=UP), mask


def teach(perceiver, **options):
    frame, mask = shown(30, **options)
    return perceiver.enroll("box", frame, mask=mask)


def degrees_off(found, first, yaw):
    return np.degrees(angle_between(found.pose, placed(yaw, pitch=35) @ inverse(START) @ first))


def test_the_nearest_equivalent_undoes_a_turn_about_the_axis_and_no_other():
    axis, point = np.array([0.6, 0, 0.8]), np.array([0, 0.02, 0])
    round_, half = (Symmetry(tuple(axis), tuple(point), order) for order in (0, 2))
    pose = matrix_of(Rotation.from_rotvec([1, 2, 0.5]).as_matrix(), np.array([0, 0.1, 0.7]))
    turned = pose @ turns(axis, point, np.array(2.9))
    assert nearest_equivalent(turned, pose, [round_]) == pytest.approx(pose)
    assert angle_between(nearest_equivalent(turned, pose, [half]), pose) == pytest.approx(
        np.pi - 2.9
    )
    tilted = pose @ turns(np.array([0, 1.0, 0]), point, np.array(0.5))
    assert angles_apart(tilted[None], pose, group_of([round_])) == pytest.approx([0.5])


def test_a_plain_box_has_its_pose_from_every_side_up_to_the_half_turn_that_it_flags(perceiver):
    taught = teach(perceiver, prints=PLAIN)
    assert "a half turn about z" in taught.summary() and taught.detection.pose_ambiguous
    for yaw in range(60, 390, 55):
        frame, mask = shown(yaw, prints=PLAIN)
        (found,) = perceiver.identify(frame, [mask])
        assert found.symmetries == taught.detection.symmetries
        off = degrees_off(found, taught.detection.pose, yaw)
        assert min(off, 180 - off) < 6 and found.pose[:3, 2] @ UP > 0.99
        assert found.size == pytest.approx(taught.detection.size, abs=0.02)


def test_a_pattern_rules_a_symmetry_out(perceiver):
    taught = teach(perceiver)
    assert taught.detection.symmetries == () and taught.detection.pose_ambiguous is False


def test_turning_a_plain_box_registers_no_view_by_a_wrong_pose(perceiver):
    frames = [shown(30 + 12 * step, 1 + step / 5, prints=PLAIN)[0] for step in range(30)]
    taught = perceiver.enroll_turning("box", frames, mask=shown(30)[1]).detection
    frame, mask = shown(140, prints=PLAIN)
    (found,) = perceiver.identify(frame, [mask])
    off = degrees_off(found, taught.pose, 140)
    assert min(off, 180 - off) < 8 and found.size == pytest.approx(taught.size, abs=0.025)


def test_a_track_that_starts_on_a_back_like_the_front_is_corrected_at_the_front(perceiver):
    prints = [None, None, None, None, 4, None]
    first = teach(perceiver, prints=prints).detection.pose
    offs = []
    for step in range(31):
        frame, mask = shown(yaw := 210 + 6 * step, 1 + step / 10, prints=prints)
        if step < 12:  # the back's picture is only much like the front's
            front, other = (shown(yaw - 180, seed=seed, prints=prints)[0].rgb for seed in (0, 1))
            frame = replace(frame, rgb=(0.7 * front + 0.3 * other).astype(np.uint8))
        (found,) = perceiver.track(frame, masks=[mask])
        offs.append(np.nan if found.pose is None else degrees_off(found, first, yaw))
    assert offs[0] > 170 and offs[-1] < 5


@pytest.mark.parametrize(
    ("scale", "cause"), [(0.65, "0.65 times"), (1.5, "1.5 times"), (0, "flat")]
)
def test_a_copy_of_another_size_or_a_photo_gets_no_pose_and_no_name(perceiver, scale, cause):
    teach(perceiver)
    frame, mask = shown(40, stamp=1)
    fake = replace(frame, depth=frame.depth * scale if scale else np.where(mask, 0.55, frame.depth))
    for perceive in (perceiver.track, perceiver.detect):
        (found,) = perceive(fake, masks=[mask])
        assert found.pose is None and found.label is None and found.nearest == "box"
        (problem,) = perceiver.scene.problems
        assert problem.effect is Effect.NO_NAME and cause in problem.cause
    assert perceiver.identify(frame, [mask])[0].pose is not None


def test_a_depth_image_of_one_value_is_no_sign_of_a_photo(perceiver):
    teach(perceiver)
    frame, mask = shown(40, stamp=1)
    (found,) = perceiver.identify(replace(frame, depth=np.full(mask.shape, 0.55)), [mask])
    assert found.label == "box" and found.pose is None


def test_real_bowls_and_a_mug_whose_handle_is_hidden_claim_no_yaw(perceiver, data):
    camera = Camera.pinhole(612.9, 613.2, 322.5, 248.2)
    first, later = (
        Frame(
            read_picture(data / f"tabletop/rgb/{number}.jpg"),
            depth=read_depth(data / f"tabletop/depth/{number}.png"),
            camera=camera,
        )
        for number in (0, 2)
    )
    for name, point in {"green": (232, 370), "white": (420, 375), "mug": (205, 195)}.items():
        taught = perceiver.enroll(name, first, point=point)
        assert "any turn about z" in taught.summary(), name
    posed = [found for found in perceiver.detect(later) if found.pose is not None]
    assert len(posed) >= 2
    assert all(found.symmetries[0].order == 0 and found.pose_ambiguous for found in posed)
