"""Runs torch networks where a graph would run: for training, and as the benchmark's baseline."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from aga_ros.arrays import Array
from aga_ros.networks import dino
from aga_ros.networks.backends.batches import run_in_batches
from aga_ros.networks.backends.onnx_runtime import CPU_BATCH, OnnxRunner
from aga_ros.networks.manifest import Manifest
from aga_ros.networks.tasks import PER_FRAME_TASKS, GraphEmbedder
from aga_ros.networks.weights import embedder_weights
from aga_ros.settings import Settings
from aga_ros.training.architectures import DinoEmbedder, MaskedEmbedder, Stages, WithHeads
from aga_ros.training.backbones import BACKBONES, with_weights
from aga_ros.training.heads import HEADS, AngleHead, DenseHead

_GPU_BATCH = 32


class TorchRunner:
    """Runs a network on torch's default device, with its inputs in the order of its arguments."""

    def __init__(self, network: nn.Module, outputs: Sequence[str], batch_size: int = 0) -> None:
        self._network, self._outputs = network.eval(), outputs
        self._batch_size = batch_size or (CPU_BATCH if _is_on_cpu() else _GPU_BATCH)

    def __call__(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        return run_in_batches(self._run_batch, inputs, self._batch_size)

    def _run_batch(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        with torch.inference_mode():
            results = self._network(*map(torch.as_tensor, inputs.values()))
        results = [results] if isinstance(results, Tensor) else results
        return {name: values.float().cpu().numpy() for name, values in zip(self._outputs, results)}


def embedder_for(settings: Settings, weights: Mapping[str, Array]) -> GraphEmbedder:
    """Returns the embedder with these blend weights and gates, on torch's default device.

    On a CPU it is the exported graph, which ONNX Runtime runs several times faster than torch.
    """
    if _is_on_cpu():
        graph = Manifest(settings).graph("embedder", embedder_weights(weights))
        return GraphEmbedder(OnnxRunner(graph.model, torch.get_num_threads()))
    return GraphEmbedder(torch_embedder(settings, weights))


def torch_embedder(settings: Settings, weights: Mapping[str, Array]) -> TorchRunner:
    published = Manifest(settings).published_weights("embedder")
    network = MaskedEmbedder(BACKBONES[settings.backbone]())
    with_weights(network, {**published, **embedder_weights(weights)})
    return TorchRunner(network, network.OUTPUTS)


def torch_shape_embedder(settings: Settings) -> TorchRunner:
    published = Manifest(settings).published_weights("shape_embedder")
    weights = dino.timm_weights(published, dino.SIZES["shape_embedder"])
    return TorchRunner(with_weights(DinoEmbedder(), weights), DinoEmbedder.OUTPUTS, 1)


@contextmanager
def eager_networks(
    settings: Settings, weights: Mapping[str, Array], on_gpu: bool
) -> Iterator[dict[str, Any]]:
    """Yields each per-frame task in eager PyTorch, to be timed: the heads' weights are random."""
    torch.set_num_threads(settings.threads)
    with torch.device("cuda" if on_gpu else "cpu"):
        stages = with_weights(Stages(), Manifest(settings).published_weights("proposal_network"))
        runners = {
            "embedder": torch_embedder(settings, weights),
            "shape_embedder": torch_shape_embedder(settings),
        }
        for name, head in HEADS.items():
            if task := PER_FRAME_TASKS.get(name):
                heads = [head()] if head is AngleHead else [DenseHead(), head()]
                network = WithHeads(stages, heads, list(task.INPUTS), task.OUTPUTS)
                runners[name] = TorchRunner(network, task.OUTPUTS)
        yield {name: task(runners[name]) for name, task in PER_FRAME_TASKS.items()}


def _is_on_cpu() -> bool:
    return torch.get_default_device().type == "cpu"
