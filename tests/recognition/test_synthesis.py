import numpy as np
import pytest
from support import PROMPTS, true_box

from aga_ros import Frame
from aga_ros.imaging import resized, sampled
from aga_ros.recognition.embedding import describe
from aga_ros.recognition.regressors import regress
from aga_ros.recognition.synthesis import change, synthesize, with_unseen_views
from aga_ros.records import Region


@pytest.fixture
def masks(perceiver, frames):
    found = perceiver.detect(Frame(frames[0].rgb), boxes=[true_box(name) for name in PROMPTS])
    assert len(found) == len(PROMPTS)
    return [detection.mask for detection in found]


def features_of(networks, rgb, masks):
    return describe(networks, np.ascontiguousarray(rgb), [Region.from_mask(mask) for mask in masks])


def test_synthesis_moves_features_the_way_that_range_and_roll_really_do(networks, frames, masks):
    rgb = frames[0].rgb
    source = features_of(networks, rgb, masks)
    far = features_of(
        networks, resized(rgb, (200, 150)), [sampled(mask, (200, 150)) for mask in masks]
    )
    turned = features_of(networks, np.rot90(rgb), [np.rot90(mask) for mask in masks])
    changes = np.array([change(range=np.log(640 / 200)), change(roll=90), change()])
    made = synthesize(networks.weights, source, changes)
    for place, real in enumerate([far, turned]):
        assert np.sum((made[:, place] - made[:, 2]) * (real - source), axis=1).min() > 0
    reached = regress(networks.weights, made[:, 0]).range - regress(networks.weights, source).range
    assert reached.mean() == pytest.approx(np.log(640 / 200), abs=0.35)


def test_synthesis_is_on_by_default(networks, frames, masks):
    source = features_of(networks, frames[0].rgb, masks)
    views = with_unseen_views(networks.weights, source)
    assert views.shape[1] > 10 and np.array_equal(views[:, 0], source)
    assert len(np.unique(views[0], axis=0)) == views.shape[1]
