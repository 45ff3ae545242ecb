<!-- For zed_wrapper. It takes aga.launch's arguments too. -->
<launch>
  <arg name="camera" default="zed/zed_node" doc="The driver's namespace"/>
  <arg name="pair" default="false" doc="Match the pair, in place of the driver's depth"/>

  <include unless="$(arg pair)" file="$(dirname)/aga.launch" pass_all_args="true">
    <arg name="rgb" value="$(arg camera)/left/image_rect_color"/>
    <arg name="depth" value="$(arg camera)/depth/depth_registered"/>
  </include>
  <include if="$(arg pair)" file="$(dirname)/aga.launch" pass_all_args="true">
    <arg name="rgb" value="$(arg camera)/left/image_rect_color"/>
    <arg name="right" value="$(arg camera)/right/image_rect_color"/>
  </include>
</launch>
