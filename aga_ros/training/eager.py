"""Runs an ONNX graph in torch: for training on a GPU, and as the benchmark's eager baseline."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor
from torch.nn import functional as F

from aga_ros.arrays import Array
from aga_ros.network.graphs import Graph


def _conv(x: Tensor, kernel: Tensor, shift: Tensor | None = None, **given: Any) -> Tensor:
    padding = given.get("pads", [0])[0]
    return F.conv2d(
        x,
        kernel,
        shift,
        given.get("strides", 1),
        padding,
        given.get("dilations", 1),
        given.get("group", 1),
    )


def _resize(x: Tensor, _roi: None, scales: Tensor, mode: bytes, **_: Any) -> Tensor:
    kind = "nearest" if mode == b"nearest" else "bilinear"
    return F.interpolate(x, scale_factor=scales.tolist()[2:], mode=kind)


def _slice(x: Tensor, start: Tensor, end: Tensor, axis: Tensor, _step: Tensor) -> Tensor:
    return x[(*[slice(None)] * int(axis), slice(int(start), int(end)))]


_OPERATORS: dict[str, Callable[..., Tensor]] = {
    "Abs": torch.abs,
    "Add": torch.add,
    "AveragePool": lambda x, kernel_shape, strides, pads=(0,), **_: F.avg_pool2d(
        x, kernel_shape, strides, pads[0]
    ),
    "BatchNormalization": lambda x, gain, shift, mean, variance, epsilon, **_: F.batch_norm(
        x, mean, variance, gain, shift, eps=epsilon
    ),
    "Cast": lambda x, to: x.half() if to == onnx.TensorProto.FLOAT16 else x.float(),
    "Clip": torch.clamp,
    "Concat": lambda *parts, axis: torch.cat(parts, axis),
    "Constant": lambda value: torch.tensor(numpy_helper.to_array(value)),
    "Conv": _conv,
    "Div": torch.div,
    "Erf": torch.erf,
    "Exp": torch.exp,
    "Flatten": lambda x, **_: x.flatten(1),
    "Gemm": lambda x, weight, bias, **_: F.linear(x, weight, bias),
    "GlobalAveragePool": lambda x: x.mean((2, 3), keepdim=True),
    "HardSigmoid": lambda x, **_: F.hardsigmoid(x),
    "Identity": lambda x: x,
    "MatMul": torch.matmul,
    "Mul": torch.mul,
    "Pow": torch.pow,
    "ReduceMean": lambda x, axes, keepdims=1: x.mean(axes, keepdim=bool(keepdims)),
    "ReduceSum": lambda x, axes, keepdims=1: x.sum(axes.tolist(), keepdim=bool(keepdims)),
    "Relu": F.relu,
    "Resize": _resize,
    "Sigmoid": torch.sigmoid,
    "Slice": _slice,
    "Sqrt": torch.sqrt,
    "Sub": torch.sub,
    "Tanh": torch.tanh,
    "Transpose": lambda x, perm: x.permute(perm),
}


class Eager:
    """On torch's default device."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self._graph = graph = model.graph
        self._constants = {
            x.name: torch.tensor(numpy_helper.to_array(x)) for x in graph.initializer
        }
        self._steps = [
            (
                partial(
                    _OPERATORS[node.op_type],
                    **{x.name: helper.get_attribute_value(x) for x in node.attribute},
                ),
                list(node.input),
                node.output[0],
            )
            for node in graph.node
        ]

    def __call__(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        values = {**self._constants, **{name: torch.as_tensor(x) for name, x in inputs.items()}}
        with torch.inference_mode():
            for operator, operands, output in self._steps:
                values[output] = operator(*map(values.get, operands))
        return {one.name: values[one.name].cpu().numpy() for one in self._graph.output}


@contextmanager
def eager_runners(
    graphs: Iterable[Graph], on_gpu: bool, threads: int
) -> Iterator[dict[str, Eager]]:
    torch.set_num_threads(threads)
    with torch.device("cuda" if on_gpu else "cpu"):
        yield {graph.name: Eager(graph.model) for graph in graphs}
