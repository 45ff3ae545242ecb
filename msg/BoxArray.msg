# Where another node wants objects looked for. The stamp is that of the image.
Header header
sensor_msgs/RegionOfInterest[] boxes
