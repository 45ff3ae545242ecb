"""RGB-D frames whose camera poses are known, with the masks that their objects are taught by."""

from __future__ import annotations

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.frame import Frame
from aga_ros.camera.model import Camera
from aga_ros.geometry.rigid import matrix_of
from aga_ros.imaging import unit
from aga_ros.io.pictures import read_depth, read_mask, read_picture


class PosedFrame(NamedTuple):
    """The frame has a camera, a depth image and `up`. `camera_to_world` is 4x4."""

    frame: Frame
    camera_to_world: Array

    @property
    def camera_to_upright(self) -> Array:
        """The camera's pose in the world, after that has been turned so that its z is up."""
        up = self.camera_to_world[:3, :3] @ np.array(self.frame.up)
        x = unit(np.cross(np.eye(3)[np.abs(up).round(3).argmin()], up))
        return matrix_of(np.array([x, np.cross(up, x), up]), np.zeros(3)) @ self.camera_to_world

    def to_world(self, points: Array) -> Array:
        return points @ self.camera_to_world[:3, :3].T + self.camera_to_world[:3, 3]

    def points_under(self, mask: Array) -> Array:
        """Returns (N, 3) world positions of the mask's pixels that have a depth."""
        camera, depth = self.frame.camera, self.frame.depth
        assert camera and depth is not None
        rows, columns = np.nonzero(mask & (depth > 0))
        return self.to_world(camera.intrinsics.points(columns, rows, depth[rows, columns]))

    def pixels_of(self, points: Array) -> tuple[Array, Array]:
        """Returns the rows and columns of those world points that fall in the picture."""
        assert self.frame.camera
        seen = (points - self.camera_to_world[:3, 3]) @ self.camera_to_world[:3, :3]
        pixels = np.round(self.frame.camera.intrinsics.pixels(seen[seen[:, 2] > 0]))
        inside = np.all((pixels >= 0) & (pixels < self.frame.rgb.shape[1::-1]), axis=1)
        columns, rows = pixels[inside].astype(int).T
        return rows, columns


class PosedScene(NamedTuple):
    """`taught` holds each object's mask, with the frame that it belongs to."""

    frames: list[PosedFrame]
    taught: dict[str, tuple[PosedFrame, Array]]


def read_scene(folder: Path) -> PosedScene:
    scene = json.loads((folder / "scene.json").read_bytes())
    camera, rate = Camera.pinhole(*scene["fx_fy_cx_cy"]), scene["numbers_a_second"]
    frames = {}
    for photo in sorted((folder / "rgb").iterdir()):
        number = int(photo.stem)
        pose = np.array(scene["camera_to_world"][str(number)])
        frame = Frame(
            read_picture(photo),
            depth=read_depth(folder / "depth" / f"{photo.stem}.png"),
            camera=camera,
            stamp=number / rate if rate else None,
            up=scene["up"] @ pose[:3, :3],
        )
        frames[number] = PosedFrame(frame, pose)
    taught = {
        name: (frames[number], read_mask(folder / "taught" / f"{name}.png"))
        for name, number in scene["taught_in"].items()
    }
    return PosedScene(list(frames.values()), taught)
