"""Generates Noetic's vision_msgs, which Debian lacks, from their fields.

These are all the messages of the package's noetic-devel branch, version 0.0.2, so that code which
looks at what the package holds sees what it would see on a robot.
"""

import rospkg
from genpy.generate_initpy import write_modules
from genpy.generator import MsgGenerator

FIELDS = {
    "ObjectHypothesis": "int64 id,float64 score",
    "ObjectHypothesisWithPose": "int64 id,float64 score,geometry_msgs/PoseWithCovariance pose",
    "BoundingBox2D": "geometry_msgs/Pose2D center,float64 size_x,float64 size_y",
    "BoundingBox3D": "geometry_msgs/Pose center,geometry_msgs/Vector3 size",
    "BoundingBox2DArray": "Header header,BoundingBox2D[] boxes",
    "BoundingBox3DArray": "Header header,BoundingBox3D[] boxes",
    "Classification2D": "Header header,ObjectHypothesis[] results,sensor_msgs/Image source_img",
    "Classification3D": "Header header,ObjectHypothesis[] results,"
    "sensor_msgs/PointCloud2 source_cloud",
    "Detection2D": "Header header,ObjectHypothesisWithPose[] results,BoundingBox2D bbox,"
    "sensor_msgs/Image source_img",
    "Detection3D": "Header header,ObjectHypothesisWithPose[] results,BoundingBox3D bbox,"
    "sensor_msgs/PointCloud2 source_cloud",
    "Detection2DArray": "Header header,Detection2D[] detections",
    "Detection3DArray": "Header header,Detection3D[] detections",
    "VisionInfo": "Header header,string method,string database_location,int32 database_version",
}


def generate(folder, package="vision_msgs", messages=FIELDS):
    """Writes a Python package of messages into a folder of its own."""
    out = folder / package / "msg"
    out.mkdir(parents=True)
    for name, fields in messages.items():
        (folder / f"{name}.msg").write_text(fields.replace(",", "\n"))
    packages = rospkg.RosPack()
    search = {
        name: [f"{packages.get_path(name)}/msg"]
        for name in ("std_msgs", "geometry_msgs", "sensor_msgs")
    }
    files = list(map(str, folder.glob("*.msg")))
    assert not MsgGenerator().generate_messages(
        package, files, str(out), {**search, package: [str(folder)]}
    )
    write_modules(str(out))
