"""A click takes the whole object and nothing else."""

import cv2
import numpy as np
import pytest

from aga_ros import Camera, Frame
from aga_ros.io.pictures import read_depth, read_mask, read_picture
from aga_ros.records import Region
from aga_ros.training.simulation import hands


def clicked(perceiver, frame, point):
    return perceiver.enroll("thing", frame, point=point, dry_run=True).detection.region


def tabletop(data, number, has_depth):
    rgb = read_picture(data / f"tabletop/rgb/{number}.jpg")
    if not has_depth:
        return Frame(rgb)
    depth = read_depth(data / f"tabletop/depth/{number}.png")
    return Frame(rgb, depth=depth, camera=Camera.pinhole(612.9, 613.2, 322.5, 248.2))


@pytest.mark.parametrize("name", ["tomato6", "tomato7"])
def test_a_click_takes_a_ball_without_the_hand(perceiver, data, frames, name):
    """The ball is a real tomato that no network was trained on, and the hand is drawn."""
    rng, path = np.random.default_rng(0), data / f"eth80/{name}/090-000.jpg"
    ball = cv2.erode(read_mask(path.with_suffix(".mask.png")).view(np.uint8), np.ones((5, 5))) > 0
    for _ in range(4):
        x, y = rng.integers(100, 260, 2)
        rgb, held = frames[0].rgb.copy(), np.zeros((480, 640), bool)
        held[y : y + len(ball), x : x + len(ball)] = ball
        rgb[held] = read_picture(path)[ball]
        rgb, hand = hands.grip(rng, rgb, held)
        inner = cv2.erode((held & ~hand).view(np.uint8), np.ones((9, 9)))
        found = clicked(perceiver, Frame(rgb), rng.choice(np.argwhere(inner))[::-1])
        assert found.iou(Region.from_mask(held & ~hand)) > 0.85
        assert found.full()[hand].mean() < 0.1
