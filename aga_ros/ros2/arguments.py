"""The node's parameters, as launch/aga.launch describes them for both versions of ROS."""

from __future__ import annotations

from typing import NamedTuple
from xml.etree import ElementTree

from aga_ros.paths import BUNDLED

LAUNCHER_ONLY = ("name", "respawn", "rviz")
# Those of cfg/Aga.cfg that are no launch arguments.
ADJUSTABLE = {
    "threshold": "The least score that earns a label",
    "min_depth": "The near end of the working range, m",
    "max_depth": "The far end of the working range, m",
    "discover": "Report objects that are not enrolled",
}


class Argument(NamedTuple):
    """`kind` is str, double, int, bool, or empty for any. An empty `default` leaves it unset."""

    default: str
    description: str
    kind: str


def arguments() -> dict[str, Argument]:
    # A link to it. Under its own name, roslaunch would find two.
    launch = ElementTree.parse(BUNDLED / "parameters.xml").getroot()
    kinds = {entry.get("name"): entry.get("type", "") for entry in launch.iter("param")}
    return {
        name: Argument(
            "" if name == "view_frame" else entry.attrib["default"],
            entry.get("doc", ""),
            kinds.get(name, ""),
        )
        for name, entry in ((entry.attrib["name"], entry) for entry in launch.findall("arg"))
    }


def typed(name: str, text: str) -> object:
    """Returns a launch argument's value as the node takes it."""
    kind = arguments()[name].kind
    if kind in ("double", "int"):
        return float(text) if kind == "double" else int(text)
    return text if kind == "str" else {"true": True, "false": False}.get(text.lower(), text)
