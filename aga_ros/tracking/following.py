"""Finds an object near where it is expected, by its appearance.

One pass of the mask decoder, prompted with the track's filter, gives the object's mask and the
dense features that say whether it is still the same object. Only if that fails is a wider window
searched for it.
"""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.attention.config import CONFIG as SEARCH
from aga_ros.attention.mask_decoding import DecodedMask, Prompt, decode_masks
from aga_ros.camera.picture import Picture
from aga_ros.imaging import box_ious
from aga_ros.networks.runtime import Networks
from aga_ros.tracking.appearance import NEAR_WINDOW, WIDE_WINDOW, Appearance, window_around
from aga_ros.tracking.config import CONFIG


def follow(
    networks: Networks, picture: Picture, appearance: Appearance, expected: Array, is_near: bool
) -> DecodedMask | None:
    """Returns the object's mask around the box with these corners, or None if it is gone.

    If the object `is_near` that box for certain, the box itself is tried first.
    """
    prompt: Prompt | None = Prompt(expected, None, appearance.filter)
    near = decoded(networks, picture, appearance, prompt) if prompt and is_near else None
    if near and box_ious(near.region.box.corners[None], expected[None])[0, 0] > 0.5:
        return near
    prompt = located(networks, picture, appearance, expected, side=WIDE_WINDOW)
    return (prompt and decoded(networks, picture, appearance, prompt)) or near


def decoded(
    networks: Networks,
    picture: Picture,
    appearance: Appearance,
    prompt: Prompt,
    min_heat: float = CONFIG.min_heat,
) -> DecodedMask | None:
    """Returns the prompt's mask, if it is a good one and looks like the object."""
    (mask,) = decode_masks(networks.mask_decoder, picture, [prompt])
    if not mask or mask.evidence.quality < SEARCH.min_quality or mask.region.area < SEARCH.min_area:
        return None
    return mask if appearance.heat(mask.evidence) >= min_heat else None


def located(
    networks: Networks,
    picture: Picture,
    appearance: Appearance,
    expected: Array,
    cut_sides: Sequence[bool] = (False,) * 4,
    side: int = NEAR_WINDOW,
) -> Prompt | None:
    """Returns a box on the filter's strongest response near the expected one.

    On the `cut_sides`, where the picture's edge had cut the object, the box may grow freely.
    """
    size, middle = expected[2:] - expected[:2], (expected[:2] + expected[2:]) / 2
    cells = window_around(networks, picture, expected, side)
    heat = (cells.features @ appearance.filter).clip(0, 1)
    across, down = np.maximum(size / cells.step / 5, 0.5)
    smooth = cv2.GaussianBlur(heat.reshape(cells.shape), (0, 0), across, sigmaY=down).ravel()
    distances = np.linalg.norm(cells.points - middle, axis=1) / size.max()
    centre = cells.points[np.argmax(smooth * np.exp(-0.3 * distances**2))]
    for _ in range(2):  # mean shift
        is_near = np.all(np.abs(cells.points - centre) <= 0.6 * size + cells.step / 2, axis=1)
        weights = is_near * np.maximum(heat - 0.75 * CONFIG.min_heat, 0)
        if not weights.any():
            return None
        centre = weights @ cells.points / weights.sum()
    # The box is halfway between the expected size and what the warm cells propose.
    box = np.concatenate([centre - size / 2, centre + size / 2])
    votes = weights * (cells.scores**2 + 1e-9)
    fitting = votes * (box_ious(box[None], cells.corners)[0] + 1e-6)
    corners = (box + fitting @ cells.corners / fitting.sum()) / 2
    whole = votes @ cells.corners / votes.sum()
    corners = np.where(((whole - corners) * [-1, -1, 1, 1] > 0) & cut_sides, whole, corners)
    return Prompt(corners, cells.points[np.argmax(weights * smooth)], appearance.filter)
