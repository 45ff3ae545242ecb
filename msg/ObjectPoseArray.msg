# The objects of one frame that have a pose.
Header header
ObjectPose[] poses
