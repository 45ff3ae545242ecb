import numpy as np
import pytest
from support import box_region

from aga_ros.attention.pieces import continue_behind
from aga_ros.camera.picture import Picture


@pytest.mark.parametrize(("between", "is_one"), [(0.6, True), (1.0, False)])
def test_two_ends_are_one_object_only_behind_something_nearer(between, is_one):
    ends, depth = (
        [box_region((x, 200, 60, 80)) for x in (200, 310)],
        np.ones((480, 640), np.float32),
    )
    depth[200:280, 200:370], depth[150:330, 260:310] = 0.8, between
    assert continue_behind(Picture(np.zeros((480, 640, 3), np.uint8), depth, 525), *ends) == is_one
