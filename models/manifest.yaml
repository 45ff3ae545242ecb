# The model that does each task. A `trained` folder may hold a manifest.yaml of its own, with only
# the entries that it replaces. README.md gives each task's inputs and outputs.
#
#   graph      An ONNX file in the `trained` folder, or else in this one
#   published  The weights that fill the graph's inputs of the same names, if it is weightless
#   heads      ONNX files, found as the graph is. Each takes the outputs of what comes before it

networks:
  proposal_network:
    graph: graphs/mobilenet_stages.onnx
    published: mobilenet
    heads: [dense_features.onnx, proposal_head.onnx]
  mask_decoder:
    graph: graphs/mobilenet_stages.onnx
    published: mobilenet
    heads: [dense_features.onnx, mask_head.onnx]
  viewpoint_head: {graph: graphs/mobilenet_stages.onnx, published: mobilenet, heads: [poser.onnx]}
  # For verification.
  shape_embedder: {graph: graphs/dinov2_embedder.onnx, published: dinov2}
  # With `search_features: teacher`.
  teacher: {graph: graphs/dinov2_patches.onnx, published: dinov2}
  # For teaching.
  segmenter_encoder: {graph: graphs/sam_encoder.onnx, published: sam}
  segmenter_decoder: {graph: graphs/sam_decoder.onnx, published: sam}
  # For phrases and descriptions.
  describer: {graph: graphs/siglip_describer.onnx, published: siglip}
  # Also filled from rankers/ATTRIBUTE.safetensors.
  ranker: {graph: graphs/mobilenet_ranker.onnx, published: mobilenet}

# By the `backbone` setting. Each is also filled from the folder of its name.
embedders:
  mobilenet: {graph: graphs/mobilenet_embedder.onnx, published: mobilenet}
  convnext: {graph: graphs/convnext_embedder.onnx, published: convnext}

# For `aga eval`.
baselines:
  plain_mobilenet: {graph: graphs/mobilenet_pooled.onnx, published: mobilenet}
  dinov2: {graph: graphs/dinov2_pooled.onnx, published: dinov2}

# The model.safetensors of a repository on Hugging Face.
published:
  mobilenet:
    repo: timm/mobilenetv3_large_100.ra_in1k
    revision: 96f46a1c52932f27492dff66c72378eb99b443a7
    sha256: f425af34cc1cead2b5d6211f789a1f30b94835dc32f9c0fcc5a916e4fd2dde85
    megabytes: 22
  convnext:
    repo: timm/convnext_tiny.fb_in22k
    revision: 342f2588bb2ea79d793d0712c9be16ec6ae0149a
    sha256: 2b40f8d53b566a8c08c0c75f93ff5ac6fa33bd213afb27ee40766af7ffe5943b
    megabytes: 179
  dinov2:
    repo: facebook/dinov2-small
    revision: ed25f3a31f01632728cabb09d1542f84ab7b0056
    sha256: ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1
    megabytes: 88
  sam:
    repo: facebook/sam2.1-hiera-tiny
    revision: de431c4043854a71d8101e17995dfe596bf101a5
    sha256: 48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7
    megabytes: 156
  siglip:
    repo: google/siglip-base-patch16-224
    revision: 7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed
    sha256: 2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8
    megabytes: 813
