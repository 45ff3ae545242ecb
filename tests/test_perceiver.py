import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import PROMPTS, TRUTH, box_mask, labels, true_box

from aga_ros import Camera, Frame, InputError, Perceiver, Settings


def labelled(detections):
    return {found.label: found for found in detections if found.label}


@pytest.fixture
def unmeasured(perceiver, frames):
    """Knows the mug but not its size, so it accepts any made-up depth."""
    perceiver.enroll("mug", Frame(frames[0].rgb), box=PROMPTS["mug"])
    return perceiver


def test_objects_enrolled_once_are_found_from_another_side_and_strangers_stay_unknown(
    taught, frames
):
    detections = taught.detect(frames[40])
    assert labels(detections) == sorted(PROMPTS)
    for name, truth in TRUTH[40].items():
        found = max(detections, key=lambda found: found.box.iou(true_box(name, 40)))
        assert found.box.iou(true_box(name, 40)) > 0.6
        assert found.label == (name if name in PROMPTS else None)
        assert found.nearest in PROMPTS and found.track_id is None
        assert found.depth == pytest.approx(truth["depth"], rel=0.03)
        assert found.mask.shape == (480, 640) and found.mask.dtype == bool
    json.dumps([found.to_json() for found in detections], allow_nan=False)


def test_ids_and_axes_hold_while_the_camera_moves(taught, frames):
    stream = [labelled(taught.track(frame)) for frame in frames[::4]]
    for name in PROMPTS:
        seen = [found[name] for found in stream]
        assert len({found.track_id for found in seen}) == 1
        turns = Rotation.from_quat([found.orientation for found in seen])
        assert np.degrees((turns[1:] * turns[:-1].inv()).magnitude()).max() < 60


def test_carried_objects_keep_their_boxes_and_depths_right_in_every_frame(taught, frames):
    for number, frame in enumerate(frames[:24]):
        found = labelled(taught.track(frame))
        for name in PROMPTS:
            assert found[name].box.iou(true_box(name, number)) > 0.7
            assert found[name].depth == pytest.approx(TRUTH[number][name]["depth"], rel=0.05)


def test_a_cut_to_another_scene_is_searched_at_once(taught, frames):
    assert labels(taught.track(Frame(frames[0].rgb))) == sorted(PROMPTS)
    mirrored = labelled(taught.track(Frame(np.roll(frames[0].rgb[:, ::-1], 90, axis=0))))
    assert mirrored["mug"].box.y == pytest.approx(true_box("mug").y + 90, abs=5)


def test_depth_follows_the_depth_image_though_the_picture_stands_still(unmeasured, frames):
    for metres in (0.8, 0.83, 0.6, 0):
        depth = np.full((480, 640), float(metres))
        frame = Frame(frames[0].rgb, depth=depth, camera=frames[0].camera)
        mug = labelled(unmeasured.track(frame))["mug"]
        assert mug.depth == pytest.approx(metres) if metres else mug.position is None


def test_settings_change_while_it_runs(taught, frames):
    assert len(taught.track(frames[0])) > len(PROMPTS)
    taught.adjust(discover=False, max_depth=0.5)
    assert [found.position for found in taught.track(frames[1])] == [None] * len(PROMPTS)
    with pytest.raises(InputError, match="cannot change while running"):
        taught.adjust(backbone="convnext")


@pytest.mark.parametrize("grey_first", [False, True])
def test_colour_and_grey_cameras_share_their_objects(perceiver, frames, grey_first):
    def seen(number, is_grey):
        frame = frames[number]
        return replace(frame, rgb=cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2GRAY)) if is_grey else frame

    for name, box in PROMPTS.items():
        perceiver.enroll(name, seen(0, grey_first), box=box)
    found = perceiver.detect(seen(24, not grey_first))
    assert labels(found) == sorted(PROMPTS)
    assert all(
        detection.box.iou(true_box(detection.label, 24)) > 0.5
        for detection in found
        if detection.label
    )


def test_an_object_is_recognised_by_a_camera_of_another_lens_and_size(taught, frames):
    frame, calibration = frames[20], frames[20].camera.intrinsics.cropped(0, 60).resized(2, 2)
    left, right = (cv2.resize(image[60:420], (1280, 720)) for image in (frame.rgb, frame.right))
    found = labelled(
        taught.detect(Frame(left, right, camera=Camera(calibration, frame.camera.baseline)))
    )
    assert found["mug"].depth == pytest.approx(TRUTH[20]["mug"]["depth"], rel=0.03)


def test_a_hidden_object_is_not_reported_and_comes_back_under_its_id(taught, frames):
    def mugs(number, hidden):
        rgb = frames[number].rgb.copy()
        if hidden:
            rgb[true_box("mug", number).grown(25, rgb.shape).slices] = 170, 145, 115
        return [
            found.track_id
            for found in taught.track(Frame(rgb, stamp=frames[number].stamp))
            if found.label == "mug"
        ]

    assert mugs(0, False) == (first := mugs(1, False)) != []
    assert [mugs(number, True) for number in (2, 6, 11)] == [[], [], []]
    assert mugs(13, False) == first


def test_a_still_picture_gives_the_same_masks_until_it_changes(taught, frames):
    first, second = (labelled(taught.track(Frame(frames[0].rgb))) for _ in range(2))
    assert second["mug"].region is first["mug"].region
    moved = labelled(taught.track(Frame(np.roll(frames[0].rgb, 5, axis=1))))
    assert moved["mug"].box.x == pytest.approx(first["mug"].box.x + 5, abs=2)


@pytest.mark.parametrize("zoom", [1 / 2.5, 2.5])
def test_search_works_from_colour_alone_at_other_distances(taught, frames, zoom):
    box = true_box("mustard_bottle")
    warp = cv2.getRotationMatrix2D((box.x + box.w / 2, box.y + box.h / 2), 0, zoom)
    warp[:, 2] += 320 - box.x - box.w / 2, 240 - box.y - box.h / 2
    rgb = cv2.warpAffine(frames[0].rgb, warp, (640, 480), borderMode=cv2.BORDER_REPLICATE)
    (found,) = [found for found in taught.detect(Frame(rgb)) if found.label == "mustard_bottle"]
    assert found.box.h == pytest.approx(box.h * zoom, rel=0.15)
    assert found.depth is found.position is found.orientation is found.size is None


def test_two_of_a_kind_are_both_named(taught, frames):
    half = frames[0].rgb[:, 320:]
    assert labels(taught.detect(Frame(np.hstack([half, half])))).count("mug") == 2


def test_a_depth_image_gives_3d(unmeasured, frames):
    depth = np.full((480, 640), 2.0)
    depth[true_box("mug").slices] = 0.6
    frame = Frame(frames[0].rgb, depth=depth, camera=Camera.pinhole(600, 600, 319.5, 239.5))
    mug, box = labelled(unmeasured.detect(frame))["mug"], true_box("mug")
    assert (mug.depth, mug.depth_source) == (pytest.approx(0.6), "measured")
    assert mug.position[0] == pytest.approx((box.x + box.w / 2 - 320) / 1000, abs=0.015)


def test_identify_answers_each_mask_in_order(taught, frames):
    found = labelled(taught.detect(frames[20]))
    names = ["mug", "banana", "mug"]
    assert [
        detection.label
        for detection in taught.identify(frames[20], [found[name].mask for name in names])
    ] == names
    assert taught.identify(frames[20], []) == []


def test_given_boxes_or_masks_replace_the_search(taught, frames):
    (mug,) = taught.detect(frames[20], boxes=[true_box("mug", 20), (700, 0, 50, 50)])
    assert mug.label == "mug" and not mug.region.pixels.all()
    (same,) = taught.track(frames[20], masks=[mug.mask, np.zeros_like(mug.mask)])
    assert (same.label, same.track_id) == ("mug", 1)
    assert taught.detect(frames[20], masks=[]) == []


def test_nothing_is_reported_under_the_ignore_mask(taught, frames):
    ignore = box_mask(true_box("mug").grown(5, (480, 640)))
    assert "mug" in labels(taught.track(frames[0]))
    for detections in (
        taught.detect(replace(frames[0], ignore=ignore)),
        taught.track(replace(frames[0], ignore=ignore)),
    ):
        assert labels(detections) == sorted(set(PROMPTS) - {"mug"})
        assert not any((found.mask & ignore).any() for found in detections)


def test_strangers_can_be_left_out(demo_gallery, networks, frames):
    perceiver = Perceiver(demo_gallery, Settings(discover=False), networks=networks)
    assert len(perceiver.detect(frames[0])) == len(perceiver.track(frames[0])) == len(PROMPTS)


def test_an_empty_gallery_discovers_the_objects_and_not_the_table(perceiver, frames):
    detections = perceiver.detect(frames[20])
    assert {(found.label, found.nearest, found.score) for found in detections} == {(None,) * 3}
    assert all(
        any(found.box.iou(true_box(name, 20)) > 0.5 for found in detections) for name in TRUTH[20]
    )
    assert max(found.region.area for found in detections) < 20_000
    assert not perceiver.gallery.folder.exists()


@pytest.mark.parametrize("shape", [(16, 16), (24, 40, 3), (33, 900, 3), (900, 17), (480, 640, 1)])
def test_any_size_of_blank_or_noisy_stereo_pair_is_fine(taught, shape):
    camera = Camera.pinhole(50, 50, shape[1] / 2, shape[0] / 2, baseline=0.1)
    noise = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    for pixels in (np.zeros(shape, np.uint8), noise):
        frame = Frame(pixels, pixels[::-1], camera=camera)
        assert labels(taught.track(frame)) == []
        corners = [
            box_mask(box, shape[:2]) for box in ((0, 0, 1, 1), (shape[1] - 1, 0, 1, shape[0]))
        ]
        assert len(taught.identify(frame, [np.ones(shape[:2], bool), *corners])) == 3


def test_enrolling_reports_what_it_stored_and_a_dry_run_stores_nothing(perceiver, frames):
    trial = perceiver.enroll("mug", frames[0], box=PROMPTS["mug"], dry_run=True)
    assert (trial.view_id, trial.view_count) == (None, 0) and not perceiver.gallery.folder.exists()
    first = perceiver.enroll("mug", frames[0], box=PROMPTS["mug"])
    second = perceiver.enroll("mug", frames[40], box=true_box("mug", 40))
    assert (first.view_count, second.view_count, second.confused_with) == (1, 2, None)
    assert (
        first.detection.object_id == second.detection.object_id and first.view_id != second.view_id
    )
    assert perceiver.enroll("cup", frames[20], box=true_box("mug", 20)).confused_with == "mug"
    stored = perceiver.gallery.view(first.view_id)
    assert np.array_equal(stored.rgb, frames[0].rgb[stored.window.slices])
    assert np.nanmedian(stored.depth[stored.mask]) == pytest.approx(first.detection.depth, rel=0.01)


def test_a_tracked_stranger_is_named_as_soon_as_it_is_enrolled(perceiver, frames):
    for frame in frames[:5]:
        stranger = max(perceiver.track(frame), key=lambda found: found.box.y)
    perceiver.enroll("banana", frames[4], mask=stranger.mask)
    assert labelled(perceiver.track(frames[5]))["banana"].track_id == stranger.track_id


def test_changes_by_another_program_are_picked_up(perceiver, networks, frames):
    other = Perceiver(perceiver.gallery.folder, networks=networks)
    other.enroll("mug", frames[0], box=PROMPTS["mug"])
    assert labels(perceiver.track(frames[1])) == ["mug"]
    other.gallery.rename("mug", "Tasse grün")
    assert labels(perceiver.track(frames[2])) == ["Tasse grün"]
    other.forget("Tasse grün")
    assert labels(perceiver.track(frames[3])) == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"rgb": np.zeros((48, 64, 3))}, "uint8"),
        ({"rgb": np.zeros((8, 64), np.uint8)}, "least side"),
        ({"rgb": np.broadcast_to(np.uint8(0), (12000, 12000))}, "80 megapixels"),
        ({"right": np.zeros((40, 64), np.uint8)}, "right has shape"),
        ({"depth": np.zeros((48, 64), np.uint16)}, "divide millimetres"),
        ({"stamp": float("nan")}, "stamp"),
    ],
)
def test_a_bad_frame_is_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        Frame(**{"rgb": np.zeros((48, 64), np.uint8), **arguments})
