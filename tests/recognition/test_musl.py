import numpy as np
from support import PROMPTS, labels

from aga_ros import Perceiver, Settings
from aga_ros.recognition import musl
from aga_ros.training.musl import Pairs, boost


def test_the_distance_counts_the_bits_that_differ():
    vectors = np.random.default_rng(0).normal(size=(2, 64))
    weights = {"musl.features": np.arange(64).reshape(2, 32), "musl.thresholds": np.zeros((2, 32))}
    differing = ((vectors[0] > 0) != (vectors[1] > 0)).reshape(2, 32).sum(axis=1)
    assert musl.distances(*musl.codes_of(weights, vectors)).tolist() == differing.tolist()


def test_boosting_finds_the_categories_that_share_their_telling_features():
    rng, names = np.random.default_rng(0), np.repeat(np.arange(10, 22), 20)
    is_telling = (names % 2 == 0)[:, None] == (np.arange(40) < 20)
    centres, noise = rng.normal(size=(22, 40))[names], rng.normal(size=(240, 40))
    vectors = np.where(is_telling, centres + 0.15 * noise, noise)
    pairs = Pairs.among(names, 100, rng)
    groups = pairs.grouping(boost(vectors, pairs, 2, 32), vectors)
    assert len(set(groups[::2])) == len(set(groups[1::2])) == 1 and groups[0] != groups[1]


def test_it_can_be_the_matcher(demo_gallery, networks, frames):
    perceiver = Perceiver(demo_gallery, Settings(matcher="musl"), networks=networks)
    assert labels(perceiver.detect(frames[20])) == sorted(PROMPTS)
