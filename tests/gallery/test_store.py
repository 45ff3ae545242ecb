import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from support import box_region, labels

from aga_ros import Gallery, GalleryError, InputError, Perceiver
from aga_ros.gallery.views import View

SAMPLE = Path(__file__).parents[1] / "data/gallery_v1"


@pytest.fixture
def sample(tmp_path):
    return shutil.copytree(SAMPLE, tmp_path / "sample")


def add(gallery, name):
    view = View.capture(
        np.zeros((48, 64, 3), np.uint8), box_region((9, 9, 9, 9), (48, 64)), None, None, None
    )
    return gallery.add_views(name, [(view.to_row(), b"")], "")[0]


def execute(folder, statement):
    with closing(sqlite3.connect(folder / "gallery.sqlite3")) as database, database:
        database.execute(statement)


def test_a_gallery_of_format_1_opens_whole(sample, networks, frames):
    """Never regenerate the sample: it stands for the galleries that users already have."""
    perceiver = Perceiver(sample, networks=networks)
    held = [
        (entry.name, len(entry.view_ids), entry.description)
        for entry in perceiver.gallery.objects()
    ]
    assert held == [("Tasse grün", 2, None), ("banana", 1, None), ("lemon", 0, "yellow, round")]
    mug, banana = (
        perceiver.gallery.view(entry.view_ids[0]) for entry in perceiver.gallery.objects()[:2]
    )
    assert (
        np.nanmedian(mug.depth[mug.mask]) == pytest.approx(0.78, abs=0.02)
        and mug.intrinsics.fx == 600
    )
    assert banana.depth is banana.intrinsics is None and banana.frame.shape == (480, 640, 3)
    assert {found.label for found in perceiver.detect(frames[20])} == {"Tasse grün", "banana", None}
    perceiver.gallery.restore("mustard")
    assert "mustard" in {found.label for found in perceiver.detect(frames[20])}


@pytest.mark.parametrize("damage", ["fingerprint = 'older networks'", "data = x'00'"])
def test_features_are_recomputed_from_the_views(
    demo_gallery, tmp_path, taught, networks, frames, damage
):
    copy = shutil.copytree(demo_gallery, tmp_path / "copy")
    execute(copy, f"UPDATE features SET {damage}")
    before, after = (
        perceiver.detect(frames[20]) for perceiver in (taught, Perceiver(copy, networks=networks))
    )
    assert [found.to_json() for found in after] == [found.to_json() for found in before]


@pytest.mark.parametrize(
    "name", ["../x", "=1+1", "<b>", "a/b", "'; DROP TABLE views; --", "杯子", "007"]
)
def test_names_stay_text(tmp_path, name):
    add(Gallery(tmp_path / "gallery"), name)
    assert [entry.name for entry in Gallery(tmp_path / "gallery").objects()] == [name]
    assert [path.name for path in tmp_path.rglob("*")] == ["gallery", "gallery.sqlite3"]


@pytest.mark.parametrize("name", ["", "  ", "a\nb", "x" * 201])
def test_an_unusable_name_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="name"):
        add(Gallery(tmp_path), name)


def test_ids_survive_renaming_forgetting_and_restoring(tmp_path):
    gallery = Gallery(tmp_path)
    first = add(gallery, "grün")
    gallery.forget("gru\u0308n")
    second = add(gallery, "grün")
    with pytest.raises(GalleryError, match="already named"):
        gallery.restore("grün")
    gallery.rename("grün", "blau")
    gallery.restore("grün")
    assert {entry.name: entry.object_id for entry in gallery.objects()} == {
        "grün": first,
        "blau": second,
    }


def test_a_newer_or_unreadable_gallery_is_left_alone(sample):
    path = sample / "gallery.sqlite3"
    execute(sample, "PRAGMA user_version = 99")
    for content, cause in (
        (path.read_bytes(), "format 99"),
        (b"not a database" * 99, "cannot read"),
    ):
        path.write_bytes(content)
        with pytest.raises(GalleryError, match=cause):
            add(Gallery(sample), "mug")
        assert path.read_bytes() == content


def test_one_bad_view_is_removed_and_restored(sample):
    gallery = Gallery(sample)
    mug, banana = gallery.objects()[:2]
    before = gallery.content_hash()
    gallery.remove_view(mug.view_ids[0])
    assert gallery.objects()[0].view_ids == mug.view_ids[1:] and gallery.content_hash() != before
    with pytest.raises(GalleryError, match="only view"):
        gallery.remove_view(banana.view_ids[0])
    gallery.restore_view(mug.view_ids[0])
    assert gallery.content_hash() == before


def pieces_in_file(gallery, row):
    """How many pieces of a view's pictures the folder's files hold. Pages cut them apart."""
    stored = b"".join(path.read_bytes() for path in gallery.folder.iterdir())
    blobs = row["crop"], row["frame"]
    return sum(blob[at : at + 32] in stored for blob in blobs for at in range(999, len(blob), 999))


def add_noise(gallery, name, seed):
    rgb = np.random.default_rng(seed).integers(0, 256, (120, 160, 3), np.uint8)
    row = View.capture(rgb, box_region((40, 40, 40, 40), (120, 160)), None, None, None).to_row()
    return {**row, "id": gallery.add_views(name, [(row, b"features")], "")[1][0]}


def test_erasing_takes_the_pictures_out_of_the_file_and_nothing_else(sample, run):
    gallery = Gallery(sample)
    kept, removed, secret = (add_noise(gallery, *row) for row in zip(["a", "a", "s"], range(3)))
    number = gallery.named("s").number
    # As a build of SQLite that does not overwrite what it frees would leave it.
    with closing(sqlite3.connect(gallery.path)) as database:
        database.executescript(
            "PRAGMA secure_delete = OFF; CREATE TABLE old AS SELECT * FROM views; DROP TABLE old"
        )
    for name, advice in (("s", "forget it first"), ("typo", "check the name"), ("", "empty")):
        with pytest.raises((GalleryError, InputError), match=advice):
            gallery.erase(name)
    gallery.forget("s")
    gallery.remove_view(removed["id"])
    content = gallery.content_hash()
    assert pieces_in_file(gallery, secret) > 20

    assert "1 objects and 1 views" in run("gallery", "erase", "s", "--gallery", sample)
    assert pieces_in_file(gallery, secret) == 0 and pieces_in_file(gallery, removed) > 20
    assert [entry.name for entry in gallery.objects(forgotten=True)] == ["mustard"]
    assert "1 objects and 2 views" in run("gallery", "erase", "--gallery", sample)
    assert pieces_in_file(gallery, removed) == 0 and pieces_in_file(gallery, kept) > 20
    assert gallery.content_hash() == content and list(gallery.cached_features("")) == [kept["id"]]
    with pytest.raises(GalleryError, match="no forgotten object"):
        gallery.restore("s")
    add(gallery, "new")
    assert gallery.named("new").number == number + 1
    with closing(sqlite3.connect(gallery.path)) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (1,)


def test_erasing_creates_no_gallery(tmp_path):
    assert Gallery(tmp_path / "G").erase() == (0, 0) and not (tmp_path / "G").exists()


def test_views_are_learned_one_at_a_time_and_none_is_computed_twice(sample, networks, frames):
    execute(sample, "DELETE FROM features")
    perceiver = Perceiver(sample, networks=networks, wait_for_features=False)
    index = perceiver.index
    assert index.pending_views == 3
    assert not any(labels(perceiver.track(frame)) for frame in frames[10:20])
    index.learn(index.named("banana").object_id)
    assert labels(perceiver.track(frames[20])) == ["banana"]
    objects = index.objects
    assert Perceiver(sample, networks=networks, wait_for_features=False).index.pending_views == 2

    with closing(sqlite3.connect(perceiver.gallery.path)) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        index.learn()
        assert index.pending_views == 2 and index.named("banana") == objects[1]
        assert labels(perceiver.detect(frames[20])) == ["banana"]
        writer.rollback()
        writer.execute("BEGIN IMMEDIATE")  # it can be read, but not written
        index.learn()
    perceiver.refresh()
    assert Perceiver(sample, networks=networks, wait_for_features=False).index.pending_views == 1
    index.learn()
    gradual, at_once = (
        [(found.label, found.score, found.box) for found in source.detect(frames[20])]
        for source in (perceiver, Perceiver(sample, networks=networks))
    )
    assert gradual == at_once and not index.pending_views
    assert index.objects is objects  # a new list would restart the search of a stream


def test_a_damaged_view_does_not_hold_the_others_back(sample, networks, frames):
    execute(sample, "DELETE FROM features")
    execute(sample, "UPDATE views SET crop = x'00' WHERE rowid = 1")
    perceiver = Perceiver(sample, networks=networks, wait_for_features=False)
    for _ in range(3):
        perceiver.index.learn()
    assert "is damaged" in perceiver.index.problem and not perceiver.index.pending_views
    assert "banana" in labels(perceiver.detect(frames[20]))


@pytest.mark.parametrize(
    ("limit", "name"), [("OBJECTS", "b"), ("VIEWS", "b"), ("VIEWS_OF_ONE", "a")]
)
def test_a_full_gallery_refuses_more(tmp_path, monkeypatch, limit, name):
    monkeypatch.setattr(f"aga_ros.gallery.store.MAX_{limit}", 1)
    gallery = Gallery(tmp_path)
    add(gallery, "a")
    with pytest.raises(GalleryError, match="at most"):
        add(gallery, name)
    assert [(entry.name, len(entry.view_ids)) for entry in gallery.objects()] == [("a", 1)]
