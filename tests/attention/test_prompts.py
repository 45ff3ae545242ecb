import numpy as np
import pytest
from support import PROMPTS, true_box

from aga_ros import Frame, InputError


def prompted(perceiver, frame, **prompt):
    return perceiver.enroll("thing", frame, dry_run=True, **prompt).detection


@pytest.mark.parametrize("name", PROMPTS)
def test_a_loose_box_gives_a_tight_mask(perceiver, frames, name):
    assert (
        prompted(perceiver, frames[0], box=true_box(name).grown(20, (480, 640))).box.iou(
            true_box(name)
        )
        > 0.75
    )


@pytest.mark.parametrize("name", ["mustard_bottle", "mug", "sugar_box", "tomato_soup_can"])
def test_a_point_gives_the_whole_object(perceiver, frames, name):
    x, y, w, h = true_box(name)
    assert (
        prompted(perceiver, frames[0], point=(x + w * 0.4, y + h * 0.6)).box.iou(true_box(name))
        > 0.7
    )


def test_no_prompt_takes_the_main_object_of_a_photo(perceiver, frames):
    box = true_box("mustard_bottle")
    window = box.grown(60, (480, 640))
    found = prompted(perceiver, Frame(frames[0].rgb[window.slices]))
    assert found.box.iou(box._replace(x=box.x - window.x, y=box.y - window.y)) > 0.75


@pytest.mark.parametrize("name", ["mug", "mustard_bottle"])
def test_no_prompt_takes_the_object_held_nearest(perceiver, frames, name):
    depth = np.full((480, 640), 1.2)
    depth[prompted(perceiver, frames[0], box=PROMPTS[name]).mask] = 0.4
    frame = Frame(frames[0].rgb, depth=depth, camera=frames[0].camera)
    assert prompted(perceiver, frame).box.iou(true_box(name)) > 0.7


@pytest.mark.parametrize(
    ("prompt", "cause"),
    [
        ({"box": (700, 10, 50, 50)}, "outside the 640x480 image"),
        ({"box": (456, 224, 547, 309)}, "outside the 640x480 image"),
        ({"box": (10, 10, 0, 50)}, "width and height"),
        ({"box": (10, 10, 50)}, "x, y, w, h"),
        ({"point": (-1, 5)}, "outside"),
        ({"point": (np.nan, 5)}, "numbers"),
        ({"point": (320, 20)}, "a table or a wall"),
        ({"mask": np.zeros((480, 640))}, "empty"),
        ({"mask": np.ones((48, 64))}, "shape"),
        ({"point": (5, 5), "box": (1, 1, 9, 9)}, "only one"),
    ],
)
def test_a_bad_prompt_is_refused_and_stores_nothing(perceiver, frames, prompt, cause):
    with pytest.raises(InputError, match=cause):
        perceiver.enroll("thing", frames[0], **prompt)
    assert not perceiver.gallery.folder.exists()


def test_a_blank_picture_has_no_main_object(perceiver):
    with pytest.raises(InputError, match="no object stands out"):
        prompted(perceiver, Frame(np.full((240, 320), 128, np.uint8)))


def test_further_clicks_add_to_and_cut_from_the_mask(perceiver, frames):
    bottle, mug = (
        prompted(perceiver, frames[0], box=PROMPTS[name]) for name in ("mustard_bottle", "mug")
    )
    both = prompted(perceiver, frames[0], box=PROMPTS["mug"], include=[bottle.box.centre]).mask
    assert both[bottle.mask].mean() > 0.9 and both[mug.mask].mean() > 0.95
    cut = prompted(perceiver, frames[0], mask=bottle.mask | mug.mask, exclude=[mug.box.centre]).mask
    assert cut[bottle.mask].all() and cut[mug.mask].mean() < 0.2
    with pytest.raises(InputError, match="outside"):
        prompted(perceiver, frames[0], box=PROMPTS["mug"], exclude=[(700, 5)])
