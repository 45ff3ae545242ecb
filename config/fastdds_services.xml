<?xml version="1.0" encoding="UTF-8"?>
<!-- The node's profile, unless another is named. Fast DDS drops a service's reply if it has not
     discovered the caller's reader within 0.1 s, and the caller then waits for ever. -->
<profiles xmlns="http://www.eprosima.com">
  <data_writer profile_name="service">
    <qos>
      <reliability>
        <kind>RELIABLE</kind>
        <max_blocking_time><sec>10</sec></max_blocking_time>
      </reliability>
    </qos>
  </data_writer>
</profiles>
