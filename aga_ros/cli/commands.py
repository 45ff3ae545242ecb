"""Gathers the commands of `aga`."""

from __future__ import annotations

import click

from aga_ros import __version__
from aga_ros.cli import attributes, develop, doctor, gallery, perceive, replay, teach


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__)
def aga() -> None:
    """Enroll objects from one view, and find them in pictures and bags."""


for command in (
    perceive.enroll,
    perceive.detect,
    attributes.describe,
    attributes.list_words,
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
