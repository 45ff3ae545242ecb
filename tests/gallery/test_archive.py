import json
import os
import shutil
import sqlite3
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import labels, true_box

from aga_ros import AgaError, Gallery, GalleryError, InputError, Perceiver
from aga_ros.gallery.archive import export_objects, import_objects
from aga_ros.gallery.store import Arriving
from aga_ros.io.pictures import read_picture

SAMPLE = Path(__file__).parents[1] / "data/gallery_v1"
JSON = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=6) | st.just("[0, 0, 1e999, -1]"),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=3,
)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    gallery = Gallery(shutil.copytree(SAMPLE, folder / "G"))
    export_objects(gallery, folder / "all.zip")
    return gallery, folder / "all.zip"


def repacked(path, out, change):
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(entries.pop("objects.json"))
    change(manifest, entries)
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in {**entries, "objects.json": json.dumps(manifest)}.items():
            archive.writestr(name, data)
    return out


def test_objects_arrive_whole_and_a_second_import_changes_nothing(
    exported, tmp_path, networks, frames
):
    source, path = exported
    perceiver = Perceiver(tmp_path, networks=networks)
    assert import_objects(perceiver.gallery, path) == 3
    revision = perceiver.gallery.revision()
    assert import_objects(perceiver.gallery, path) == 0 and perceiver.gallery.revision() == revision
    assert perceiver.gallery.content_hash() == source.content_hash()
    assert labels(perceiver.detect(frames[20])) == ["Tasse grün", "banana"]


def test_a_name_conflict_stops_the_whole_import_unless_it_may_replace(exported, tmp_path):
    gallery = Gallery(tmp_path)
    gallery.describe("lemon", "green")
    with pytest.raises(GalleryError, match="already named 'lemon'"):
        import_objects(gallery, exported[1])
    assert [entry.description for entry in gallery.objects()] == ["green"]
    import_objects(gallery, exported[1], replace=True)
    assert gallery.content_hash() == exported[0].content_hash()
    assert [entry.description for entry in gallery.objects(forgotten=True)] == ["green"]


def copies(source, count, before_each=lambda number: None):
    """Arrivals that all have the pictures of one view."""
    row = source.view_row(source.objects()[0].view_ids[0])

    def rows(number):
        before_each(number)
        yield {**row, "id": f"{number:032x}"}

    return [
        Arriving(f"copy {number}", f"{number:032x}", None, (f"{number:032x}",), rows(number))
        for number in range(count)
    ]


def stored_views(gallery):
    with closing(sqlite3.connect(gallery.path)) as database:
        return database.execute("SELECT count(*) FROM views").fetchone()[0]


def test_others_read_and_write_while_an_import_is_under_way(exported, tmp_path):
    gallery, seen = Gallery(tmp_path), []

    def meanwhile(number):
        if number == 90:
            impatient = gallery.with_lock_timeout(0)
            impatient.describe("lemon", "yellow")
            seen.extend([stored_views(gallery), len(impatient.objects())])

    assert gallery.merge(copies(exported[0], 100, meanwhile)) == 100
    assert seen[0] > 50 and seen[1] == 1 and len(gallery.objects()) == 101


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_an_interrupted_import_shows_nothing_and_can_be_repeated(exported, tmp_path):
    gallery = Gallery(tmp_path)

    def press_ctrl_c(number):
        if number == 50:
            raise KeyboardInterrupt

    def kill_an_import():
        if not (child := os.fork()):
            gallery.merge(copies(exported[0], 60, lambda number: number == 50 and os._exit(9)))
        os.waitpid(child, 0)
        assert stored_views(gallery) > 0 and not gallery.objects()

    with pytest.raises(KeyboardInterrupt):
        gallery.merge(copies(exported[0], 60, press_ctrl_c))
    assert stored_views(gallery) == 0
    kill_an_import()
    assert gallery.erase().views > 0 and stored_views(gallery) == 0
    kill_an_import()
    assert gallery.merge(copies(exported[0], 60)) == 60 == stored_views(gallery)


def test_the_work_of_an_import_is_linear(exported, tmp_path, monkeypatch):
    connect, steps = sqlite3.connect, []

    def counting(*arguments, **options):
        database = connect(*arguments, **options)
        database.set_progress_handler(lambda: steps.append(1), 10)
        return database

    monkeypatch.setattr(sqlite3, "connect", counting)
    Gallery(tmp_path / "small").merge(copies(exported[0], 20))
    small = len(steps)
    Gallery(tmp_path / "large").merge(copies(exported[0], 200))
    assert len(steps) - small < 11 * small


def test_an_import_writes_nowhere_else_and_unpacks_no_bomb(exported, tmp_path):
    def stowaway(manifest, entries):
        entries["../../outside.txt"] = b"x"
        manifest["objects"][0]["views"][0]["object_id); DROP TABLE views; --"] = 1

    def bomb(_, entries):
        entries[next(iter(entries))] = bytes(2**25 + 1)

    gallery = Gallery(tmp_path / "a/G")
    with pytest.raises(InputError, match="too large"):
        import_objects(gallery, repacked(exported[1], tmp_path / "bomb.zip", bomb))
    assert import_objects(gallery, repacked(exported[1], tmp_path / "odd.zip", stowaway)) == 3
    files = {path.name for path in tmp_path.rglob("*") if path.is_file()}
    assert files == {"bomb.zip", "odd.zip", "gallery.sqlite3"}


def imports_rightly_or_not_at_all(make):
    with tempfile.TemporaryDirectory() as folder:
        gallery = Gallery(folder)
        try:
            import_objects(gallery, make(Path(folder, "in.zip")))
        except AgaError:
            assert not gallery.objects()
        views = [gallery.view(view) for entry in gallery.objects() for view in entry.view_ids]
        assert all(view.region.area and view.region_in_frame for view in views)
        return gallery.content_hash() if views else None


@given(st.floats(0, 1), st.binary(min_size=1, max_size=8), st.booleans())
def test_damaged_bytes_give_the_same_objects_or_an_error(exported, place, junk, is_cut):
    data = exported[1].read_bytes()
    at = int(place**0.2 * len(data))  # mostly in the archive's index

    def damaged(path):
        path.write_bytes(data[:at] + (b"" if is_cut else junk + data[at + len(junk) :]))
        return path

    assert imports_rightly_or_not_at_all(damaged) in (None, exported[0].content_hash())


@given(st.integers(0, 10), JSON)
def test_any_value_in_the_manifest_gives_a_whole_gallery_or_an_error(exported, place, value):
    def change(manifest, _):
        entry = manifest["objects"][0]
        fields = [(owner, key) for owner in (manifest, entry, entry["views"][0]) for key in owner]
        owner, key = fields[place]
        owner[key] = value

    imports_rightly_or_not_at_all(lambda path: repacked(exported[1], path, change))


def test_the_commands(run, demo_gallery, frames, networks, tmp_path):
    run("gallery", "export", "mug.zip", "mug", "banana", "--gallery", demo_gallery)
    with pytest.raises(InputError, match="exists already"):
        run("gallery", "export", "mug.zip", "--gallery", demo_gallery)
    assert run("gallery", "import", "mug.zip", "--gallery", "G").startswith("2 objects")
    perceiver = Perceiver("G", networks=networks)
    mug = next(found for found in perceiver.detect(frames[12]) if found.label == "mug")
    perceiver.enroll("cup", frames[12], mask=mug.mask)
    wrong = perceiver.enroll("banana", frames[12], box=true_box("sugar_box", 12)).view_id
    run("gallery", "remove-view", wrong[:8], "--gallery", "G")
    shown = run("gallery", "show", "--gallery", "G")
    assert "mug" in shown and "cup" in shown and "banana" not in shown
    assert read_picture(tmp_path / "gallery.png").shape[0] > 300
