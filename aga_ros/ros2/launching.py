"""What the ROS 2 launch files share. It runs in `ros2 launch`'s Python, which may lack NumPy."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from aga_ros.ros2.arguments import LAUNCHER_ONLY, Argument, arguments, typed
from aga_ros.ros2.launch_scope import current_scope

# NumPy's and OpenCV's idle threads would spin on the cores that the networks need.
ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "OPENCV_THREAD_POOL_ACTIVE_WAIT_WORKER": "0",
    "OPENCV_THREAD_POOL_ACTIVE_WAIT_MAIN": "0",
}
_RVIZ_TOPICS = (
    "clicked_point", "include_point", "exclude_point",
    "image_annotated", "map_markers", "markers", "points", "taught",
)  # fmt: skip


class Driver(NamedTuple):
    """A camera driver's usual namespace, and its topics there: with its depth, and as a pair."""

    namespace: str
    with_depth: tuple[str, str]
    pair: tuple[str, str]


def declared(driver: Driver | None = None) -> dict[str, Argument]:
    more = {
        "namespace": Argument("", "The node's namespace", ""),
        "use_sim_time": Argument("false", "Follow /clock", ""),
    }
    if driver:
        more["camera"] = Argument(driver.namespace, "The driver's namespace", "")
        more["pair"] = Argument("false", "Match the pair, in place of the driver's depth", "")
    return {**arguments(), **more}


def parameters_of(given: Mapping[str, str], driver: Driver | None = None) -> dict[str, object]:
    """Takes the text of every declared argument."""
    texts = {key: given[key] for key in arguments() if key not in LAUNCHER_ONLY}
    if driver:
        topics = (
            zip(("rgb", "right"), driver.pair)
            if _is_true(given["pair"])
            else zip(("rgb", "depth"), driver.with_depth)
        )
        texts.update({role: texts[role] or f"{given['camera']}/{topic}" for role, topic in topics})
    if _is_true(given["rviz"]):
        texts["view_frame"] = texts[
            "view_frame"
        ] or f"{given['namespace']}/{given['name']}_view".strip("/")
    values = {key: typed(key, text) for key, text in texts.items() if text}
    return {**values, "use_sim_time": _is_true(given["use_sim_time"])}


def description(driver: Driver | None = None) -> Any:
    from ament_index_python import get_package_share_directory
    from launch.actions import (
        DeclareLaunchArgument,
        GroupAction,
        OpaqueFunction,
        UnsetLaunchConfiguration,
    )
    from launch.launch_description import LaunchDescription
    from launch_ros.actions import Node
    from launch_ros.parameter_descriptions import ParameterValue

    defaults = {key: argument.default for key, argument in declared(driver).items()}

    def actions(context: Any) -> list[Any]:
        scope = current_scope(context)
        unset = [UnsetLaunchConfiguration(key) for key in scope.private() if key in defaults]
        return [*nodes(scope.values(context.launch_configurations, defaults)), *unset]

    def nodes(given: Mapping[str, str]) -> list[Any]:
        name, values = given["name"], parameters_of(given, driver)
        # Or a gallery that is named 2024 would become a number.
        exact = {key: ParameterValue(x, value_type=type(x)) for key, x in values.items()}
        shared = {"namespace": given["namespace"] or None, "output": "screen"}
        node = Node(
            package="aga_ros",
            executable="aga_node",
            name=name,
            parameters=[exact],
            additional_env=ENVIRONMENT,
            respawn=_is_true(given["respawn"]),
            respawn_delay=5.0,
            **shared,
        )
        if not _is_true(given["rviz"]):
            return [node]
        layout = Path(get_package_share_directory("aga_ros"), "rviz/aga2.rviz")
        viewer = Node(
            package="rviz2",
            executable="rviz2",
            name=f"{name}_rviz",
            arguments=["-d", str(layout), "-f", values["view_frame"]],
            parameters=[{"use_sim_time": values["use_sim_time"]}],
            remappings=[(f"aga/{topic}", f"{name}/{topic}") for topic in _RVIZ_TOPICS],
            **shared,
        )
        return [node, viewer]

    declarations = [
        DeclareLaunchArgument(
            key, default_value=argument.default, description=argument.description or key
        )
        for key, argument in declared(driver).items()
    ]
    # The declarations serve --show-args. Their group keeps our defaults from later files.
    return LaunchDescription([GroupAction(declarations), OpaqueFunction(function=actions)])


def _is_true(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise ValueError(f"expected true or false, not {text!r}")
    return text.lower() == "true"
