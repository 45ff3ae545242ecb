import cv2
import numpy as np
from support import box_region

from aga_ros.records import Sighting
from aga_ros.tracking.tracker import TRACK_TIMEOUT, Tracker

BLANK = np.zeros((480, 640, 3), np.uint8)


def sighting(x, y=200, descriptor=0, belief=0.0):
    region, nothing = box_region((x, y, 40, 40)), np.empty(0)
    return Sighting(region, 1.0, None, nothing, np.eye(4)[descriptor], nothing, {"mug": belief})


def step(tracker, stamp, *sightings, rgb=BLANK, sure=True):
    tracker.advance(rgb, stamp)
    return tracker.update(sightings, [sure] * len(sightings))


def ids(*arguments, **options):
    return [track and track.track_id for track in step(*arguments, **options)]


def test_identical_objects_that_cross_keep_their_ids():
    tracker = Tracker()
    for n in range(20):
        assert ids(tracker, 1 + n / 10, sighting(100 + 15 * n), sighting(400 - 15 * n, 210)) == [
            1,
            2,
        ]


def test_identical_objects_keep_their_ids_when_the_camera_jerks_by_their_spacing():
    noise = np.random.default_rng(0).integers(0, 256, (30, 50, 3), np.uint8)
    wall, tracker = cv2.resize(noise, (800, 480)), Tracker()
    for n, shift in enumerate([0, 0, 45, 90, 45]):
        row = [sighting(x - shift) for x in (200, 245, 290)]
        assert ids(tracker, 1 + n / 10, *row, rgb=wall[:, shift : shift + 640]) == [1, 2, 3]


def test_another_object_in_the_same_place_gets_its_own_id():
    tracker = Tracker()
    assert [
        ids(tracker, 1 + n / 10, sighting(100, descriptor=descriptor))
        for n, descriptor in enumerate([0, 1, 0])
    ] == [[1], [2], [1]]


def test_ids_are_not_reused_after_a_long_absence_or_a_clock_jump():
    tracker = Tracker()
    stamps = [10, 11, 11.1 + TRACK_TIMEOUT, 5]
    assert [ids(tracker, stamp, sighting(100)) for stamp in stamps] == [[1], [1], [2], [3]]


def test_a_doubtful_sighting_continues_a_track_but_starts_none():
    tracker = Tracker()
    assert [
        ids(tracker, 1 + n / 10, sighting(100), sure=sure)
        for n, sure in enumerate([False, True, False])
    ] == [[None], [1], [1]]


def test_one_odd_frame_neither_gives_nor_takes_a_label():
    for usual, odd in ((0.9, 0.1), (0.02, 0.9)):
        tracker = Tracker()
        for n, belief in enumerate([usual] * 5 + [odd]):
            (track,) = step(tracker, 1 + n / 10, sighting(100, belief=belief))
        assert (track.evidence["mug"] > 0.5) == (usual > 0.5)


def test_an_object_that_returns_as_an_unrecognisable_sliver_gets_its_id_back():
    tracker, sliver = Tracker(), np.array([0.35, 0.94, 0, 0])
    for n in range(6):
        step(tracker, 1 + n / 10, sighting(100))
    assert ids(tracker, 2.6, sighting(150)._replace(embedding=sliver)) == [2]
    assert ids(tracker, 2.7, sighting(150)._replace(embedding=np.array([0.8, 0.6, 0, 0]))) == [1]
