import numpy as np
from support import PROMPTS

from aga_ros.imaging import resized, sampled
from aga_ros.recognition.features import describe
from aga_ros.recognition.synthesis import synthesize
from aga_ros.records import Region


def test_a_synthetic_far_view_is_nearer_to_the_real_one_than_its_source(taught, networks, frames):
    gains, rgb = [], frames[0].rgb
    for found in taught.detect(frames[0], boxes=list(PROMPTS.values())):
        (near,) = describe(networks, rgb, [found.region])
        (far,) = describe(
            networks, resized(rgb, (200, 150)), [Region.from_mask(sampled(found.mask, (200, 150)))]
        )
        farther, nearer = synthesize(
            networks.tables, near, np.array([[0, 0, 0, 1.16], [0, 0, 0, -1.16]])
        )
        gains.append([(farther - near) @ far, (farther - nearer) @ far])
    assert np.all(np.mean(gains, axis=0) > 0)
