"""Show a robot an object once; it finds that object again and says where it is in 3D."""

from pkgutil import extend_path

from aga_ros.camera.calibration import Camera
from aga_ros.errors import AgaError, GalleryError, InputError, ModelError
from aga_ros.perceiver import Perceiver
from aga_ros.recognition.gallery import Gallery
from aga_ros.records import Detection, Enrollment, Frame
from aga_ros.settings import Settings

# catkin generates aga_ros.msg and aga_ros.srv in another folder, which this one must not hide.
__path__ = extend_path(__path__, __name__)

__all__ = [
    "AgaError",
    "Camera",
    "Detection",
    "Enrollment",
    "Frame",
    "Gallery",
    "GalleryError",
    "InputError",
    "ModelError",
    "Perceiver",
    "Settings",
]
