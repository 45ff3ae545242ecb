import json
from dataclasses import replace

import cv2
import numpy as np
from support import PROMPTS, labels, true_box

from aga_ros import Frame
from aga_ros.attributes.semantic import UNSURE
from aga_ros.attributes.vocabulary import WORDS
from aga_ros.io.pictures import encode_picture
from aga_ros.records import Box


def test_strangers_have_attributes_too_and_a_grey_camera_gives_no_colours(perceiver, frames):
    box = true_box("banana")
    banana = max(perceiver.detect(frames[0]), key=lambda detection: detection.box.iou(box))
    assert tuple(banana.attributes) == tuple(word for word in WORDS if word not in UNSURE)
    assert min(banana.attributes["yellow"], banana.attributes["elongated"]) > 0.5
    assert max(banana.attributes["blue"], banana.attributes["boxy"]) < 0.2
    grey = perceiver.describe(Frame(cv2.cvtColor(frames[0].rgb, cv2.COLOR_RGB2GRAY)), box=box)
    assert "elongated" in grey.attributes and "grey" not in grey.attributes


def test_words_find_an_object_until_a_view_takes_over(perceiver, frames):
    words = "yellow, elongated, not text"
    assert not perceiver.enroll("banana", description=words, dry_run=True).is_stored
    assert not perceiver.gallery.objects()
    assert perceiver.enroll("banana", description=words).summary().endswith(words)
    perceiver.enroll("ball", description="blue, round")
    (told,) = [found for found in perceiver.track(frames[0]) if found.label]
    assert (told.label, told.match_source) == ("banana", "description")
    assert told.box.iou(true_box("banana")) > 0.7 and told.viewpoint is None
    perceiver.enroll("banana", frames[0], box=PROMPTS["banana"])
    (shown,) = [found for found in perceiver.track(frames[1]) if found.label]
    assert (shown.match_source, shown.object_id) == ("view", told.object_id)


def test_words_never_take_the_name_of_an_object_that_was_shown(perceiver, frames):
    perceiver.enroll("fruit", description="yellow, elongated, not text")
    perceiver.enroll("banana", frames[0], box=PROMPTS["banana"])
    assert labels(perceiver.detect(frames[8])) == ["banana"]


def test_words_do_not_join_two_neighbours(perceiver, frames):
    perceiver.enroll("fruit", description="yellow, elongated")
    assert len(perceiver.detect(frames[0])) == 6


def test_a_stain_and_a_missing_attribute_are_unusual(perceiver, frames):
    box = Box(*PROMPTS["banana"])
    mask = max(perceiver.detect(frames[0]), key=lambda found: found.box.iou(box)).mask
    perceiver.enroll("banana", frames[0], mask=mask)
    assert perceiver.identify(frames[0], [mask])[0].unusual == ()
    rgb, rows = frames[0].rgb.copy(), np.indices(mask.shape)[0]
    stain = mask & (rows > np.percentile(rows[mask], 62))
    rgb[stain] = rgb[stain].mean(axis=1, keepdims=True) * [0.3, 1.0, 0.35]
    assert "green" in perceiver.identify(replace(frames[0], rgb=rgb), [mask])[0].unusual
    perceiver.enroll("banana", description="purple")
    assert perceiver.identify(frames[0], [mask])[0].unusual == ("not purple",)


def test_the_commands(run, frames, tmp_path):
    (tmp_path / "a.png").write_bytes(encode_picture(frames[0].rgb, ".png"))
    assert "by description" in run(
        "enroll", "lemon", "--description", "yellow, round", "--gallery", "G"
    )
    assert run("gallery", "--gallery", "G").rstrip().endswith("yellow, round")
    assert "colour:   yellow" in run("describe", "a.png", "--box", *PROMPTS["banana"])
    assert len(json.loads(run("describe", "a.png", "--json"))["attributes"]) == len(WORDS)
