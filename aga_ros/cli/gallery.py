"""`aga gallery`. What is slow to import is imported by the commands that need it."""

from __future__ import annotations

import json
import sys
from dataclasses import asdict
from pathlib import Path

import click

from aga_ros.cli.options import PATH, gallery_option, new_picture, settings_options
from aga_ros.errors import GalleryError, InputError
from aga_ros.gallery.store import Gallery
from aga_ros.io.pictures import encode_picture
from aga_ros.io.ply import encode_ply
from aga_ros.paths import new_file
from aga_ros.settings import Settings


@click.group(invoke_without_command=True)
@gallery_option
@click.pass_context
def gallery(context: click.Context, gallery: Path | None) -> None:
    """Look after the enrolled objects. With no command, list them."""
    context.obj = gallery
    if context.invoked_subcommand is None:
        context.invoke(list_objects)


@gallery.command("list")
@click.option("--forgotten", is_flag=True, help="List the objects that can be restored.")
@click.option("--json", "as_json", is_flag=True, help="One line of JSON for each object.")
@gallery_option
def list_objects(forgotten: bool, as_json: bool, gallery: Path | None) -> None:
    """Print each object's name, number of views and id."""
    opened = _opened(gallery)
    objects = opened.objects(forgotten)
    width = max((len(entry.name) for entry in objects), default=0)
    for entry in objects:
        views = f"{len(entry.view_ids)} view{'' if len(entry.view_ids) == 1 else 's'}"
        against = len(entry.counterexample_ids)
        counted = f"{against} counterexample{'s' * (against > 1)}" if against else ""
        words = "  ".join(filter(None, [entry.description, counted]))
        click.echo(
            json.dumps(asdict(entry))
            if as_json
            else f"{entry.name:{width}}  {views:9}  {entry.object_id}  {words}".rstrip()
        )
    if not objects:
        click.echo(
            f"no {'forgotten' if forgotten else 'enrolled'} objects in {opened.folder}", err=True
        )


@gallery.command()
@click.argument("name")
@gallery_option
def forget(name: str, gallery: Path | None) -> None:
    """Stop recognising an object. Its views are kept for `restore`, until `erase`."""
    _opened(gallery).forget(name)
    click.echo(f"forgot {name}; `aga gallery restore` undoes it")


@gallery.command()
@click.argument("name")
@gallery_option
def restore(name: str, gallery: Path | None) -> None:
    """Bring back a forgotten object."""
    _opened(gallery).restore(name)
    click.echo(f"restored {name}")


@gallery.command()
@click.argument("name", required=False)
@click.option("--yes", is_flag=True, help="Do not ask at a terminal before erasing them all.")
@gallery_option
def erase(name: str | None, yes: bool, gallery: Path | None) -> None:
    """Remove forgotten objects and removed views from the file for good: NAME's, or all."""
    opened = _opened(gallery)
    if name is None and not yes and sys.stdin.isatty():
        count = len(opened.objects(forgotten=True))
        click.confirm(f"Erase {count} forgotten objects and every removed view?", abort=True)
    erased = opened.erase(name)
    click.echo(f"erased {erased.objects} objects and {erased.views} views from {opened.path}")


@gallery.command()
@click.argument("name")
@click.argument("new_name")
@gallery_option
def rename(name: str, new_name: str, gallery: Path | None) -> None:
    """Change an object's name. Its id stays."""
    _opened(gallery).rename(name, new_name)
    click.echo(f"renamed {name} to {new_name}")


@gallery.command("remove-view")
@click.argument("view_id")
@gallery_option
def remove_view(view_id: str, gallery: Path | None) -> None:
    """Stop using one bad view. `show` draws each with the start of its id, which is enough."""
    opened = _opened(gallery)
    whole = [
        stored_id
        for entry in opened.objects()
        for stored_id in entry.picture_ids
        if view_id and stored_id.startswith(view_id)
    ]
    view_id = whole[0] if len(whole) == 1 else view_id
    opened.remove_view(view_id)
    click.echo(f"removed the view; `aga gallery restore-view {view_id}` undoes it")


@gallery.command("restore-view")
@click.argument("view_id")
@gallery_option
def restore_view(view_id: str, gallery: Path | None) -> None:
    """Bring back a removed view."""
    _opened(gallery).restore_view(view_id)
    click.echo(f"restored the view {view_id}")


@gallery.command()
@click.argument("file", type=PATH)
@click.argument("names", nargs=-1)
@gallery_option
def export(file: Path, names: tuple[str, ...], gallery: Path | None) -> None:
    """Write the named objects, or all, to a new ZIP file for another robot."""
    from aga_ros.gallery.archive import export_objects

    click.echo(f"exported {export_objects(_opened(gallery), file, names)} objects to {file}")


@gallery.command()
@click.argument("name")
@click.argument("file", type=PATH)
@gallery_option
def points(name: str, file: Path, gallery: Path | None) -> None:
    """Write an object's taught surface to a new PLY file, in metres in its own frame."""
    from aga_ros.geometry.pose.networks import PoseNetworks
    from aga_ros.networks.weights import named_weights
    from aga_ros.paths import TRAINED_MODELS
    from aga_ros.recognition.registration import registered

    opened = _opened(gallery)
    entry = opened.named(name)
    if file.exists():
        raise InputError(f"{file} exists already")
    networks = PoseNetworks(named_weights([TRAINED_MODELS / "pose.safetensors"]))
    registrar = registered(opened, entry, networks)
    if not registrar.model:
        raise GalleryError(f"{entry.name!r} has no view with depth that is registered in its frame")
    cloud, colours = registrar.points()
    with new_file(file) as ply:
        ply.write(encode_ply(cloud, colours))
    click.echo(f"wrote {len(cloud)} points of {len(registrar.model.sides)} views to {file}")


@gallery.command("import")
@click.argument("file", type=PATH)
@click.option("--replace", is_flag=True, help="Forget other objects that have the same names.")
@gallery_option
def import_file(file: Path, replace: bool, gallery: Path | None) -> None:
    """Add the objects of an exported file: all of them, or none."""
    from aga_ros.gallery.archive import import_objects

    opened = _opened(gallery)
    count = import_objects(opened, file, replace)
    click.echo(f"{count} objects are new or changed; the gallery's hash is {opened.content_hash()}")


@gallery.command()
@click.option("--out", type=PATH, metavar="PNG", default="gallery.png", callback=new_picture)
@gallery_option
@settings_options
def show(out: Path, gallery: Path | None, settings: Settings) -> None:
    """Draw the enrolled views, and the pairs that are easily confused, into gallery.png."""
    from aga_ros.cli import gallery_sheet
    from aga_ros.perceiver import Perceiver

    opened = _opened(gallery)
    if not opened.objects():
        raise GalleryError(f"nothing is enrolled in {opened.folder}")
    perceiver = Perceiver(opened.folder, settings)
    pairs = gallery_sheet.confusions(perceiver)
    out.write_bytes(encode_picture(gallery_sheet.sheet(perceiver, pairs), ".png"))
    for pair in pairs:
        click.echo(f"a view of {pair.name} scores {pair.score:.2f} as {pair.other}")
    click.echo(f"wrote {out}")


def _opened(folder: Path | None) -> Gallery:
    """--gallery may stand before the command or after it."""
    return Gallery(folder or click.get_current_context().obj)
