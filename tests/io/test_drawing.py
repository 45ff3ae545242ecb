import numpy as np
import pytest

from aga_ros import Detection, Symmetry
from aga_ros.io.drawing import annotated, pose_axis_lines, symmetry_lines
from aga_ros.records import Intrinsics, Region

X, Y, Z, ORIGIN = (1, 0, 0), (0, 1, 0), (0, 0, 1), (0, 0, 0)


@pytest.mark.parametrize(
    ("turns", "drawn"),
    [
        ([], [X, Y, Z]),
        ([(Z, 2)], [X, Y, Z]),
        ([(Z, 0), (X, 2)], [Z]),
        ([((0.06, -0.998, 0), 0)], [Y]),
        ([((0.6, 0.8, 0), 0)], []),
        ([(Z, 0), (X, 0)], []),
    ],
)
def test_arbitrary_pose_axes_are_left_out(turns, drawn):
    lines = pose_axis_lines([Symmetry(axis, ORIGIN, order) for axis, order in turns], 1)
    assert [tuple(line.ends[1]) for line in lines] == drawn


def test_lines_lie_on_an_axis_that_misses_the_origin():
    symmetries = [Symmetry(Z, (0.02, 0.01, 5), 0)]
    lines = [*pose_axis_lines(symmetries, 0.1), *symmetry_lines(symmetries, 0.1)]
    ends = np.vstack([line.ends for line in lines])
    assert np.allclose(ends[:, :2], (0.02, 0.01)) and np.abs(ends[:, 2]).max() < 0.2


def test_the_picture_shows_a_symmetry_in_place_of_the_arbitrary_axes():
    pose = np.eye(4)
    pose[2, 3] = 1
    region = Region.from_mask(np.ones((100, 100), bool), (50, 50), (200, 200))

    def drawn_right_of_and_above_the_origin(*symmetries):
        found = Detection(region, pose=pose, symmetries=symmetries)
        black = np.zeros((200, 200, 3), np.uint8)
        picture = annotated(black, [found], Intrinsics(200, 200, 100, 100))
        return picture[100, 110:140].any(), picture[60:90, 100].any()

    assert drawn_right_of_and_above_the_origin() == (True, False)
    assert drawn_right_of_and_above_the_origin(Symmetry(Y, ORIGIN, 0)) == (False, True)
