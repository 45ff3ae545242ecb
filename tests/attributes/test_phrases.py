import json

import pytest
from support import true_box

from aga_ros import Frame, InputError
from aga_ros.attributes.nouns import nouns
from aga_ros.attributes.phrases import phrase_of
from aga_ros.io.pictures import encode_picture


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("grey, wheel, not metal", "grey, wheel, not metal"),
        ("Gray with wheels; non-metallic", "grey, wheel, not metal"),
        (" no metal and WHEELS,grey,", "grey, wheel, not metal"),
        ("the red mug", "mug, red"),
        ("A big yellow box.", "big, box, yellow"),
        ("Screwdrivers", "screwdriver"),
        ("the nearest coffee cups", "nearest, mug"),
        ("the knives on the left", "left, knife"),
        ("a bottle of water", "water bottle"),
        ("a bottle of ketchup", "sauce bottle"),
        ("a can of corn", "can"),
        ("a pair of pliers with red handles", "pliers, red, handle"),
        ("Rubik\u2019s cube", "rubiks cube"),
        ("orange", "orange"),
        ("an orange", "orange fruit"),
        ("the orange cup", "cup, orange"),
        ("a glass", "drinking glass"),
        ("a bowl made of glass", "bowl, glass"),
        ("a mug with a handle and a lid, please!", "mug, handle, lid"),
        ("a mug without a handle and without a lid", "mug, not handle, not lid"),
        ("the mug that is not red but blue", "mug, blue, not red"),
        ("a non-metallic T-shirt in red", "shirt, red, not metal"),
        ("something red-coloured and round", "red, round"),
        ("a cardboard box", "box, paper"),
        ("a plastic container", "lunch box"),
    ],
)
def test_a_phrase_is_read_however_it_is_put(text, meaning):
    assert str(phrase_of(text)) == meaning


def test_every_noun_is_stored_as_text_that_reads_the_same():
    assert len(nouns().columns) > 200
    for name, noun in nouns().spellings.items():
        phrase = phrase_of(f"the blue {name}")
        assert phrase.noun == phrase_of(phrase.description).noun == noun, name


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("the red scredriver", "unknown word 'scredriver'; the nearest known are screwdriver"),
        ("red, not red", "both"),
        ("not metal", "needs a word"),
        ("the largest", "needs a word"),
        ("", "needs a word"),
        ("red, not", "ends before"),
        ("not a mug", "ruled out"),
        ("the mug on the book", "one thing"),
        ("the largest nearest mug", "in one way"),
        ("the largest mug", "cannot be a part of a description"),
        ("red " * 16000, "at most 500 characters"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_phrase_is_refused(perceiver, text, cause):
    with pytest.raises(InputError, match=cause):
        perceiver.enroll("thing", description=text)
    assert not perceiver.gallery.objects()


@pytest.mark.parametrize(
    ("phrase", "name"),
    [
        ("the red mug", "mug"),
        ("bananas", "banana"),
        ("a yellow bottle", "mustard_bottle"),
        ("the leftmost yellow thing", "mustard_bottle"),
        ("the farthest container", "sugar_box"),
        ("a blue mug", None),
        ("the laptop", None),
    ],
)
def test_a_phrase_finds_its_object_with_nothing_enrolled(perceiver, frames, phrase, name):
    best = [match.detection.box for match in perceiver.find(phrase, frames[0])[:1]]
    assert [box.iou(true_box(name)) > 0.7 for box in best] == [True] * bool(name)
    assert not perceiver.gallery.folder.exists()


def test_the_nearest_needs_depth(perceiver, frames):
    with pytest.raises(InputError, match="nearest needs depth"):
        perceiver.find("the nearest yellow thing", Frame(frames[0].rgb))


def test_a_noun_enrolls_an_object(perceiver, frames):
    assert perceiver.enroll("mine", description="My red mug").description == "mug, red"
    (found,) = [found for found in perceiver.track(frames[0]) if found.label]
    assert found.box.iou(true_box("mug")) > 0.7


def test_the_commands(run, frames, tmp_path):
    (tmp_path / "a.png").write_bytes(encode_picture(frames[0].rgb, ".png"))
    (found,) = json.loads(run("detect", "a.png", "--find", "a banana"))["objects"]
    assert found["fit"] > 0.5 and found["box"][1] == pytest.approx(true_box("banana").y, abs=8)
    assert "screwdriver" in run("words")
