import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from support import PROMPTS, TRUTH, true_box

from aga_ros import Camera, Frame, Perceiver, Settings

CAMERA = Camera.pinhole(600, 600, 319.5, 239.5)


def named(detections, name):
    (found,) = [found for found in detections if found.label == name]
    return found


def test_a_second_view_helps_at_once_and_leaves_the_others_alone(
    demo_gallery, networks, frames, tmp_path
):
    perceiver = Perceiver(shutil.copytree(demo_gallery, tmp_path / "copy"), networks=networks)
    masks = [named(perceiver.detect(frames[40]), name).mask for name in PROMPTS]
    before = perceiver.identify(frames[40], masks)
    first, *others = PROMPTS
    perceiver.enroll(first, frames[44], box=true_box(first, 44))
    stranger = next(name for name in TRUTH[0] if name not in PROMPTS)
    improved, *rest = perceiver.identify(frames[40], masks)
    assert improved.score > before[0].score
    perceiver.enroll(stranger, frames[0], box=true_box(stranger))
    for after in (rest, perceiver.identify(frames[40], masks)[1:]):
        assert [found.label for found in after] == others
        assert [entry.score for entry in after] == pytest.approx(
            [entry.score for entry in before[1:]], abs=0.05
        )


def test_looking_teaches_nothing(taught, frames):
    stored, before = taught.gallery.path.read_bytes(), taught.detect(frames[20])
    for frame in frames[:6]:
        taught.track(frame)
    assert [found.score for found in taught.detect(frames[20])] == [entry.score for entry in before]
    assert taught.gallery.path.read_bytes() == stored


def test_a_given_mask_is_judged_alone(taught, frames):
    frame = Frame(frames[20].rgb)
    masks = [found.mask for found in taught.detect(frame)]
    together = [found.score for found in taught.identify(frame, masks)]
    assert [taught.identify(frame, [mask])[0].score for mask in masks] == pytest.approx(
        together, abs=1e-3
    )


def test_two_cups_that_differ_only_in_size_are_told_apart(perceiver, frames):
    """The same picture, nearer or farther by its depth."""

    def at(metres, number):
        return Frame(frames[number].rgb, depth=np.full((480, 640), metres), camera=CAMERA)

    perceiver.enroll("small", at(0.5, 0), box=PROMPTS["mug"])
    assert perceiver.enroll("large", at(0.8, 0), box=PROMPTS["mug"]).confused_with == "small"
    boxes = [true_box("mug", 8)]
    assert [perceiver.detect(at(z, 8), boxes=boxes)[0].label for z in (0.5, 0.8)] == [
        "small",
        "large",
    ]


def test_without_stereo_a_recognised_object_has_a_depth_from_its_size(taught, frames):
    detections = taught.detect(replace(frames[10], right=None))
    for name in PROMPTS:
        found = named(detections, name)
        assert found.depth == pytest.approx(TRUTH[10][name]["depth"], rel=0.12)
        assert (found.depth_source, found.position, found.size) == ("estimated", None, None)
    strangers = [found for found in detections if not found.label]
    assert {(found.depth, found.depth_source, found.viewpoint) for found in strangers} == {
        (None,) * 3
    }


def test_no_depth_is_estimated_for_what_the_edge_cuts_or_was_never_measured(
    taught, perceiver, frames
):
    box = true_box("mug")
    cut = Frame(frames[0].rgb[:, : box.x + box.w - 12].copy(), camera=CAMERA)
    assert named(taught.detect(cut), "mug").depth is None
    perceiver.enroll("mug", Frame(frames[0].rgb), box=box)
    assert named(perceiver.detect(Frame(frames[0].rgb, camera=CAMERA)), "mug").depth is None


@pytest.mark.parametrize("degrees", [-90, 0, 90])
def test_the_viewpoint_follows_the_cameras_roll(taught, frames, degrees):
    box = true_box("mustard_bottle")
    warp = cv2.getRotationMatrix2D((box.x + box.w / 2, box.y + box.h / 2), degrees, 1)
    rgb = cv2.warpAffine(frames[0].rgb, warp, (640, 480), borderMode=cv2.BORDER_REPLICATE)
    viewpoint = named(taught.detect(Frame(rgb)), "mustard_bottle").viewpoint
    assert np.degrees(viewpoint.roll) == pytest.approx(degrees, abs=30)


def test_another_backbone_recomputes_the_gallery_and_loses_nothing(
    demo_gallery, taught, frames, tmp_path
):
    copy = shutil.copytree(demo_gallery, tmp_path / "copy")
    large = Perceiver(copy, Settings(backbone="convnext", runtime="onnxruntime"))
    assert large.networks.fingerprint != taught.networks.fingerprint
    assert sorted(found.label for found in large.detect(frames[20]) if found.label) == sorted(
        PROMPTS
    )
    assert large.gallery.objects() == taught.gallery.objects()
    again = Perceiver(copy, networks=taught.networks).detect(frames[20])
    assert [found.to_json() for found in again] == [
        found.to_json() for found in taught.detect(frames[20])
    ]
