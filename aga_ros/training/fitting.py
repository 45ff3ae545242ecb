"""The optimisation loop, and the way from torch's parameters to the files of `models/`."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Dict, TypeVar

import numpy as np
import safetensors.numpy
import torch
from torch import Tensor, nn
from tqdm import tqdm

from aga_ros.arrays import Array
from aga_ros.imaging import network_input
from aga_ros.networks.backends.onnx_runtime import OnnxRunner
from aga_ros.networks.graphs import with_outputs
from aga_ros.networks.manifest import MANIFEST, Manifest
from aga_ros.paths import write_atomically
from aga_ros.settings import Settings
from aga_ros.training.architectures import inputs_of
from aga_ros.training.heads import HEADS

Head = TypeVar("Head", bound=nn.Module)
Weights = Dict[str, Array]  # by "file.name"


class FrozenBackbone:
    """Gives, by name, the feature maps on which a model's last head is trained.

    They come from the exported graph, which ONNX Runtime runs several times faster than torch.
    """

    def __init__(self, settings: Settings, name: str) -> None:
        model = Manifest(settings).model_before_last_head(name)
        model = with_outputs(model, inputs_of(HEADS[name]()))
        self._runner = OnnxRunner(model, torch.get_num_threads())

    def __call__(self, images: Array) -> dict[str, Tensor]:
        maps = self._runner({"image": network_input(images)})
        return {name: feature_map(values) for name, values in maps.items()}


def low_precision() -> torch.autocast:
    """Convolutions in BF16, where the processor has it."""
    device = torch.get_default_device().type
    has_it = device != "cpu" or "avx512_bf16" in Path("/proc/cpuinfo").read_text()
    return torch.autocast(device, torch.bfloat16, enabled=has_it)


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
        torch.autograd.backward(torch.stack(list(parts.values())).sum())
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


def named_weights(file: str, head: nn.Module) -> Weights:
    return {f"{file}.{name}": as_array(values) for name, values in head.state_dict().items()}


def restored(head: Head, file: str, weights: Weights) -> Head:
    head.load_state_dict(
        {name: torch.tensor(weights[f"{file}.{name}"]) for name in head.state_dict()}
    )
    return head


def save_weights(folder: Path, weights: Mapping[str, Array], files: Sequence[str] = ()) -> None:
    """In half precision, which halves what the repository holds. `files` are written even empty."""
    contents: dict[str, Weights] = {file: {} for file in files}
    for key, values in weights.items():
        file, _, name = key.partition(".")
        kind = np.int16 if np.asarray(values).dtype.kind == "i" else np.float16
        contents.setdefault(file, {})[name] = np.ascontiguousarray(values, kind)
    for file, halved in contents.items():
        write_atomically(folder / f"{file}.safetensors", safetensors.numpy.save(halved))


def copy_models(source: Path, out: Path) -> None:
    """Files that `out` already has are kept."""
    patterns = MANIFEST, "*.onnx", "*.safetensors"
    for path in [path for pattern in patterns for path in source.rglob(pattern)]:
        copy = out / path.relative_to(source)
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
