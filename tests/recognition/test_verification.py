import gc
import json
import weakref
import zipfile

import cv2
import numpy as np
import pytest
from support import PROMPTS, box_mask, box_region, labels

from aga_ros import Frame, Gallery, GalleryError, InputError, ModelError, Perceiver
from aga_ros.attention.proposals import Proposals
from aga_ros.camera.picture import Picture
from aga_ros.gallery.archive import export_objects, import_objects
from aga_ros.recognition import correspondences
from aga_ros.recognition.correspondences import CloseUp, Query

BOX = (110, 40, 130, 260)
SHAPE = (340, 350)


def carton(word="WHOLE", stripe=(200, 40, 40), note="organic"):
    face = np.full((260, 130, 3), 240, np.uint8)
    face[:40], face[150:185] = (30, 110, 60), stripe
    cv2.circle(face, (65, 215), 22, (240, 190, 40), -1)
    for text, place, size, ink in (
        ("Dairy", (14, 30), 1.1, (250, 250, 250)),
        ("Fresh milk", (6, 66), 0.7, (20, 20, 90)),
        (word, (8, 112), 1.05, (20, 20, 20)),
        (note, (20, 138), 0.6, (20, 20, 90)),
        ("1 litre 3.5%", (8, 254), 0.55, (20, 20, 20)),
    ):
        cv2.putText(face, text, place, cv2.FONT_HERSHEY_SIMPLEX, size, ink, 2, cv2.LINE_AA)
    return face


def shown(face, degrees=0, scale=1.0, gains=(1, 1, 1)):
    """On a table. Returns the frame, the mask, and the warp from the taught picture."""
    rgb = np.full((*SHAPE, 3), (150, 125, 100), np.uint8)
    rgb[40:300, 110:240] = face
    warp = cv2.getRotationMatrix2D((175, 170), degrees, scale)
    rgb = cv2.warpAffine(rgb, warp, SHAPE[::-1], borderMode=cv2.BORDER_REPLICATE)
    mask = cv2.warpAffine(box_mask(BOX, SHAPE).view(np.uint8), warp, SHAPE[::-1]) > 0
    noise = np.random.default_rng(0).normal(0, 2, rgb.shape)
    return Frame(np.clip(rgb * gains + noise, 0, 255).astype(np.uint8)), mask, warp


def teach(perceiver, name, face):
    frame, mask, _ = shown(face)
    return perceiver.enroll(name, frame, mask=mask)


def answers(perceiver, face):
    """The labels under a given mask and in a search, turned and in a dim, warm light."""
    frame, mask, _ = shown(face, 12, 0.85, (0.85, 0.8, 0.7))
    return labels(perceiver.identify(frame, [mask])), labels(perceiver.detect(frame))


@pytest.mark.parametrize("degrees", [15, 100])
def test_correspondences_give_the_true_motion(degrees):
    (first, _, _), (second, mask, warp) = shown(carton()), shown(carton(), degrees, 0.7)
    taught = CloseUp.of_taught(first.rgb, box_region(BOX, SHAPE))
    seen = CloseUp.of(second.rgb, box_region(BOX, SHAPE).from_mask(mask))
    found = Query(seen).correspond(taught)
    before, after = (
        up.origin + points / up.scale for up, points in ((taught, found.taught), (seen, found.seen))
    )
    errors = np.linalg.norm(before @ warp[:, :2].T + warp[:, 2] - after, axis=1)
    assert len(errors) > 40 and np.median(errors) < 1.5


def test_synthesized_tilts_match_a_face_that_is_turned_far_away():
    first, region = shown(carton())[0].rgb, box_region(BOX, SHAPE)
    squeezed = cv2.resize(first, None, fx=0.42, fy=1, interpolation=cv2.INTER_AREA)
    query = Query(CloseUp.of(squeezed, box_region((46, 40, 55, 260), squeezed.shape[:2])))
    plain, tilted = (
        len(query.putative(taught)[0])
        for taught in (CloseUp.of(first, region)._packed(), CloseUp.of_taught(first, region))
    )
    assert tilted > 1.5 * plain and query.correspond(CloseUp.of_taught(first, region))


def test_an_opencv_without_sift_is_named(monkeypatch, tmp_path):
    monkeypatch.delattr(cv2, "SIFT")
    with pytest.raises(ModelError, match=r"has no SIFT.*create_robot_venv"):
        Perceiver(tmp_path)


@pytest.mark.parametrize("change", [{"word": "SKIM"}, {"stripe": (40, 80, 200)}])
def test_one_other_word_or_stripe_says_no(perceiver, change):
    teach(perceiver, "whole", carton())
    assert answers(perceiver, carton()) == (["whole"], ["whole"])
    assert answers(perceiver, carton(**change)) == ([], [])


def test_a_hidden_word_does_not(perceiver):
    teach(perceiver, "whole", carton())
    frame, mask, _ = shown(carton(), 5)
    frame.rgb[120:165, :215], mask[120:165, :215] = (205, 150, 125), False
    assert labels(perceiver.identify(frame, [mask])) == ["whole"]


def test_two_enrolled_look_alikes_are_told_apart(perceiver):
    faces = {note: carton(note=note) for note in ("organic", "no sugar")}
    for name, face in faces.items():
        teach(perceiver, name, face)
    for name, face in faces.items():
        assert answers(perceiver, face) == ([name], [name])


def counted(monkeypatch, owner, name):
    calls, function = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(given) or function(*given))
    return calls


def test_a_search_finds_and_matches_the_keypoints_of_a_whole_print_once(perceiver, monkeypatch):
    teach(perceiver, "whole", carton())
    found = counted(monkeypatch, correspondences, "_keypoints")
    matched = counted(monkeypatch, correspondences, "_clearly_mutual")
    rgb = np.pad(shown(carton(), 12, 0.85)[0].rgb, ((70, 70), (145, 145), (0, 0)), "edge")
    assert labels(perceiver.detect(Frame(rgb))) == ["whole"]
    assert len(found) == len(matched) == 1


def test_a_mask_of_a_part_of_a_print_leads_to_the_whole(perceiver, monkeypatch):
    teach(perceiver, "whole", carton())
    perceiver.refresh()
    (view,) = perceiver.index.templates_of(perceiver.gallery.named("whole").object_id)
    corners, point = np.array([[112.0, 85, 238, 186]]), np.array([[175.0, 135]])
    part = Proposals.of(corners, point, np.array([0.9]), view.filter[None])
    monkeypatch.setattr(perceiver.index, "propose", lambda *_, **__: part)
    (found,) = perceiver.detect(shown(carton())[0])
    assert found.label == "whole" and found.box.iou(box_region(BOX, SHAPE).box) > 0.9


def test_stopping_early_saves_work_and_changes_no_answer(taught, frames):
    taught.detect(frames[10])
    picture, verifier = taught.scene.picture, taught.index.verifier
    sightings = taught._detector.find(taught.scene)
    fully = verifier.examined(picture, sightings)
    early = verifier.examined(picture, sightings, stops_early=True)
    assert early.keys() == fully.keys()
    for row, examination in fully.items():
        beliefs = verifier.beliefs(sightings[row], early[row])
        for key, belief in verifier.beliefs(sightings[row], examination).items():
            assert beliefs.get(key, 0) == pytest.approx(belief, abs=0.05)
    overlays = [
        sum(bool(rival.overlay) for one in examined.values() for rival in one.hypotheses)
        for examined in (early, fully)
    ]
    assert overlays[0] < overlays[1]


def test_shared_keypoints_do_not_keep_a_picture_alive():
    picture, region = Picture(shown(carton())[0].rgb), box_region(BOX, SHAPE)
    assert Query.of(picture, region) is Query.of(picture, region)
    references = [weakref.ref(kept) for kept in (picture, picture.rgb, Query.of(picture, region))]
    del picture
    gc.collect()
    assert all(reference() is None for reference in references)


def test_a_track_is_verified_once_and_again_when_its_object_is_swapped(perceiver, monkeypatch):
    teach(perceiver, "whole", carton())
    perceiver.refresh()
    verifier, asked = perceiver.index.verifier, []
    examine = verifier._examination
    monkeypatch.setattr(verifier, "_examination", lambda *given: asked.append(1) or examine(*given))
    faces = [carton()] * 12 + [carton(stripe=(40, 80, 200))] * 8
    names = []
    for number, face in enumerate(faces):
        names.append(labels(perceiver.track(Frame(shown(face)[0].rgb, stamp=1 + number / 10))))
        assert number >= 12 or len(asked) == 1
    assert names[:12] == [["whole"]] * 12 and names[13:] == [[]] * 7


def test_a_counterexample_is_kept_carried_and_taken_back(perceiver, networks, tmp_path):
    teach(perceiver, "whole", carton())
    assert answers(perceiver, carton(note="no sugar")) == (["whole"], ["whole"])
    before, (frame, mask, _) = perceiver.gallery.content_hash(), shown(carton(note="no sugar"))
    assert not perceiver.reject("whole", frame, mask=mask, dry_run=True).view_id
    assert perceiver.gallery.content_hash() == before
    stored = perceiver.reject("whole", frame, mask=mask)
    assert "counterexample 1 of whole" in stored.summary()

    export_objects(perceiver.gallery, tmp_path / "all.zip")
    assert json.loads(zipfile.ZipFile(tmp_path / "all.zip").read("objects.json"))["format"] == 2
    other = Perceiver(tmp_path / "other", networks=networks)
    assert import_objects(other.gallery, tmp_path / "all.zip") == 1
    assert other.gallery.content_hash() == perceiver.gallery.content_hash() != before
    assert other.gallery.named("whole").counterexample_ids == (stored.view_id,)
    assert answers(other, carton(note="no sugar")) == ([], [])
    assert answers(other, carton()) == (["whole"], ["whole"])

    other.gallery.remove_view(stored.view_id)
    assert other.gallery.content_hash() == before and other.gallery.erase() == (0, 1)
    perceiver.forget("whole")
    assert perceiver.gallery.erase("whole") == (1, 2)


def test_a_counterexample_needs_a_taught_object(perceiver):
    frame, mask, _ = shown(carton())
    with pytest.raises(GalleryError, match="no enrolled object is named 'milk'"):
        perceiver.reject("milk", frame, mask=mask)
    perceiver.enroll("milk", description="white, boxy")
    with pytest.raises(InputError, match="only a description"):
        perceiver.reject("milk", frame, mask=mask)


def test_the_command(run, frames):
    cv2.imwrite("photo.png", frames[0].rgb[..., ::-1])
    enroll = "enroll", "mug", "photo.png", "--gallery", "G", "--box"
    run(*enroll, *PROMPTS["mug"])
    assert "stored counterexample 1 of mug" in run(*enroll, *PROMPTS["banana"], "--not")
    assert "1 view" in (listed := run("gallery", "list", "--gallery", "G"))
    assert "1 counterexample" in listed and len(Gallery("G").named("mug").view_ids) == 1
    with pytest.raises(InputError, match="--not takes one picture"):
        run("enroll", "mug", "--description", "red", "--not", "--gallery", "G")
