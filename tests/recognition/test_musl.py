import numpy as np
import pytest
from support import PROMPTS, labels

from aga_ros import Perceiver, Settings
from aga_ros.recognition import musl
from aga_ros.training.musl import Pairs, boost


def test_the_distance_counts_the_bits_that_differ():
    vectors = np.random.default_rng(0).normal(size=(2, 64))
    weights = {"musl.features": np.arange(64).reshape(2, 32), "musl.thresholds": np.zeros((2, 32))}
    differing = ((vectors[0] > 0) != (vectors[1] > 0)).reshape(2, 32).sum(axis=1)
    assert musl.distances(*musl.codes_of(weights, vectors)).tolist() == differing.tolist()


@pytest.mark.parametrize("seed", range(4))
def test_boosting_recovers_planted_groups_that_share_their_telling_features(seed):
    rng, names = np.random.default_rng(seed), np.repeat(np.arange(20), 15)
    is_telling = (names % 4)[:, None] == np.arange(64) % 4
    centres, noise = rng.normal(size=(20, 64))[names], rng.normal(size=(300, 64))
    vectors = np.where(is_telling, centres + 0.5 * noise, noise)
    pairs = Pairs.among(names + 1, 200, rng)
    groups = pairs.grouping(boost(vectors, pairs, 4, 64), vectors).reshape(5, 4)
    assert (groups == groups[0]).all() and len(set(groups[0])) == 4


def test_it_can_be_the_matcher(demo_gallery, networks, frames):
    perceiver = Perceiver(demo_gallery, Settings(matcher="musl"), networks=networks)
    assert labels(perceiver.detect(frames[20])) == sorted(PROMPTS)
