from dataclasses import replace

import cv2
import numpy as np
import pytest
from support import labels

from aga_ros import Frame

BOTTLE = "mustard_bottle"


@pytest.fixture
def rgbd(taught, frames):
    """The demo's first frame, with its stereo depth as a depth image."""
    taught.detect(frames[0])
    depth = cv2.resize(taught.scene.picture.depth, (640, 480), interpolation=cv2.INTER_NEAREST)
    return Frame(frames[0].rgb, depth=depth, camera=frames[0].camera, stamp=1.0)


@pytest.mark.parametrize("factor", [10, 0.3])
def test_a_wrong_unit_gives_no_position_and_names_the_fix(taught, rgbd, factor):
    taught.adjust(min_depth=0.05)
    assert all(found.position for found in taught.detect(rgbd) if found.label)
    detections = taught.detect(replace(rgbd, depth=factor * rgbd.depth))
    assert len(labels(detections)) >= 2
    assert not any(found.position or found.depth for found in detections)
    assert "depth_scale" in str(taught.scene.problems[0])


def test_a_stream_remembers_a_wrong_unit_until_an_object_shows_the_right_one(taught, rgbd):
    wrong, known = replace(rgbd, depth=10 * rgbd.depth), np.zeros((480, 640), bool)
    for found in taught.track(wrong):
        known[found.box.grown(5, known.shape).slices] |= bool(found.label)
    strangers = taught.track(replace(wrong, stamp=2.0, ignore=known))
    assert strangers and not labels(strangers) and not any(found.position for found in strangers)
    assert any(found.position for found in taught.track(replace(rgbd, stamp=3.0)))


def test_a_box_that_is_far_larger_than_its_object_is_withheld(taught, rgbd):
    detections = {found.label: found for found in taught.detect(rgbd)}
    bottle, depth = detections[BOTTLE], rgbd.depth.copy()
    # As for a reflection in the table, which lies far behind it.
    depth[bottle.box.slices] += np.linspace(0, 0.6, bottle.box.h, dtype=np.float32)[:, None]
    masks = [bottle.mask, detections["mug"].mask]
    stretched, mug = taught.identify(replace(rgbd, depth=depth), masks)
    assert (stretched.label, stretched.size, stretched.position) == (BOTTLE, None, None)
    assert mug.position == pytest.approx(detections["mug"].position, abs=0.005)
    assert f"{BOTTLE} contradicts its taught size" in str(taught.scene.problems[0])


def test_an_object_and_its_reflection_are_no_taller_than_the_object(taught, rgbd):
    bottle = next(found for found in taught.detect(rgbd) if found.label == BOTTLE)
    (x, y, w, h), rgb, depth = bottle.box, rgbd.rgb.copy(), rgbd.depth.copy()
    below, mirrored = np.s_[y + h - 8 : y + 2 * h - 8, x : x + w], bottle.region.pixels[::-1]
    for image in (rgb, depth):
        image[below][mirrored] = image[bottle.box.slices][::-1][mirrored]
    detections = taught.detect(replace(rgbd, rgb=rgb, depth=depth))
    sizes = [found.size for found in detections if found.label == BOTTLE and found.size]
    assert sizes and np.max(sizes) < 1.3 * max(bottle.size)


def crowd(side, margin=0, cell=36):
    """Balls of many colours on a plain table, side x side of them."""
    rng, rgb = np.random.default_rng(0), np.full((side * cell, side * cell, 3), 200, np.uint8)
    y, x = (np.indices((cell, cell)) + 0.5) / cell - 0.5
    ball, shade = np.hypot(x, y) < 0.3, 1 - np.hypot(x + 0.1, y + 0.1)
    for row, column in np.ndindex(side, side):
        tile = rgb[row * cell :, column * cell :][:cell, :cell]
        tile[ball] = shade[ball, None] * rng.permutation([240, 30, rng.integers(30, 240)])
    return Frame(np.pad(rgb, [(margin, margin)] * 2 + [(0, 0)], constant_values=200))


def test_a_hundred_objects_are_not_cut_short(perceiver):
    centres = {tuple(found.box.centre // 36) for found in perceiver.detect(crowd(10, margin=144))}
    assert len(centres) >= 99 and not perceiver.scene.problems


def test_past_the_limit_it_says_so(perceiver):
    assert len(perceiver.detect(crowd(17))) == 255
    assert "too many objects" in str(perceiver.scene.problems[0])
