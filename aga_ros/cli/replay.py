"""`aga replay` and `aga demo`."""

from __future__ import annotations

import json
import logging
import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from aga_ros.cli import options
from aga_ros.cli.options import PATH
from aga_ros.errors import InputError
from aga_ros.io.bags import Recording
from aga_ros.io.footage import DEFAULT_RATE
from aga_ros.paths import DEMO_BAG, DEMO_PROMPTS, DEMO_TOUR
from aga_ros.perceiver import Perceiver
from aga_ros.replay import batches
from aga_ros.replay.anomalies import tallies
from aga_ros.replay.results import require_room
from aga_ros.replay.runner import Selection
from aga_ros.replay.runs import Run
from aga_ros.settings import Settings

_DIFFERENCES_SHOWN = 20
_overwrite_option = click.option("--overwrite", is_flag=True, help="Replace earlier results.")
rate_option = click.option(
    "--rate",
    type=float,
    metavar="HZ",
    help=f"Of a folder of pictures, or a video. [default: {DEFAULT_RATE:g}, or the video's]",
)

_log = logging.getLogger(__name__)


@click.command()
@click.argument("bags", type=PATH, nargs=-1, required=True)
@click.option("--out", type=PATH, metavar="DIR", required=True, help="Where the results go.")
@_overwrite_option
@click.option("--start", type=float, default=0.0, metavar="SECONDS", help="From the first frame.")
@click.option("--duration", type=float, default=math.inf, metavar="SECONDS")
@click.option("--target-frame", default="", metavar="FRAME", help="Give poses in it, through /tf.")
@click.option("--map-file", type=PATH, metavar="FILE", help="Continue this map, or start it.")
@click.option("--as-recorded", is_flag=True, help="Only the node's frames; report differences.")
@click.option("--jobs", type=click.IntRange(1), help="Bags of a folder at once. [default: cores]")
@click.option("--scheduler", default="", metavar="ADDRESS", help="A Dask cluster, for a folder.")
@rate_option
@options.gallery_option
@options.bag_options
@options.settings_options
def replay(
    bags: tuple[Path, ...],
    start: float,
    duration: float,
    jobs: int | None,
    scheduler: str,
    **fields: Any,
) -> None:
    """Track objects through a bag, the parts of a split one, or each bag in a folder.

    A video file, or a folder of pictures, may take the place of the bag.

    Writes detections.jsonl, detections.bag, annotated.mp4 and report.html, and map.json if TF has
    the camera's poses. ROS is not needed.
    """
    run = Run(bags, selection=Selection(start, duration), **fields)
    if not any(map(batches.is_batch, bags)):
        _print(run.execute(), run.out)
        return
    if run.map_file:
        raise InputError("--map-file goes with one recording, and not with a folder of bags")
    if len(bags) > 1:
        raise InputError("give one folder of bags, or the parts of one recording")
    verdicts = batches.replay_folder(run, jobs, scheduler)
    for bag, text, has_failed in verdicts:
        click.echo(f"{bag}: {'FAILED: ' * has_failed}{text}")
    if failures := sum(verdict.has_failed for verdict in verdicts):
        raise InputError(f"{failures} of {len(verdicts)} bags failed; the rest are in {run.out}")


@click.command()
@click.option("--out", type=PATH, metavar="DIR", default="aga_demo", show_default=True)
@_overwrite_option
@options.settings_options
def demo(out: Path, overwrite: bool, settings: Settings) -> None:
    """Enroll four objects from the bundled stereo bag's first frame, and replay it.

    A second bag shows the map: the camera turns away, the mug is moved, and the camera returns.
    """
    require_room(out, overwrite)
    with Recording([DEMO_BAG]) as recording:
        frame = recording.synced_at(0).frame()
    perceiver = Perceiver(out / "gallery", settings)
    enrolled = {entry.name for entry in perceiver.gallery.objects()}
    for name, box in json.loads(DEMO_PROMPTS.read_bytes()).items():
        if name not in enrolled:
            click.echo(perceiver.enroll(name, frame, box=box).summary())
    for bag, folder in ((DEMO_BAG, out), (DEMO_TOUR, out / "tour")):
        run = Run([bag], folder, perceiver.gallery.folder, settings, overwrite=overwrite)
        run = replace(run, target_frame="map") if bag == DEMO_TOUR else run
        _print(run.execute(), folder)


def _print(summary: dict[str, Any], out: Path) -> None:
    _log.info("runtime: %s", summary["runtime"])
    if not summary["enrolled"]:
        _log.warning("nothing is enrolled in the gallery, so every object is unknown")
    for name, count in summary["sightings"].items():
        click.echo(f"{name}: seen in {count} frames")
    for kind, total, tally in tallies(summary):
        if total:
            click.echo(f"{kind.title}: {tally}; {kind.fix}")
    if "differences" in summary:
        differences = summary["differences"]
        lines = [f"at {time} s, {line}" for time, lines in differences.items() for line in lines]
        for line in [*summary["changes"], *lines[:_DIFFERENCES_SHOWN]]:
            click.echo(line)
        click.echo(f"{len(differences)} of {summary['frames']} frames differ from the node's")
    click.echo(f"wrote the results of {summary['frames']} frames to {out}; open its report.html")
