import numpy as np
import pytest
from support import PROMPTS, box_mask, true_box

from aga_ros import Frame, InputError

BARE_TABLE = (20, 380, 110, 80)


@pytest.fixture
def mug(perceiver, frames):
    return perceiver.describe(frames[0], box=PROMPTS["mug"]).mask


@pytest.mark.parametrize(
    ("prompt", "cause"),
    [
        (lambda mug: {"box": BARE_TABLE}, "no object"),
        (lambda mug: {"mask": box_mask(BARE_TABLE)}, "bare surface"),
        (lambda mug: {"mask": ~mug}, "inverted"),
        (lambda mug: {"mask": np.ones_like(mug)}, "whole view"),
        (lambda mug: {"mask": box_mask((300, 200, 1, 1))}, "has 1 px"),
        (lambda mug: {"mask": np.where(mug, 0.9, 0.02)}, "threshold"),
    ],
)
def test_what_is_no_object_is_refused_and_nothing_is_stored(perceiver, frames, mug, prompt, cause):
    with pytest.raises(InputError, match=cause):
        perceiver.enroll("thing", frames[0], **prompt(mug))
    assert not perceiver.gallery.folder.exists()


def test_an_all_white_mask_on_a_photo_of_a_scene_is_refused(perceiver, frames):
    with pytest.raises(InputError, match="more than one object"):
        perceiver.enroll("thing", Frame(frames[0].rgb), mask=np.ones((480, 640), bool))


def test_with_nothing_held_up_the_table_is_not_taught(perceiver, frames):
    with pytest.raises(InputError, match=r"no object|bare surface"):
        perceiver.enroll("thing", Frame(frames[0].rgb[360:, :200]))


@pytest.mark.parametrize("name", PROMPTS)
def test_a_tight_crop_of_one_object_is_taught(perceiver, frames, name):
    crop = Frame(frames[0].rgb[true_box(name).slices])
    assert perceiver.enroll(name, crop, mask=np.ones(crop.rgb.shape[:2], bool)).view_id


def test_a_float_mask_of_zeros_and_ones_is_a_mask(perceiver, frames, mug):
    assert (perceiver.enroll("mug", frames[0], mask=mug.astype(float)).detection.mask == mug).all()
