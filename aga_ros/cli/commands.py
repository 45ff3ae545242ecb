"""Gathers the commands of `aga`. Each is imported only to be run, so that `aga` starts quickly."""

from __future__ import annotations

from importlib import import_module

import click

from aga_ros import __version__

# Each command's module, its function, and its line in the help.
_COMMANDS = {
    "demo": ("replay", "demo", "Enroll four objects from the bundled bag, and replay it."),
    "enroll": ("perceive", "enroll", "Store one view of an object, or its description."),
    "detect": ("perceive", "detect", "Print the objects in pictures, or those that fit a phrase."),
    "replay": ("replay", "replay", "Track objects through a bag or a video."),
    "teach": ("teach", "teach", "Enroll an object through a running node."),
    "where": ("where", "where", "Say where an object was last seen, or list the map."),
    "describe": ("attributes", "describe", "Print the attributes of a picture's main object."),
    "rank": ("attributes", "rank", "Order objects by an attribute."),
    "words": ("attributes", "list_words", "Print the words that a phrase may use."),
    "gallery": ("gallery", "gallery", "Look after the enrolled objects."),
    "doctor": ("doctor", "doctor", "Check the install and a camera."),
    "models": ("develop", "models", "Fetch the published weights, and build engines."),
    "eval": ("develop", "evaluate", "Measure accuracy."),
    "bench": ("develop", "bench", "Measure speed and memory."),
    "train": ("develop", "train", "Rebuild the models, or adapt them."),
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module, function, _ = _COMMANDS[cmd_name]
        return getattr(import_module(f"aga_ros.cli.{module}"), function)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, line) for name, (_, _, line) in _COMMANDS.items()])


@click.group(
    cls=_LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__)
def aga() -> None:
    """Enroll objects from one view, and find them in pictures and bags."""
