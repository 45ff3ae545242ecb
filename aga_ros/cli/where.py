"""`aga where`."""

from __future__ import annotations

import json
import math
import time
from contextlib import closing
from pathlib import Path

import click

from aga_ros.cli import options
from aga_ros.cli.options import PATH
from aga_ros.errors import InputError
from aga_ros.gallery.store import Gallery
from aga_ros.mapping.object_map import ObjectMap
from aga_ros.mapping.objects import MapObject
from aga_ros.mapping.storage import MapWriter, read_map
from aga_ros.paths import write_atomically
from aga_ros.settings import Settings


@click.command()
@click.argument("name", default="")
@click.option("--node", default="aga", show_default=True)
@click.option("--map-file", type=PATH, metavar="FILE", help="Read this file, and ask no node.")
@options.gallery_option
@click.option("--json", "as_json", is_flag=True, help="One line of JSON for each entry.")
@click.option("--pictures", type=PATH, metavar="DIR", help="Write ID.jpg and ID.mask.png there.")
@click.option("--clear", is_flag=True, help="Remove NAME's entries, or all, from the map.")
def where(
    name: str,
    node: str,
    map_file: Path | None,
    gallery: Path | None,
    as_json: bool,
    pictures: Path | None,
    clear: bool,
) -> None:
    """Say where an object was last seen, or list the whole map."""
    if clear and (as_json or pictures):
        raise InputError("--clear goes with neither --json nor --pictures")
    if gallery and not map_file:
        raise InputError("--gallery goes with --map-file; a node has its own gallery")
    if map_file and not map_file.is_file():
        raise InputError(f"there is no map file {map_file}")
    if not map_file:
        with options.needing_ros():
            from aga_ros.node import map_client
    if clear:
        click.echo(_clear(map_file, gallery, name) if map_file else map_client.clear(node, name))
        return
    objects, frame, now = (
        _read(map_file, gallery, name) if map_file else map_client.where(node, name, bool(pictures))
    )
    if pictures:
        _write_pictures(objects, pictures)
    for found in objects:
        line = f"{found.summary(frame, now)}; to see it, {_directions(found)}"
        click.echo(json.dumps({"frame_id": frame, **found.to_json()}) if as_json else line)


def _named_map(gallery: Path | None, name: str) -> tuple[ObjectMap, str | None]:
    """Returns an empty map that knows the gallery's names, and the id of the named object."""
    opened, objects = Gallery(gallery), ObjectMap(Settings().threshold)
    objects.names.follow(opened.revision(), opened.objects())
    return objects, opened.named(name).object_id if name else None


def _read(path: Path, gallery: Path | None, name: str) -> tuple[list[MapObject], str, float]:
    objects, object_id = _named_map(gallery, name)
    read_map(path, objects)
    if not (found := objects.objects(object_id)):
        raise InputError(f"{name or 'no object of this gallery'} is {'not ' * bool(name)}in {path}")
    return found, objects.frame_id, time.time()


def _clear(path: Path, gallery: Path | None, name: str) -> str:
    objects, object_id = _named_map(gallery, name)
    with closing(MapWriter(path.resolve(), objects, None)):
        return f"removed {objects.clear(object_id)} entries"


def _write_pictures(objects: list[MapObject], folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"--pictures needs a new or empty folder, not {folder}")
    for found in objects:
        write_atomically(folder / f"{found.id}.jpg", found.thumbnail.jpeg)
        write_atomically(folder / f"{found.id}.mask.png", found.thumbnail.png)


def _directions(found: MapObject) -> str:
    (cosine, sine), (x, y) = found.seen_from[:2, 0], found.seen_from[:2, 3]
    return f"drive to {x:.2f} {y:.2f}, heading {math.degrees(math.atan2(sine, cosine)):.0f} degrees"
