"""Trains the head that reads an object's elevation and roll from its crop."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from aga_ros.arrays import rows_by_object
from aga_ros.imaging import network_input
from aga_ros.settings import Settings
from aga_ros.training.data.examples import Examples
from aga_ros.training.export import export_head
from aga_ros.training.fitting import FrozenBackbone, channels_last, feature_map, optimise
from aga_ros.training.heads import AngleHead
from aga_ros.training.regressors import angle_loss

_OBJECTS, _VIEWS = 32, 4


def train(crops: Examples, settings: Settings, steps: int = 2000) -> None:
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    backbone, head = FrozenBackbone(settings, "viewpoint_head"), channels_last(AngleHead())
    # Painted objects have lost the print that shows how they are turned.
    is_used = np.isfinite(crops.attributes[:, 0]) & (np.char.find(crops.names, "/") < 0)
    members = rows_by_object(np.where(is_used, crops.names, ""))
    odds = np.array([len(rows) for rows in members]) ** 0.7
    inputs: dict[str, Tensor] = {}

    def losses() -> dict[str, Tensor]:
        chosen = rng.choice(len(members), _OBJECTS, p=odds / odds.sum())
        rows = np.concatenate([rng.choice(members[i], _VIEWS, replace=False) for i in chosen])
        elevation, roll = crops.attributes[rows, 1:3].T.astype(np.float32)
        pixels = crops.values[rows]
        inputs.update(
            backbone(pixels[..., :3]), mask=feature_map(network_input(pixels[..., 3:]) / 255)
        )
        angles = head(**inputs)
        return {
            "elevation": 3 * F.l1_loss(angles[:, 0], torch.tensor(elevation)),
            "roll": angle_loss(angles[:, 1:], roll) / 2,
        }

    def save() -> None:
        export_head(head, inputs, settings.trained_folder / "poser.onnx", in_half=True)

    optimise("viewpoint head", head.parameters(), losses, steps, 4e-3, save, 0.05)
