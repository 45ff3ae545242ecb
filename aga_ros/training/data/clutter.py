"""Composes training scenes from meshes, photographs, cut-outs and hands."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.rectification import rectify
from aga_ros.camera.stereo import scene_disparity
from aga_ros.imaging import sampled
from aga_ros.training.data.photos import Scene, Sprite
from aga_ros.training.simulation import hands, layouts, shapes
from aga_ros.training.simulation.layouts import HEIGHT, WIDTH
from aga_ros.training.simulation.simulator import Simulator, look_at

PACKAGE = "package"  # these teach outlines only, so scenes do not name them


def photo_scene(rng: np.random.Generator, photos: Sequence[Scene]) -> Scene:
    """A random part of a labelled photograph."""
    photo = photos[rng.integers(len(photos))]
    height, width = photo.labels.shape
    zoom = max(WIDTH / width, HEIGHT / height) * rng.uniform(1, 2)
    shift = rng.random(2) * [WIDTH - zoom * width, HEIGHT - zoom * height]
    warp = np.array([[zoom, 0, shift[0]], [0, zoom, shift[1]]])
    return Scene(
        cv2.warpAffine(photo.rgb, warp, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REPLICATE),
        cv2.warpAffine(photo.labels, warp, (WIDTH, HEIGHT), flags=cv2.INTER_NEAREST),
        photo.names,
    )


def table_scene(
    rng: np.random.Generator,
    simulator: Simulator,
    objects: Sequence[shapes.Shape],
    furniture: Sequence[shapes.Shape],
    backdrop: Scene,
    most: int = 16,
) -> Scene:
    """Objects on a table, some touching, stacked or twice there, in front of `backdrop`."""
    chosen = [
        objects[i]
        for i in rng.choice(
            len(objects), rng.integers(3, min(most, len(objects)) + 1), replace=False
        )
    ]
    if rng.random() < 0.25:
        chosen.append(shapes.twin(chosen[0]))
    spread = rng.uniform(0.025, 0.075) * np.sqrt(len(chosen))
    table, *walls = (furniture[i] for i in rng.choice(len(furniture), 3, replace=False))
    azimuth = rng.uniform(0, 2 * np.pi)
    room = layouts.room(rng, table, walls[: rng.integers(0, 3)], azimuth)
    simulator.arrange({**layouts.pile(rng, chosen, spread, tries=4), **room})
    layouts.random_light(rng, simulator)

    target = np.array([*rng.normal(0, 0.07, 2), 0.05])
    distance, elevation = rng.uniform(0.45, 1.3), rng.uniform(0.15, 1.3)
    pose = look_at(target, distance, azimuth, elevation, rng.normal(0, 0.12))
    focal, baseline = rng.uniform(380, 720), rng.uniform(0.05, 0.12)
    shot = layouts.shoot(rng, simulator, pose, focal, baseline, backdrop.rgb)
    pair = rectify(shot.frame).grey_pair
    assert pair
    disparity = scene_disparity(*pair, 1, focal * baseline / 0.2)
    stereo_depth = sampled(focal * baseline / np.maximum(disparity, 1), (WIDTH, HEIGHT))

    labels = np.where(shot.drawn <= len(chosen), shot.drawn, 0)
    names = [
        "" if shape.name.startswith(PACKAGE) else shapes.kind_of(shape.name) for shape in chosen
    ]
    scene = _overlay(backdrop, shot.frame.rgb, shot.drawn > 0, labels, names)
    stereo_depth[shot.drawn == 0] = np.nan
    return replace(scene, depth=shot.depth, stereo_depth=stereo_depth, focal=focal)


def mosaic(scenes: Sequence[Scene]) -> Scene:
    """The middles of four scenes, shrunk into one frame that is crowded with small objects."""
    middle, size = (
        np.s_[HEIGHT // 7 : -HEIGHT // 7, WIDTH // 7 : -WIDTH // 7],
        (WIDTH // 2, HEIGHT // 2),
    )
    pictures, labels = [], []
    names: list[str] = []
    for scene in scenes:
        part_labels = sampled(scene.labels[middle], size).astype(int)
        pictures.append(cv2.resize(scene.rgb[middle], size, interpolation=cv2.INTER_AREA))
        labels.append(np.where(part_labels > 0, part_labels + len(names), 0))
        names += scene.names
    rgb, numbered = (
        np.vstack([np.hstack(four[:2]), np.hstack(four[2:])]) for four in (pictures, labels)
    )
    return Scene(rgb, numbered, names)


def paste(rng: np.random.Generator, scene: Scene, sprite: Sprite) -> Scene:
    centre = np.array(sprite.mask.shape[::-1]) / 2
    warp: Array = cv2.getRotationMatrix2D(centre.tolist(), rng.normal(0, 25), rng.uniform(0.3, 1.3))
    warp[:, 2] += rng.random(2) * [WIDTH, HEIGHT] - centre
    rgb = cv2.warpAffine(sprite.rgb, warp, (WIDTH, HEIGHT))
    cover = cv2.warpAffine(sprite.mask.astype(np.float32), warp, (WIDTH, HEIGHT)) > 0.5
    return _overlay(scene, rgb, cover, cover.astype(np.uint8), [sprite.name])


def hold(rng: np.random.Generator, scene: Scene) -> Scene:
    """Puts a hand on one of the objects, at that object's depth."""
    large = np.flatnonzero(np.bincount(scene.labels.ravel())[1:] > 1500) + 1
    if not large.size:
        return scene
    held = scene.labels == rng.choice(large)
    rgb, hand = hands.grip(rng, scene.rgb, held)
    depth = np.nan if scene.depth is None else float(np.median(scene.depth[held])) - 0.02
    return _overlay(scene, rgb, hand, np.zeros_like(scene.labels), [], depth)


def _overlay(
    scene: Scene, rgb: Array, cover: Array, labels: Array, names: list[str], depth: float = np.nan
) -> Scene:
    renumbered = np.where(labels > 0, labels + len(scene.names), 0)
    return Scene(
        np.where(cover[..., None], rgb, scene.rgb),
        np.where(cover, renumbered, scene.labels).astype(np.uint8),
        scene.names + names,
        None if scene.depth is None else np.where(cover, depth, scene.depth),
        None if scene.stereo_depth is None else np.where(cover, depth, scene.stereo_depth),
        scene.focal,
    )
