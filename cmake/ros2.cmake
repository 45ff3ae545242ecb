# The package as colcon builds it.
find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
set(DEPENDENCIES builtin_interfaces geometry_msgs sensor_msgs std_msgs)
foreach(dependency ${DEPENDENCIES})
  find_package(${dependency} REQUIRED)
endforeach()

# Copies a file into the build folder with one or two replacements, and only if it has changed.
function(rewrite source copy)
  file(READ "${source}" text)
  string(REGEX REPLACE "${ARGV2}" "${ARGV3}" text "${text}")
  if(ARGC GREATER 4)
    string(REGEX REPLACE "${ARGV4}" "${ARGV5}" text "${text}")
  endif()
  file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/drafts/${copy}" "${text}")
  configure_file("${CMAKE_CURRENT_BINARY_DIR}/drafts/${copy}" "${copy}" COPYONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${source}")
endfunction()

# ROS 2 spells two of ROS 1's types in full.
file(GLOB definitions RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" msg/*.msg srv/*.srv action/*.action)
foreach(definition ${definitions})
  rewrite("${definition}" "interfaces/${definition}"
    "(^|\n)Header " "\\1std_msgs/Header " "(^|\n)time " "\\1builtin_interfaces/Time "
  )
  list(APPEND interfaces "${CMAKE_CURRENT_BINARY_DIR}/interfaces:${definition}")
endforeach()
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES ${DEPENDENCIES})

# The generated Python package has this one's name, and would hide it. So it leads to the checkout.
get_filename_component(source ${PROJECT_NAME} REALPATH)
file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/rosidl_generator_py/${PROJECT_NAME}/__init__.py"
  "import pathlib\n\n__path__.insert(0, r'''${source}''')\n"
  "exec(pathlib.Path(__path__[0], '__init__.py').read_bytes())\n"
)

if(NOT AGA_PYTHON)
  set(AGA_PYTHON "/usr/bin/env python3")
endif()
foreach(script scripts/aga_node examples/ros2/find_object.py examples/ros2/save_crops.py)
  get_filename_component(name "${script}" NAME)
  rewrite("${script}" "programs/${name}" "^#![^\n]*" "#!${AGA_PYTHON}")
  # Without ament's own `install`, which may link to a file that is not executable.
  install(CODE "file(INSTALL \"${CMAKE_CURRENT_BINARY_DIR}/programs/${name}\"
    DESTINATION \"\${CMAKE_INSTALL_PREFIX}/lib/${PROJECT_NAME}\" TYPE PROGRAM)"
  )
endforeach()
file(GLOB launch_files launch/*.launch.py)
install(FILES ${launch_files} DESTINATION share/${PROJECT_NAME}/launch)
install(DIRECTORY config rviz DESTINATION share/${PROJECT_NAME})

ament_export_dependencies(rosidl_default_runtime)
ament_package()
