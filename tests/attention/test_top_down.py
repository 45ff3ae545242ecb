import shutil

import cv2
import numpy as np
import pytest
from support import PROMPTS, TRUTH, box_mask, labels, true_box

from aga_ros import Frame, Perceiver, Settings
from aga_ros.attention.cells import scan
from aga_ros.attention.config import CONFIG
from aga_ros.attention.mask_decoding import Prompt, decode_masks
from aga_ros.attention.proposals import propose
from aga_ros.attention.teacher_features import teacher_features
from aga_ros.attention.top_down import top_down
from aga_ros.camera.picture import Picture
from aga_ros.imaging import box_ious


def filter_of(perceiver, name):
    return perceiver.index.templates_of(perceiver.gallery.named(name).object_id)[0].filter


@pytest.mark.parametrize("name", PROMPTS)
def test_a_views_best_peak_is_on_its_object_from_elsewhere(taught, frames, name):
    cells = scan(taught.networks.proposal_network, Picture(frames[30].rgb))
    found = top_down(cells, filter_of(taught, name)[None], propose(cells))
    assert box_ious(found.corners[:1], true_box(name, 30).corners[None]) > 0.6


def test_a_large_gallery_finds_the_same_and_asks_for_few_masks(taught, frames):
    cells = scan(taught.networks.proposal_network, Picture(frames[10].rgb))
    others = np.random.default_rng(0).normal(0, 0.08, (3000, cells.features.shape[1]))
    found = top_down(cells, np.vstack([others, taught.index.filters]), propose(cells))
    truths = np.array([true_box(name, 10).corners for name in PROMPTS])
    assert (box_ious(truths, found.corners).max(axis=1) > 0.6).all()
    assert len(found.scores) <= CONFIG.max_peaks + len(TRUTH[10])


def test_every_instance_is_found_down_to_20_px(taught, frames):
    window = true_box("mustard_bottle").grown(12, (480, 640))
    rgb = cv2.resize(frames[0].rgb[400:], (640, 480))
    for number, height in enumerate((25, 32, 45, 70, 110, 170)):
        small = cv2.resize(
            frames[0].rgb[window.slices],
            None,
            fx=height / window.h,
            fy=height / window.h,
            interpolation=cv2.INTER_AREA,
        )
        rgb[200 : 200 + len(small), 20 + 90 * number :][:, : small.shape[1]] = small
    detections = taught.detect(Frame(rgb))
    assert sum(found.nearest == "mustard_bottle" for found in detections) == 6


def test_of_two_objects_in_one_box_the_decoder_takes_the_taught_one(taught, frames):
    masks = {
        name: taught.describe(frames[0], box=PROMPTS[name]) for name in ("mug", "mustard_bottle")
    }
    rgb = frames[0].rgb.copy()
    mug = np.roll(masks["mug"].mask, (-50, -260), axis=(0, 1))
    rgb[mug] = frames[0].rgb[masks["mug"].mask]
    both = cv2.boundingRect((mug | masks["mustard_bottle"].mask).view(np.uint8))
    corners = np.array([*both[:2], both[0] + both[2], both[1] + both[3]], float)
    for name, truth in (("mug", mug), ("mustard_bottle", masks["mustard_bottle"].mask & ~mug)):
        prompt = Prompt(corners, filter=filter_of(taught, name))
        (decoded,) = decode_masks(taught.networks.mask_decoder, Picture(rgb), [prompt])
        taken = decoded.region.full()
        assert (taken & truth).sum() / (taken | truth).sum() > 0.7


def test_the_teachers_features_search_a_gallery_that_the_student_stored(
    demo_gallery, taught, frames, tmp_path
):
    settings = Settings(runtime="onnxruntime", search_features="teacher")
    deep = Perceiver(shutil.copytree(demo_gallery, tmp_path / "copy"), settings)
    assert deep.index.filters.shape[1] == 2 * taught.index.filters.shape[1]
    assert labels(deep.detect(frames[30])) == sorted(PROMPTS)
    picture = Picture(frames[30].rgb)
    cells = scan(deep.networks.proposal_network, picture)
    features = teacher_features(deep.networks.teacher, deep.networks.weights, picture.rgb, cells)
    peak = cells.points[np.argmax(features @ filter_of(deep, "mug")[-features.shape[1] :])]
    assert box_mask(true_box("mug", 30))[int(peak[1]), int(peak[0])]
