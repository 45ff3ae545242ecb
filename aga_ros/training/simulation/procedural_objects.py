"""Made-up household goods in several parts, so that their sides differ as real ones do."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import List, Tuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from aga_ros.arrays import Array
from aga_ros.training.simulation import textures
from aga_ros.training.simulation.shapes import Shape, ball_patch, box_patches, from_patches, swept
from aga_ros.training.simulation.textures import PAINTS

Parts = List[Tuple[List[Array], Array]]  # patches, and the picture that covers each of them
_PANEL = 160


class _Livery:
    """The few colours and pictures that one product uses all over."""

    def __init__(self, rng: np.random.Generator, photos: Sequence[Array]) -> None:
        self._rng, self._photos = rng, photos
        self._colours = [self._any_colour() for _ in range(4)]

    def plain(self, which: int | None = None) -> Array:
        colour = self._colours[self._rng.integers(4) if which is None else which]
        shades = colour * (1 + self._rng.uniform(0, 0.05) * textures.noise(self._rng, 6, 6))
        return np.clip(shades, 0, 255).astype(np.uint8)

    def printed(self) -> Array:
        rng, side = self._rng, textures.SIDE
        face = self.plain(0 if rng.random() < 0.8 else 1)
        for _ in range(rng.integers(0, 4)):
            cover = np.zeros((side, side), np.uint8)
            centre, half = rng.integers(0, side, 2), rng.integers(8, 70, 2)
            half[0] *= rng.choice([1, 30])  # some run all around, as bands
            if rng.random() < 0.4:
                cv2.ellipse(cover, centre.tolist(), half.tolist(), 0, 0, 360, (1,), -1)
            else:
                cv2.rectangle(cover, (centre - half).tolist(), (centre + half).tolist(), (1,), -1)
            is_photo = rng.random() < 0.35
            fill = textures.photo_patch(rng, self._photos) if is_photo else self.plain()
            face = cv2.copyTo(fill, cover, face)
        for _ in range(rng.integers(1, 7)):
            word = "".join(map(chr, rng.integers(65, 123, rng.integers(2, 14))))
            origin, height = (
                rng.integers([0, 20], [int(side * 0.7), side]),
                rng.lognormal(-0.3, 0.6),
            )
            ink = self._colours[rng.integers(1, 4)].tolist()
            cv2.putText(face, word, origin.tolist(), 2, height, ink, int(1 + 2 * height))
        return face

    def mottled(self) -> Array:
        rng, cells = self._rng, int(self._rng.integers(3, 30))
        blotches = textures.noise(rng, cells, int(rng.integers(2, cells + 1)))
        share = np.clip((blotches - rng.uniform(0, 2)) * rng.uniform(0.2, 4), 0, 1)
        return (self.plain(0) * (1 - share) + self.plain(1) * share).astype(np.uint8)

    def _any_colour(self) -> Array:
        rng = self._rng
        if rng.random() < 0.3:
            return textures.random_colour(rng)
        paint = PAINTS[0 if rng.random() < 0.15 else rng.integers(len(PAINTS))]
        return np.clip(paint * rng.lognormal(0, 0.12) * rng.lognormal(0, 0.06, 3), 0, 255)


def any_object(name: str, rng: np.random.Generator, photos: Sequence[Array]) -> Shape:
    makers: list[Callable[[np.random.Generator, _Livery], Parts]] = [
        _carton, _carton, _container, _container, _cup, _vehicle, _animal, _tool, _produce
    ]  # fmt: skip
    maker = makers[rng.integers(len(makers))]
    parts = maker(rng, _Livery(rng, photos))
    patches = [patch for part, _ in parts for patch in part]
    length = np.ptp(np.vstack([patch.reshape(-1, 3) for patch in patches]), axis=0).max()
    scale = rng.uniform(0.06, 0.25) / length
    texture = np.hstack([cv2.resize(picture, (_PANEL, _PANEL)) for _, picture in parts])
    panels = [number for number, (part, _) in enumerate(parts) for _ in part]
    shape = from_patches(name, [patch * scale for patch in patches], texture, panels=panels)
    traits: dict[object, str] = {
        _carton: "paper text",
        _container: "cylindrical lid text plastic ?metal ?glass ?paper",
        _cup: "cylindrical ?round hollow ?plastic ?ceramic ?text" + " handle" * (len(parts) > 2),
        _vehicle: "wheel plastic ?metal ?text",
        _animal: "legs ?round ?material",
        _tool: "?cylindrical ?handle plastic ?metal",
        _produce: "round organic ?plastic",
    }
    return replace(shape, traits=traits[maker])


def _carton(rng: np.random.Generator, livery: _Livery) -> Parts:
    front, size = livery.printed(), rng.uniform([0.15, 0.5, 0.3], [0.6, 1, 1.3])
    faces = [front, front if rng.random() < 0.5 else livery.printed()]
    faces += [livery.printed() if rng.random() < 0.75 else livery.plain() for _ in range(4)]
    return [([patch], face) for patch, face in zip(box_patches(size), faces)]


def _container(rng: np.random.Generator, livery: _Livery) -> Parts:
    """A tin, jar or bottle, round or flattened."""
    height, shoulder = rng.uniform(0.8, 5), rng.uniform(0.1, 1.5)
    neck = 0.95 if rng.random() < 0.45 else rng.uniform(0.25, 0.8)
    top = height + shoulder * (1 - neck) * 2
    squash = np.array([1 if rng.random() < 0.65 else rng.uniform(0.4, 0.7), 1, 1])
    foot = rng.uniform(0.02, 0.25) * height
    wall = [(1, foot), (rng.uniform(0.93, 1.08), (foot + height) / 2), (1, height)]
    rest = [[(0.001, 0), (0.9, 0), (1, foot)], [(1, height), (neck, top)]]
    cap = _rod(neck * 1.05, rng.uniform(0.08, 0.8))
    return [
        ([swept(np.array(wall)) * squash], livery.printed()),
        (
            [swept(np.array(profile)) * squash for profile in rest],
            livery.plain(rng.choice([0, 0, 2])),
        ),
        ([patch * squash + [0, 0, top] for patch in cap], livery.plain()),
    ]


def _cup(rng: np.random.Generator, livery: _Livery) -> Parts:
    """Or a bowl."""
    height, steps = rng.uniform(0.7, 2.8), np.linspace(0, 1, 7)
    base = rng.uniform(0.45, 1)
    outside = np.stack([base + (1 - base) * steps ** rng.uniform(0.4, 1.3), steps * height], 1)
    inside = np.vstack([outside[-1], outside[:0:-1] * [0.9, 1], [0.001, 0.1]])
    walls: list[Callable[[], Array]] = [livery.printed, livery.mottled, lambda: livery.plain(0)]
    wall = walls[rng.integers(3)]()
    parts = [([swept(outside)], wall), ([swept(inside)], livery.plain(rng.choice([0, 0, 1])))]
    if rng.random() < 0.6:
        around = np.linspace(0, 2 * np.pi, 9)
        ring = swept(np.stack([0.3 * height + 0.1 * np.cos(around), 0.1 * np.sin(around)], 1))
        handle = _moved([ring[:, :13]], [0.92, 0, 0.55 * height], [90, 90, 0])
        parts.append((handle, livery.plain(0)))
    return parts


def _vehicle(rng: np.random.Generator, livery: _Livery) -> Parts:
    body, cabin = rng.uniform([1.6, 0.7, 0.25], [2.6, 1, 0.6]), rng.uniform(0.3, 0.9, 3)
    place = [rng.uniform(-0.5, 0.3), 0, body[2] / 2 + 0.3 * cabin[2]]
    cabin *= [body[0] * 0.7, body[1], 0.6]
    windows = livery.plain(0)
    windows[50:200, 30:220] = rng.uniform(10, 90)
    radius, tyre = rng.uniform(0.15, 0.35), np.full_like(windows, rng.integers(15, 60))
    wheels = [
        patch
        for x in (-0.3, 0.3)
        for y in (-0.5, 0.5)
        for patch in _moved(
            _rod(radius, 0.16), [x * body[0], y * body[1] + 0.08, -body[2] / 2], [90, 0, 0]
        )
    ]
    hull = box_patches(body) if rng.random() < 0.6 else [ball_patch(body * 1.25)]
    return [
        (hull, livery.printed() if rng.random() < 0.4 else livery.plain(0)),
        (_moved(box_patches(cabin), place), windows),
        (wheels, tyre),
        (_moved(box_patches(body * [0.08, 0.9, 0.4]), [body[0] / 2, 0, 0]), livery.plain()),
    ]


def _animal(rng: np.random.Generator, livery: _Livery) -> Parts:
    body, head = rng.uniform([0.7, 0.6, 0.6], [1.8, 1, 1.4]), rng.uniform(0.4, 0.8)
    neck = body * [rng.uniform(0.1, 0.55), 0, rng.uniform(0.3, 0.7)]
    skin = livery.mottled() if rng.random() < 0.4 else livery.plain(0)
    leg, ear = rng.uniform(0.15, [0.35, 0.35, 1.1]), rng.uniform(0.05, [0.2, 0.3, 0.5])
    limbs = [ball_patch(rng.uniform(0.1, [0.8, 0.3, 0.5])) - body * [0.5, 0, -0.2]]
    eyes = []
    for side in (-1, 1):
        limbs += [ball_patch(leg) + body * [x, 0.25 * side, -0.45] for x in (-0.27, 0.27)]
        limbs.append(ball_patch(ear) + neck + np.array([0, 0.3 * side, 0.45]) * head)
        eyes.append(ball_patch(np.full(3, 0.1)) + neck + np.array([0.38, 0.25 * side, 0.15]) * head)
    snout = ball_patch(rng.uniform(0.1, [0.6, 0.35, 0.3])) + neck + [head / 2, 0, -0.05]
    is_one_colour = rng.random() < 0.5
    return [
        ([ball_patch(body), ball_patch(np.full(3, head)) + neck], skin),
        (limbs, skin if is_one_colour else livery.plain()),
        ([snout], skin if is_one_colour else livery.plain()),
        (eyes, skin if is_one_colour else skin // 6),
    ]


def _tool(rng: np.random.Generator, livery: _Livery) -> Parts:
    """A grip and a few rods and blocks, mostly square to each other."""
    parts = [(_moved(_rod(rng.uniform(0.1, 0.35), 1.2), [0, 0, 0], [0, 90, 0]), livery.plain(0))]
    is_one_colour = rng.random() < 0.4
    for _ in range(rng.integers(1, 5)):
        size = rng.uniform(0.1, 1, 3)
        piece = box_patches(size) if rng.random() < 0.5 else _rod(size[0] / 3, 1.3 * size[1])
        turn = rng.choice([0, 90], 3) + rng.normal(0, 15, 3) * (rng.random() < 0.3)
        place = [rng.choice([0, 0.6, 1.2]), *rng.normal(0, 0.08, 2)]
        parts.append((_moved(piece, place, turn), livery.plain(0 if is_one_colour else None)))
    if rng.random() < 0.4:
        return [(_moved(patches, [0, 0, 0], [0, -90, 0]), picture) for patches, picture in parts]
    return parts


def _produce(rng: np.random.Generator, livery: _Livery) -> Parts:
    """A fruit, vegetable or ball."""
    lump = ball_patch(rng.lognormal(0, rng.uniform(0, 0.4), 3))
    lump[..., :2] *= 1 + rng.normal(0, 0.4) * lump[..., 2:]
    stalk = _moved(_rod(0.04, rng.uniform(0.01, 0.3)), lump[-1, 0] - [0, 0, 0.03])
    return [([lump], livery.mottled()), (stalk, livery.plain())]


def _rod(radius: float, length: float) -> list[Array]:
    outline = np.array([(0.001, 0), (radius, 0), (radius, length), (0.001, length)])
    return [swept(outline[start : start + 2], steps=13) for start in range(3)]


def _moved(
    patches: Sequence[Array],
    place: Sequence[float] | Array,
    degrees: Sequence[float] | Array = (0, 0, 0),
) -> list[Array]:
    turn = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix()
    return [patch @ turn.T + place for patch in patches]
