import numpy as np
from support import PROMPTS, true_box

from aga_ros import Frame
from aga_ros.imaging import resized, sampled
from aga_ros.recognition.features import describe
from aga_ros.recognition.synthesis import synthesize
from aga_ros.records import Region


def test_synthesis_moves_features_the_way_that_range_really_does(eye, networks, frames):
    rgb, gains = frames[0].rgb, []
    for found in eye.detect(Frame(rgb), boxes=[true_box(name) for name in PROMPTS]):
        (near,) = describe(networks, rgb, [found.region])
        small = Region.from_mask(sampled(found.mask, (200, 150)))
        (far,) = describe(networks, resized(rgb, (200, 150)), [small])
        changes = np.array([[0, 0, 0, 1], [0, 0, 0, -1]]) * np.log(640 / 200)
        farther, nearer = synthesize(networks.tables, near, changes)
        gains.append((farther - nearer) @ (far - near))
    assert len(gains) == len(PROMPTS) and min(gains) > 0
