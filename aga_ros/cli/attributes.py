"""`aga describe`, `aga words` and `aga rank`."""

from __future__ import annotations

import json
from pathlib import Path

import click

from aga_ros.attributes.nouns import nouns
from aga_ros.attributes.relative import MEASURED
from aga_ros.attributes.superlatives import ORDERS
from aga_ros.attributes.vocabulary import GROUPS
from aga_ros.camera.frame import Frame
from aga_ros.camera.rectification import rectified_left
from aga_ros.cli import options
from aga_ros.cli.options import PATH, PictureOptions, Prompt
from aga_ros.errors import InputError
from aga_ros.io.drawing import with_evidence
from aga_ros.io.pictures import encode_picture
from aga_ros.io.source import Source
from aga_ros.perceiver import Perceiver
from aga_ros.records import Detection, Ranked
from aga_ros.settings import Settings

_SHOWN = 0.3


@click.command()
@click.argument("images", type=PATH, nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="The whole detection, with every attribute.")
@options.prompt_options
@options.gallery_option
@options.settings_options
def describe(
    images: tuple[Path, ...],
    as_json: bool,
    prompt: Prompt,
    gallery: Path | None,
    settings: Settings,
) -> None:
    """Print the likely attributes of each picture's main object, or of the one in a region."""
    perceiver = Perceiver(gallery, settings)
    for path, frame in PictureOptions().frames(images, Source()):
        found = _described(perceiver, path, frame, prompt)
        if as_json:
            click.echo(json.dumps({"image": str(path), **found.to_json()}, allow_nan=False))
            continue
        click.echo(f"{path}: {found.label or 'unknown'}, box {' '.join(map(str, found.box))}")
        for group, words in GROUPS.items():
            likely = sorted((-found.attributes.get(word, 0), word) for word in words)
            listed = ", ".join(f"{word} {-p:.2f}" for p, word in likely if -p >= _SHOWN)
            click.echo(f"  {group + ':':10}{listed or '-'}")
        if found.unusual:
            click.echo(f"  {'unusual:':10}{', '.join(found.unusual)}")


@click.command("words")
def list_words() -> None:
    """Print the words that a phrase may use, less synonyms and plurals."""
    for group, words in {**GROUPS, "comparing": ORDERS, "nouns": sorted(nouns().columns)}.items():
        click.echo(click.wrap_text(f"{group}: {', '.join(words)}", 100, subsequent_indent="  "))


@click.command()
@click.argument("attribute")
@click.argument("images", type=PATH, nargs=-1, required=True)
@click.option(
    "--saliency",
    type=PATH,
    metavar="DIR",
    is_flag=False,
    flag_value="saliency",
    help="Draw where the attribute was seen, into a new folder. [default: saliency]",
)
@click.option("--json", "as_json", is_flag=True, help="One line of JSON for each object.")
@options.gallery_option
@options.picture_options
@options.camera_options
@options.settings_options
def rank(
    attribute: str,
    images: tuple[Path, ...],
    saliency: Path | None,
    as_json: bool,
    gallery: Path | None,
    pictures: PictureOptions,
    source: Source,
    settings: Settings,
) -> None:
    """Order the main objects of several pictures, or all the objects of one, most first.

    ATTRIBUTE is elongated, textured, shiny, boxy, one of your own, size or distance.
    """
    if saliency and saliency.exists() and (saliency.is_file() or any(saliency.iterdir())):
        raise InputError(f"--saliency needs a new or empty folder, not {saliency}")
    if saliency and attribute in MEASURED:
        raise InputError(f"{attribute} is measured, so it has no saliency")
    if attribute in MEASURED and not (pictures.right or pictures.depth):
        raise InputError(
            f"{attribute} needs one IMAGE with --right or --depth, and its calibration"
        )
    perceiver = Perceiver(gallery, settings)
    perceiver.rankers.require(attribute)
    rows: list[tuple[Ranked, Path]] = []
    for path, frame in pictures.frames(images, source):
        main = [_described(perceiver, path, frame, Prompt())] if len(images) > 1 else None
        rows += [(entry, path) for entry in perceiver.rank(attribute, frame, main)]
    for place, (entry, path) in enumerate(sorted(rows, key=lambda row: row[0].order()), 1):
        found, score = entry.detection, "?" if entry.score is None else f"{entry.score:.2f}"
        box = " ".join(map(str, found.box))
        click.echo(
            json.dumps({"image": str(path), "score": entry.score, "object": found.to_json()})
            if as_json
            else f"{score:>7}  {path}  {found.label or 'unknown'}, box {box}"
        )
        if saliency and entry.evidence is not None:
            saliency.mkdir(parents=True, exist_ok=True)
            rgb = rectified_left(pictures.frame(path, source))
            drawn = encode_picture(with_evidence(rgb, found.region, entry.evidence), ".png")
            (saliency / f"{place}_{path.stem}.png").write_bytes(drawn)


def _described(perceiver: Perceiver, path: Path, frame: Frame, prompt: Prompt) -> Detection:
    try:
        return perceiver.describe(frame, **prompt.arguments())
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
