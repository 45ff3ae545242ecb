import numpy as np
import pytest

from aga_ros.recognition.score import CUES, MATCH_CUES, log_odds


@pytest.mark.parametrize("names", [MATCH_CUES, CUES], ids=["matched", "verified"])
def test_a_mask_scores_the_same_alone_as_among_other_masks_and_objects(networks, names):
    cues = np.random.default_rng(0).uniform(0.1, 1, (3, 4, len(names))).astype(np.float32)
    alone = [[log_odds(networks.weights, row) for row in mask] for mask in cues]
    assert log_odds(networks.weights, cues) == pytest.approx(np.array(alone), abs=1e-4)
