from types import SimpleNamespace

import pytest
from support import box_region

from aga_ros import Detection
from aga_ros.service.find_answer import Search

REGION, ABSENT = box_region((9, 9, 9, 9)), "absent"


def searched(sideways, has_depth=True):
    """A mug 1 m away is this far to the side in each frame, or has no position, or is absent."""
    search = Search("id")
    for number, x in enumerate(sideways):
        position = None if x is None else (x, 0, 1)
        mug = Detection(REGION, "mug", "id", track_id=1, depth=1, position=position)
        messages = {"depth": None} if has_depth else {}
        if not search.is_settled:
            search.add(
                SimpleNamespace(
                    placed=[] if x == ABSENT else [mug],
                    rigid=True,
                    problems=(),
                    frame=SimpleNamespace(right=None),
                    synced=SimpleNamespace(stamp_ns=number * 10**8, messages=messages),
                )
            )
    return search


@pytest.mark.parametrize(
    ("sideways", "answer", "frames"),
    [
        ([0.0, 0.01, 0.02], 0.01, 2),
        ([None, None, 0.0, 0.01, 0.02], 0.01, 4),
        ([0.15, 0.0, 0.01, 0.02], 0.01, 3),
        ([0.0, 0.15, ABSENT, None, 0.01], 0.01, 5),
        ([0.0, 0.1, ABSENT, 0.3, 0.4], 0.3, 4),  # at 1 m/s
    ],
)
def test_the_answer_is_a_position_that_another_frame_confirms(sideways, answer, frames):
    search = searched(sideways)
    assert (search.answer.instances[0].position[0], search.frames) == (answer, frames)
    assert search.is_settled and search.answer.message == "1 in view"


@pytest.mark.parametrize("sideways", [[0.5], [None, 0.5, None, ABSENT], [0.0, 0.1, 0.5]])
def test_at_the_timeout_it_is_the_last_position_and_says_that_it_is_unconfirmed(sideways):
    search = searched(sideways)
    assert search.answer.instances[0].position[0] == 0.5 and not search.is_settled
    assert "no second frame" in search.answer.message


def test_only_a_camera_that_measures_depth_is_waited_for():
    assert searched([None], has_depth=False).is_settled and not searched([None]).is_settled
    assert "no position" in searched([None]).answer.message and not searched([ABSENT]).answer
