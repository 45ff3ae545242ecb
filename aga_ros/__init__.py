"""Show a robot an object once; it finds that object again and says where it is in 3D."""

from importlib import import_module
from pkgutil import extend_path
from typing import TYPE_CHECKING

# catkin generates aga_ros.msg and aga_ros.srv in another folder, which this one must not hide.
__path__ = extend_path(__path__, __name__)

__version__ = "0.3.0"

__all__ = [
    "AgaError",
    "Camera",
    "Detection",
    "Enrollment",
    "Frame",
    "Gallery",
    "GalleryError",
    "InputError",
    "MapObject",
    "ModelError",
    "Perceiver",
    "Ranked",
    "Settings",
    "Symmetry",
]

if TYPE_CHECKING:
    from aga_ros.camera.frame import Frame
    from aga_ros.camera.model import Camera
    from aga_ros.errors import AgaError, GalleryError, InputError, ModelError
    from aga_ros.gallery.store import Gallery
    from aga_ros.mapping.objects import MapObject
    from aga_ros.perceiver import Perceiver
    from aga_ros.records import Detection, Enrollment, Ranked, Symmetry
    from aga_ros.settings import Settings
else:
    _HOMES = (
        "errors",
        "settings",
        "records",
        "camera.model",
        "camera.frame",
        "gallery.store",
        "mapping.objects",
        "perceiver",
    )

    def __getattr__(name: str) -> object:
        """On first use, so that a subscriber can import aga_ros.msg with nothing but ROS."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        modules = (import_module(f"{__name__}.{home}") for home in _HOMES)
        return next(getattr(module, name) for module in modules if hasattr(module, name))
