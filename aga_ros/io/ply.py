"""Point clouds as PLY files."""

from __future__ import annotations

import numpy as np

from aga_ros.arrays import Array

_PROPERTIES = [
    *(f"float {name}" for name in "xyz"),
    *(f"uchar {name}" for name in ("red", "green", "blue")),
]


def encode_ply(points: Array, colours: Array) -> bytes:
    lines = ["ply", "format binary_little_endian 1.0", f"element vertex {len(points)}"]
    lines += [*(f"property {entry}" for entry in _PROPERTIES), "end_header", ""]
    rows = np.hstack([np.ascontiguousarray(points, "<f4").view(np.uint8), colours.astype(np.uint8)])
    return "\n".join(lines).encode() + rows.tobytes()
