"""Says which topics carry a camera's TF. Robots that share a graph each keep theirs apart."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping

from aga_ros.io.source import IMAGE_TYPES


def namespaces_above(*names: str) -> list[str]:
    """Returns each namespace that holds one of these topics or nodes, the outermost first.

    The root is the empty text, so that `f"{namespace}/tf"` is always a topic's name.
    """
    found = {name[:place] for name in names for place, sign in enumerate(name) if sign == "/"}
    return sorted({"", *found}, key=lambda namespace: (namespace.count("/"), namespace))


def tf_namespaces(types: Mapping[str, str]) -> list[str]:
    """Returns the namespaces that have `tf` or `tf_static`, given each topic's type."""
    parts = (
        posixpath.split(topic) for topic in types if types[topic].lower().endswith("/tfmessage")
    )
    return sorted({path.rstrip("/") for path, name in parts if name in ("tf", "tf_static")})


def tf_namespaces_for(camera: str, types: Mapping[str, str]) -> list[str]:
    """Returns the namespaces whose TF belongs to a recorded camera, the outermost first.

    They are those above its topic. If no TF is there but the root's, and one other namespace has
    TF and no camera of its own, that one is taken too, as for a driver that was left in the root.
    """
    recorded = tf_namespaces(types)
    own = [namespace for namespace in namespaces_above(camera) if namespace in recorded]
    others = [namespace for namespace in recorded if namespace not in own]
    with_cameras = namespaces_above(*(topic for topic in types if types[topic] in IMAGE_TYPES))
    if not any(own) and len(others) == 1 and others[0] not in with_cameras:
        return [*others, *own]
    return own
