"""Cut-outs of rendered and real objects, and the pairs of pictures in which they are searched."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage
from tqdm import tqdm

from aga_ros.arrays import Array
from aga_ros.imaging import resized, scaled_size, window
from aga_ros.training.data import augment
from aga_ros.training.data.dataset import Dataset
from aga_ros.training.data.photos import Scene
from aga_ros.training.data.real_photos import RealPhotos
from aga_ros.training.simulation.textures import PAINTS

TAUGHT_SIDE, TAUGHT_OBJECTS = 256, 9
_CUT_OUT_SIDE, _MOST_VIEWS = 144, 16


class Lesson(NamedTuple):
    """A picture that shows objects one by one, and a scene to find them in, if they are there."""

    taught: Scene
    searched: Scene


class Collages:
    """`cut_outs` holds RGBA views by name. `photos` are the real scenes, and `hands` real too."""

    def __init__(self, dataset: Dataset, photos: RealPhotos) -> None:
        self.dataset = dataset
        self.photos = [scene for _, scene in tqdm(photos.scenes(), desc="photos", mininterval=5)]
        views: dict[str, list[Array]] = defaultdict(list)
        for number in tqdm(range(len(dataset)), desc="cut-outs", mininterval=5):
            _add_cut_outs(views, dataset.scene(number), 1000)
        self.rendered = sorted(name for name in views if len(views[name]) > 1)
        self.turned = []
        for name in dataset.real_objects():
            sprites = dataset.sprites(name)
            views[name] = [_cut_out(sprite.rgb, sprite.mask) for sprite in sprites]
            self.turned.append(name)
        known = set(views)
        for scene in self.photos:
            _add_cut_outs(views, scene, 400)
        self.photographed = sorted(name for name in set(views) - known if _is_large(views[name][0]))
        self.cut_outs = dict(views)
        self.hands = [
            _cut_out(scene.rgb, scene.people)
            for scene in self.photos
            if scene.people is not None and _is_hand(scene.rgb, scene.people)
        ]

    def add_objects(self, scenes: Sequence[Scene]) -> None:
        """Adds the cut-outs of real objects that several of these scenes show."""
        views: dict[str, list[Array]] = defaultdict(list)
        for scene in scenes:
            _add_cut_outs(views, scene, 1000)
        views = {name: x for name, x in views.items() if len(x) > 1 and name not in self.cut_outs}
        self.cut_outs.update(views)
        self.turned += list(views)

    def any_scene(self, rng: np.random.Generator) -> Scene:
        """Returns a rendered scene, a real photo, or cut-outs pasted on either."""
        kind = rng.random()
        if kind < 0.62:
            scene = self.dataset.scene(int(rng.integers(len(self.dataset))))
        else:
            scene = self.photos[rng.integers(len(self.photos))]
        if rng.random() < 0.6:
            scene = self.with_prints(rng, scene)
        if rng.random() < 0.35:
            scene = self.with_occluders(rng, scene)
        if 0.52 < kind < 0.74:
            return self.crowded(rng, scene)
        return self.with_hand(rng, scene) if scene.depth is None and rng.random() < 0.2 else scene

    def crowded(self, rng: np.random.Generator, scene: Scene, names: Sequence[str] = ()) -> Scene:
        """Returns the scene with a heap of cut-outs on it, some of them twice, and no depth."""
        scene = Scene(scene.rgb.copy(), scene.labels.copy(), list(scene.names), people=scene.people)
        size, usual = np.array(scene.labels.shape[::-1]), np.exp(rng.uniform(3.3, 4.9))
        names = names or self.any_names(rng, int(rng.integers(6, 18)))
        middle, spread = size * rng.uniform(0.35, 0.65, 2), usual * rng.uniform(0.9, 2.2)
        for name in [*names, *names[: rng.integers(4)]]:
            centre = np.clip(rng.normal(middle, spread), 0, size)
            self.paste(rng, scene, name, centre, usual * rng.lognormal(0, 0.35))
        return self.with_hand(rng, scene) if rng.random() < 0.4 else scene

    def revisited(self, rng: np.random.Generator, spreads: Sequence[float]) -> list[Scene]:
        """Returns one cluttered place several times, with each object seen from another side.

        Each visit has its objects scattered by one of the `spreads`, in pixels.
        """
        photo, names = self.photos[rng.integers(len(self.photos))], self.any_names(rng, 24, 0.4)
        names = [name for name in names if len(self.cut_outs[name.partition("#")[0]]) > 1]
        visits = []
        for spread in spreads:
            warp = cv2.getRotationMatrix2D((320, 240), rng.normal(0, 20), rng.uniform(1, 1.4))
            rgb = cv2.warpAffine(
                resized(photo.rgb, (640, 480)), warp, (640, 480), borderMode=cv2.BORDER_REFLECT
            )
            visits.append(Scene(rgb, np.zeros(rgb.shape[:2], np.uint8), []))
            usual = rng.uniform(45, 90)
            for name in names:
                centre = rng.normal([320, 240], spread).clip(30, [610, 450])
                self.paste(rng, visits[-1], name, centre, usual * rng.lognormal(0, 0.25))
        return visits

    def with_prints(self, rng: np.random.Generator, scene: Scene) -> Scene:
        """Returns the scene with a badge, a label or a band on some objects, as a part of them."""
        scene = replace(scene, rgb=scene.rgb.copy())
        for label, found in enumerate(ndimage.find_objects(scene.labels), 1):
            if (
                not found
                or rng.random() < 0.5
                or (mask := scene.labels[found] == label).sum() < 700
            ):
                continue
            part = Scene(scene.rgb[found].copy(), np.zeros(mask.shape, np.uint8), [])
            centre = rng.choice(np.argwhere(mask)[::7], 3).mean(axis=0)[::-1]
            design, side = self.view_of(rng, self.any_names(rng, 1)[0]), np.sqrt(mask.sum())
            if is_band := rng.random() < 0.5:
                strip = resized(design[..., :3], (96, int(rng.integers(14, 40))))
                design = np.dstack([strip, np.full(strip.shape[:2], 255, np.uint8)])
            size = side * (rng.uniform(0.7, 1.8) if is_band else rng.uniform(0.35, 0.8))
            across = 90 * (mask.shape[1] > mask.shape[0]) + rng.normal(0, 15)
            _paste(rng, part, design, 1, centre, size, across)
            printed = mask & (part.labels > 0)
            scene.rgb[found][printed] = part.rgb[printed]
        return scene

    def with_occluders(self, rng: np.random.Generator, scene: Scene) -> Scene:
        """Returns the scene with something upright in front of an object, which it cuts in two."""
        areas, places = np.bincount(scene.labels.ravel())[1:], ndimage.find_objects(scene.labels)
        depths = [depth.copy() for depth in (scene.depth, scene.stereo_depth) if depth is not None]
        scene = replace(
            scene, rgb=scene.rgb.copy(), labels=scene.labels.copy(), names=list(scene.names)
        )
        for index in rng.permutation(np.flatnonzero(areas > 1500))[:2]:
            (rows, columns), design = places[index], self.view_of(rng, self.any_names(rng, 1)[0])
            w, h = columns.stop - columns.start, rows.stop - rows.start
            size = np.sort([w, h]) * [rng.uniform(1.3, 2.2), rng.uniform(0.15, 0.45)]
            design = resized(design, (int(size[1]) + 3, int(size[0]) + 3))
            if rng.random() < 0.6 and min(design.shape[:2]) > 8:
                design = design[2:-1, design.shape[1] // 5 : -design.shape[1] // 5].copy()
                design[..., 3] = 255
            centre = [columns.start, rows.start] + rng.normal(0.5, 0.07, 2) * [w, h]
            behind = scene.labels[::2, ::2] == index + 1
            scene.names.append("")
            roll = 90 * (h > w) + rng.normal(0, 10)
            _paste(rng, scene, design, len(scene.names), centre, max(design.shape), roll)
            for depth in depths if behind.any() else ():
                front = np.percentile(depths[0][behind], 5) - rng.uniform(0.03, 0.15)
                bar = scene.labels[::2, ::2] == len(scene.names)
                slope = rng.normal(0, 0.5, 2) * front / (scene.focal / 2)
                depth[bar] = np.maximum(front + (np.argwhere(bar) - centre[::-1] / 2) @ slope, 0.1)
        return replace(scene, depth=depths[0], stereo_depth=depths[1]) if depths else scene

    def with_hand(self, rng: np.random.Generator, scene: Scene) -> Scene:
        """Returns the scene with a real hand over the edge of an object."""
        large = np.flatnonzero(np.bincount(scene.labels.ravel())[1:] > 900) + 1
        if not (large.size and self.hands):
            return scene
        x, y, w, h = cv2.boundingRect((scene.labels == rng.choice(large)).view(np.uint8))
        angle, side = rng.uniform(0, 2 * np.pi), np.sqrt(w * h) * rng.uniform(1, 2)
        centre = [x + w / 2, y + h / 2] + 0.6 * np.array([w * np.cos(angle), h * np.sin(angle)])
        scene = replace(scene, rgb=scene.rgb.copy(), labels=scene.labels.copy())
        hand = self.hands[rng.integers(len(self.hands))]
        _paste(rng, scene, hand, 0, centre, side, rng.uniform(0, 360))
        return scene

    def any_names(self, rng: np.random.Generator, count: int, painted: float = 0.22) -> list[str]:
        """A name may end in a paint, which most objects of one picture then share."""
        pools = [pool for pool in (self.rendered, self.turned, self.photographed) if pool]
        paints = rng.integers(len(PAINTS), size=3)
        names = []
        for _ in range(count):
            pool = pools[rng.integers(len(pools))]
            paint = f"#{rng.choice(paints)}" if rng.random() < painted else ""
            names.append(pool[rng.integers(len(pool))] + paint)
        return list({name.partition("#")[0]: name for name in names}.values())

    def view_of(self, rng: np.random.Generator, name: str) -> Array:
        plain, _, paint = name.partition("#")
        view = self.cut_outs[plain][rng.integers(len(self.cut_outs[plain]))]
        if not paint:
            return view
        painted = augment.painted(view[..., :3], np.ones(view.shape[:2], bool), PAINTS[int(paint)])
        return np.dstack([painted, view[..., 3]])

    def paste(
        self, rng: np.random.Generator, scene: Scene, name: str, centre: Array, side: float
    ) -> None:
        """Adds a view of the object to the scene, in place."""
        roll = rng.uniform(0, 360) if rng.random() < 0.25 else rng.normal(0, 15)
        scene.names.append(name)
        _paste(rng, scene, self.view_of(rng, name), len(scene.names), centre, side, roll)

    def taught(self, rng: np.random.Generator, names: Sequence[str]) -> Scene:
        """Returns a picture of these objects apart, at about the size at which views are read."""
        backdrop = self.photos[rng.integers(len(self.photos))].rgb
        side = min(backdrop.shape[:2]) * rng.uniform(0.3, 1)
        corner = rng.random(2) * (np.array(backdrop.shape[1::-1]) - side)
        rgb = window(backdrop, np.concatenate([corner, corner + side]), TAUGHT_SIDE)
        scene = Scene(rgb, np.zeros(rgb.shape[:2], np.uint8), [])
        for name, cell in zip(names, rng.permutation(TAUGHT_OBJECTS)):
            centre = (np.array(divmod(cell, 3)) + rng.normal(0.5, 0.03, 2)) * TAUGHT_SIDE / 3
            self.paste(rng, scene, name, centre, rng.uniform(48, 84))
        return replace(scene, rgb=augment.any_light(rng, scene.rgb, 0.5))

    def is_teachable(self, name: str) -> bool:
        return name.partition("#")[0] in self.cut_outs

    def lesson(self, rng: np.random.Generator, side: int) -> Lesson:
        while True:
            scene = self.any_scene(rng)
            crop = any_crop(rng, scene, np.exp(rng.uniform(np.log(200), np.log(480))))
            labels = window(scene.labels, crop, side, smooth=False)
            shown = np.flatnonzero(np.bincount(labels.ravel())[1:] > 200)
            names = [scene.names[label] for label in rng.permutation(shown)]
            if names := [name for name in dict.fromkeys(names) if self.is_teachable(name)]:
                break
        rgb = augment.any_light(rng, window(scene.rgb, crop, side, 120), 0.7)
        names = list(dict.fromkeys([*names[:7], *self.any_names(rng, 8)]))[:TAUGHT_OBJECTS]
        lesson = self.taught(rng, names), Scene(rgb, labels, scene.names)
        # Other colours make other objects, and some cameras have none.
        mix = np.eye(3)[rng.permutation(3) if rng.random() < 0.2 else np.arange(3)]
        mix = np.full((3, 3), 1 / 3) if rng.random() < 0.05 else mix
        return Lesson(*(replace(part, rgb=cv2.transform(part.rgb, mix)) for part in lesson))


def any_crop(rng: np.random.Generator, scene: Scene, side: float) -> Array:
    """Returns the corners of a square, mostly near the scene's middle."""
    corner = rng.beta(2, 2, 2) * (np.array(scene.labels.shape[::-1]) - side)
    return np.concatenate([corner, corner + side])


def _add_cut_outs(views: dict[str, list[Array]], scene: Scene, least_area: int) -> None:
    """Adds the named objects that no edge cuts and little hides."""
    height, width = scene.labels.shape
    for label, (found, name) in enumerate(zip(ndimage.find_objects(scene.labels), scene.names), 1):
        if not (found and name) or len(views.get(name, ())) >= _MOST_VIEWS:
            continue
        (rows, columns), mask = found, scene.labels[found] == label
        is_inside = (
            min(rows.start, columns.start) > 0 and rows.stop < height and columns.stop < width
        )
        if is_inside and mask.sum() > least_area and np.mean(scene.labels[found][~mask] > 0) < 0.3:
            views[name].append(_cut_out(scene.rgb[found], mask))


def _cut_out(rgb: Array, mask: Array) -> Array:
    x, y, w, h = cv2.boundingRect(mask.view(np.uint8))
    rgba = np.dstack([rgb, mask * np.uint8(255)])[y : y + h, x : x + w]
    return resized(rgba, scaled_size(rgba.shape, min(1, _CUT_OUT_SIDE / max(w, h))))


def _is_large(cut_out: Array) -> bool:
    return max(cut_out.shape) > 60 and cut_out[..., 3].mean() > 90


def _is_hand(rgb: Array, people: Array) -> bool:
    """Whether the people are a fair part of the picture, and nearly all skin."""
    if not 0.06 < people.mean() < 0.4:
        return False
    red, green, blue = rgb[people][::20].astype(int).T
    return bool(np.mean((red > green + 15) & (green > blue - 10) & (red < 2 * green + 20)) > 0.9)


def _paste(
    rng: np.random.Generator,
    scene: Scene,
    cut_out: Array,
    label: int,
    centre: Array,
    side: float,
    roll: float,
) -> None:
    """Draws it with a soft edge, a shadow and a light of its own."""
    if side < 0.6 * max(cut_out.shape):
        cut_out = resized(cut_out, scaled_size(cut_out.shape, 1.3 * side / max(cut_out.shape)))
    reach, (height, width) = 0.8 * side + 2, scene.labels.shape
    left, top = np.maximum(centre - reach, 0).astype(int)
    right, bottom = np.minimum(centre + reach, [width, height]).astype(int)
    if right <= left or bottom <= top:
        return
    turn = cv2.getRotationMatrix2D((0, 0), roll, side / max(cut_out.shape))[:, :2]
    turn = turn @ (np.eye(2) + rng.normal(0, 0.07, (2, 2)))
    shift = centre - [left, top] - turn @ (np.array(cut_out.shape[1::-1]) / 2)
    warp, size = np.column_stack([turn, shift]), (int(right - left), int(bottom - top))
    rgb = cv2.warpAffine(cut_out[..., :3], warp, size, borderMode=cv2.BORDER_REPLICATE)
    alpha = cv2.blur(cv2.warpAffine(cut_out[..., 3], warp, size), (2, 2)).astype(np.float32) / 255
    shadow = cv2.blur(np.roll(alpha, int(0.05 * side), axis=0), (int(0.12 * side) + 1,) * 2)
    under = np.s_[top:bottom, left:right]
    rgb = cv2.convertScaleAbs(rgb, alpha=rng.lognormal(-0.05, 0.14))
    behind = (1 - alpha) * (1 - rng.uniform(0, 0.5) * shadow)
    scene.rgb[under] = rgb * alpha[..., None] + scene.rgb[under] * behind[..., None]
    hidden = np.bincount(scene.labels[under][alpha > 0.5], minlength=1)
    # What lies wholly on one object cannot be told from a print on it.
    is_print = label and hidden.argmax() and hidden.max() > 0.95 * hidden.sum()
    scene.labels[under][alpha > 0.5] = hidden.argmax() if is_print else label
