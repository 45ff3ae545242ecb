"""Draws posed meshes with MuJoCo, without a screen. World z is up, and units are metres."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from aga_ros.arrays import Array
from aga_ros.io.pictures import encode_picture
from aga_ros.training.simulation.shapes import Shape, kind_of

os.environ.setdefault("MUJOCO_GL", "osmesa")  # read when mujoco is imported
import mujoco

_SHOWN, _HIDDEN = 0, 5  # geom groups
_FAR = 20
_OPTICAL_TO_GL = Rotation.from_euler("x", np.pi)


@dataclass(frozen=True)
class Pose:
    position: Array
    rotation: Rotation

    @property
    def matrix(self) -> Array:
        return np.vstack(
            [np.column_stack([self.rotation.as_matrix(), self.position]), [0, 0, 0, 1]]
        )


def look_at(target: Array, distance: float, azimuth: float, elevation: float, roll: float) -> Pose:
    """The pose of an optical frame (x right, y down, z forward) that faces `target`."""
    forward = -Rotation.from_euler("yz", [-elevation, azimuth]).apply([1, 0, 0])
    right = np.array([-np.sin(azimuth), np.cos(azimuth), 0])
    level = Rotation.from_matrix(np.stack([right, np.cross(forward, right), forward], axis=1))
    return Pose(target - distance * forward, level * Rotation.from_euler("z", roll))


def standing(shape: Shape, rotation: Rotation, x: float, y: float, floor: float = 0.0) -> Pose:
    """The pose that centres a turned shape over (x, y) with its lowest point on `floor`."""
    points = rotation.apply(shape.vertices)
    low, high = points.min(axis=0), points.max(axis=0)
    centre = (low + high) / 2
    return Pose(np.array([x - centre[0], y - centre[1], floor - low[2]]), rotation)


class Simulator:
    def __init__(self, shapes: Sequence[Shape], width: int, height: int) -> None:
        self.shapes = {shape.name: shape for shape in shapes}
        self._index = {shape.name: index for index, shape in enumerate(shapes)}
        self._model = _compile(shapes, width, height)
        self._data = mujoco.MjData(self._model)
        self._renderer = mujoco.Renderer(self._model, height, width)
        self._placed: list[int] = []

    def close(self) -> None:
        self._renderer.close()

    def arrange(self, poses: dict[str, Pose]) -> None:
        """Show these shapes and no others."""
        self._placed = [self._index[name] for name in poses]
        self._model.geom_group[:] = _HIDDEN
        for index, pose in zip(self._placed, poses.values()):
            self._model.geom_group[index] = _SHOWN
            self._data.mocap_pos[index] = pose.position
            self._data.mocap_quat[index] = np.roll(pose.rotation.as_quat(), 1)

    def light(self, direction: Array, strength: float, ambient: float, shine: float) -> None:
        """One lamp that casts shadows, shining from `direction`, and soft light from the camera."""
        direction = direction / np.linalg.norm(direction)
        self._model.light_pos[0], self._model.light_dir[0] = 2 * direction, -direction
        self._model.light_diffuse[0] = strength
        self._model.light_specular[0] = shine
        self._model.vis.headlight.ambient[:] = ambient
        self._model.vis.headlight.diffuse[:] = 0.25

    def aim(self, camera: Pose, fovy_degrees: float) -> None:
        self._model.cam_pos[0] = camera.position
        self._model.cam_quat[0] = np.roll((camera.rotation * _OPTICAL_TO_GL).as_quat(), 1)
        self._model.cam_fovy[0] = fovy_degrees

    def colour(self) -> Array:
        return self._render(shadows=True)

    def labels(self) -> Array:
        """For each pixel, its shape's place in the last `arrange`, from 1; 0 for none."""
        self._renderer.enable_segmentation_rendering()
        geoms = self._render(shadows=False)[..., 0]
        self._renderer.disable_segmentation_rendering()
        places = np.zeros(len(self._index) + 1, np.uint8)
        places[self._placed] = np.arange(1, len(self._placed) + 1)
        return places[geoms]

    def depth(self) -> Array:
        """Metres along the optical axis; NaN where nothing is drawn."""
        self._renderer.enable_depth_rendering()
        depth = self._render(shadows=False)
        self._renderer.disable_depth_rendering()
        depth[depth > _FAR * 0.95] = np.nan
        return depth

    def _render(self, shadows: bool) -> Array:
        mujoco.mj_kinematics(self._model, self._data)
        mujoco.mj_camlight(self._model, self._data)
        self._renderer.update_scene(self._data, camera=0)
        self._renderer.scene.flags[mujoco.mjtRndFlag.mjRND_SHADOW] = shadows
        return np.array(self._renderer.render())


def _compile(shapes: Sequence[Shape], width: int, height: int) -> mujoco.MjModel:
    files, assets = {}, []
    kinds = {kind_of(shape.name): shape for shape in shapes}  # MuJoCo takes 1000 materials
    for kind, shape in kinds.items():
        files[f"{kind}.obj"] = shape.obj
        files[f"{kind}.png"] = encode_picture(shape.texture, ".png")
        assets.append(
            f'<mesh name="{kind}" file="{kind}.obj" inertia="shell"/>'
            f'<texture name="{kind}" type="2d" file="{kind}.png"/>'
            f'<material name="{kind}" texture="{kind}" specular="0.5" shininess="0.4"/>'
        )
    geom = '<geom type="mesh" mesh="{0}" material="{0}" contype="0" conaffinity="0"/>'
    bodies = [f'<body mocap="true">{geom.format(kind_of(shape.name))}</body>' for shape in shapes]
    xml = f"""<mujoco>
      <statistic extent="1" center="0 0 0"/>
      <visual>
        <global offwidth="{width}" offheight="{height}"/>
        <quality shadowsize="1024" offsamples="0"/>
        <map znear="0.03" zfar="{_FAR}" shadowclip="0.8"/>
        <headlight specular="0 0 0"/>
      </visual>
      <asset>{"".join(assets)}</asset>
      <worldbody><light directional="true"/><camera/>{"".join(bodies)}</worldbody>
    </mujoco>"""
    return mujoco.MjModel.from_xml_string(xml, files)
