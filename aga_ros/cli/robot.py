"""`aga doctor` and `aga teach`, the commands that can talk to a running ROS."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from aga_ros.cli import options
from aga_ros.cli.options import PATH, Prompt
from aga_ros.doctor import camera, install
from aga_ros.doctor.findings import FAULT, Finding
from aga_ros.errors import InputError
from aga_ros.io.source import Source
from aga_ros.settings import Settings


@click.command()
@click.argument("bags", type=PATH, nargs=-1)
@click.option("--live", is_flag=True, help="Check the camera of the running ROS graph.")
@options.gallery_option
@options.bag_options
@options.settings_options
def doctor(
    bags: tuple[Path, ...], live: bool, gallery: Path | None, source: Source, settings: Settings
) -> None:
    """Check the install, the models, the gallery and a camera, and say how to fix each problem."""

    def findings() -> Iterator[Finding]:
        yield from install.findings(settings, gallery)
        if bags:
            yield from camera.of_bag(bags, source)
        if live:
            with _needing_ros():
                from aga_ros.ros import probe
            yield from probe.findings(source)

    faults = 0
    for finding in findings():
        click.echo(finding)
        faults += finding.level == FAULT
    if not (bags or live):
        click.echo("No camera was checked; name a bag, or add --live.")
    if faults:
        raise InputError(f"{faults} of the checks failed")


@click.command()
@click.argument("name")
@click.option("--click", "by_click", is_flag=True, help="Wait for a click in RViz or the image.")
@click.option("--track", type=int, metavar="ID", help="A stranger's track id.")
@click.option("--description", metavar="WORDS", help='In place of a view: "yellow, not metal".')
@options.prompt_options
@click.option(
    "--wait", type=click.FloatRange(0), default=3.0, help="Seconds to hold the object up."
)
@options.preview_option
@click.option("--dry-run", is_flag=True, help="Store nothing.")
@click.option("--node", default="aga", show_default=True)
def teach(
    name: str,
    by_click: bool,
    track: int | None,
    description: str | None,
    prompt: Prompt,
    wait: float,
    preview: Path | None,
    dry_run: bool,
    node: str,
) -> None:
    """Enroll an object through a running node. With no option, hold it up to the camera."""
    given = {"click": by_click or None, "track": track, "description": description}
    prompts = {
        key: x for key, x in {**given, "box": prompt.box, "point": prompt.point}.items() if x
    }
    if prompt.mask or len(prompts) > 1:
        raise InputError("give at most one of --click, --track, --description, --box and --point")
    with _needing_ros():
        from aga_ros.ros import teacher
    kind, value = next(iter(prompts.items()), ("main", wait))
    for line in teacher.teach(node, name, kind, value, dry_run, preview):
        click.echo(line)


@contextmanager
def _needing_ros() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"{error.name} is missing; source your workspace's setup.bash") from error
