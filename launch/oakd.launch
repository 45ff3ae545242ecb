<!-- For depthai_ros_driver. It takes aga.launch's arguments too. -->
<launch>
  <arg name="camera" default="oak" doc="The driver's namespace"/>
  <arg name="pair" default="false" doc="Match the grey pair, in place of the driver's depth"/>

  <include unless="$(arg pair)" file="$(dirname)/aga.launch" pass_all_args="true">
    <arg name="rgb" value="$(arg camera)/rgb/image_raw"/>
    <arg name="depth" value="$(arg camera)/stereo/image_raw"/>
  </include>
  <include if="$(arg pair)" file="$(dirname)/aga.launch" pass_all_args="true">
    <arg name="rgb" value="$(arg camera)/left/image_raw"/>
    <arg name="right" value="$(arg camera)/right/image_raw"/>
  </include>
</launch>
