import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from aga_ros import Camera, Frame, InputError, Settings
from aga_ros.camera.scene import observe
from aga_ros.geometry.lengths import length_in
from aga_ros.geometry.locating import locate
from aga_ros.records import Region

CAMERA = Camera.pinhole(300, 300, 159.5, 119.5)
BARE_CALLS, WALL = ((0, 0, -0.05), (2, 2, 0.1)), ((0, 0.25, 0.5), (2, 0.1, 1))
BOX = (0, 0, 0.055), (0.12, 0.06, 0.11)


def seen(blocks, pitch, roll=0, has_up=True, blind=None, up=None):
    """Ray-casts (centre, size) blocks. Returns the first one's centre, size and z, in the world."""
    turn = Rotation.from_euler("zxz", [roll, -90 - pitch, 12], degrees=True).as_matrix()
    origin = np.array(blocks[0][0]) - 0.6 * turn[:, 2]
    rows, columns = np.indices((240, 320))
    rays, depths = CAMERA.intrinsics.points(columns, rows, np.ones(rows.shape)) @ turn.T, []
    for centre, size in blocks:
        faces = np.array([(centre + s * np.divide(size, 2) - origin) / rays for s in (-1, 1)])
        enter, leave = faces.min(axis=0).max(axis=-1), faces.max(axis=0).min(axis=-1)
        depths.append(np.where((enter < leave) & (enter > 0), enter, np.inf))
    nearest, depth = np.argmin(depths, axis=0), np.min(depths, axis=0)
    mask = (nearest == 0) & np.isfinite(depth)
    depth[nearest == blind] = 0
    up = (up or turn[2]) if has_up else None
    frame = Frame(np.zeros(rows.shape, np.uint8), depth=depth, camera=CAMERA, up=up)
    (place,) = locate(observe(frame, Settings()), [Region.from_mask(mask)])
    return origin + turn @ place.box.centre, place.box.size, turn @ place.box.axes[:, 2]


@pytest.mark.parametrize("blind", [None, 1])
def test_on_a_shelf_z_is_up_even_if_the_floor_gives_no_depth(blind):
    centre, size, z = seen([BOX, BARE_CALLS, WALL], pitch=22, blind=blind)
    assert z == pytest.approx([0, 0, 1], abs=1e-6)
    assert size == pytest.approx(BOX[1], abs=0.012)
    assert centre == pytest.approx(BOX[0], abs=0.01)


def test_a_box_follows_the_table_where_tf_leaves_out_the_cameras_tilt():
    centre, size, z = seen([BOX, BARE_CALLS], pitch=40, up=(0, -1, 0))
    assert z[2] > 0.999 and size == pytest.approx(BOX[1], abs=0.012)
    assert centre == pytest.approx(BOX[0], abs=0.01)


def test_without_up_a_box_is_not_stretched_to_the_wall_behind_it():
    centre, size, _ = seen([BOX, BARE_CALLS, WALL], pitch=22, has_up=False, blind=1)
    assert size.max() < 0.135 and centre == pytest.approx(BOX[0], abs=0.025)


@pytest.mark.parametrize("roll", [90, 180, 215])
def test_the_camera_may_hang_any_way(roll):
    centre, size, z = seen([BOX, BARE_CALLS], pitch=40, roll=roll)
    assert z[2] == pytest.approx(1) and size == pytest.approx(BOX[1], abs=0.012)
    assert centre == pytest.approx(BOX[0], abs=0.01)


def test_a_camera_upside_down_finds_the_table_without_up():
    _, size, z = seen([BOX, BARE_CALLS], pitch=40, roll=180, has_up=False)
    assert z[2] > 0.99 and size[2] == pytest.approx(0.11, abs=0.012)


@pytest.mark.parametrize("has_up", [True, False])
def test_a_box_on_another_ends_where_it_does(has_up):
    upper = (0, 0, 0.16), (0.07, 0.07, 0.1)
    centre, size, _ = seen([upper, BOX, BARE_CALLS], pitch=30, has_up=has_up)
    assert size[2] == pytest.approx(0.1, abs=0.012) and centre[2] == pytest.approx(0.16, abs=0.01)


@pytest.mark.parametrize("up", [(0, 0, 0), (0, 1), (0, np.nan, 1), "z"])
def test_up_must_be_a_direction(up):
    with pytest.raises(InputError, match="up must be three finite numbers"):
        Frame(np.zeros((32, 32), np.uint8), up=up)


def test_depth_with_the_grid_of_holes_that_registering_leaves_is_measured():
    depth = np.full((240, 320), 0.8)
    depth[::2], depth[:, ::3] = 0, 0
    mask = np.zeros(depth.shape, bool)
    mask[100:140, 100:160] = True
    scene = observe(Frame(np.zeros(depth.shape, np.uint8), depth=depth, camera=CAMERA), Settings())
    assert length_in(scene, Region.from_mask(mask)) == pytest.approx(0.187, abs=0.01)
