<launch>
  <arg name="stereo" default="stereo" doc="The namespace that holds left/ and right/"/>
  <arg name="image" default="image_raw" doc="The topic in each: image_raw, image_rect_color, ..."/>
  <arg name="transport" default="raw" doc="raw, compressed, ffmpeg or foxglove"/>
  <arg name="rgb" default="" doc="A single camera's image or RGBD topic, in place of stereo"/>
  <arg name="right" default="" doc="The right image's topic, if rgb is the left one of a pair"/>
  <arg name="depth" default="" doc="A depth image, disparity image or point cloud topic, aligned with the camera's or not"/>
  <arg name="depth_scale" default="0.001" doc="Metres for one unit of an integer depth image"/>
  <arg name="depth_is_range" default="auto" doc="true if depth is measured along each ray, false, or auto: by the topic's name"/>
  <arg name="side_by_side" default="false" doc="One image holds the left and the right"/>
  <arg name="rgb_info" default="" doc="The image's CameraInfo topic, unless it lies beside it"/>
  <arg name="right_info" default="" doc="The same for the right image"/>
  <arg name="depth_info" default="" doc="The same for the depth image"/>
  <arg name="rectified" default="auto" doc="true, false, or auto: true if the name has 'rect'"/>
  <arg name="baseline" default="0" doc="Metres; replaces the one in CameraInfo unless 0"/>
  <arg name="calibration" default="" doc="A calibration file that replaces CameraInfo"/>
  <arg name="right_calibration" default="" doc="The right camera's, if it has a file of its own"/>
  <arg name="pair_by_arrival" default="false" doc="For a camera whose stamps are all 0"/>
  <arg name="target_frame" default="" doc="The frame of the poses; empty means the camera's"/>
  <arg name="up_frame" default="" doc="The frame whose z is up, or none; empty means map, odom, world or base_link"/>
  <arg name="map_frame" default="" doc="The frame of the map of objects, or none; empty means map, odom or world"/>
  <arg name="map_file" default="" doc="A file in which the map of objects outlives the node"/>
  <arg name="base_frame" default="" doc="The robot's own frame, or none; empty means base_link or base_footprint"/>
  <arg name="path" default="" doc="A nav_msgs/Path topic from SLAM, with the base's corrected poses"/>
  <arg name="workspace" default="" doc="The least x y z and the greatest x y z to report, in target_frame"/>
  <arg name="tf" default="true" doc="Publish a TF frame for each recognised object"/>
  <arg name="rviz" default="false" doc="Open RViz with a ready layout"/>
  <arg name="masks" default="" doc="A label image topic that replaces the search"/>
  <arg name="boxes" default="" doc="An aga_ros/BoxArray topic that replaces the search"/>
  <arg name="ignore" default="" doc="A mask image topic: nothing is reported where it is set"/>
  <arg name="ignore_mask" default="" doc="The same as a fixed PNG file"/>
  <arg name="gallery" default="" doc="The gallery's folder; empty means the user's default one"/>
  <arg name="read_only" default="false" doc="Refuse to enroll and forget"/>
  <arg name="settings" default="" doc="A YAML file like config/aga.yaml"/>
  <arg name="runtime" default="" doc="auto, onnxruntime or tensorrt; replaces the file's"/>
  <arg name="models" default="" doc="The folder of the downloaded backbone; replaces the file's"/>
  <arg name="backbone" default="" doc="mobilenet or convnext; replaces the file's"/>
  <arg name="trained" default="" doc="A folder that aga train wrote; replaces the file's"/>
  <arg name="threads" default="" doc="CPU threads; replaces the file's"/>
  <arg name="max_rate" default="" doc="The most frames a second; replaces the file's"/>
  <arg name="watchdog" default="60" doc="Seconds on one frame, request or back-end job after which the node exits"/>
  <arg name="name" default="aga" doc="The node's name, which its topics and services are under"/>
  <arg name="respawn" default="true"/>
  <arg name="view_frame" default="$(anon aga_view)" doc="RViz's fixed frame, which is at the camera"/>

  <node pkg="aga_ros" type="aga_node" name="$(arg name)" output="screen" clear_params="true"
        respawn="$(arg respawn)" respawn_delay="5">
    <!-- roslaunch starts nodes in ~/.ros, but a relative path means one from where it was typed. -->
    <param name="working_folder" command="pwd"/>
    <param name="stereo" value="$(arg stereo)" type="str"/>
    <param name="image" value="$(arg image)" type="str"/>
    <param name="transport" value="$(arg transport)" type="str"/>
    <param name="rgb" value="$(arg rgb)" type="str"/>
    <param name="right" value="$(arg right)" type="str"/>
    <param name="depth" value="$(arg depth)" type="str"/>
    <param name="depth_scale" value="$(arg depth_scale)" type="double"/>
    <param name="depth_is_range" value="$(arg depth_is_range)"/>
    <param name="side_by_side" value="$(arg side_by_side)" type="bool"/>
    <param name="rgb_info" value="$(arg rgb_info)" type="str"/>
    <param name="right_info" value="$(arg right_info)" type="str"/>
    <param name="depth_info" value="$(arg depth_info)" type="str"/>
    <param name="rectified" value="$(arg rectified)"/>
    <param name="baseline" value="$(arg baseline)" type="double"/>
    <param name="calibration" value="$(arg calibration)" type="str"/>
    <param name="right_calibration" value="$(arg right_calibration)" type="str"/>
    <param name="pair_by_arrival" value="$(arg pair_by_arrival)" type="bool"/>
    <param name="target_frame" value="$(arg target_frame)" type="str"/>
    <param name="up_frame" value="$(arg up_frame)" type="str"/>
    <param name="map_frame" value="$(arg map_frame)" type="str"/>
    <param name="map_file" value="$(arg map_file)" type="str"/>
    <param name="base_frame" value="$(arg base_frame)" type="str"/>
    <param name="path" value="$(arg path)" type="str"/>
    <param name="workspace" value="$(arg workspace)" type="str"/>
    <param name="tf" value="$(arg tf)" type="bool"/>
    <param if="$(arg rviz)" name="view_frame" value="$(arg view_frame)" type="str"/>
    <param name="watchdog" value="$(arg watchdog)" type="double"/>
    <param name="masks" value="$(arg masks)" type="str"/>
    <param name="boxes" value="$(arg boxes)" type="str"/>
    <param name="ignore" value="$(arg ignore)" type="str"/>
    <param name="ignore_mask" value="$(arg ignore_mask)" type="str"/>
    <param name="gallery" value="$(arg gallery)" type="str"/>
    <param name="read_only" value="$(arg read_only)" type="bool"/>
    <param name="settings" value="$(arg settings)" type="str"/>
    <param if="$(eval runtime != '')" name="runtime" value="$(arg runtime)" type="str"/>
    <param if="$(eval models != '')" name="models" value="$(arg models)" type="str"/>
    <param if="$(eval backbone != '')" name="backbone" value="$(arg backbone)" type="str"/>
    <param if="$(eval trained != '')" name="trained" value="$(arg trained)" type="str"/>
    <param if="$(eval threads != '')" name="threads" value="$(arg threads)" type="int"/>
    <param if="$(eval max_rate != '')" name="max_rate" value="$(arg max_rate)" type="double"/>
    <!-- NumPy's and OpenCV's idle threads would spin on the cores that the networks need. -->
    <env name="OPENBLAS_NUM_THREADS" value="1"/>
    <env name="OPENCV_THREAD_POOL_ACTIVE_WAIT_WORKER" value="0"/>
    <env name="OPENCV_THREAD_POOL_ACTIVE_WAIT_MAIN" value="0"/>
  </node>

  <node if="$(arg rviz)" pkg="rviz" type="rviz" name="$(arg name)_rviz"
        args="-d $(find aga_ros)/rviz/aga.rviz -f $(arg view_frame)">
    <remap from="aga/clicked_point" to="$(arg name)/clicked_point"/>
    <remap from="aga/image_annotated" to="$(arg name)/image_annotated"/>
    <remap from="aga/map_markers" to="$(arg name)/map_markers"/>
    <remap from="aga/markers" to="$(arg name)/markers"/>
    <remap from="aga/points" to="$(arg name)/points"/>
    <remap from="aga/taught" to="$(arg name)/taught"/>
  </node>
</launch>
