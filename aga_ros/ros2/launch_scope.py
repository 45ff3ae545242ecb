"""Keeps our launch arguments apart from those of other files in the same bring-up.

ROS 2 has one table of arguments for all included files. Without care, the `name` of a camera
driver that was included earlier would become our node's name, and ours that of a later driver.
"""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from typing import Any, NamedTuple


class Scope(NamedTuple):
    """The names of the arguments that are meant for our launch file.

    `passed` are those of the action that includes it. `outer` are those that the files around that
    action declare or were given, which includes the command line.
    """

    passed: frozenset[str]
    outer: frozenset[str]

    def values(self, table: Mapping[str, str], defaults: Mapping[str, str]) -> dict[str, str]:
        """Returns the text of each of our arguments, less what other files left in the table."""
        # Two nodes cannot share a name, while all must share the clock.
        ours = self.passed | (self.outer - {"name"}) | {"use_sim_time"}
        return {
            key: table[key] if key in ours and key in table else default
            for key, default in defaults.items()
        }

    def private(self) -> frozenset[str]:
        """Returns the arguments that were set for our file alone, and must not outlive it."""
        return self.passed - self.outer - {"use_sim_time"}


def current_scope(context: Any) -> Scope:
    """Returns the scope of the launch file whose action is being executed.

    An action is not told what included it. But launch visits the actions recursively, so the
    includes and descriptions around it are on the call stack, the innermost first.
    """
    from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription
    from launch.launch_description import LaunchDescription
    from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions

    def names_passed_by(include: Any) -> frozenset[str]:
        names = (normalize_to_list_of_substitutions(name) for name, _ in include.launch_arguments)
        return frozenset(perform_substitutions(context, name) for name in names)

    passed: frozenset[str] | None = None
    outer: set[str] = set()
    for call in inspect.stack(0):
        entity = call.frame.f_locals.get("entity")
        if isinstance(entity, IncludeLaunchDescription):
            if passed is None:
                passed = names_passed_by(entity)
            else:
                outer |= names_passed_by(entity)
        elif isinstance(entity, LaunchDescription) and passed is not None:
            outer.update(x.name for x in entity.entities if isinstance(x, DeclareLaunchArgument))
    if passed is None:  # a program runs the description itself, and has filled the table for it
        return Scope(*[frozenset(context.launch_configurations)] * 2)
    return Scope(passed, frozenset(outer))
