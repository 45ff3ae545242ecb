import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from aga_ros import Camera, Frame, Settings
from aga_ros.camera.scene import observe
from aga_ros.geometry.boxes import nearest_equivalent
from aga_ros.geometry.locating import locate
from aga_ros.records import Region

CAMERA = Camera.pinhole(300, 300, 159.5, 119.5)
TABLE = Rotation.from_euler("x", 130, degrees=True)  # seen from 40 degrees above
ORIGIN = np.array([0.03, 0.05, 0.7])


def measured(size, yaw, lift=0.0):
    """Ray-casts a block that stands `lift` above a table. Returns its solid, centre and axes."""
    axes, half = (
        (TABLE * Rotation.from_euler("z", yaw, degrees=True)).as_matrix(),
        np.divide(size, 2),
    )
    centre = ORIGIN + axes[:, 2] * (half[2] + lift)
    rows, columns = np.indices((240, 320))
    rays = CAMERA.intrinsics.points(columns, rows, np.ones(rows.shape))
    faces = np.array([(centre @ axes + sign * half) / (rays @ axes) for sign in (-1, 1)])
    enter, leave = faces.min(axis=0).max(axis=-1), faces.max(axis=0).min(axis=-1)
    depth = np.where(enter < leave, enter, ORIGIN @ axes[:, 2] / (rays @ axes[:, 2]))
    scene = observe(Frame(np.zeros(rows.shape, np.uint8), depth=depth, camera=CAMERA), Settings())
    return locate(scene, [Region.from_mask(enter < leave)])[0].box, centre, axes


@given(st.floats(0, 180), st.floats(0.12, 0.2), st.floats(0.04, 0.08), st.floats(0.03, 0.2))
def test_a_block_on_a_table_at_any_yaw(yaw, length, width, height):
    box, centre, axes = measured((length, width, height), yaw)
    assert np.linalg.norm(box.centre - centre) < 0.02
    assert box.size == pytest.approx([length, width, height], rel=0.2, abs=0.01)
    assert box.axes[:, 2] @ axes[:, 2] > 0.999 and abs(box.axes[:, 0] @ axes[:, 0]) > 0.99
    assert np.linalg.det(box.axes) == pytest.approx(1) and not box.yaw_ambiguous
    assert np.linalg.eigvalsh(box.covariance).min() > 0


def test_a_block_on_a_pile_is_not_stretched_to_the_table():
    box, centre, _ = measured((0.15, 0.08, 0.05), 20, lift=0.1)
    assert (
        box.size[2] == pytest.approx(0.05, abs=0.015)
        and np.linalg.norm(box.centre - centre) < 0.012
    )


@pytest.mark.parametrize("size", [(0.16, 0.06, 0.05), (0.1, 0.1, 0.05)])
def test_a_turning_block_never_flips(size):
    last = measured(size, 0)[0]
    assert last.yaw_ambiguous == (size[0] == size[1])
    for yaw in range(20, 361, 20):
        box = nearest_equivalent(measured(size, yaw)[0], last.axes)
        assert box.axes[:, 0] @ last.axes[:, 0] > np.cos(np.radians(30))
        last = box
