# Every setting, at its default. Pass a copy as `settings:=FILE` or `--settings FILE`.

# auto, onnxruntime (CPU) or tensorrt (GPU). Only auto falls back to the CPU.
runtime: auto
# A folder filled by `aga models fetch --models DIR`. Empty means the user's cache folder.
models: ""
# What describes objects: mobilenet, or convnext, which is ten times slower and meant for a GPU.
backbone: mobilenet
# A folder that `aga train` wrote. Empty means the models that come with aga_ros.
trained: ""
# CPU threads for the networks.
threads: 2
# An object is named when its score reaches this. Raise it for fewer wrong names.
threshold: 0.5
# The working range in metres. An object outside it has no depth or position.
min_depth: 0.2
max_depth: 10.0
# Also report objects that are not enrolled, without a label.
discover: true
