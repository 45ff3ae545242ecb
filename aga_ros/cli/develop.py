"""`aga models`, `aga eval`, `aga bench` and `aga train`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from aga_ros.cli.options import (
    PATH,
    backbone_option,
    models_option,
    search_features_option,
    settings_options,
)
from aga_ros.errors import InputError
from aga_ros.networks.runtime import build_engines, fetch_weights
from aga_ros.paths import training_cache
from aga_ros.settings import BACKBONES, Settings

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
_cache_option = click.option(
    "--cache",
    type=PATH,
    metavar="DIR",
    default=training_cache,
    help="Where renders and features are kept. [default: ~/.cache/aga_ros/training]",
)


@click.group()
def models() -> None:
    """The published weights, and the engines that are built from them."""


@models.command()
@models_option
@backbone_option
@search_features_option
@click.option("--trained", type=PATH, metavar="DIR", help="A folder with a manifest of its own.")
def fetch(**given: object) -> None:
    """Download the published weights and check their SHA-256. The node never downloads."""
    settings = Settings.from_mapping({name: value for name, value in given.items() if value})
    for path in fetch_weights(settings):
        click.echo(path)


@models.command()
@settings_options
def build(settings: Settings) -> None:
    """Build and check the TensorRT engines now, so that the node starts at once."""
    fetch_weights(settings)
    click.echo(f"ready: {build_engines(settings, click.echo)}")


@click.command()
@click.option("--frames", type=click.IntRange(10), default=120, help="Of each sequence, at most.")
@click.option(
    "--live",
    type=click.FloatRange(0),
    default=0,
    metavar="SECONDS",
    help="Measure the node instead, at its default settings. Needs ROS.",
)
@click.option("--out", type=PATH, metavar="DIR", default="eval_out", show_default=True)
@_data_option
@settings_options
def bench(frames: int, live: float, out: Path, data: Path, settings: Settings) -> None:
    """Measure speed and memory, beside the stock stack, CSRT and eager PyTorch."""
    with _needing_extra("eval"):
        from aga_ros.evaluation import suite
        from aga_ros.evaluation.benchmark import runner as benchmark

        if live:
            from aga_ros.evaluation.benchmark import live as live_benchmark

            click.echo(suite.written(live_benchmark.run(live, _existing(data)), out, "bench_live"))
            return
        for name, outcome in benchmark.run(_existing(data), settings, frames):
            click.echo(suite.written(outcome, out, f"bench_{name}"))


@click.command("eval")
@click.argument("protocols", nargs=-1)
@click.option("--out", type=PATH, metavar="DIR", default="eval_out", show_default=True)
@click.option(
    "--share", type=click.FloatRange(0, 1, min_open=True), default=1.0, help="Run on a slice."
)
@click.option("--validation", is_flag=True, help="Simulate with the objects that are for tuning.")
@click.option("--baselines/--no-baselines", default=True, help="Run the slow baselines too.")
@click.option("--record", is_flag=True, help="Store the figures for the guards and the manual.")
@_data_option
@_cache_option
@settings_options
def evaluate(
    protocols: tuple[str, ...],
    out: Path,
    share: float,
    validation: bool,
    baselines: bool,
    record: bool,
    data: Path,
    cache: Path,
    settings: Settings,
) -> None:
    """Measure accuracy beside baselines, and draw the worst failures.

    With no PROTOCOLS it runs all but masking, ablation, selection and frozen, which refit the
    models and are slow. An unknown name lists them.
    """
    split = "validation" if validation else "test"
    options = {"share": share, "split": split, "with_baselines": baselines, "cache": cache}
    refits = {"masking", "ablation", "selection", "frozen"} & set(protocols)
    with _needing_extra("train" if refits else "eval"):
        from aga_ros.evaluation import suite

        folder = data if protocols == ("demo",) else _existing(data)
        for table in suite.run(protocols, folder, out, settings, record, **options):
            click.echo(table)


@click.command()
@click.argument("stages", nargs=-1)
@click.option("--out", type=PATH, metavar="DIR", required=True, help="Where the trained files go.")
@click.option(
    "--adapt",
    type=PATH,
    metavar="DIR",
    help="Only adapt the metric to your own pictures: BOP layout, or a folder for each object.",
)
@click.option("--attribute", metavar="NAME", help="Only learn a relative attribute, from --pairs.")
@click.option(
    "--pairs", type=PATH, metavar="CSV", help="Two pictures and more, less or equal a row."
)
@click.option(
    "--photos", type=PATH, metavar="DIR", help="Real photos for STAGES. [default: DATA/coco]"
)
@click.option("--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto")
@backbone_option
@_data_option
@_cache_option
def train(
    stages: tuple[str, ...],
    out: Path,
    adapt: Path | None,
    attribute: str | None,
    pairs: Path | None,
    photos: Path | None,
    device: str,
    backbone: str | None,
    data: Path,
    cache: Path,
) -> None:
    """Rebuild the files of models/, or adapt them. Use the result as the `trained` setting.

    STAGES are render, teachers, dense, finder, cutter, chooser, poser, words, rankers, shape,
    patches, pose, masking, metric, synthesizer, conditions, attributes, musl and score. With none,
    all run, for both backbones unless one is named; that takes hours on a CPU.
    """
    if bool(attribute) != bool(pairs) or sum(map(bool, (stages, adapt, pairs))) > 1:
        raise InputError("give either STAGES, or --adapt, or --attribute with --pairs")
    with _needing_extra("train"):
        from aga_ros.training import adaptation, custom_ranker
        from aga_ros.training import stages as training

    training.use_device(device)
    if attribute and pairs:
        click.echo(custom_ranker.learn(attribute, pairs, out, Settings()))
    elif adapt:
        click.echo(adaptation.adapt(adapt, out, Settings(backbone=backbone or BACKBONES[0])))
    else:
        training.run(stages, _existing(data), cache, out, [backbone] if backbone else [], photos)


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
