import cv2
import numpy as np
import pytest
from solids import box, placed
from support import box_region, labels

from aga_ros import Camera, Frame
from aga_ros.io.pictures import read_picture
from aga_ros.recognition.rival_masks import contested, one_for_each_place
from aga_ros.records import Sighting


@pytest.fixture
def tabletop(data):
    def frame(number):
        (photo,) = (data / "tabletop/rgb").glob(f"*{number}.*")
        (depth,) = (data / "tabletop/depth").glob(f"*{number}.*")
        camera = Camera.pinhole(612.9, 613.2, 322.5, 248.2)
        metres = cv2.imread(str(depth), cv2.IMREAD_UNCHANGED) / 1000
        return Frame(read_picture(photo), depth=metres, camera=camera)

    return frame


def mask(corners, objectness=0.8, **beliefs):
    nothing = np.empty(0)
    return Sighting(box_region(corners), objectness, None, nothing, nothing, nothing, beliefs)


def test_only_matches_with_a_rival_are_compared_and_only_the_best_few():
    rivals = [mask((10, 10, 50 + n, 50), mug=0.2 + n / 10) for n in range(5)]
    alone, unknown = mask((200, 10, 50, 50), mug=0.9), mask((10, 10, 40, 40), mug=0.01)
    assert contested([*rivals, alone, unknown], 0.04) == [4, 3, 2]


def test_another_object_inside_a_named_one_is_kept_and_its_part_is_not():
    bowl, inner = mask((10, 10, 100, 100), bowl=0.9), (40, 40, 30, 30)
    for other, count in (({"shaker": 0.8}, 2), ({"bowl": 0.8}, 1), ({"shaker": 0.3}, 1)):
        winners = one_for_each_place([mask(inner, **other), bowl], 0.5)
        assert len(winners) == count and winners[0] is bowl


@pytest.mark.parametrize("yaws", [[20], range(20, 380, 60)])
def test_a_box_with_another_pattern_is_unknown(perceiver, yaws):
    for yaw in yaws:
        frame, taught = box(placed(yaw))
        perceiver.enroll("box", frame, mask=taught)
    assert labels(perceiver.detect(box(placed(35), stamp=1)[0])) == ["box"]
    for seed in (1, 2, 3):
        frame, other = box(placed(35), stamp=1, seed=seed)
        assert labels(perceiver.detect(frame)) == labels(perceiver.identify(frame, [other])) == []


def test_rejecting_a_look_alike_leaves_the_true_object_its_name(perceiver, tabletop):
    perceiver.enroll("marker", tabletop(7), point=(395, 150))
    frame, green = tabletop(6), np.array([583, 290])
    (before,) = (x for x in perceiver.detect(frame) if x.label and not x.region.holds(green))
    perceiver.reject("marker", frame, point=green)
    (after,) = (found for found in perceiver.detect(frame) if found.label)
    assert after.box == before.box and after.score > before.score - 0.05


@pytest.mark.parametrize("number", [2, 3])
def test_a_shaker_is_found_in_a_bowl(perceiver, tabletop, number):
    perceiver.enroll("shaker", tabletop(0), point=(175, 270))
    assert labels(perceiver.detect(tabletop(number))) == ["shaker"]


@pytest.mark.parametrize("phrase", ["the biggest mug", "the nearest cup"])
def test_a_comparison_begins_with_what_clearly_fits(perceiver, tabletop, phrase):
    best = perceiver.find(phrase, tabletop(0))[0]
    assert not any(best.detection.region.holds(bowl) for bowl in [(232, 370), (420, 375)])
