"""`aga gallery`."""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path

import click

from aga_ros.cli.options import gallery_option
from aga_ros.recognition.gallery import Gallery


@click.group(invoke_without_command=True)
@gallery_option
@click.pass_context
def gallery(context: click.Context, gallery: Path | None) -> None:
    """List, rename, forget and restore objects. With no command, list them."""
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
    width = max((len(one.name) for one in objects), default=0)
    for one in objects:
        views = f"{len(one.view_ids)} view{'' if len(one.view_ids) == 1 else 's'}"
        click.echo(
            json.dumps(asdict(one))
            if as_json
            else f"{one.name:{width}}  {views:9}  {one.object_id}"
        )
    if not objects:
        click.echo(
            f"no {'forgotten' if forgotten else 'enrolled'} objects in {opened.folder}", err=True
        )


@gallery.command()
@click.argument("name")
@gallery_option
def forget(name: str, gallery: Path | None) -> None:
    """Stop recognising an object. Its views are kept, for `restore`."""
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
@click.argument("name")
@click.argument("new_name")
@gallery_option
def rename(name: str, new_name: str, gallery: Path | None) -> None:
    """Change an object's name. Its id stays."""
    _opened(gallery).rename(name, new_name)
    click.echo(f"renamed {name} to {new_name}")


def _opened(folder: Path | None) -> Gallery:
    """--gallery may stand before the command or after it."""
    return Gallery(folder or click.get_current_context().obj)
