"""The map notices what has changed, and only that."""

from dataclasses import replace

import numpy as np
import pytest
from tabletop import AWAY, HERE, Tabletop, Thing, looking_at, shift

from aga_ros.mapping.config import CONFIG


def visited(*things):
    table = Tabletop(*things)
    table.watch()
    table.watch(AWAY)
    return table


def test_an_object_has_one_entry_from_every_side_and_twins_have_two():
    table = Tabletop(Thing("mug", y=-0.06), Thing("mug", y=0.06), can := Thing("can", x=0.25))
    for azimuth in (0, 0.6, 3, -0.6):
        table.watch(looking_at(azimuth=azimuth))
    assert table.states("mug") == ["visible"] * 2
    table.watch(AWAY)
    (entry,) = table.entries("can")
    assert entry.state == "remembered" and entry.position == pytest.approx(can.centre)
    assert entry.size == pytest.approx(can.size) and entry.last_seen == pytest.approx(104.8)
    assert entry.picture.shape == (*entry.mask.shape, 3) and 0.05 < entry.mask.mean() < 0.9
    towards = entry.position[:2] - entry.seen_from[:2, 3]
    assert entry.seen_from[:2, 0] == pytest.approx(towards / np.linalg.norm(towards))
    assert entry.seen_from[:3, 3] == pytest.approx(looking_at(azimuth=-0.6)[:3, 3] * [1, 1, 0])


@pytest.mark.parametrize("size", [(0.08, 0.08, 0.12), (0.2, 0.14, 0.025), (0.03, 0.03, 0.15)])
def test_a_removed_object_is_gone_and_one_that_is_only_not_detected_is_not(size):
    table = visited(mug := Thing("mug", size=size))
    mug.is_tracked = False
    table.watch(seconds=3)
    assert table.states("mug") == ["remembered"]
    table.things.clear()
    table.watch()
    assert table.states("mug") == ["gone"]


def test_a_place_that_is_hidden_far_away_or_out_of_view_tells_nothing():
    table = visited(Thing("mug"))
    table.things = [screen := Thing("", x=-0.15, size=(0.02, 0.5, 0.35), probability=0)]
    table.watch(seconds=3)
    table.things.remove(screen)
    table.watch(looking_at(distance=4), 2)
    table.watch(AWAY, 2)
    assert table.states("mug") == ["remembered"]


@pytest.mark.parametrize("new_place_first", [True, False])
def test_a_moved_object_is_the_same_entry(new_place_first):
    table = visited(mug := Thing("mug"))
    (before,) = table.entries("mug")
    mug.y = 2
    for camera in (AWAY, HERE) if new_place_first else (HERE, AWAY):
        table.watch(camera)
    (after,) = table.entries("mug")
    assert after.id == before.id and after.position == pytest.approx(mug.centre)


def test_removing_a_twin_leaves_the_other_alone():
    table = visited(first := Thing("mug", y=-0.2), Thing("mug", y=0.2))
    ids = {entry.position[1] > 0: entry.id for entry in table.entries("mug")}
    table.things.remove(first)
    table.watch()
    assert {x.id: x.state for x in table.entries("mug")} == {ids[0]: "gone", ids[1]: "visible"}


def test_a_carried_object_leaves_no_trail_even_if_its_track_breaks():
    table = Tabletop(mug := Thing("mug", y=-0.3))
    table.watch()
    for step in range(20):
        mug.y, mug.is_tracked = mug.y + 0.03, step % 7 < 5
        table.watch(seconds=0.1)
    mug.is_tracked = True
    table.watch()
    (entry,) = table.entries()
    assert entry.id == 1 and entry.position == pytest.approx(mug.centre, abs=0.03)


def test_a_known_place_names_an_untaught_side_but_no_other_object():
    table = visited(mug := Thing("mug"))
    mug.probability, behind = 0.05, looking_at(azimuth=2.5)
    assert table.watch(behind)[mug] == "mug"
    table.watch(AWAY)
    table.things = [other := Thing("mug", probability=0.05)]
    assert table.watch(behind)[other] is None and table.states("mug") == ["gone"]


def test_a_look_alike_that_fails_from_the_taught_side_does_not_inherit_the_name():
    table = visited(mug := Thing("mug"))
    table.things = [sibling := replace(mug, probability=0.02)]
    assert table.watch()[sibling] is None and table.states("mug") == ["gone"]


def test_one_weak_sighting_makes_no_entry_but_several_do():
    table = Tabletop(Thing("mug", probability=0.68))
    table.watch(seconds=0.5)
    table.watch(AWAY)
    assert not table.entries()
    for azimuth in (1, 2):
        table.watch(looking_at(azimuth=azimuth), 0.5)
    (entry,) = table.entries()
    assert entry.label == "mug" and entry.score > 0.8


def test_unknown_objects_are_kept_within_a_bound(monkeypatch):
    monkeypatch.setattr("aga_ros.mapping.object_map.CONFIG", replace(CONFIG, most_unnamed=60))
    table = visited(Thing("mug"))
    for number in range(1, 10):
        places = [(x, 3 * number + y) for x in (-0.2, 0, 0.2) for y in (-0.2, 0, 0.2)]
        table.things = [Thing("", *place, (0.08, 0.08, 0.08), probability=0) for place in places]
        table.watch(looking_at(0, 3 * number))
    assert 9 <= sum(not entry.label for entry in table.entries()) <= 70 < 9 * 9
    assert table.states("mug") == ["remembered"]


@pytest.mark.parametrize("error", [shift(0.1), shift(0, -0.1), shift(0.05, 0.05, 0.06)])
def test_drift_makes_no_duplicate_and_marks_nothing_as_gone(error):
    table = Tabletop(Thing("mug", y=-0.2), can := Thing("can", y=0.2, size=(0.05, 0.05, 0.1)))
    table.watch()
    table.watch(AWAY)
    table.error, can.is_tracked = error, False
    table.watch(seconds=3)
    assert [(x.label, x.state) for x in table.entries()] == [
        ("mug", "visible"),
        ("can", "remembered"),
    ]


@pytest.mark.parametrize("first_is_real", [True, False])
def test_a_doubtful_match_gets_no_name_while_the_object_is_known_elsewhere(first_is_real):
    things = [Thing("mug", y=-0.15, probability=0.98), Thing("mug", y=0.15, probability=0.82)]
    table = visited(things[not first_is_real])
    table.things = things
    table.watch()
    (entry,) = table.entries("mug")
    assert entry.position == pytest.approx(things[0].centre, abs=0.03)
    assert len(table.entries()) == 2  # the other is still listed, as unknown


@pytest.mark.parametrize(
    "size, state", [((0.08, 0.08, 0.2), "gone"), ((0.3, 0.3, 0.3), "remembered")]
)
def test_a_taller_thing_replaces_an_object_unless_it_could_cover_it(size, state):
    table = visited(Thing("mug"))
    table.things = [Thing("can", size=size, probability=0.02)]
    table.watch()
    assert table.states("mug") == [state]
