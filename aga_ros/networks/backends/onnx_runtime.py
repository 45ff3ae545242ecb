"""Runs a graph on the CPU."""

from __future__ import annotations

from collections.abc import Mapping

import onnx
import onnxruntime

from aga_ros.arrays import Array
from aga_ros.errors import ModelError
from aga_ros.networks.backends.batches import run_in_batches

# More crops leave the cache, and a session keeps the memory of its largest batch.
CPU_BATCH = 4


class OnnxRunner:
    def __init__(self, model: onnx.ModelProto, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Idle threads that spin would take a core from the stereo matcher and from the robot.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # A memory plan is kept for each input shape, and batch sizes change with every frame.
        options.enable_mem_pattern = False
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
        self._outputs = [output.name for output in self._session.get_outputs()]

    def __call__(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        return run_in_batches(self._run_batch, inputs, CPU_BATCH)

    def _run_batch(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        return dict(zip(self._outputs, self._session.run(self._outputs, inputs)))
