"""`aga enroll` and `aga detect`."""

from __future__ import annotations

import json
import logging
from contextlib import ExitStack
from functools import partial
from itertools import takewhile
from pathlib import Path

import click

from aga_ros.arrays import Array
from aga_ros.attributes.phrases import phrase_of
from aga_ros.cli import options
from aga_ros.cli.options import PATH, PictureOptions, Prompt
from aga_ros.cli.replay import rate_option
from aga_ros.errors import InputError
from aga_ros.io.drawing import annotated_scene
from aga_ros.io.footage import open_recording
from aga_ros.io.pictures import encode_picture
from aga_ros.io.source import Source
from aga_ros.paths import write_atomically
from aga_ros.perceiver import Perceiver
from aga_ros.settings import Settings
from aga_ros.tracking.turning import checked_seconds

_log = logging.getLogger(__name__)


@click.command()
@click.argument("name")
@click.argument("image", type=PATH, required=False)
@click.option(
    "--bag",
    type=PATH,
    metavar="BAG",
    multiple=True,
    help="A bag, video or folder to take the frame from.",
)
@click.option("--at", type=float, metavar="SECONDS", help="Counted from the bag's first frame.")
@options.turn_option
@options.not_option
@rate_option
@click.option("--description", metavar="WORDS", help='In place of a picture: "a yellow mug".')
@options.prompt_options
@options.preview_option
@click.option("--dry-run", is_flag=True, help="Store nothing.")
@options.gallery_option
@options.picture_options
@options.bag_options
@options.settings_options
def enroll(
    name: str,
    image: Path | None,
    bag: tuple[Path, ...],
    at: float | None,
    turn: float | None,
    is_counterexample: bool,
    rate: float | None,
    description: str | None,
    prompt: Prompt,
    preview: Path | None,
    dry_run: bool,
    gallery: Path | None,
    pictures: PictureOptions,
    source: Source,
    settings: Settings,
) -> None:
    """Store one view of an object, or its description. With no region, it is the main object."""
    options.require_one_picture(is_counterexample, turn, description)
    if turn is not None and checked_seconds(turn) and (not bag or description is not None):
        raise InputError("--turn goes with --bag and --at, and with no --description")
    frame = None
    if image and not bag and at is None:
        frame = pictures.frame(image, source)
    elif bag and at is not None and not image:
        if pictures != PictureOptions():
            raise InputError("--intrinsics, --right and --depth go with an IMAGE, not with a bag")
        with open_recording(bag, source, rate) as recording:
            synced = recording.synced_at(at)
            frame = synced.frame()
        for problem in filter(None, (recording.rig.problem, *synced.mounting.problems)):
            _log.warning("%s", problem)
    elif description is None or bag or image:
        raise InputError("give an IMAGE, or --bag BAG and --at SECONDS, or --description WORDS")
    arguments, perceiver = prompt.arguments(), Perceiver(gallery, settings)
    enroll_it = partial(perceiver.enroll, name, frame, description=description, **arguments)
    if frame and is_counterexample:
        enroll_it = partial(perceiver.reject, name, frame, **arguments)
    with ExitStack() as undo:
        # The preview goes first, since a stored view cannot be taken back without a trace.
        if preview and (detection := enroll_it(dry_run=True).detection):
            _write_preview(preview, annotated_scene(perceiver.scene, [detection]))
            undo.callback(preview.unlink)
        if turn and frame:
            with open_recording(bag, source, rate) as recording:
                later = takewhile(
                    lambda other: other.offset <= synced.offset + turn, recording.synced_messages()
                )
                frames = (other.frame() for other in later if other.offset >= synced.offset)
                enrolled = perceiver.enroll_turning(name, frames, dry_run=dry_run, **arguments)
        else:
            enrolled = enroll_it(dry_run=dry_run)
        undo.pop_all()
    _log.info("runtime: %s", perceiver.networks.runtime)
    click.echo(enrolled.summary())
    if enrolled.detection:
        _explain_problems(perceiver)


def _write_preview(path: Path, rgb: Array) -> None:
    try:
        write_atomically(path, encode_picture(rgb, ".png"))
    except OSError as error:
        cause = f"cannot write the preview {path}: {error.strerror}"
        raise InputError(f"{cause}; nothing was enrolled") from error


@click.command()
@click.argument("images", type=PATH, nargs=-1, required=True)
@click.option("--find", metavar="PHRASE", help='Only what fits, the best first: "the red mug".')
@options.gallery_option
@options.picture_options
@options.camera_options
@options.settings_options
def detect(
    images: tuple[Path, ...],
    find: str | None,
    gallery: Path | None,
    pictures: PictureOptions,
    source: Source,
    settings: Settings,
) -> None:
    """Print the objects in each picture as one line of JSON."""
    if find is not None:
        _log.info("looking for: %s", phrase_of(find))
    frames, perceiver = pictures.frames(images, source), Perceiver(gallery, settings)
    for path, frame in frames:
        if find is None:
            objects = [found.to_json() for found in perceiver.detect(frame)]
        else:
            matches = perceiver.find(find, frame)
            objects = [{**match.detection.to_json(), "fit": match.score} for match in matches]
        click.echo(json.dumps({"image": str(path), "objects": objects}, allow_nan=False))
        _explain_problems(perceiver)
    if find is None and not perceiver.gallery.objects():
        _log.warning(
            "nothing is enrolled in %s, so every object is unknown", perceiver.gallery.folder
        )
    _log.info("runtime: %s", perceiver.networks.runtime)


def _explain_problems(perceiver: Perceiver) -> None:
    for problem in perceiver.scene.problems:
        _log.warning("%s", problem)
