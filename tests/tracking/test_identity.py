import numpy as np
import pytest
from support import box_region

from aga_ros.records import Sighting
from aga_ros.tracking.identity import Identity, Verification

WHOLE, CUT, GRAZED = (50, 50, 40, 40), (0, 50, 20, 40), (0, 50, 38, 40)


def sighting(degrees=0, box=WHOLE, **beliefs):
    angle, nothing = np.radians(degrees), np.empty(0)
    embedding = np.array([np.cos(angle), np.sin(angle)])
    return Sighting(box_region(box), 1.0, None, nothing, embedding, nothing, beliefs)


def verified(degrees=0, box=WHOLE, matched=0.8, **beliefs):
    return Verification(sighting(degrees, box, **dict.fromkeys(beliefs, matched)), beliefs)


def after(first, *later, replaced=None):
    identity = Identity.of(first, replaced)
    for verification in later:
        identity = identity.after(verification)
    return identity


@pytest.mark.parametrize(("usual", "odd"), [(0.95, 0.1), (0.02, 0.9)])
def test_one_odd_verification_neither_gives_nor_takes_a_label(usual, odd):
    identity = after(*[verified(mug=belief) for belief in [usual] * 5 + [odd]])
    assert (identity.probabilities["mug"] > 0.5) == (usual > 0.5)


def test_seeing_the_same_weak_match_again_does_not_make_it_sure():
    identity = after(*[verified(mug=0.6)] * 50)
    assert identity.score == pytest.approx(0.6) and identity.name is None


def test_a_confirmed_name_is_carried_to_sides_that_do_not_match():
    turned = [verified(25 * n, matched=0.01, mug=0.01) for n in range(1, 6)]
    assert after(verified(mug=0.99), *turned).probabilities["mug"] == pytest.approx(0.99)
    assert after(verified(mug=0.7), *turned).probabilities["mug"] < 0.05


def test_a_carried_name_yields_to_another_objects_and_to_a_second_look():
    assert after(verified(mug=0.99), *[verified(110, cup=0.95)] * 2).name == "cup"
    assert after(verified(mug=0.9), *[verified(mug=0.1)] * 3).probabilities["mug"] < 0.5


def test_what_the_edge_cuts_is_not_confirmed_and_the_whole_overrules_it():
    part = verified(box=CUT, mug=0.99)
    assert after(part).name is None and after(part).needs_verification(sighting(mug=0.8))
    assert after(part, verified(30, mug=0.95)).name == "mug"
    assert after(part, verified(30, mug=0.2)).score == pytest.approx(0.2)


def test_a_sure_match_is_confirmed_once_the_edge_turns_out_to_have_cut_off_little():
    assert after(verified(box=GRAZED, mug=0.99), verified(30, mug=0.2)).name == "mug"
    assert after(verified(box=GRAZED, mug=0.7), verified(30, mug=0.2)).score < 0.5


def test_what_the_edge_cuts_needs_a_surer_match_for_its_name():
    assert after(verified(box=CUT, mug=0.55)).score < 0.5 < after(verified(mug=0.55)).score


def test_what_takes_an_objects_place_needs_a_surer_match_for_its_name():
    assert after(*[verified(mug=0.7)] * 20, replaced="mug").score < 0.5
    assert after(verified(mug=0.98), replaced="mug").score > 0.9


def test_verification_is_repeated_only_if_it_could_change_the_name():
    named, doubtful = after(verified(mug=0.99)), after(verified(mug=0.4))
    assert not named.needs_verification(sighting(60, mug=0.1))
    assert named.needs_verification(sighting(60, cup=0.9))
    assert named.needs_verification(sighting(0, mug=0.1))  # another mask now fits the name better
    assert not doubtful.needs_verification(sighting(5, mug=0.8))
    assert doubtful.needs_verification(sighting(30, mug=0.8))


def test_a_name_ends_when_its_objects_views_change():
    named = after(verified(mug=0.99))
    assert named.after_gallery_change({"mug"}).probabilities == named.probabilities
    assert named.after_gallery_change({"cup"}).probabilities == {}
