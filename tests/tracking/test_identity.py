import numpy as np
import pytest
from support import box_region

from aga_ros.records import Sighting
from aga_ros.tracking.identity import Identity


def sighting(degrees=0, **beliefs):
    angle, nothing = np.radians(degrees), np.empty(0)
    embedding = np.array([np.cos(angle), np.sin(angle)])
    return Sighting(box_region((50, 50, 40, 40)), 1.0, None, nothing, embedding, nothing, beliefs)


def after(sightings, rate=10, **options):
    identity = Identity.of(sightings[0], 0)
    for number, later in enumerate(sightings[1:], 1):
        identity = identity.after(later, number / rate, **options)
    return identity


TURNED = [sighting(18 * n, mug=0.99 if n < 3 else 0.01) for n in range(7)]


@pytest.mark.parametrize(("usual", "odd"), [(0.9, 0.1), (0.02, 0.9)])
def test_one_odd_frame_neither_gives_nor_takes_a_label(usual, odd):
    identity = after([sighting(mug=belief) for belief in [usual] * 5 + [odd]])
    assert (identity.beliefs["mug"] > 0.5) == (usual > 0.5)


def test_evidence_goes_by_time_and_not_by_frames():
    beliefs = [
        after([sighting(mug=0.1), *[sighting(mug=0.7)] * (rate // 5)], rate).beliefs["mug"]
        for rate in (10, 30, 60)
    ]
    assert 0.2 < min(beliefs) < 0.6 and np.ptp(beliefs) < 1e-6


def test_a_name_is_carried_by_small_steps_but_not_across_a_gap_or_by_a_sliver():
    assert after(TURNED).beliefs["mug"] > 0.9
    assert after(TURNED, rate=1).beliefs["mug"] < 0.1
    assert after(TURNED, is_weak=True).beliefs["mug"] < 0.1


def test_a_remembered_side_gets_the_name_back_and_another_does_not():
    identity = after(TURNED)
    assert identity.after(sighting(100, mug=0.01), 2).beliefs["mug"] > 0.9
    assert identity.after(sighting(160, mug=0.01), 2).beliefs["mug"] < 0.1


def test_after_a_sudden_change_a_weak_match_is_not_enough():
    calm = [sighting(mug=0.99)] * 5
    assert after([*calm, *[sighting(40, mug=0.7)] * 40]).beliefs["mug"] < 0.5
    assert after([*calm, sighting(40, mug=0.995)]).beliefs["mug"] > 0.9
    assert after([*calm, sighting(40, mug=0.7)], is_searched=True).beliefs["mug"] < 0.5
    assert 0.5 < after([*calm, sighting(40, mug=0.9)], is_searched=True).beliefs["mug"] <= 0.9


@pytest.mark.parametrize("belief", [0.6, 0.78])
@pytest.mark.parametrize("frames", [3, 40])
def test_the_doubt_ends_when_the_object_looks_as_it_did(belief, frames):
    calm = [sighting(mug=belief)] * 5
    assert after([*calm, *[sighting(40, mug=0.3)] * frames, *calm]).beliefs["mug"] > 0.5


def test_a_carried_name_yields_to_another_objects_and_to_a_second_look():
    beliefs = after([*TURNED, *[sighting(110, cup=0.9)] * 6]).beliefs
    assert max(beliefs, key=beliefs.get) == "cup"
    assert after([sighting(mug=0.9), *[sighting(mug=0.1)] * 5]).beliefs["mug"] < 0.5


def test_what_comes_in_at_the_edge_casts_no_doubt_on_its_name():
    sightings = [sighting(0, mug=0.55), sighting(40, mug=0.8)]
    assert after(sightings).beliefs["mug"] < 0.5 < after(sightings, was_cut_off=True).beliefs["mug"]


def test_a_doubted_name_asks_for_a_search_only_if_that_could_give_it_back():
    doubted = after([sighting(0, mug=0.95), sighting(60, mug=0.7)])
    assert doubted.doubted == "mug"
    for belief in (0.6, 0.8, 0.9, 0.97):
        seen = sighting(60, mug=belief)
        searched = doubted.after(seen, 0.3, is_searched=True)
        assert doubted.appeals(seen) == (searched.beliefs["mug"] >= 0.5) == (belief > 0.85)
