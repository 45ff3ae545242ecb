<!-- For realsense2_camera, started with align_depth:=true. It takes aga.launch's arguments too. -->
<launch>
  <arg name="camera" default="camera" doc="The driver's namespace"/>
  <arg name="pair" default="false" doc="Match the infrared pair; turn the emitter off"/>

  <include unless="$(arg pair)" file="$(dirname)/aga.launch" pass_all_args="true">
    <arg name="rgb" value="$(arg camera)/color/image_raw"/>
    <arg name="depth" value="$(arg camera)/aligned_depth_to_color/image_raw"/>
  </include>
  <include if="$(arg pair)" file="$(dirname)/aga.launch" pass_all_args="true">
    <arg name="rgb" value="$(arg camera)/infra1/image_rect_raw"/>
    <arg name="right" value="$(arg camera)/infra2/image_rect_raw"/>
  </include>
</launch>
