"""Folders of pictures of named objects: BOP's layout, or a folder for each object."""

from __future__ import annotations

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.frame import Frame
from aga_ros.errors import InputError
from aga_ros.io.pictures import PICTURE_SUFFIXES, read_mask, read_picture
from aga_ros.records import Box

_MASK = ".mask.png"
LEAST_VISIBILITY = 0.5


class Instance(NamedTuple):
    """One object in one photo. `box` is that of its visible part, and `pose` is BOP's [R t]."""

    name: str
    photo: Path
    mask_file: Path | None
    box: Box | None = None
    visibility: float = 1.0
    pose: Array | None = None

    def frame(self) -> Frame:
        return Frame(read_picture(self.photo))

    def mask(self) -> Array:
        if self.mask_file is None:
            raise InputError(f"{self.photo} has no mask")
        return read_mask(self.mask_file)


def labelled_pictures(folder: Path) -> list[Instance]:
    """In either layout, less what is mostly hidden."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    found = bop_instances(folder) or folder_instances(folder)
    if not found:
        raise InputError(f"{folder} has neither a scene_gt.json nor folders of pictures")
    return [instance for instance in found if instance.visibility >= LEAST_VISIBILITY]


def folder_instances(folder: Path) -> list[Instance]:
    """NAME/PICTURE.jpg, with its mask in NAME/PICTURE.mask.png if it has one."""
    return [
        Instance(path.parent.name, path, mask_beside(path))
        for path in sorted(folder.glob("[!.]*/[!.]*"))
        if path.suffix.lower() in PICTURE_SUFFIXES and not path.name.endswith(_MASK)
    ]


def mask_beside(picture: Path) -> Path | None:
    mask = picture.with_suffix(_MASK)
    return mask if mask.exists() else None


def bop_instances(folder: Path) -> list[Instance]:
    instances = []
    for scene in sorted(path.parent for path in folder.glob("**/scene_gt.json")):
        try:
            instances += _scene_instances(scene)
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{scene} is not a whole BOP scene: {error!r}") from error
    return instances


def _scene_instances(scene: Path) -> list[Instance]:
    poses, infos = (
        json.loads((scene / name).read_bytes()) for name in ("scene_gt.json", "scene_gt_info.json")
    )
    photos = {path.stem: path for kind in ("gray", "rgb") for path in scene.glob(f"{kind}/*")}
    return [
        Instance(
            f"object {pose['obj_id']}",
            photos[f"{int(key):06}"],
            scene / "mask_visib" / f"{int(key):06}_{place:06}.png",
            Box(*info["bbox_visib"]),
            info["visib_fract"],
            np.column_stack([np.reshape(pose["cam_R_m2c"], (3, 3)), pose["cam_t_m2c"]]),
        )
        for key in poses
        for place, (pose, info) in enumerate(zip(poses[key], infos[key]))
    ]
