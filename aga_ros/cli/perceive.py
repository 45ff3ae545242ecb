"""`aga enroll`, `aga detect` and `aga replay`."""

from __future__ import annotations

import json
import logging
from collections import Counter
from pathlib import Path

import click

from aga_ros.camera.rectification import rectified_left
from aga_ros.cli import options
from aga_ros.cli.options import PATH, PictureOptions
from aga_ros.errors import InputError
from aga_ros.io import replay as replaying
from aga_ros.io.bags import Recording
from aga_ros.io.drawing import annotated
from aga_ros.io.pictures import encode_picture, read_mask
from aga_ros.io.results import Results
from aga_ros.io.source import Source
from aga_ros.perceiver import Perceiver
from aga_ros.settings import Settings

_log = logging.getLogger(__name__)


@click.command()
@click.argument("name")
@click.argument("image", type=PATH, required=False)
@click.option("--bag", type=PATH, metavar="BAG", help="Take the frame from a bag.")
@click.option("--at", type=float, metavar="SECONDS", help="Counted from the bag's first frame.")
@click.option(
    "--box", type=float, nargs=4, metavar="X Y W H", help="Around the object; may be loose."
)
@click.option("--point", type=float, nargs=2, metavar="X Y", help="On the object.")
@click.option("--mask", type=PATH, metavar="PNG", help="White on the object.")
@click.option("--preview", type=PATH, metavar="PNG", help="Draw what was enrolled into a new file.")
@click.option("--dry-run", is_flag=True, help="Store nothing.")
@options.gallery_option
@options.picture_options
@options.bag_options
@options.settings_options
def enroll(
    name: str,
    image: Path | None,
    bag: Path | None,
    at: float | None,
    box: tuple[float, ...] | None,
    point: tuple[float, ...] | None,
    mask: Path | None,
    preview: Path | None,
    dry_run: bool,
    gallery: Path | None,
    pictures: PictureOptions,
    source: Source,
    settings: Settings,
) -> None:
    """Store one view of an object. With no region, it is the picture's main object."""
    if preview and (preview.exists() or not preview.parent.is_dir()):
        raise InputError(f"--preview needs a new file in an existing folder, not {preview}")
    if image and not bag and at is None:
        frame = pictures.frame(image, source)
    elif bag and at is not None and not image:
        if pictures.given:
            raise InputError("--right, --depth and --calibration go with an IMAGE, not with a bag")
        with Recording([bag], source) as recording:
            frame = recording.moment_at(at).frame()
    else:
        raise InputError("give either an IMAGE, or --bag BAG and --at SECONDS")
    pixels = read_mask(mask) if mask else None
    eye = Perceiver(gallery, settings)
    enrolled = eye.enroll(name, frame, box=box, point=point, mask=pixels, dry_run=dry_run)
    _log.info("runtime: %s", eye.networks.runtime)
    click.echo(enrolled.summary())
    if preview:
        picture = annotated(rectified_left(frame), [enrolled.detection])
        preview.write_bytes(encode_picture(picture, ".png"))


@click.command()
@click.argument("images", type=PATH, nargs=-1, required=True)
@options.gallery_option
@options.picture_options
@options.camera_options
@options.settings_options
def detect(
    images: tuple[Path, ...],
    gallery: Path | None,
    pictures: PictureOptions,
    source: Source,
    settings: Settings,
) -> None:
    """Print the objects in each picture as one line of JSON."""
    if len(images) > 1 and (pictures.right or pictures.depth):
        raise InputError("--right and --depth go with a single IMAGE")
    for path in images:
        if not path.is_file():
            raise InputError(f"{path} does not exist, or is not a file")
    eye = _recogniser(gallery, settings)
    for path in images:
        objects = [found.to_json() for found in eye.detect(pictures.frame(path, source))]
        click.echo(json.dumps({"image": str(path), "objects": objects}, allow_nan=False))
    _log.info("runtime: %s", eye.networks.runtime)


@click.command()
@click.argument("bags", type=PATH, nargs=-1, required=True)
@click.option("--out", type=PATH, metavar="DIR", required=True, help="Where the results go.")
@click.option("--overwrite", is_flag=True, help="Replace earlier results.")
@options.gallery_option
@options.bag_options
@options.settings_options
def replay(
    bags: tuple[Path, ...],
    out: Path,
    overwrite: bool,
    gallery: Path | None,
    source: Source,
    settings: Settings,
) -> None:
    """Track objects through a bag, or through the parts of a split one.

    Writes detections.jsonl, detections.bag and annotated.mp4. ROS is not needed.
    """
    sightings: Counter[str] = Counter()
    with Recording(bags, source) as recording, Results(out, recording.rate, overwrite) as results:
        eye = _recogniser(gallery, settings)
        for moment, frame, detections in replaying.replay(eye, recording):
            results.add(moment, rectified_left(frame), detections)
            sightings.update({found.label for found in detections if found.label})
    _log.info("runtime: %s", eye.networks.runtime)
    for name, count in sorted(sightings.items()):
        click.echo(f"{name}: seen in {count} frames")
    click.echo(f"wrote the results of {results.frames} frames to {out}")


def _recogniser(gallery: Path | None, settings: Settings) -> Perceiver:
    eye = Perceiver(gallery, settings)
    if not eye.gallery.objects():
        _log.warning("nothing is enrolled in %s, so every object is unknown", eye.gallery.folder)
    return eye
