"""The optimisation loop, and the way from a torch head to a file in `models/`."""

from __future__ import annotations

import io
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Dict, TypeVar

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
from aga_ros.network.backbones import SMALL
from aga_ros.network.mobilenet import STAGES
from aga_ros.network.nodes import IR_VERSION, OPSET
from aga_ros.network.onnx_runtime import OnnxRunner
from aga_ros.network.runtime import Runner
from aga_ros.paths import write_atomically
from aga_ros.training.eager import Eager

Head = TypeVar("Head", bound=nn.Module)
Tables = Dict[str, Array]  # by "file.name"


def runner_for(model: onnx.ModelProto) -> Runner:
    """On torch's default device. On a CPU, ONNX Runtime is several times faster than torch."""
    if torch.get_default_device().type == "cpu":
        return OnnxRunner(model, torch.get_num_threads())
    return Eager(model)


class FrozenBackbone:
    """The very graph that robots run."""

    def __init__(self) -> None:
        self._runner = runner_for(graphs.backbone_model(SMALL.weights.load()))

    def __call__(self, images: Array) -> list[Tensor]:
        maps = self._runner({"image": network_input(images)})
        return [feature_map(maps[stage]) for stage in STAGES]


def feature_map(values: Array) -> Tensor:
    return torch.as_tensor(values).contiguous(memory_format=torch.channels_last)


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


def as_array(values: Tensor) -> Array:
    return values.detach().cpu().numpy()


def tables_of(file: str, head: nn.Module) -> Tables:
    return {f"{file}.{name}": as_array(values) for name, values in head.state_dict().items()}


def restored(head: Head, file: str, tables: Tables) -> Head:
    head.load_state_dict(
        {name: torch.tensor(tables[f"{file}.{name}"]) for name in head.state_dict()}
    )
    return head


def save_tables(folder: Path, tables: Mapping[str, Array], files: Sequence[str] = ()) -> None:
    """In half precision, which halves what the repository holds. `files` are written even empty."""
    contents: dict[str, Tables] = {file: {} for file in files}
    for key, values in tables.items():
        file, _, name = key.partition(".")
        kind = np.int16 if np.asarray(values).dtype.kind == "i" else np.float16
        contents.setdefault(file, {})[name] = np.ascontiguousarray(values, kind)
    for file, halved in contents.items():
        write_atomically(folder / f"{file}.safetensors", safetensors.numpy.save(halved))


def copy_models(source: Path, out: Path) -> None:
    """Files that `out` already has are kept."""
    for path in [*source.glob("*.onnx"), *source.glob("**/*.safetensors")]:
        copy = out / path.relative_to(source)
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)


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
        opset_version=OPSET,
        dynamo=False,
    )
    head.train()
    model = onnx.load_from_string(exported.getvalue())
    # Prefixed, so that no inner name collides with one of the backbone's.
    model = compose.add_prefix(model, "head/", rename_inputs=False, rename_outputs=False)
    model.ir_version = IR_VERSION
    write_atomically(path, model.SerializeToString())
