import cv2
import numpy as np
import pytest
from support import labels

from aga_ros import Camera, Frame
from aga_ros.tracking.config import CONFIG


def at(detections, x, y):
    (found,) = [found for found in detections if found.mask[y - 9 : y + 9, x - 9 : x + 9].any()]
    return found


def played(perceiver, pictures, rate=10):
    return [perceiver.track(Frame(rgb, stamp=1 + n / rate)) for n, rgb in enumerate(pictures)]


def test_identical_objects_that_cross_keep_their_ids(taught, stage):
    paths = [((100 + 20 * n, 130), (460 - 20 * n, 195)) for n in range(19)]
    stream = played(taught, [stage(("mug", *first), ("mug", *second)) for first, second in paths])
    before, after = ([at(stream[n], *place) for place in paths[n]] for n in (0, -1))
    assert [found.track_id for found in after] == [found.track_id for found in before]
    assert labels(after) == ["mug", "mug"]


def test_identical_strangers_keep_their_ids_when_the_camera_jerks_by_their_spacing(taught, stage):
    row, shifts = [("tomato_soup_can", x, 180) for x in (260, 305, 350)], [0, 0, 45, 90, 45]
    stream = played(taught, [stage(*row, shift=shift, scale=0.5) for shift in shifts])
    ids = [
        tuple(at(found, x - shift, y).track_id for _, x, y in row)
        for found, shift in zip(stream, shifts)
    ]
    assert len(set(ids)) == 1 and len(set(ids[0])) == 3


@pytest.mark.parametrize("rate", [30, 10, 2])
@pytest.mark.parametrize("other", [("tomato_soup_can", 0, 0), ("mug", 0, 85)])
def test_what_replaces_an_object_gets_neither_its_name_nor_its_id(taught, stage, other, rate):
    mug, stranger = stage(("mug", 280, 180)), stage((other[0], 280, 180, *other[1:]))
    assert not labels(taught.detect(Frame(stranger)))
    stream = played(taught, [mug] * 4 + [stranger] * 3 + [mug], rate)
    assert [labels(found) for found in stream] == [["mug"]] * 4 + [[]] * 3 + [["mug"]]
    ids = [at(found, 280, 180).track_id for found in stream]
    assert ids[0] == ids[3] == ids[7] != ids[6]


@pytest.mark.parametrize("step", [1, 3])
def test_a_name_is_carried_through_fast_blurred_motion_to_an_untaught_side(taught, stage, step):
    places = [(round(280 + 170 * np.sin(n / 7)), 180) for n in range(0, 48, step)]
    pictures = [
        cv2.blur(stage(("power_drill", *place, 4 * n * step, 2 * n * step)), (1 + 6 * (n > 0), 1))
        for n, place in enumerate(places)
    ]
    assert "power_drill" not in labels(taught.detect(Frame(pictures[-1])))
    stream = played(taught, pictures, 30 / step)
    drills = [[found for found in seen if found.label] for seen in stream]
    assert [labels(found) for found in drills] == [["power_drill"]] * len(places)
    assert len({found.track_id for (found,) in drills}) == 1
    assert all(
        np.abs(found.box.centre - place).max() < 30 for (found,), place in zip(drills, places)
    )


def test_a_name_stays_behind_neither_on_an_occluder_nor_on_the_table(taught, stage):
    pictures = [stage(("mug", 120 + 14 * n, 180)) for n in range(28)]
    for rgb in pictures:
        rgb[60:300, 250:400] = 60, 90, 150
    stream = played(taught, pictures)
    mugs = [[found for found in seen if found.label == "mug"] for seen in stream]
    assert not any(mugs[13:16])
    assert all(len(found) == 1 for found in [*mugs[:8], *mugs[22:]])
    assert mugs[0][0].track_id == mugs[-1][0].track_id


def test_ids_are_not_reused_after_a_long_absence_or_a_clock_jump(perceiver, stage):
    rgb, stamps = stage(("mug", 280, 180)), [10, 11, 11.1 + CONFIG.timeout, 5]
    ids = [at(perceiver.track(Frame(rgb, stamp=stamp)), 280, 180).track_id for stamp in stamps]
    assert ids[0] == ids[1] < ids[2] < ids[3]


def test_forgetting_an_object_ends_its_carried_name(perceiver, stage):
    frame = Frame(stage(("mug", 280, 180)))
    perceiver.enroll("mug", frame, mask=at(perceiver.detect(frame), 280, 180).mask)
    assert [labels(perceiver.track(frame)) for _ in range(2)] == [["mug"]] * 2
    perceiver.forget("mug")
    assert labels(perceiver.track(frame)) == []


@pytest.mark.parametrize("first", [535, 545, 555])
def test_a_mask_that_the_edge_cut_off_grows_as_its_object_comes_into_view(taught, stage, first):
    shifts = [0, 0, 0, *range(6, 90, 6)]
    pictures = [stage(("mug", first, 180), shift=shift) for shift in shifts]
    stream = played(taught, pictures, 30)
    (whole,) = [found.box.w for found in taught.detect(Frame(pictures[-1])) if found.label]
    missed = [
        min(whole, 560 - found.box.x) - found.box.w
        for seen, shift in zip(stream, shifts)
        for found in [at(seen, first - 20 - shift, 180)]
    ]
    assert max(missed) <= 20


def test_two_tracks_do_not_become_one_when_something_comes_between_them(perceiver, stage):
    clear = stage(("sugar_box", 225, 180), ("sugar_box", 335, 180))
    depth = np.where(np.any(clear != stage(), axis=2), 0.7, 0.9).astype(np.float32)
    camera = Camera.pinhole(500, 500, 280, 180)
    for number in range(50):
        rgb = clear.copy()
        if number >= 15:
            rgb[:, 252:308], depth[:, 252:308] = (60, 90, 150), 0.5
        seen = perceiver.track(Frame(rgb, depth=depth, camera=camera, stamp=1 + number / 10))
        assert at(seen, 215, 180).track_id != at(seen, 345, 180).track_id


@pytest.mark.parametrize("gains", [np.linspace(1, 3, 30), [1] * 5 + [0.3] * 5])
def test_a_name_survives_a_change_of_light(taught, stage, gains):
    pictures = [
        cv2.multiply(stage(("mug", 200 + 3 * n, 180)), (gain, gain**0.8, gain**0.5, 0))
        for n, gain in enumerate(gains)
    ]
    stream = [[x for x in found if x.label] for found in played(taught, pictures, 30)]
    assert [labels(found) for found in stream] == [["mug"]] * len(gains)
    assert len({found.track_id for (found,) in stream}) == 1


def test_no_id_passes_over_a_cut_to_a_similar_object_in_the_same_place(perceiver, stage):
    before = stage(("mug", 280, 180))
    after = np.ascontiguousarray(
        stage(("tomato_soup_can", 280, 180))[::-1, ::-1] // [1, 2, 1], "u1"
    )
    stream = played(perceiver, [before] * 3 + [after] * 3, 30)
    assert not {x.track_id for x in stream[2]} & {x.track_id for found in stream[3:] for x in found}
    assert at(stream[3], 280, 180)


def test_an_object_that_swings_in_clutter_is_named_once_in_each_frame(taught, stage):
    clutter = [("sugar_box", 150, 170), ("tomato_soup_can", 300, 230), ("sugar_box", 420, 150, 40)]
    places = [(round(280 + 190 * np.sin(n / 4)), 180, 30 * np.sin(n / 4)) for n in range(50)]
    stream = played(taught, [stage(*clutter, ("mug", *place)) for place in places], 30)
    assert [labels(found) for found in stream] == [["mug"]] * len(places)


def test_an_object_that_is_put_in_view_is_named_in_that_frame(taught, stage):
    stream = played(taught, [stage()] * 3 + [stage(("mug", 400, 200))], 30)
    assert [labels(found) for found in stream] == [[], [], [], ["mug"]]
