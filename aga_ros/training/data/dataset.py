"""Renders the training and validation sets into a cache folder, and reads them back."""

from __future__ import annotations

import io
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.transform import Rotation
from tqdm import tqdm

from aga_ros.arrays import Array
from aga_ros.imaging import sampled
from aga_ros.io.pictures import encode_picture, read_mask, read_picture
from aga_ros.paths import write_atomically
from aga_ros.training.data import clutter, photos
from aga_ros.training.data.photos import Scene, Sprite
from aga_ros.training.simulation import layouts, procedural_objects, shapes, textures
from aga_ros.training.simulation.simulator import Simulator, look_at, standing

SCENES = {"train": 2000, "validation": 500}
MADE_UP_OBJECTS = {"train": 400, "validation": 30}
PROCEDURAL_OBJECTS = {"train": 1400, "validation": 150}
VIEWS_PER_OBJECT = 12  # a scan has three times as many
PROPS = 200  # packages; there are half as many again of tables and walls
SPRITE_SIDE = 160
_LOADED_AT_ONCE = 25
_STORED_DEPTH_SIZE = (layouts.WIDTH // 2, layouts.HEIGHT // 2)


class Dataset:
    """One split: cluttered scenes, and views of each object alone. The splits share no object."""

    def __init__(self, data: Path, cache: Path, split: str) -> None:
        self.data, self.folder, self.split = data, cache / split, split
        self.held_out = split != "train"

    def __len__(self) -> int:
        return SCENES[self.split]

    def has_scene(self, number: int) -> bool:
        return (self.folder / "scenes" / f"{number}.npz").is_file()

    def scene(self, number: int) -> Scene:
        """Its depth maps are half the size of its picture."""
        with np.load(self.folder / "scenes" / f"{number}.npz") as stored:
            rgb = cv2.cvtColor(cv2.imdecode(stored["rgb"], cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)
            labels = cv2.imdecode(stored["labels"], cv2.IMREAD_GRAYSCALE)
            depths = [_metres(millimetres) for millimetres in stored["depths"]]
            depth, stereo_depth = depths if depths else (None, None)
            return Scene(
                rgb, labels, stored["names"].tolist(), depth, stereo_depth, float(stored["focal"])
            )

    def object_names(self) -> list[str]:
        rendered = [folder.name for folder in (self.folder / "views").iterdir()]
        return sorted(rendered + self.real_objects())

    def real_objects(self) -> list[str]:
        return [folder.name for folder in self._real_folders()]

    def sprites(self, name: str) -> list[Sprite]:
        if (self.data / "eth80" / name).is_dir():
            return photos.eth80_sprites(self.data / "eth80" / name)
        return [
            Sprite(
                name,
                read_picture(path),
                read_mask(path.with_suffix(".png")),
                *np.radians([int(part) for part in path.stem.split("_")]),
            )
            for path in sorted((self.folder / "views" / name).glob("*.jpg"))
        ]

    def render(self) -> None:
        rng = np.random.default_rng(int(self.held_out))
        pictures = photos.surface_photos(self.data, self.held_out)
        scans = shapes.load_scans(self.data, self.split)
        made_up = [
            shapes.made_up(f"{self.split}{number}", rng, pictures)
            for number in range(MADE_UP_OBJECTS[self.split])
        ]
        furniture = [
            layouts.slab(f"slab{number}", rng, textures.any_surface(rng, pictures))
            for number in range(PROPS * 3 // 2)
        ]
        packages = [shapes.package(f"{clutter.PACKAGE}{n}", rng, pictures) for n in range(PROPS)]
        goods = [
            procedural_objects.any_object(f"{self.split}-ware{number}", rng, pictures)
            for number in range(PROCEDURAL_OBJECTS[self.split])
        ]
        self.render_views(scans + made_up + goods, rng)
        self._render_scenes(scans, made_up, packages, furniture)

    def _real_folders(self) -> list[Path]:
        folders = sorted((self.data / "eth80").iterdir())
        return [
            path
            for path in folders
            if (shapes.split_of(path.name) == "validation") == self.held_out
        ]

    def _render_scenes(
        self,
        scans: list[shapes.Shape],
        made_up: list[shapes.Shape],
        packages: list[shapes.Shape],
        furniture: list[shapes.Shape],
    ) -> None:
        objects = scans + made_up + packages
        everything = objects + [shapes.twin(shape) for shape in objects] + furniture
        simulator = Simulator(everything, layouts.WIDTH, layouts.HEIGHT)
        backdrops = photos.coco_scenes(self.data, self.held_out)
        sprites = [view for path in self._real_folders() for view in photos.eth80_sprites(path)]
        for number in tqdm(range(len(self)), desc=f"{self.split} scenes"):
            rng = np.random.default_rng([int(self.held_out), number])
            scene = clutter.photo_scene(rng, backdrops)
            if number % 4 == 3:
                scene = clutter.table_scene(
                    rng, simulator, packages + scans[::2], furniture, scene, most=11
                )
            elif rng.random() < 0.8:
                # As many scans as made-up objects, though there are far fewer to choose from.
                some = [made_up[i] for i in rng.permutation(len(made_up))[: len(scans)]]
                scene = clutter.table_scene(rng, simulator, scans + some, furniture, scene)
            pasted = rng.integers(0, 5) if scene.depth is None else rng.integers(0, 2)
            for index in rng.integers(len(sprites), size=pasted):
                scene = clutter.paste(rng, scene, sprites[index])
            if rng.random() < 0.2:
                scene = clutter.hold(rng, scene)
            self._store(number, scene)
        simulator.close()

    def _store(self, number: int, scene: Scene) -> None:
        depths = [
            np.nan_to_num(sampled(depth, _STORED_DEPTH_SIZE) * 1000).clip(0, 60000)
            for depth in (scene.depth, scene.stereo_depth)
            if depth is not None
        ]
        stored = io.BytesIO()
        np.savez(
            stored,
            rgb=np.frombuffer(encode_picture(scene.rgb, ".jpg"), np.uint8),
            labels=np.frombuffer(encode_picture(scene.labels, ".png"), np.uint8),
            names=np.array(scene.names, str),
            depths=np.array(depths, np.uint16),
            focal=scene.focal,
        )
        write_atomically(self.folder / "scenes" / f"{number}.npz", stored.getvalue())

    def is_made_up(self, name: str) -> bool:
        return name.startswith(self.split)

    def render_views(self, objects: list[shapes.Shape], rng: np.random.Generator) -> None:
        for first in tqdm(range(0, len(objects), _LOADED_AT_ONCE), desc=f"{self.split} views"):
            some = objects[first : first + _LOADED_AT_ONCE]
            simulator = Simulator(some, SPRITE_SIDE, SPRITE_SIDE)
            for shape in some:
                self._circle(simulator, shape, rng)
            simulator.close()

    def _circle(self, simulator: Simulator, shape: shapes.Shape, rng: np.random.Generator) -> None:
        """Views from all around, in a light that changes now and then."""
        folder = self.folder / "views" / shape.name
        folder.mkdir(parents=True, exist_ok=True)
        extent = np.ptp(shape.vertices, axis=0)
        centred = standing(shape, Rotation.identity(), 0, 0, -extent[2] / 2)
        simulator.arrange({shape.name: centred})
        distance, usual_elevation = 2.1 * float(np.linalg.norm(extent)), rng.uniform(0, 60)
        step = 360 // (VIEWS_PER_OBJECT * (1 if self.is_made_up(shape.name) else 3))
        for number, sector in enumerate(rng.permutation(range(0, 360, step))):
            azimuth = sector + int(rng.integers(step))
            elevation = int(np.clip(rng.normal(usual_elevation, 16), 0, 85))
            angles = np.radians([azimuth, elevation, 0])
            simulator.aim(look_at(np.zeros(3), distance, *angles), fovy_degrees=27)
            if number == 0 or rng.random() < 0.15:
                layouts.random_light(rng, simulator)
            stem = folder / f"{azimuth}_{elevation}"
            stem.with_suffix(".jpg").write_bytes(encode_picture(simulator.colour(), ".jpg"))
            stem.with_suffix(".png").write_bytes(encode_picture(simulator.labels(), ".png"))


def _metres(millimetres: Array) -> Array:
    return np.where(millimetres > 0, millimetres / np.float32(1000), np.float32(np.nan))
