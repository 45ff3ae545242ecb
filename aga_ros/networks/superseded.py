"""What a `trained` folder of an earlier release holds that no longer fits."""

from __future__ import annotations

import hashlib
from pathlib import Path

from aga_ros.errors import ModelError
from aga_ros.paths import TRAINED_MODELS

# Such a folder began as a copy of the shipped one. A file that is still that copy is passed over.
_COPIES = {
    "finder.onnx": "6b350bb9d449b4bf",
    "cutter.onnx": "349e9db7ee93eeb8",
    "convnext/attributes.safetensors": "7a279535c96a97d4",
    "mobilenet/attributes.safetensors": "7f6b6fb1d392599c",
    "rankers/boxy.safetensors": "01816479d1770d70",
    "rankers/elongated.safetensors": "9635adc7b5232263",
    "rankers/shiny.safetensors": "26a670c2bede3328",
    "rankers/textured.safetensors": "7cc5252876a034ef",
}
_SUCCESSORS = {"finder": "proposal_head.onnx", "cutter": "mask_head.onnx"}


def is_superseded_copy(folder: Path, file: str) -> bool:
    return file in _COPIES and _digest(folder / file) == _COPIES[file]


def require_current_heads(folder: Path) -> None:
    """Refuses a folder whose user trained a head that has been replaced, and not its successor."""
    for stage, successor in _SUCCESSORS.items():
        is_custom = _digest(folder / f"{stage}.onnx") not in ("", _COPIES[f"{stage}.onnx"])
        if is_custom and _digest(folder / successor) in ("", _digest(TRAINED_MODELS / successor)):
            raise ModelError(
                f"{folder / stage}.onnx was trained for an earlier search",
                f"run `aga train {stage} score --out {folder}`, or move that "
                "file away to use the shipped one",
            )


def require_fitting_conditions(folder: Path, backbone: str) -> None:
    """Refuses a folder whose features are the user's own, unless it has their synthesizer too."""
    if (folder / backbone / "conditions.safetensors").is_file():
        return
    basis = f"{backbone}/basis.safetensors"
    if _digest(folder / basis) not in ("", _digest(TRAINED_MODELS / basis)):
        raise ModelError(
            f"{folder / basis} was trained before harsh conditions were synthesized",
            f"run `aga train conditions score --backbone {backbone} --out {folder}`",
        )


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16] if path.is_file() else ""
