"""Runs a graph on the CPU."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import partial

import onnx

from aga_ros.arrays import Array
from aga_ros.errors import ModelError
from aga_ros.networks.backends.batches import Runner, run_in_batches
from aga_ros.networks.backends.int8 import in_int8
from aga_ros.networks.graphs import Graph
from aga_ros.networks.threads import Workers

# More crops leave the cache, and raise the peak memory.
CPU_BATCH = 4
_IN_INT8: dict[str, Callable[[onnx.ModelProto], onnx.ModelProto]] = {
    "describer": in_int8,
    # DINOv2's first block would add almost as much error as the other eleven together.
    "shape_embedder": partial(in_int8, exact=4, is_fine=True),
}
_CROP_PIXELS = 256**2  # up to which threads that share a layer only wait for each other


class OnnxRunner:
    def __init__(self, model: onnx.ModelProto, threads: int) -> None:
        # Imported only now, since that can abort the process, and `aga doctor` must get to say so.
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Idle threads that spin would take a core from the stereo matcher and from the robot.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # A memory plan is kept for each input shape, and batch sizes change with every frame.
        options.enable_mem_pattern = False
        # Each session's arena would keep its own peak, while the C heap is shared by all networks.
        options.enable_cpu_mem_arena = False
        onnxruntime.disable_telemetry_events()
        try:
            self._session = onnxruntime.InferenceSession(
                model.SerializeToString(), options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # its errors have no base class of their own
            cause = " ".join(str(error).split())
            raise ModelError(
                f"ONNX Runtime cannot load a model of the manifest: {cause}"
            ) from error
        self._session._model_bytes = None  # a second copy of the weights, kept only for fallbacks
        self._outputs = [output.name for output in self._session.get_outputs()]
        rows = self._session.get_inputs()[0].shape[0]
        self.batch_size = rows if isinstance(rows, int) else CPU_BATCH

    def __call__(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        return run_in_batches(self._run_batch, inputs, self.batch_size)

    def _run_batch(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        return dict(zip(self._outputs, self._session.run(self._outputs, inputs)))


class CropRunner:
    """Gives each thread its own batches of crops. All threads share the layers of a picture."""

    def __init__(self, graph: Graph, threads: int) -> None:
        self._one_thread, self._workers = OnnxRunner(graph.model, 1), Workers(threads)
        takes_pictures = not _is_crop(graph.shapes["image"].most)
        self._all_threads = OnnxRunner(graph.model, threads) if takes_pictures else None

    def __call__(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        if self._all_threads and not _is_crop(inputs["image"].shape):
            return self._all_threads(inputs)
        return run_in_batches(
            self._one_thread, inputs, self._one_thread.batch_size, self._workers.map
        )


def cpu_runner(graph: Graph, threads: int) -> Runner:
    if graph.name in _IN_INT8:
        graph = graph._replace(model=_IN_INT8[graph.name](graph.model))
    if threads > 1 and "image" in graph.shapes and _is_crop(graph.shapes["image"].least):
        return CropRunner(graph, threads)
    return OnnxRunner(graph.model, threads)


def _is_crop(shape: tuple[int, ...]) -> bool:
    return math.prod(shape[2:]) <= _CROP_PIXELS
