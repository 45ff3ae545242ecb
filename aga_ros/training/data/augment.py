"""The ways in which real cameras differ from the renderer."""

from __future__ import annotations

import zlib
from dataclasses import replace

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.picture import Picture
from aga_ros.imaging import is_grey
from aga_ros.recognition.conditions import Condition
from aga_ros.training.data.photos import Scene
from aga_ros.training.simulation import textures
from aga_ros.training.simulation.textures import PAINTS

_LEVELS = np.linspace(0, 1, 256)[:, None]


def any_gains(rng: np.random.Generator, strength: float) -> Array:
    """Another exposure and white balance, as the log of each channel's gain."""
    return strength * (rng.normal(0, 0.22) + rng.normal(0, 0.06, 3))


def relit(rng: np.random.Generator, rgb: Array, gains: Array, strength: float) -> Array:
    """With these gains, and another tone curve, haze and saturation."""
    haze, gamma = abs(rng.normal(0, 0.07 * strength)), rng.lognormal(-0.05, 0.16 * strength)
    curve = haze + (1 - haze) * np.exp(gains) * _LEVELS**gamma
    rgb = cv2.LUT(rgb, np.clip(curve * 255, 0, 255).astype(np.uint8)[None])
    saturation = rng.lognormal(-0.05, 0.18 * strength)
    return cv2.transform(rgb, saturation * np.eye(3) + (1 - saturation) / 3)


def painted(rgb: Array, mask: Array, colour: Array) -> Array:
    """The masked object in one plain colour, with its shading and a trace of its print."""
    grey = rgb[mask].mean(axis=1, keepdims=True) + 10
    result = rgb.copy()
    result[mask] = np.clip(colour * (grey / grey.mean()) ** 0.55, 0, 255)
    return result


def degraded(rng: np.random.Generator, rgb: Array) -> Array:
    """Blur or sharpening, and sensor noise."""
    kind = rng.random()
    if kind < 0.2:
        rgb = cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.4, 1.2))
    elif kind < 0.3:
        rgb = cv2.blur(rgb, (int(rng.choice([3, 5])), 1))
    elif kind < 0.6:
        amount = rng.uniform(0.3, 1.2)
        rgb = cv2.addWeighted(rgb, 1 + amount, cv2.GaussianBlur(rgb, (5, 5), 1), -amount, 0)
    if rng.random() < 0.4:
        level = int(rng.integers(2, 9))
        grain = rng.integers(0, 2 * level + 1, rgb.shape, np.uint8)
        rgb = cv2.addWeighted(rgb, 1, grain, 1, -level)
    return rgb


def unevenly_lit(rng: np.random.Generator, rgb: Array, strength: float = 1.0) -> Array:
    """Soft shadows and bright patches."""
    cells = int(rng.integers(3, 12))
    light = np.clip(128 * rng.lognormal(0, rng.uniform(0, 0.18 * strength), (cells, cells)), 0, 255)
    light = cv2.resize(np.dstack([light.astype(np.uint8)] * 3), rgb.shape[1::-1])
    return cv2.multiply(rgb, light, scale=1 / 128)


def in_few_colours(scene: Scene, count: int) -> Scene:
    """Each named object in one of the first paints, always the same, under a new name."""
    rgb, names = scene.rgb, list(scene.names)
    for label in np.unique(scene.labels[scene.labels > 0]):
        if name := scene.names[label - 1]:
            paint = zlib.crc32(name.encode()) % count
            rgb, names[label - 1] = (
                painted(rgb, scene.labels == label, PAINTS[paint]),
                f"{name}/{paint}",
            )
    return replace(scene, rgb=rgb, names=names)


def any_light(rng: np.random.Generator, rgb: Array, strength: float = 1.0) -> Array:
    rgb = unevenly_lit(rng, np.ascontiguousarray(rgb))
    return degraded(rng, relit(rng, rgb, any_gains(rng, strength), strength))


def with_noise(rng: np.random.Generator, rgb: Array) -> Array:
    """Adds a sensor's noise, which is the same in every channel of a picture without colour."""
    noise = rng.uniform(0.5, 3) * rng.standard_normal(rgb.shape, np.float32)
    return np.clip(rgb + (noise[..., :1] if is_grey(rgb) else noise) + 0.5, 0, 255).astype(np.uint8)


def roughly(rng: np.random.Generator, condition: Condition) -> Condition:
    """Returns a condition that is somewhat stronger or weaker, or hides another half."""
    _, mixing, blur, hidden = condition
    if condition.kind != "grey":
        mixing = np.diag(np.diag(mixing) ** rng.uniform(0.75, 1.25))
    hidden = None if hidden is None else hidden + rng.uniform(-45, 45)
    return Condition(condition.kind, mixing, blur * rng.uniform(0.6, 1.4), hidden)


def colourless(rgb: Array) -> Array:
    return cv2.cvtColor(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)


def sensed_depth(rng: np.random.Generator, depth: Array, focal: float) -> Array:
    """True depth as an RGB-D camera reports it: noisy, stepped, shifted and with holes."""
    height, width = depth.shape
    shift = rng.normal(0, 0.6, 2)
    wobble = rng.uniform(0.1, 0.7)
    grid = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
    coarse = rng.normal(shift, wobble, (height // 4, width // 4, 2)).astype(np.float32)
    x, y = cv2.split(grid + cv2.resize(coarse, (width, height)))
    depth = cv2.remap(depth, x, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)

    step = rng.uniform(0.0005, 0.004)  # in inverse depth, per metre
    ripple = rng.normal(0, step / 3, (height // 2, width // 2)).astype(np.float32)
    inverse = 1 / depth + cv2.resize(ripple, (width, height))
    depth = (1 / (np.round(inverse / step) * step)).astype(np.float32)

    # The projector's shadow falls beside whatever stands in front.
    shadow = int(rng.integers(-4, 5))
    holes = np.roll(depth, shadow, axis=1) < depth * 0.93
    holes |= np.abs(np.roll(depth, 1, axis=0) - depth) * focal / depth > rng.uniform(15, 80)
    blobs = cv2.resize(textures.noise(rng, 24, 24, 96), (width, height))
    depth[holes | (blobs > rng.uniform(1.5, 4)) | (depth < 0.1)] = np.nan
    return depth


def any_camera(rng: np.random.Generator, scene: Scene, strength: float = 1.0) -> Picture:
    """The scene through a random camera: colour or grey; RGB-D, stereo or without depth."""
    rgb = scene.rgb[..., rng.permutation(3)] if rng.random() < 0.05 else scene.rgb
    rgb = any_light(rng, rgb, strength)
    if rng.random() < 0.05:
        rgb = colourless(rgb)
    sensor = rng.choice(["none", "stereo", "rgbd"], p=[0.35, 0.25, 0.4])
    if scene.depth is None or sensor == "none":
        return Picture(rgb)
    depth = (
        scene.stereo_depth
        if sensor == "stereo"
        else sensed_depth(rng, scene.depth, scene.focal / 2)
    )
    return Picture(rgb, depth, scene.focal)
