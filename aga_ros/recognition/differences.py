"""Lays a taught view over what is seen, and says place by place how the two differ."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.imaging import is_grey
from aga_ros.recognition.correspondences import CloseUp, Correspondences
from aga_ros.recognition.embedding import layer

PLACE_CUES = 24
PLACE = 8  # pixels along each side
SHARPNESS = 4.0  # of the soft maximum over the places
_LIGHT_AND_CHROMA = np.array([[1 / 3] * 3, [0.7, -0.7, 0], [0.4, 0.4, -0.8]], np.float32)
_LOG = np.log(np.arange(256, dtype=np.float32) + 12)  # the offset quietens the noise of black
_FLAT = 0.03  # the contrast, in the log, below which there is only noise


class Overlay(NamedTuple):
    """Each is (rows, columns, ...) over the seen close-up's places.

    `shared` is how much of each place both show. `taught` and `seen` are their looks in one light.
    """

    cues: Array
    shared: Array
    taught: Array
    seen: Array


def overlay(taught: CloseUp, seen: CloseUp, found: Correspondences) -> Overlay | None:
    """Lays a packed close-up over a seen one. Returns None if the two share too little."""
    taught = taught._replace(rgb=taught.unpacked_rgb(), mask=taught.unpacked_mask())
    laid, is_shared, drift = _laid(taught, seen, found.homography)
    grid = tuple(max(side // PLACE, 1) for side in seen.mask.shape[::-1])

    def pooled(values: Array) -> Array:
        return cv2.resize(values, grid, interpolation=cv2.INTER_AREA)

    weights = is_shared.astype(np.float32)
    shared = pooled(weights)
    if np.sum(shared > 0.5) < 12:
        return None

    @lru_cache(maxsize=None)
    def cover(spread: float) -> Array:
        return cv2.GaussianBlur(shared, (0, 0), spread) + 1e-4

    def around(sums: Array, spread: float) -> Array:
        """Returns the local mean over what is shared, from values that were weighted and pooled."""
        return cv2.GaussianBlur(sums, (0, 0), spread) / cover(spread)

    def spread_out(values: Array) -> Array:
        return cv2.resize(values, seen.mask.shape[::-1])

    pair = [laid, seen.rgb]
    if is_grey(taught.rgb) or is_grey(seen.rgb):
        pair = [np.dstack([cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)] * 3) for rgb in pair]
    logs = [cv2.split(cv2.transform(cv2.LUT(rgb, _LOG), _LIGHT_AND_CHROMA)) for rgb in pair]
    lights = [light for light, *_ in logs]
    light_sums = [pooled(light * weights) for light in lights]
    chromas = [np.dstack([around(pooled(x * weights), 0.4) for x in axes]) for _, *axes in logs]
    cues = []
    for fine, coarse in ((0.8, 0.35), (2.0, 1.3)):
        first, second = (
            cv2.GaussianBlur(light - spread_out(around(sums, coarse)), (0, 0), fine) * weights
            for light, sums in zip(lights, light_sums)
        )
        ours, theirs, both = (
            around(pooled(a * b), 0.6) + _FLAT**2
            for a, b in ((first, first), (second, second), (first, second))
        )
        contrasts = np.sqrt([ours, theirs])
        cues += [both / (contrasts[0] * contrasts[1]), *np.log(contrasts / _FLAT) / 2]
    is_place, local_lights = shared > 0.5, [around(sums, 0.4) for sums in light_sums]
    chromas, cast, vividness = _balanced(chromas, local_lights[0], is_place)
    shades = [local - around(sums, 4) for local, sums in zip(local_lights, light_sums)]
    strengths = [np.linalg.norm(chroma, axis=2) for chroma in chromas]
    held = np.zeros_like(weights)
    held[tuple(found.seen[:, ::-1].astype(int).T)] = PLACE**2
    held = pooled(held)
    inner = cv2.distanceTransform(np.pad(is_place, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    cues += [
        2 * np.linalg.norm(chromas[0] - chromas[1], axis=2),
        *strengths,
        np.sum(chromas[0] * chromas[1], axis=2) / (strengths[0] * strengths[1] + 0.02),
        shades[1] - shades[0],
        np.abs(shades[1] - shades[0]),
        *(light - 4.5 for light in local_lights),
        *(np.sqrt(cv2.GaussianBlur(held, (0, 0), spread)) for spread in (1, 3)),
        np.minimum(inner, 4) / 4,
        pooled(drift) / PLACE,
        around(cues[3] * shared, 3),
        cues[0][is_place].mean(),
        np.median(cues[1][is_place] - cues[2][is_place]),
        cast,
        vividness,
        np.log(seen.scale[0]),
    ]
    looks = (np.dstack([shade, 2 * chroma]) for shade, chroma in zip(shades, chromas))
    return Overlay(
        np.dstack(np.broadcast_arrays(*cues)).astype(np.float32), shared * is_place, *looks
    )


def agreement(weights: Mapping[str, Array], laid: Overlay) -> Array:
    """Returns the mean and the soft maximum, over the places, of each learned kind of difference.

    So one word can say no, while glare and a hand are learned to be no difference.
    """
    hidden = np.maximum(layer(weights, "score.place", laid.cues), 0)
    kinds = np.tanh(layer(weights, "score.kinds", hidden)) * laid.shared[..., None]
    kinds = cv2.blur(kinds, (3, 3), borderType=cv2.BORDER_CONSTANT).reshape(laid.shared.size, -1)
    shares = laid.shared.ravel() / laid.shared.sum()
    worst = np.log(shares @ np.exp(SHARPNESS * kinds)) / SHARPNESS
    return layer(weights, "score.agreement", np.concatenate([shares @ kinds, worst]))


def lead(ours: Overlay, rival: Overlay) -> float:
    """From -1 to 1: which of two taught views is nearer, in the places where those two differ."""
    shared = ours.shared * rival.shared
    if np.count_nonzero(shared) < 12:
        return 0.0
    apart = np.sum((ours.taught - rival.taught) ** 2, axis=2)
    telling = shared * np.maximum(apart - 2 * np.median(apart[shared > 0]), 0)
    near, far = (
        np.sum(telling * np.linalg.norm(laid.taught - laid.seen, axis=2)) for laid in (ours, rival)
    )
    return float((far - near) / (far + near + 0.1))


def _laid(taught: CloseUp, seen: CloseUp, homography: Array) -> tuple[Array, Array, Array]:
    """Returns the taught pixels in the seen close-up, where both show, and the flow's length.

    The flow follows a bulge or a second face, which one plane does not.
    """
    size = seen.mask.shape[::-1]
    blur = (
        0.5
        * max(seen.scale[0], 1)
        / np.sqrt(abs(np.linalg.det(homography[:2, :2] / homography[2, 2])))
    )
    rgba = cv2.cvtColor(cv2.GaussianBlur(taught.rgb, (0, 0), min(blur, 3)), cv2.COLOR_RGB2RGBA)
    rgba[..., 3] = taught.mask * np.uint8(255)
    rgba = cv2.warpPerspective(rgba, homography, size)
    is_shared = (rgba[..., 3] > 127) & seen.mask
    flow = np.zeros((*seen.mask.shape, 2), np.float32)
    if min(size) >= 32 and is_shared.any():
        first, second = (_levelled(rgb, is_shared) for rgb in (seen.rgb, rgba))
        flow = _flow(first, second)
        rgba = _displaced(rgba, flow)
    inner = cv2.erode(((rgba[..., 3] > 250) & seen.mask).view(np.uint8), np.ones((7, 7), np.uint8))
    return cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), inner > 0, cv2.magnitude(*cv2.split(flow))


def _flow(first: Array, second: Array) -> Array:
    """It is too smooth to bend one word into another, and is kept only where it clearly helps."""
    matcher = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    matcher.setFinestScale(1)
    flow = cv2.blur(matcher.calc(first, second, None), (27, 27))  # type: ignore[call-overload]
    before, after = (
        cv2.blur(cv2.absdiff(first, grey), (25, 25)) for grey in (second, _displaced(second, flow))
    )
    helps = cv2.blur((after < 0.9 * before).astype(np.float32), (17, 17))
    return flow * cv2.merge([helps, helps])


def _displaced(image: Array, flow: Array) -> Array:
    rows, columns = np.indices(flow.shape[:2], np.float32, sparse=True)
    return cv2.remap(image, columns + flow[..., 0], rows + flow[..., 1], cv2.INTER_LINEAR)


def _levelled(rgb: Array, mask: Array) -> Array:
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    mean, spread = (value.item() for value in cv2.meanStdDev(grey, mask=mask.view(np.uint8)))
    levelled = (grey.astype(np.float32) - mean) * (45 / (spread + 5))
    return np.clip(128 + levelled * mask, 0, 255).astype(np.uint8)


def _balanced(
    chromas: list[Array], light: Array, is_place: Array
) -> tuple[list[Array], float, float]:
    """Returns the colours in one light, and the cast and the change of saturation that it took.

    The light is read where the taught view is brightest and least coloured.
    """
    taught, seen = (chroma[is_place] for chroma in chromas)
    whiteness = light[is_place] - 3 * np.linalg.norm(taught, axis=1)
    is_white = whiteness >= np.percentile(whiteness, 65)
    white = [np.median(chroma[is_white], axis=0) for chroma in (taught, seen)]
    spreads = [
        np.mean(np.abs(chroma - origin)) + 0.03 for chroma, origin in zip((taught, seen), white)
    ]
    vividness = np.clip(spreads[1] / spreads[0], 0.5, 1.5)
    balanced = [vividness * chromas[0], chromas[1] - white[1] + vividness * white[0]]
    cast = np.linalg.norm(white[1] - vividness * white[0])
    return balanced, 2 * float(cast), float(np.log(spreads[1] / spreads[0]))
