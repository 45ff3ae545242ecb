import numpy as np
from onnx import numpy_helper
from support import PROMPTS, box_region

from aga_ros import Settings
from aga_ros.imaging import unit
from aga_ros.networks import dino
from aga_ros.networks.backends.int8 import in_int8
from aga_ros.networks.backends.onnx_runtime import OnnxRunner
from aga_ros.networks.manifest import Manifest
from aga_ros.networks.tasks import GraphEmbedder
from aga_ros.recognition.embedding import masked_crop


def test_dinov2_in_int8_is_near_fp32_and_cannot_overflow(networks, frames):
    model = dino.graph(Manifest(Settings()), "shape_embedder").model
    crops = [masked_crop(frames[0].rgb, box_region(box)) for box in PROMPTS.values()]
    exact = unit(GraphEmbedder(OnnxRunner(model, 1))(crops))
    assert np.sum(unit(networks.shape_embedder(crops).features) * exact, axis=1).min() > 0.995

    weights = map(numpy_helper.to_array, in_int8(model, exact=4, is_fine=True).graph.initializer)
    kernels = [kernel.astype(int) for kernel in weights if kernel.dtype == np.int8]
    assert len(kernels) == 11 * 4
    assert all(255 * np.abs(kernel[::2] + kernel[1::2]).max() < 2**15 for kernel in kernels)
