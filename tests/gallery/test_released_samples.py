"""A gallery and an export that release 0.3.0 wrote from the demo bag. Never regenerate them.

The mug has two views (of frames 0 and 12), a pose frame, a description, and the sugar box as a
counterexample. The banana has only a description.
"""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

from aga_ros import Gallery, Perceiver
from aga_ros.attributes.vocabulary import WORDS
from aga_ros.gallery.archive import export_objects, import_objects

DATA = Path(__file__).parents[1] / "data"
FIRST_POSE = [
    [0.52893482, 0.84866078, 0.00168339, 0.22959514],
    [0.48144891, -0.29843232, -0.8241026, 0.03872375],
    [-0.69888118, 0.43670702, -0.56643806, 0.79120338],
    [0, 0, 0, 1],
]
SECOND_POSE = [
    [0.43603854, 0.89991647, -0.00455337, 0.21992477],
    [0.53084329, -0.26128979, -0.80618426, 0.05445941],
    [-0.72668824, 0.34911028, -0.59164703, 0.7555565],
    [0, 0, 0, 1],
]
SIZE = [0.09312184, 0.08550576, 0.08385603]
WORDS_OF_FORMAT_1 = (
    "red", "orange", "yellow", "green", "blue", "purple", "pink", "brown", "black", "white",
    "grey", "round", "boxy", "cylindrical", "flat", "elongated", "hollow", "metal", "plastic",
    "wood", "glass", "cloth", "paper", "ceramic", "organic", "shiny", "handle", "lid", "wheel",
    "text", "legs", "blade", "screen",
)  # fmt: skip


@pytest.fixture(params=["gallery", "export"])
def gallery(request, tmp_path):
    if request.param == "gallery":
        return Gallery(shutil.copytree(DATA / "gallery_0.3.0", tmp_path / "G"))
    import_objects(Gallery(tmp_path / "G"), DATA / "export_0.3.0.zip")
    return Gallery(tmp_path / "G")


def test_everything_that_was_stored_is_there(gallery):
    mug, banana = gallery.objects()
    assert (mug.name, mug.description) == ("mug", "mug, red, handle")
    assert (banana.name, banana.description) == ("banana", "banana, yellow, not metal")
    assert (len(mug.view_ids), len(mug.counterexample_ids), banana.picture_ids) == (2, 1, ())
    assert gallery.content_hash() == "138782b0e094766b"

    views = [gallery.view(view_id) for view_id in mug.picture_ids]
    assert [view.region.box[2:] for view in views] == [(91, 85), (96, 91), (69, 116)]
    depths = [np.nanmedian(view.depth[view.mask]) for view in views]
    assert depths == pytest.approx([0.78, 0.74, 0.94], abs=0.01)

    frame, poses = gallery.registration(mug.object_id)
    assert frame.pose == pytest.approx(np.array(FIRST_POSE), abs=1e-7)
    assert frame.size == pytest.approx(SIZE, abs=1e-7)
    in_order = np.array([poses[view_id] for view_id in mug.view_ids])
    assert in_order == pytest.approx(np.array([FIRST_POSE, SECOND_POSE]), abs=1e-7)


def test_the_objects_are_recognised_in_their_stored_frame(gallery, networks, frames):
    perceiver = Perceiver(gallery.folder, networks=networks)
    banana, mug = sorted(
        (found for found in perceiver.detect(frames[12]) if found.label),
        key=lambda found: found.label,
    )
    assert (banana.label, banana.match_source) == ("banana", "description")
    assert (mug.label, mug.match_source) == ("mug", "view")
    assert mug.pose[:3, :3] == pytest.approx(np.array(SECOND_POSE)[:3, :3], abs=0.03)
    assert mug.pose[:3, 3] == pytest.approx(np.array(SECOND_POSE)[:3, 3], abs=0.003)
    assert mug.size == pytest.approx(SIZE, abs=0.005)


def format_of_export(folder, descriptions):
    gallery = Gallery(folder / "G")
    for number, description in enumerate(descriptions):
        gallery.describe(f"object {number}", description)
    export_objects(gallery, folder / "export.zip")
    with zipfile.ZipFile(folder / "export.zip") as archive:
        return json.loads(archive.read("objects.json"))["format"]


@pytest.mark.parametrize(
    ("descriptions", "number"),
    [(["yellow, not metal"], 1), (["yellow", "banana, yellow"], 2), (["mug"], 2)],
)
def test_an_export_with_a_noun_needs_format_2(tmp_path, descriptions, number):
    assert format_of_export(tmp_path, descriptions) == number


def test_format_1_is_claimed_only_for_words_that_its_readers_know(tmp_path):
    """A word that is added to the vocabulary must raise the format of an export that has it."""
    for word in WORDS:
        assert (format_of_export(tmp_path / word, [word]) == 1) == (word in WORDS_OF_FORMAT_1)
