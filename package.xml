<?xml version="1.0"?>
<package format="3">
  <name>aga_ros</name>
  <version>0.3.0</version>
  <description>
    Show a robot an object once; it finds that object in its stereo or RGB-D camera's view, says
    where it is in 3D, and calls strangers unknown.
  </description>
  <maintainer email="maintainers@aga-ros.invalid">The aga_ros maintainers</maintainer>
  <license>MIT</license>

  <buildtool_depend condition="$ROS_VERSION != 2">catkin</buildtool_depend>
  <buildtool_depend>python3-setuptools</buildtool_depend>
  <build_depend condition="$ROS_VERSION != 2">message_generation</build_depend>
  <depend condition="$ROS_VERSION != 2">actionlib_msgs</depend>
  <depend condition="$ROS_VERSION != 2">dynamic_reconfigure</depend>
  <depend>geometry_msgs</depend>
  <depend>sensor_msgs</depend>
  <depend>std_msgs</depend>
  <exec_depend condition="$ROS_VERSION != 2">actionlib</exec_depend>
  <exec_depend condition="$ROS_VERSION != 2">cv_bridge</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend condition="$ROS_VERSION != 2">message_filters</exec_depend>
  <exec_depend condition="$ROS_VERSION != 2">message_runtime</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-venv</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <exec_depend condition="$ROS_VERSION != 2">roslaunch</exec_depend>
  <exec_depend condition="$ROS_VERSION != 2">roslib</exec_depend>
  <exec_depend condition="$ROS_VERSION != 2">rospy</exec_depend>
  <exec_depend condition="$ROS_VERSION != 2">rviz</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>stereo_msgs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>
  <test_depend condition="$ROS_VERSION != 2">rosbag</test_depend>
  <test_depend condition="$ROS_VERSION != 2">rostest</test_depend>
  <test_depend condition="$ROS_VERSION != 2">tf2_ros</test_depend>

  <buildtool_depend condition="$ROS_VERSION == 2">ament_cmake</buildtool_depend>
  <buildtool_depend condition="$ROS_VERSION == 2">rosidl_default_generators</buildtool_depend>
  <depend condition="$ROS_VERSION == 2">action_msgs</depend>
  <depend condition="$ROS_VERSION == 2">builtin_interfaces</depend>
  <exec_depend condition="$ROS_VERSION == 2">ament_index_python</exec_depend>
  <exec_depend condition="$ROS_VERSION == 2">launch</exec_depend>
  <exec_depend condition="$ROS_VERSION == 2">launch_ros</exec_depend>
  <exec_depend condition="$ROS_VERSION == 2">rcl_interfaces</exec_depend>
  <exec_depend condition="$ROS_VERSION == 2">rclpy</exec_depend>
  <exec_depend condition="$ROS_VERSION == 2">rosidl_default_runtime</exec_depend>
  <exec_depend condition="$ROS_VERSION == 2">rviz2</exec_depend>
  <member_of_group condition="$ROS_VERSION == 2">rosidl_interface_packages</member_of_group>

  <export>
    <build_type condition="$ROS_VERSION != 2">catkin</build_type>
    <build_type condition="$ROS_VERSION == 2">ament_cmake</build_type>
  </export>
</package>
