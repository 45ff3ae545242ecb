"""Writes packages with the messages that the tests need, and that .venv2's ROS 2 lacks.

They have the fields that they have on Humble and Jazzy: those of geometry2's `humble` and `jazzy`
branches, of vision_msgs 4.0.0 to 4.1.1, and of realsense-ros's `ros2-master` branch.
"""

import sys
from pathlib import Path

HEADER = "std_msgs/Header header"
PACKAGES = {
    "tf2_msgs": {"TFMessage": "geometry_msgs/TransformStamped[] transforms"},
    "realsense2_camera_msgs": {
        "RGBD": f"{HEADER},sensor_msgs/CameraInfo rgb_camera_info,"
        "sensor_msgs/CameraInfo depth_camera_info,sensor_msgs/Image rgb,sensor_msgs/Image depth"
    },
    "vision_msgs": {
        "Point2D": "float64 x,float64 y",
        "Pose2D": "Point2D position,float64 theta",
        "ObjectHypothesis": "string class_id,float64 score",
        "ObjectHypothesisWithPose": "ObjectHypothesis hypothesis,"
        "geometry_msgs/PoseWithCovariance pose",
        "BoundingBox2D": "Pose2D center,float64 size_x,float64 size_y",
        "BoundingBox3D": "geometry_msgs/Pose center,geometry_msgs/Vector3 size",
        "Detection2D": f"{HEADER},ObjectHypothesisWithPose[] results,BoundingBox2D bbox,string id",
        "Detection3D": f"{HEADER},ObjectHypothesisWithPose[] results,BoundingBox3D bbox,string id",
        "Detection2DArray": f"{HEADER},Detection2D[] detections",
        "Detection3DArray": f"{HEADER},Detection3D[] detections",
        "VisionInfo": f"{HEADER},string method,string database_location,int32 database_version",
    },
}
MANIFEST = """<package format="3">
  <name>{0}</name><version>0.0.0</version><description>For tests</description>
  <maintainer email="maintainers@aga-ros.invalid">aga_ros</maintainer><license>MIT</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export><build_type>ament_cmake</build_type></export>
</package>
"""
CMAKE = """cmake_minimum_required(VERSION 3.10)
project({0})
foreach(package ament_cmake rosidl_default_generators geometry_msgs sensor_msgs std_msgs)
  find_package(${{package}} REQUIRED)
endforeach()
rosidl_generate_interfaces({0} {1} DEPENDENCIES geometry_msgs sensor_msgs std_msgs)
ament_package()
"""

for package, messages in PACKAGES.items():
    files = {f"msg/{name}.msg": fields.replace(",", "\n") for name, fields in messages.items()}
    files["CMakeLists.txt"] = CMAKE.format(package, " ".join(files))
    files["package.xml"] = MANIFEST.format(package)
    for name, text in files.items():
        path = Path(sys.argv[1], package, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if not (path.exists() and path.read_text() == text):
            path.write_text(text)
