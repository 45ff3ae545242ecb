"""`aga doctor`."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import click

from aga_ros.cli import options
from aga_ros.cli.options import PATH
from aga_ros.doctor import camera, install, tracking
from aga_ros.doctor.findings import FAULT, Finding
from aga_ros.errors import InputError
from aga_ros.io.bags import Recording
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
    # A bag logs which topics it has played, which a finding already says.
    bag_log = logging.getLogger(Recording.__module__)
    click.get_current_context().call_on_close(partial(bag_log.setLevel, bag_log.level))
    bag_log.setLevel(logging.WARNING)

    def findings() -> Iterator[Finding]:
        installed = list(install.findings(settings, gallery))
        yield from installed
        if bags:
            yield from camera.of_bag(bags, source)
            if all(finding.level != FAULT for finding in installed):
                yield from tracking.of_bag(bags, source, gallery, settings)
        if live:
            with options.needing_ros():
                from aga_ros.node import probe
            yield from probe.findings(source)

    faults = 0
    for finding in findings():
        click.echo(finding)
        faults += finding.level == FAULT
    if not (bags or live):
        click.echo("No camera was checked; name a bag, or add --live.")
    if faults:
        raise InputError(f"{faults} of the checks failed")
