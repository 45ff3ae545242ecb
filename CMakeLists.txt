cmake_minimum_required(VERSION 3.10)
project(aga_ros)

# Each script's first line names this package's own venv, so that none need be active, and the
# workspace's other packages keep their Python.
if(NOT AGA_PYTHON AND EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/.venv/bin/python")
  get_filename_component(VENV .venv REALPATH)
  set(AGA_PYTHON "${VENV}/bin/python")
endif()

#catkin_lint: ignore_once env_var
if("$ENV{ROS_VERSION}" STREQUAL "2") #catkin_lint: skip
  include(cmake/ros2.cmake)
  return()
endif()

find_package(catkin REQUIRED COMPONENTS
  actionlib_msgs
  dynamic_reconfigure
  geometry_msgs
  message_generation
  sensor_msgs
  std_msgs
)
catkin_python_setup()

add_message_files(FILES
  Attribute.msg
  BoxArray.msg
  GalleryEntry.msg
  MapObject.msg
  MapObjectArray.msg
  Object.msg
  ObjectArray.msg
  ObjectCloud.msg
  ObjectCloudArray.msg
  ObjectPose.msg
  ObjectPoseArray.msg
  SupportPlane.msg
  SymmetricPose.msg
  SymmetricPoseArray.msg
  Symmetry.msg
  Viewpoint.msg
)
add_service_files(FILES
  ClearMap.srv Enroll.srv EnrollTurning.srv Forget.srv List.srv Rank.srv Where.srv
)
add_action_files(FILES Find.action FindPose.action)
generate_messages(DEPENDENCIES actionlib_msgs geometry_msgs sensor_msgs std_msgs)
generate_dynamic_reconfigure_options(cfg/Aga.cfg)
catkin_package(CATKIN_DEPENDS
  actionlib_msgs dynamic_reconfigure geometry_msgs message_runtime sensor_msgs std_msgs
)

if(AGA_PYTHON)
  set(PYTHON_EXECUTABLE "${AGA_PYTHON}")
endif()
# Debian's catkin would install the node's first line unchanged.
file(READ scripts/aga_node NODE)
string(REGEX REPLACE "^#![^\n]*" "#!${PYTHON_EXECUTABLE}" NODE "${NODE}")
file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/aga_node" "${NODE}")
catkin_install_python(PROGRAMS "${CMAKE_CURRENT_BINARY_DIR}/aga_node"
  examples/find_object.py examples/save_crops.py
  DESTINATION ${CATKIN_PACKAGE_BIN_DESTINATION}
)
install(DIRECTORY config launch rviz DESTINATION ${CATKIN_PACKAGE_SHARE_DESTINATION}
  PATTERN "*.py" EXCLUDE
)

if(CATKIN_ENABLE_TESTING)
  find_package(rostest REQUIRED)
  add_rostest(tests/ros/replay.test)
endif()
