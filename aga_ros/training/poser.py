"""Trains the head that reads an object's pose, and compares two views of it."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from aga_ros.arrays import rows_by_object
from aga_ros.imaging import network_input
from aga_ros.recognition.regressors import ANGLES
from aga_ros.recognition.viewpoint import CELLS, FACING, GRID, ROLL, TURNED
from aga_ros.training.examples import Examples
from aga_ros.training.fitting import (
    FrozenBackbone,
    channels_last,
    export_head,
    feature_map,
    optimise,
    save_tables,
    tables_of,
)
from aga_ros.training.heads import PoserHead
from aga_ros.training.regressors import angle_loss

_OBJECTS, _VIEWS = 32, 4


class Turn(nn.Module):
    """`viewpoint.turn_logits` mirrors it in NumPy."""

    def __init__(self) -> None:
        super().__init__()
        self.hidden = nn.Linear(2 * GRID**2 + 3 * len(ANGLES), 256)
        self.output = nn.Linear(256, len(ANGLES))

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        a, b = (one[:, CELLS].view(len(one), -1, GRID**2) for one in (first, second))
        matches = (a.transpose(1, 2) @ b).view(-1, GRID, GRID, GRID, GRID)
        columns = [matches.amax(3).sum(1).flatten(1), matches.amax(1).sum(2).flatten(1)]
        facings = [one[:, FACING].softmax(1) for one in (first, second)]
        rolls = [one[:, ROLL].softmax(1).detach() for one in (first, second)]
        turns = (facings[0][:, None] * facings[1][:, torch.tensor(TURNED)]).sum(2)
        hidden = F.relu(self.hidden(torch.cat([*columns, 3 * turns, *rolls], 1)))
        return self.output(hidden) + (turns + 1e-3).log()


def train(crops: Examples, folder: Path, steps: int = 2000) -> None:
    torch.manual_seed(0)
    rng, backbone = np.random.default_rng(0), FrozenBackbone()
    head, turn = channels_last(PoserHead(CELLS.start)), Turn()
    # Painted objects have lost the print that shows how they are turned.
    is_used = np.isfinite(crops.attributes[:, 0]) & (np.char.find(crops.names, "/") < 0)
    members = rows_by_object(np.where(is_used, crops.names, ""))
    weights = np.array([len(rows) for rows in members]) ** 0.7
    starts = _VIEWS * np.arange(_OBJECTS)[:, None]
    pairs = np.array([(starts + place).ravel() for place in np.triu_indices(_VIEWS, 1)])
    inputs: list[Tensor] = []

    def losses() -> dict[str, Tensor]:
        chosen = rng.choice(len(members), _OBJECTS, p=weights / weights.sum())
        rows = np.concatenate([rng.choice(members[one], _VIEWS, replace=False) for one in chosen])
        azimuth, elevation, roll = crops.attributes[rows, :3].T.astype(np.float32)
        pixels = crops.values[rows]
        inputs[:] = *backbone(pixels[..., :3]), feature_map(network_input(pixels[..., 3:]) / 255)
        layouts = head(*inputs)
        a, b = pairs[:, azimuth[pairs[0]] != azimuth[pairs[1]]]
        return {
            "elevation": 3 * F.l1_loss(layouts[:, 0], torch.tensor(elevation)),
            "roll": angle_loss(layouts[:, ROLL], roll) / 2,
            "facing": angle_loss(layouts[:, FACING], azimuth) / 2,
            "azimuth": 2 * angle_loss(turn(layouts[a], layouts[b]), azimuth[b] - azimuth[a]),
        }

    def save() -> None:
        export_head(head, inputs, "mask", head.OUTPUTS, folder / "poser.onnx")
        save_tables(folder, tables_of("poser", turn))

    optimise("poser", [*head.parameters(), *turn.parameters()], losses, steps, 4e-3, save, 0.05)
