import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from support import box_region

from aga_ros.imaging import window

boxes = st.tuples(st.integers(0, 40), st.integers(0, 40), st.integers(1, 24), st.integers(1, 24))


@given(st.integers(20, 200), st.integers(20, 200), st.integers(8, 380), st.integers(8, 380))
def test_a_window_samples_the_right_places_at_any_scale(x, y, width, height):
    ramps = np.dstack(np.meshgrid(np.arange(640), np.arange(640))).astype(np.float32) + 0.5
    seen = window(ramps, np.array([x, y, x + width, y + height], float), 16)
    centres = (np.arange(16) + 0.5) / 16
    assert np.allclose(seen[8, 1:-1, 0], (x + width * centres)[1:-1], atol=0.5)
    assert np.allclose(seen[1:-1, 8, 1], (y + height * centres)[1:-1], atol=0.5)


@given(boxes, boxes)
def test_regions_overlap_as_their_full_masks_do(first, second):
    a, b = box_region(first, (64, 64)), box_region(second, (64, 64))
    assert a.overlap(b) == np.sum(a.full() & b.full())
    assert a.iou(b) == a.box.iou(b.box)
