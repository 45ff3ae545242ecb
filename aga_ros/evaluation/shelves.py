"""Simulated shelf bins, seen by an RGB-D camera on an arm. Geometry is tuned on these."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import product

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from aga_ros.arrays import Array
from aga_ros.camera.frame import Frame
from aga_ros.evaluation.posed_scenes import PosedFrame, PosedScene
from aga_ros.evaluation.trial import Trial
from aga_ros.training.simulation import layouts, shapes, textures
from aga_ros.training.simulation.shapes import Shape
from aga_ros.training.simulation.simulator import Pose, Simulator, look_at, standing

_SCENES, _FOCAL = 12, 600.0
_AZIMUTHS, _ELEVATIONS = np.linspace(-0.4, 0.4, 5), (0.03, 0.2, 0.4)
# Each panel's size and centre. The floor's top is at z = 0, and the bin is open towards +x.
_PANELS = {
    "floor": ((0.44, 0.5, 0.01), (0, 0, -0.005)),
    "roof": ((0.44, 0.5, 0.01), (0, 0, 0.36)),
    "back": ((0.01, 0.5, 0.36), (-0.22, 0, 0.18)),
    "left": ((0.44, 0.01, 0.36), (0, -0.25, 0.18)),
    "right": ((0.44, 0.01, 0.36), (0, 0.25, 0.18)),
}


def simulated_shelves(trial: Trial) -> Iterator[PosedScene]:
    """Each object is taught from the middle view. Every second floor gives no depth."""
    trial.folder("meshes")
    rng = np.random.default_rng(11)
    scans = [
        scan for scan in shapes.load_scans(trial.data, trial.split) if 0.08 < scan.sides[0] < 0.3
    ]
    panels = [
        shapes.from_patches(name, shapes.box_patches(np.array(size)), textures.grain(rng))
        for name, (size, _) in _PANELS.items()
    ]
    with closing(Simulator([*scans, *panels], layouts.WIDTH, layouts.HEIGHT)) as simulator:
        for number in range(trial.count(_SCENES)):
            rng = np.random.default_rng([4, number])
            objects = _arranged(rng, [scans[i] for i in rng.permutation(len(scans))[:4]])
            walls = {
                panel.name: standing(
                    panel, Rotation.identity(), *centre[:2], centre[2] - size[2] / 2
                )
                for panel, (size, centre) in zip(panels, _PANELS.values())
            }
            simulator.arrange({**objects, **walls})
            simulator.light(np.array([1.0, rng.normal(0, 0.3), 0.4]), 0.3, 0.55, 0.1)
            blind_label = len(objects) + 1 if number % 2 else -1
            views = [
                _view(rng, simulator, azimuth, elevation, blind_label)
                for elevation, azimuth in product(_ELEVATIONS, _AZIMUTHS)
            ]
            middle, labels = views[len(views) // 2]
            masks = {name: labels == label for label, name in enumerate(objects, 1)}
            taught = {name: (middle, mask) for name, mask in masks.items() if mask.sum() > 1500}
            yield PosedScene([posed for posed, _ in views], taught)


def _arranged(rng: np.random.Generator, objects: Sequence[Shape]) -> dict[str, Pose]:
    """Side by side at different depths, so that they hide each other from some views."""
    poses = {}
    for shape, y in zip(objects, np.linspace(-0.15, 0.15, len(objects))):
        tipped = Rotation.from_euler("y", rng.choice([0, 0, np.pi / 2, 1.3]))
        rotation = Rotation.from_euler("z", rng.uniform(0, 2 * np.pi)) * tipped
        poses[shape.name] = standing(shape, rotation, rng.uniform(-0.1, 0.14), y)
    return poses


def _view(
    rng: np.random.Generator,
    simulator: Simulator,
    azimuth: float,
    elevation: float,
    blind_label: int,
) -> tuple[PosedFrame, Array]:
    """Depth is noisy, has the grid that registering leaves, and fails at grazing angles."""
    camera = look_at(np.array([0.05, 0, 0.1]), 0.6, azimuth, elevation, 0)
    backdrop = np.full((layouts.HEIGHT, layouts.WIDTH, 3), 60, np.uint8)
    shot = layouts.shoot(rng, simulator, camera, _FOCAL, 0.05, backdrop)
    slope = np.hypot(*np.gradient(shot.depth)) * _FOCAL / shot.depth
    noise = cv2.GaussianBlur(rng.normal(0, 0.01, slope.shape), (0, 0), 2) * shot.depth
    depth = np.where((slope < 3) & (shot.drawn != blind_label), shot.depth + noise, 0)
    depth[::4], depth[:, ::4] = 0, 0
    pose = camera.matrix
    frame = Frame(shot.frame.rgb, depth=depth, camera=shot.frame.camera, up=pose[2, :3])
    return PosedFrame(frame, pose), shot.drawn
