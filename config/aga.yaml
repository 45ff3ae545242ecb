# Every setting, at its default. Pass a copy as `settings:=FILE` or `--settings FILE`.

# auto, onnxruntime (CPU) or tensorrt (GPU). Only auto falls back to the CPU.
runtime: auto
# A folder filled by `aga models fetch --models DIR`. Empty means the user's cache folder.
models: ""
# What describes objects: mobilenet, or convnext, which is ten times slower and meant for a GPU.
backbone: mobilenet
# What the search looks with: student, or teacher, which adds DINOv2 and is meant for a GPU.
search_features: student
# A folder that `aga train` wrote. Empty means the models that come with aga_ros.
trained: ""
# Of TensorRT's engines: fp16, with the sensitive layers in FP32, or fp32 throughout.
precision: fp16
# cosine, or musl, which compares short binary codes and is less accurate.
matcher: cosine
# CPU threads for the networks and the stereo matcher.
threads: 2
# The most frames a second that the node processes. 0 means as many as it can.
max_rate: 0.0
# An object is named when its score reaches this. Raise it for fewer wrong names.
threshold: 0.5
# The working range in metres. An object outside it has no depth or position.
min_depth: 0.2
max_depth: 10.0
# Also report objects that are not enrolled, without a label.
discover: true
