"""The optimisation loop, and the way from a torch head to a file in `models/`."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
import onnx
import safetensors.numpy
import torch
from onnx import compose
from torch import Tensor, nn
from tqdm import tqdm

from aga_ros.arrays import Array
from aga_ros.imaging import network_input
from aga_ros.network import graphs
from aga_ros.network.mobilenet import STAGES
from aga_ros.network.model_files import load_backbone
from aga_ros.network.onnx_runtime import OnnxRunner
from aga_ros.paths import write_atomically

Head = TypeVar("Head", bound=nn.Module)


class FrozenBackbone:
    """The very graph that robots run, which is also several times faster than eager torch."""

    def __init__(self) -> None:
        self._runner = OnnxRunner(graphs.backbone_model(load_backbone()), torch.get_num_threads())

    def __call__(self, images: Array) -> list[Tensor]:
        maps = self._runner({"image": network_input(images)})
        return [feature_map(maps[stage]) for stage in STAGES]


def feature_map(values: Array) -> Tensor:
    return torch.from_numpy(values).contiguous(memory_format=torch.channels_last)


def channels_last(head: Head) -> Head:
    """The layout in which convolutions are fastest on a CPU."""
    return head.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def optimise(
    name: str,
    parameters: Iterable[Tensor],
    losses: Callable[[], dict[str, Tensor]],
    steps: int,
    rate: float,
    save: Callable[[], None] = lambda: None,
    decay: float = 0.03,
) -> None:
    """Minimises the sum of `losses()`, calling `save` now and then and at the end."""
    parameters = list(parameters)
    optimiser = torch.optim.AdamW(parameters, rate, weight_decay=decay, fused=True)
    averages: dict[str, float] = {}
    progress = tqdm(range(1, steps + 1), desc=name, mininterval=5)
    for step in progress:
        optimiser.param_groups[0]["lr"] = rate * min(step / 50, 1, 1.6 * (1 - step / steps) + 0.01)
        parts = losses()
        optimiser.zero_grad()
        torch.autograd.backward(list(parts.values()))
        nn.utils.clip_grad_norm_(parameters, 5)
        optimiser.step()
        for part, value in parts.items():
            before = averages.get(part, 0.0)
            averages[part] = before + (value.item() - before) / min(step, 100)
        progress.set_postfix(averages, refresh=False)
        if step % 250 == 0 or step == steps:
            save()


def save_tables(path: Path, tables: Mapping[str, Array]) -> None:
    """In half precision, which halves what the repository holds."""
    halved = {name: np.ascontiguousarray(values, np.float16) for name, values in tables.items()}
    write_atomically(path, safetensors.numpy.save(halved))


def export_head(
    head: nn.Module, inputs: Sequence[Tensor], extra: str, outputs: Sequence[str], path: Path
) -> None:
    """Writes a head that takes the backbone's stages and one `extra` input."""
    names = [*STAGES, extra]
    axes = {name: {0: "n", 2: f"{name}_rows", 3: f"{name}_columns"} for name in names}
    exported = io.BytesIO()
    head.eval()
    torch.onnx.export(
        head,
        tuple(inputs),
        exported,  # type: ignore[arg-type]  # this exporter takes a file
        input_names=names,
        output_names=list(outputs),
        dynamic_axes=axes,
        opset_version=graphs.OPSET,
        dynamo=False,
    )
    head.train()
    model = onnx.load_from_string(exported.getvalue())
    # Prefixed, so that no inner name collides with one of the backbone's.
    model = compose.add_prefix(model, "head/", rename_inputs=False, rename_outputs=False)
    model.ir_version = graphs.IR_VERSION
    write_atomically(path, model.SerializeToString())
