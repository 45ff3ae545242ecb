"""The networks as ONNX graphs, and the runtimes that run them."""
