"""Trains the small network that rates how an overlaid taught view differs from what is seen."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from aga_ros.recognition.differences import PLACE_CUES, SHARPNESS, Overlay
from aga_ros.training.data.score_cases import Trial
from aga_ros.training.fitting import Weights, named_weights, optimise

STEPS = 3000
_KINDS, _HIDDEN, _BATCH = 6, 32, 24


def examples(trials: Iterable[Trial]) -> list[tuple[Overlay, bool]]:
    """Returns each overlay once, with whether it is of the right object."""
    found = {}
    for trial in trials:
        for case in trial.cases:
            for rival in case.examination.hypotheses if case.examination else ():
                is_right = rival.object_id == case.name
                # A solid that has turned would teach it to overlook differences.
                is_flat = rival.cues["view_printedness"] > 0.5 or trial.kind == "recoloured"
                # A mask of no object may be a part of the right one, which does not differ.
                if rival.overlay and case.name and (is_flat or not is_right):
                    found[id(rival.overlay)] = rival.overlay, is_right
    return list(found.values())


def fit(pairs: Sequence[tuple[Overlay, bool]]) -> Weights:
    """`differences.agreement` mirrors it in NumPy."""
    rng, sizes = (
        np.random.default_rng(0),
        ((PLACE_CUES, _HIDDEN), (_HIDDEN, _KINDS), (2 * _KINDS, 1)),
    )
    net = nn.ModuleDict(dict(zip(("place", "kinds", "agreement"), (nn.Linear(*n) for n in sizes))))

    def losses() -> dict[str, Tensor]:
        batch = [pairs[row] for row in rng.integers(len(pairs), size=_BATCH)]
        rows, columns = np.max([laid.shared.shape for laid, _ in batch], axis=0)
        cues = np.zeros((_BATCH, rows, columns, PLACE_CUES + 1), np.float32)
        for padded, (laid, _) in zip(cues, batch):
            padded[: len(laid.shared), : laid.shared.shape[1]] = np.dstack([laid.cues, laid.shared])
        places, shared = torch.tensor(cues[..., :-1]), torch.tensor(cues[..., -1:])
        kinds = net["kinds"](net["place"](places).relu()).tanh() * shared
        kinds = F.avg_pool2d(kinds.permute(0, 3, 1, 2), 3, 1, 1).flatten(2)
        shares = F.normalize(shared.flatten(1), p=1)[..., None]
        worst = ((SHARPNESS * kinds).exp() @ shares).log() / SHARPNESS
        logits = net["agreement"](torch.cat([kinds @ shares, worst], 1)[..., 0])[:, 0]
        truths = torch.tensor([float(is_right) for _, is_right in batch])
        return {"agreement": F.binary_cross_entropy_with_logits(logits, truths)}

    optimise("agreement", net.parameters(), losses, STEPS, 2e-2, decay=0.01)
    return named_weights("score", net)
