"""RGB-D pictures of a printed box or a plain ball at an exact pose, before a grey wall."""

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from aga_ros import Camera, Frame

CAMERA = Camera.pinhole(500, 500, 239.5, 179.5)
HALF = np.array([0.07, 0.1, 0.04])
_RAYS = CAMERA.intrinsics.points(*np.indices((360, 480))[::-1], np.ones((360, 480)))
_PLAIN = np.full((128, 128, 3), (200, 90, 40), np.uint8)


def _print(seed):
    rng = np.random.default_rng(seed)
    face = _PLAIN.copy()
    for _ in range(25):
        corners = rng.integers(0, 128, 2) + rng.integers(-25, 25, (3, 2))
        cv2.fillPoly(face, [corners.astype(np.int32)], rng.integers(0, 255, 3).tolist())
    return face


def placed(yaw=0, roll=0, position=(0, 0, 0.6), pitch=20):
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_euler("yxz", [yaw, pitch, roll], degrees=True).as_matrix()
    pose[:3, 3] = position
    return pose


def box(pose, stamp=None, seed=0, prints=range(6)):
    """Returns the frame and the mask. `prints` number the faces' patterns, and None is plain."""
    origin, rays = -pose[:3, 3] @ pose[:3, :3], _RAYS @ pose[:3, :3] + 1e-9
    near, far = np.sort([(side * HALF - origin) / rays for side in (-1, 1)], axis=0)
    depth, axis = near.max(axis=2), near.argmax(axis=2)
    mask = depth < far.min(axis=2)
    hits, axis = ((origin + depth[..., None] * rays) / HALF)[mask], axis[mask]
    u, v, w = (np.take_along_axis(hits, (axis[:, None] + n) % 3, 1)[:, 0] for n in (1, 2, 0))
    faces = np.array([_PLAIN if face is None else _print([seed, face]) for face in prints])
    cells = np.clip((np.array([u, v]) + 1) * 64, 0, 127).astype(int)
    return _frame(mask, depth, faces[2 * axis + (w > 0), cells[0], cells[1]], stamp), mask


def ball(position, stamp=None):
    along = _RAYS @ position / np.sum(_RAYS**2, axis=2)
    inside = 0.06**2 - np.sum((along[..., None] * _RAYS - position) ** 2, axis=2)
    depth = along - np.sqrt(np.maximum(inside, 0) / np.sum(_RAYS**2, axis=2))
    return _frame(inside > 0, depth, (40, 90, 200), stamp), inside > 0


def _frame(mask, depth, colours, stamp):
    rng = np.random.default_rng(round(1000 * (stamp or 0)))
    rgb = np.full((360, 480, 3), 130, np.uint8)
    rgb[mask] = colours
    rgb = (cv2.GaussianBlur(rgb, (3, 3), 0) + rng.normal(0, 2, rgb.shape)).clip(0, 255)
    depth = np.where(mask, depth, 1.2) + rng.normal(0, 0.001, mask.shape)
    return Frame(rgb.astype(np.uint8), depth=depth, camera=CAMERA, stamp=stamp)
