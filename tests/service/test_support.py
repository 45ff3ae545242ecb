"""The support plane, in a replayed bag of a small table above a large floor."""

import numpy as np
import pytest
from support import START_NS, camera_info, image, transform, write_bag

from aga_ros.io.bags import Recording
from aga_ros.io.source import Source
from aga_ros.io.workspace import Workspace
from aga_ros.service.processing import process
from aga_ros.service.support import support_in


@pytest.fixture
def support(tmp_path, perceiver):
    """The camera looks down from 1.5 m at a table that is 0.7 m high, and 0.4 m square."""
    millimetres = np.full((240, 320), 1500, np.uint16)
    millimetres[45:195, 85:235] = 800
    records = [
        ("/tf_static", transform("base_link", "camera", START_NS, (0, 0, 1.5), (1, 0, 0, 0))),
        ("/camera/color/camera_info", camera_info((320, 240), 300)),
        ("/camera/color/image_raw", image(np.full((240, 320, 3), 120, np.uint8), "rgb8")),
        ("/camera/aligned_depth_to_color/image_raw", image(millimetres, "16UC1")),
    ]
    bag = write_bag(tmp_path / "table.bag", records)

    def within(corners):
        with Recording([bag], Source(workspace=corners and Workspace.parse(corners))) as recording:
            outcome = process(recording.synced_at(0), perceiver)
            return support_in(outcome.placed_in("base_link", recording.transforms))

    return within


def test_without_a_workspace_it_is_the_largest_plane(support):
    assert support(None).coefficients == pytest.approx([0, 0, 1, 0], abs=0.002)


@pytest.mark.parametrize("lowest", [0.5, 0.7, 0.72])
def test_a_workspace_chooses_the_plane_and_cuts_its_outline(support, lowest):
    coefficients, hull = support(f"-0.1 -1 {lowest} 1 1 1.2")
    assert coefficients == pytest.approx([0, 0, 1, -0.7], abs=0.002)
    assert hull.min(axis=0) == pytest.approx([-0.1, -0.2, 0.7], abs=0.015)
    assert hull.max(axis=0) == pytest.approx([0.2, 0.2, 0.7], abs=0.015)


def test_a_workspace_with_no_surface_has_no_plane(support):
    assert support("-1 -1 0.9 1 1 1.2") is None
