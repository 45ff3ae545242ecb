"""`aga teach`."""

from __future__ import annotations

from math import isfinite
from pathlib import Path

import click

from aga_ros.attributes.phrases import phrase_of
from aga_ros.cli import options
from aga_ros.cli.options import Prompt
from aga_ros.errors import InputError
from aga_ros.gallery.store import clean_name
from aga_ros.tracking.turning import checked_seconds


@click.command()
@click.argument("name")
@click.option("--click", "by_click", is_flag=True, help="Wait for a click in RViz or the image.")
@click.option("--track", type=int, metavar="ID", help="A stranger's track id.")
@click.option("--description", metavar="WORDS", help='In place of a view: "a yellow mug".')
@click.option("--find", metavar="PHRASE", help='The object that fits best: "the nearest cup".')
@options.prompt_options
@click.option(
    "--wait", type=click.FloatRange(0), default=3.0, help="Seconds to hold the object up."
)
@options.turn_option
@options.not_option
@options.preview_option
@click.option("--dry-run", is_flag=True, help="Store nothing.")
@click.option("--node", default="aga", show_default=True)
def teach(
    name: str,
    by_click: bool,
    track: int | None,
    description: str | None,
    find: str | None,
    prompt: Prompt,
    wait: float,
    turn: float | None,
    is_counterexample: bool,
    preview: Path | None,
    dry_run: bool,
    node: str,
) -> None:
    """Enroll an object through a running node. With no option, hold it up to the camera."""
    given: dict[str, object] = {
        "click": by_click or None,
        "track": track,
        "description": description,
        "find": find,
    }
    given.update(box=prompt.box, point=prompt.point)
    prompts = {kind: value for kind, value in given.items() if value is not None}
    if prompt.mask or len(prompts) > 1:
        raise InputError(
            "give at most one of --click, --track, --find, --description, --box and --point"
        )
    if prompt.include or prompt.exclude:
        cause = "--include and --exclude are for `aga enroll`"
        raise InputError(
            cause, "correct a node's last mask with the click tools of its RViz layout"
        )
    clean_name(name)
    if track is not None and not 0 < track < 2**63:
        raise InputError(f"there is no track {track}: ids start at 1, as /aga/objects shows them")
    options.require_one_picture(is_counterexample, turn, description)
    if turn is not None and checked_seconds(turn) and (description, find) != (None, None):
        raise InputError("--turn does not go with --description or --find")
    if find is not None:
        phrase_of(find)
    if description is not None:
        phrase_of(description)
        if preview:
            raise InputError("a description has no picture to preview")
    if not all(map(isfinite, (wait, *(prompt.box or prompt.point or ())))):
        raise InputError("--wait, --box and --point take finite numbers")
    with options.needing_ros():
        from aga_ros.node import teacher
    kind, value = next(iter(prompts.items()), ("main", wait))
    for line in teacher.teach(node, name, kind, value, dry_run, preview, turn, is_counterexample):
        click.echo(line)
