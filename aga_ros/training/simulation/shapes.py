"""Textured meshes for the simulator: scanned objects, and made-up boxes and turned forms."""

from __future__ import annotations

import gzip
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from aga_ros.arrays import Array
from aga_ros.io.pictures import read_picture
from aga_ros.training.simulation import textures

# The demo shows these, so no network may have seen them.
DEMO_OBJECTS = ("mustard_bottle", "power_drill", "mug", "tomato_soup_can", "banana", "sugar_box")
_TWIN = "#twin"
_FAMILY = re.compile(
    r"cup|lego_duplo|toy_airplane|marbles|wood_block|clamp|marker|screwdriver"
    r"|book_holder|glue|remote_controller|stapler|suger"
)


@dataclass(frozen=True)
class Shape:
    """`traits` are what its maker knows of it, in the notation of labels.yaml."""

    name: str
    obj: bytes
    vertices: Array
    texture: Array
    traits: str = ""

    @cached_property
    def triangles(self) -> Array:
        """(N, 3) rows of `vertices`."""
        return np.array(re.findall(rb"^f (\d+)\S* (\d+)\S* (\d+)", self.obj, re.MULTILINE), int) - 1

    @cached_property
    def _upright(self) -> Array:
        """The vertices, turned about z to fit the smallest box."""
        _, _, degrees = cv2.minAreaRect(self.vertices[:, :2].astype(np.float32))
        return Rotation.from_euler("z", -degrees, degrees=True).apply(self.vertices)

    @property
    def sides(self) -> Array:
        """Of that box, longest first."""
        return np.sort(np.ptp(self._upright, axis=0))[::-1]

    @property
    def elongation(self) -> float:
        return float(self.sides[0] / self.sides[1])

    @cached_property
    def boxiness(self) -> float:
        """The share of that box's faces which the mesh's own parallel faces would cover."""
        a, b, c = self._upright[self.triangles].transpose(1, 0, 2)
        areas, extent = np.abs(np.cross(b - a, c - a)) / 2, np.ptp(self._upright, axis=0)
        is_parallel = areas > 0.96 * np.linalg.norm(areas, axis=1, keepdims=True)
        covered = (areas * is_parallel).sum(axis=0) / (2 * extent.prod() / extent)
        return float(np.minimum(covered, 1).mean())


def family_of(name: str) -> str:
    family = _FAMILY.search(name)
    return family[0] if family else name


def split_of(name: str) -> str:
    """Which set an object belongs to. Look-alikes stay together."""
    if name in DEMO_OBJECTS:
        return "test"
    lot = zlib.crc32(family_of(name).encode()) % 7
    return {0: "validation", 5: "validation", 1: "test"}.get(lot, "train")


def twin(shape: Shape) -> Shape:
    """A second instance of a shape, so that a scene can hold both."""
    return replace(shape, name=shape.name + _TWIN)


def kind_of(name: str) -> str:
    """The name that a shape and its twin share."""
    return name.partition(_TWIN)[0]


def load_scans(data: Path, split: str) -> list[Shape]:
    folders = sorted(path.parent for path in data.glob("meshes/*/*/model.obj.gz"))
    return [load_scan(folder) for folder in folders if split_of(folder.name) == split]


def load_scan(folder: Path) -> Shape:
    obj = gzip.decompress((folder / "model.obj.gz").read_bytes())
    vertices = np.array(re.findall(rb"^v (\S+) (\S+) (\S+)", obj, re.MULTILINE), dtype=float)
    texture = read_picture(folder / "texture.jpg")
    texture = cv2.resize(texture, (512, 512), interpolation=cv2.INTER_AREA)
    return Shape(folder.name, obj, vertices, texture)


def made_up(name: str, rng: np.random.Generator, photos: Sequence[Array]) -> Shape:
    size = np.exp(rng.uniform(np.log(0.035), np.log(0.22), 3))
    kind = rng.random()
    if kind < 0.3:
        patches = box_patches(size)
    elif kind < 0.6:
        patches = _turned_patches(size, rng)
    else:
        patches = _figurine_patches(float(size.max()), rng)
    is_plain = kind >= 0.6 and rng.random() < 0.4
    texture = textures.plain(rng) if is_plain else textures.any_surface(rng, photos)
    traits = "" if kind < 0.3 else "?round ?cylindrical ?hollow ?lid ?legs ?handle"
    return replace(from_patches(name, patches, texture), traits=f"{traits} ?material ?text")


def package(name: str, rng: np.random.Generator, photos: Sequence[Array]) -> Shape:
    """A grocery box, book, tin or tub."""
    size = rng.uniform([0.025, 0.07, 0.1], [0.1, 0.21, 0.3])
    is_box = rng.random() < 0.7
    patches = box_patches(size) if is_box else _turned_patches(size[[1, 1, 2]] * [1, 1, 0.8], rng)
    return from_patches(name, patches, textures.packaging(rng, photos), panels=range(len(patches)))


def _figurine_patches(size: float, rng: np.random.Generator) -> list[Array]:
    """A toy or tool: a body with limbs, each an ellipsoid, a block or a turned form."""
    body = size * rng.uniform(0.35, 0.8, 3)
    patches = []
    for limb in range(rng.integers(2, 8)):
        extent = size * rng.uniform(0.12, 0.6, 3) if limb else body
        centre = Rotation.random(random_state=rng).apply([0.5, 0, 0]) * body * bool(limb)
        turn = Rotation.from_rotvec(rng.normal(0, 0.6, 3) * bool(limb)).as_matrix()
        forms = ([ball_patch(extent)], box_patches(extent * 0.8), _turned_patches(extent, rng))
        patches += [patch @ turn.T + centre for patch in forms[rng.choice(3, p=[0.6, 0.2, 0.2])]]
    return patches


def ball_patch(size: Array) -> Array:
    """A centred ellipsoid."""
    polar = np.linspace(np.pi - 0.01, 0.01, 9)
    return swept(np.stack([np.sin(polar), np.cos(polar)], axis=1), steps=15) * size / 2


def swept(profile: Array, steps: int = 25) -> Array:
    """Rows of (radius, height), turned around z."""
    angles = np.linspace(0, 2 * np.pi, steps)
    return np.array([[(r * np.cos(a), r * np.sin(a), z) for a in angles] for r, z in profile])


def box_patches(size: Array) -> list[Array]:
    """The six faces of a centred box, each a (2, 2, 3) grid of corners."""
    faces = []
    for axis in range(3):
        for sign in (-1, 1):
            face = [[(sign, sign * u, v) for u in (-1, 1)] for v in (-1, 1)]
            faces.append(np.roll(np.array(face), axis, axis=2) * size / 2)
    return faces


def _turned_patches(size: Array, rng: np.random.Generator) -> list[Array]:
    """A can, bottle, vase or open cup: profiles of (radius, height) swept around z."""
    heights = np.linspace(0, 1, 12)
    knots = np.ones(4) if rng.random() < 0.4 else rng.uniform(0.35, 1, 4)
    radii = np.interp(heights, np.linspace(0, 1, 4), knots)
    top = [(radii[-1], 1.0), (0.001, 1.0)]
    if rng.random() < 0.3:
        top = [(radii[-1], 1), *zip(radii[:0:-1] * 0.92, heights[:0:-1]), (0.001, 0.1)]
    profiles = [[(0.001, 0), (radii[0], 0)], list(zip(radii, heights)), top]
    scale = np.array([size[0] * 0.35, size[0] * 0.35, size[2]])
    return [swept(np.array(profile)) * scale for profile in profiles]


def from_patches(
    name: str, patches: Sequence[Array], texture: Array, repeat: int = 1, panels: Sequence[int] = ()
) -> Shape:
    """A mesh from (rows, columns, 3) grids of points.

    `texture` is a row of squares, and `panels` says which one covers each patch.
    """
    lines: list[str] = []
    first, squares = 1, texture.shape[1] // texture.shape[0]
    for patch, panel in zip(patches, panels or [0] * len(patches)):
        rows, columns = patch.shape[:2]
        for row, column in np.ndindex(rows, columns):
            lines.append("v {:.5f} {:.5f} {:.5f}".format(*patch[row, column]))
            across = (panel + repeat * column / (columns - 1)) / squares
            lines.append(f"vt {across:.4f} {repeat * row / (rows - 1):.4f}")
        for row, column in np.ndindex(rows - 1, columns - 1):
            a = first + row * columns + column
            for triangle in ((a, a + 1, a + columns + 1), (a, a + columns + 1, a + columns)):
                lines.append("f " + " ".join(f"{index}/{index}" for index in triangle))
        first += rows * columns
    vertices = np.concatenate([patch.reshape(-1, 3) for patch in patches])
    return Shape(name, "\n".join(lines).encode(), vertices, texture)
