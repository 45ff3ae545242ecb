# The visible surface of one object.
Object object
sensor_msgs/PointCloud2 cloud
