"""`aga models`, `aga eval` and `aga train`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from aga_ros.cli.options import PATH, models_option, settings_options
from aga_ros.errors import InputError
from aga_ros.network.model_files import fetch_backbone
from aga_ros.paths import cache_folder
from aga_ros.settings import Settings

_data_option = click.option(
    "--data",
    type=PATH,
    metavar="DIR",
    envvar="AGA_DATA",
    default="../shared/data",
    show_default=True,
    show_envvar=True,
    help="The data sets' folder.",
)


@click.group()
def models() -> None:
    """The published backbone's weights."""


@models.command()
@models_option
def fetch(models: Path | None) -> None:
    """Download the backbone (22 MB) and check its SHA-256. The node never downloads."""
    click.echo(fetch_backbone(models))


@click.command("eval")
@click.argument("protocols", nargs=-1)
@click.option("--out", type=PATH, metavar="DIR", default="eval_out", show_default=True)
@click.option(
    "--share", type=click.FloatRange(0, 1, min_open=True), default=1.0, help="Run on a slice."
)
@click.option("--validation", is_flag=True, help="Simulate with the objects that are for tuning.")
@_data_option
@settings_options
def evaluate(
    protocols: tuple[str, ...],
    out: Path,
    share: float,
    validation: bool,
    data: Path,
    settings: Settings,
) -> None:
    """Measure accuracy beside baselines, and draw the worst failures.

    With no PROTOCOLS it runs them all; an unknown name lists them.
    """
    with _needing_extra("eval"):
        from aga_ros.evaluation import suite

    for table in suite.run(protocols, _existing(data), out, settings, share, validation):
        click.echo(table)


@click.command()
@click.argument("stages", nargs=-1)
@click.option("--out", type=PATH, metavar="DIR", required=True, help="Where the trained files go.")
@click.option("--cache", type=PATH, metavar="DIR", help="Where renders are kept between stages.")
@_data_option
def train(stages: tuple[str, ...], out: Path, cache: Path | None, data: Path) -> None:
    """Rebuild the files of models/ on the CPU, in about two hours.

    STAGES are render, finder, cutter, metric, synthesizer and calibration; with none, all run.
    """
    with _needing_extra("train"):
        from aga_ros.training import stages as training

    training.run(stages, _existing(data), cache or cache_folder() / "training", out)


def _existing(data: Path) -> Path:
    if not data.is_dir():
        raise InputError(f"the data folder {data} does not exist; name it with --data or AGA_DATA")
    return data


@contextmanager
def _needing_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f'{error.name} is missing; in the checkout, run pip install ".[{extra}]"'
        ) from error
