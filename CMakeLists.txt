cmake_minimum_required(VERSION 3.10)
project(aga_ros)

find_package(catkin REQUIRED COMPONENTS geometry_msgs message_generation sensor_msgs std_msgs)
catkin_python_setup()

add_message_files(FILES
  Attribute.msg
  BoxArray.msg
  GalleryEntry.msg
  Object.msg
  ObjectArray.msg
  Viewpoint.msg
)
add_service_files(FILES Enroll.srv Forget.srv List.srv)
generate_messages(DEPENDENCIES geometry_msgs sensor_msgs std_msgs)
catkin_package(CATKIN_DEPENDS geometry_msgs message_runtime sensor_msgs std_msgs)

# This writes the workspace's Python into the script's first line, so no venv need be active.
catkin_install_python(PROGRAMS scripts/aga_node DESTINATION ${CATKIN_PACKAGE_BIN_DESTINATION})
install(DIRECTORY config launch DESTINATION ${CATKIN_PACKAGE_SHARE_DESTINATION})

if(CATKIN_ENABLE_TESTING)
  find_package(rostest REQUIRED)
  add_rostest(tests/ros/replay.test)
endif()
