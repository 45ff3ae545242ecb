"""What runs an ONNX graph: ONNX Runtime on the CPU, or TensorRT on a GPU."""
