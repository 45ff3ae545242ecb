"""Draws a hand that grips an object, so that masks learn to leave hands out."""

from __future__ import annotations

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.training.simulation import textures

_SKIN_TONES = np.array([[245, 205, 180], [215, 160, 130], [170, 115, 85], [95, 62, 45]], float)


def grip(rng: np.random.Generator, rgb: Array, held: Array) -> tuple[Array, Array]:
    """The picture with a hand on the object that the mask `held` marks, and the hand's pixels."""
    rows, columns = np.nonzero(held)
    angle = rng.normal(np.pi / 2, 1.3)
    outward = np.array([np.cos(angle), np.sin(angle)])
    sideways = np.array([-outward[1], outward[0]])
    pixels = np.stack([columns, rows], axis=1)
    centre = pixels.mean(axis=0)
    edge = centre + outward * np.percentile((pixels - centre) @ outward, 95)
    finger = max(np.sqrt(len(pixels)) * rng.uniform(0.12, 0.25), 4)

    palm = edge + outward * finger * 2
    behind = [(palm, palm + (outward + sideways * rng.normal(0, 0.3)) * finger * 30, finger * 3.2)]
    behind.append((edge + outward * finger, palm, finger * 4.4))
    in_front = []
    for place in rng.choice(5, rng.integers(1, 5), replace=False) - 2:
        knuckle = edge + outward * finger + sideways * place * finger * 1.05
        tip = knuckle - (outward + sideways * rng.normal(0, 0.15)) * finger * rng.uniform(1.5, 3.2)
        in_front.append((knuckle, tip, finger))

    tone = rng.uniform(0, 3)
    skin = np.array([np.interp(tone, range(4), channel) for channel in _SKIN_TONES.T])
    mottle = cv2.resize(textures.noise(rng, 48, 48), held.shape[::-1])
    picture, hand = rgb.copy(), np.zeros(held.shape, bool)
    for number, (start, end, width) in enumerate(behind + in_front):
        limb = np.zeros(held.shape, np.uint8)
        cv2.line(limb, start.astype(int).tolist(), end.astype(int).tolist(), (1,), int(width))
        shown = (limb > 0) & ~held if number < len(behind) else limb > 0
        inward = np.minimum(cv2.distanceTransform(limb, cv2.DIST_L2, 3)[shown] / width * 2, 1)
        shade = 0.6 + 0.35 * np.sqrt(inward * (2 - inward)) + 0.03 * mottle[shown]
        picture[shown] = np.clip(skin * shade[:, None], 0, 255)
        hand |= shown
    return picture, hand
