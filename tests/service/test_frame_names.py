from dataclasses import replace

import numpy as np
from support import box_region

from aga_ros import Detection
from aga_ros.service.frame_names import FrameNames

REGION = box_region((9, 9, 9, 9))


def tracks_by_frame(names, now, *track_ids, unplaced=()):
    mugs = [
        Detection(
            REGION,
            "mug",
            match_source="view",
            track_id=track_id,
            position=None if track_id in unplaced else (0, 0, 1),
        )
        for track_id in track_ids
    ]
    return {name: mug.track_id for name, mug in names.assign(mugs, now).items()}


def test_the_only_mug_keeps_its_frame_when_it_comes_back_as_a_new_track():
    names = FrameNames()
    assert tracks_by_frame(names, 0.0, 1) == {"mug": 1}
    assert tracks_by_frame(names, 0.1) == {}
    assert tracks_by_frame(names, 0.4, 2) == {"mug": 2}
    assert tracks_by_frame(names, 0.5, 1, 2) == {"mug": 2, "mug/2": 1}


def test_two_mugs_keep_their_frames_until_one_has_gone_for_good():
    names = FrameNames()
    assert tracks_by_frame(names, 0.0, 5) == {"mug": 5}
    assert tracks_by_frame(names, 0.1, 3, 5) == {"mug": 5, "mug/2": 3}
    assert tracks_by_frame(names, 0.2, 3) == {"mug/2": 3}
    assert tracks_by_frame(names, 0.3, 3, 5, unplaced=[5]) == {"mug/2": 3}
    assert tracks_by_frame(names, 0.4, 3, 6) == {"mug": 6, "mug/2": 3}
    assert tracks_by_frame(names, 2.0, 3) == {"mug/2": 3}
    assert tracks_by_frame(names, 3.5, 3) == {"mug": 3}
    assert tracks_by_frame(names, 3.6, 3, 7) == {"mug": 3, "mug/2": 7}
    assert tracks_by_frame(names, 0.0, 7) == {"mug": 7}  # the clock went back


def test_a_mug_that_is_moved_while_hidden_takes_its_frame_along(taught, frames):
    still, names, seen = frames[0], FrameNames(), []
    scenes = [(0, 255)] * 4 + [(0, 0)] * 3 + [(-400, 255)] * 4
    for number, (shift, brightest) in enumerate(scenes):
        left, right = (
            np.roll(rgb, shift, 1).clip(0, brightest) for rgb in (still.rgb, still.right)
        )
        frame = replace(still, rgb=left, right=right, stamp=1 + number / 10)
        assigned = names.assign(taught.track(frame), frame.stamp)
        seen.append({name: found for name, found in assigned.items() if found.label == "mug"})
    assert list(seen[3]) == list(seen[-1]) == ["mug"]
    assert seen[3]["mug"].track_id != seen[-1]["mug"].track_id
    assert seen[3]["mug"].position[0] - seen[-1]["mug"].position[0] > 0.4
