"""Gathers the commands, and turns expected failures into one line and a non-zero exit."""

from __future__ import annotations

import logging
import sys

import click

from aga_ros import __version__
from aga_ros.cli import attributes, develop, doctor, gallery, perceive, replay, teach
from aga_ros.errors import AgaError


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__)
def aga() -> None:
    """Enroll objects from one view, and find them in pictures and bags."""


for command in (
    perceive.enroll,
    perceive.detect,
    attributes.describe,
    attributes.rank,
    replay.replay,
    replay.demo,
    doctor.doctor,
    teach.teach,
    gallery.gallery,
    develop.models,
    develop.evaluate,
    develop.bench,
    develop.train,
):
    aga.add_command(command)


def main() -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("aga_ros").setLevel(logging.INFO)
    # The commands name the runtime once they have succeeded, so that an error stands alone.
    logging.getLogger("aga_ros.network.runtime").setLevel(logging.WARNING)
    try:
        aga(prog_name="aga")
    except (AgaError, OSError) as error:
        sys.exit(f"error: {error}")
